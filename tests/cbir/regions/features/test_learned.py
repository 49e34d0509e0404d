import numpy as np
import pytest
from scipy import ndimage
from skimage import data

from cbir.lib.geometry import Box, Size
from cbir.regions.features import learned, packing
from cbir.regions.features.encoder import Encoder, model_input, patch_grid
from cbir.regions.features.encoder_build import build_encoder
from cbir.regions.features.regions import unit_length


@pytest.fixture(scope="module")
def encoder(built_encoder):
    return Encoder(built_encoder)


@pytest.fixture(scope="module")
def reference(weights):
    """Unit tokens from the publisher's own implementation."""
    reason = "needs the reference extra: pip install '.[reference]'"
    torch = pytest.importorskip("torch", reason=reason)
    transformers = pytest.importorskip("transformers", reason=reason)
    small = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    model = transformers.Dinov2Model.from_pretrained(weights.parent, config=small)

    def tokens(pixels):
        with torch.no_grad():
            batch = torch.from_numpy(model_input(pixels)).permute(2, 0, 1)[None]
            return unit_length(model(batch).last_hidden_state[0].numpy())

    return tokens


def tokens_of(encoding):
    return np.vstack([encoding.whole, encoding.patches.reshape(-1, 384)])


def test_float32_is_kept_where_int8_disagrees_and_equals_transformers(weights, reference, tmp_path):
    assert build_encoder(weights, tmp_path / "exact", least_agreement=1) == "float32"
    encoder = Encoder(tmp_path / "exact")
    for photo in (data.astronaut(), data.rocket(), data.coffee()[:, :150]):
        np.testing.assert_allclose(tokens_of(encoder.encode(photo)), reference(photo), atol=1e-4)


def test_int8_is_close_to_transformers(encoder, built_encoder, reference):
    assert (built_encoder / "graph.onnx").stat().st_size < 30e6
    photo = data.rocket()
    assert (tokens_of(encoder.encode(photo)) * reference(photo)).sum(axis=1).mean() > 0.97


@pytest.mark.parametrize(
    ("size", "grid"),
    [((800, 600), (14, 18)), ((600, 800), (18, 14)), ((1, 1), (16, 16)), ((1, 9999), (256, 1))],
)
def test_the_patch_grid_keeps_the_aspect(size, grid):
    assert patch_grid(*size) == grid


def test_regions_are_sixteen_connected_areas_that_survive_storage(encoder):
    regions = learned.describe_regions(data.chelsea(), encoder)
    assert [ndimage.label(regions.mask == i)[1] for i in range(16)] == [1] * 16

    packed = packing.pack_learned(regions)
    restored = packing.unpack_learned(regions.mask, packed)
    assert len(packed) == 17 * 384
    assert (restored.vectors * regions.vectors).sum(axis=1).min() > 0.999
    assert restored.whole @ regions.whole > 0.999


def test_a_box_is_described_by_what_is_inside_it(encoder):
    cat, cup = data.chelsea()[:300, :400], data.coffee()[:300, 100:500]
    both = np.hstack([cat, cup])
    alone = np.stack([learned.describe_box(p, Box(50, 30, 300, 240), encoder) for p in (cat, cup)])
    for index, x in enumerate((50, 450)):
        assert (alone @ learned.describe_box(both, Box(x, 30, 300, 240), encoder)).argmax() == index


def test_the_context_window_is_twice_the_box_and_stays_in_the_image():
    assert learned.context_window(Box(40, 40, 20, 10), Size(100, 100)) == (30, 35, 40, 20)
    assert learned.context_window(Box(0, 90, 20, 10), Size(100, 100)) == (0, 85, 30, 15)


def test_the_model_is_built_below_a_home_folder_that_is_not_ascii(
    weights, built_encoder, tmp_path, monkeypatch
):
    # On Windows, ONNX's own function silently writes nothing there.
    monkeypatch.setattr("onnx.shape_inference.infer_shapes_path", lambda *_: None)
    folder = tmp_path / "Zoë" / "model"
    folder.parent.mkdir()
    build_encoder(weights, folder)
    assert (folder / "graph.onnx").read_bytes() == (built_encoder / "graph.onnx").read_bytes()
