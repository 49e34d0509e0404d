import shutil

import numpy as np
import pytest
from PIL import Image
from skimage import data

from cbir.lib.geometry import Box
from cbir.regions.encoders.siglip import TEXT_MODEL
from cbir.regions.features.regions import unit_length
from cbir.regions.features.siglip import pooling
from cbir.regions.features.siglip.building import build_encoders
from cbir.regions.features.siglip.encoders import ImageEncoder, TextEncoder, plain_words

QUARTERS = np.arange(4, dtype=np.uint8).reshape(2, 2).repeat(7, axis=0).repeat(9, axis=1)
PHRASES = ["A Red Bus", "Straße im Schnee", "雪の中の犬", "قطة", "🐈 №5 x_y", "a long walk " * 500]


@pytest.fixture(scope="module")
def reference(text_files):
    """The publisher's own implementation: vectors for QUARTERS of a photo, and for PHRASES."""
    reason = "needs the reference extra: pip install '.[reference]'"
    torch = pytest.importorskip("torch", reason=reason)
    transformers = pytest.importorskip("transformers", reason=reason)
    config = transformers.SiglipConfig(text_config={"vocab_size": 256_000})
    model = transformers.SiglipModel.from_pretrained(text_files[0].parent, config=config)
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        TEXT_MODEL.repository, revision=TEXT_MODEL.revision
    )
    ids = tokenizer(
        [plain_words(words) for words in PHRASES],
        padding="max_length",
        max_length=64,
        truncation=True,
    ).input_ids
    square = Image.fromarray(data.rocket()).resize((224, 224), Image.Resampling.BILINEAR)
    pixels = (torch.tensor(np.asarray(square)).permute(2, 0, 1)[None] / 255 - 0.5) / 0.5
    with torch.no_grad():
        seen, head = model.vision_model(pixels), model.vision_model.head
        # A mask of whole patches is the same as showing the head those patches alone.
        grid = seen.last_hidden_state.reshape(2, 7, 2, 7, -1)
        quarters = head(grid.permute(0, 2, 1, 3, 4).reshape(4, 49, -1))
        words = model.text_model(torch.tensor(ids)).pooler_output
    photo = torch.vstack([quarters, seen.pooler_output])
    return {"ids": ids, "photo": unit_length(photo.numpy()), "words": unit_length(words.numpy())}


def vectors_from(folder):
    regions = pooling.describe_regions(data.rocket(), QUARTERS, ImageEncoder(folder))
    text = TextEncoder(folder)
    return np.vstack([regions.vectors, regions.whole]), np.stack([*map(text.encode, PHRASES)])


def test_float32_is_kept_where_int8_disagrees_and_equals_transformers(
    text_files, reference, tmp_path
):
    build_encoders(*text_files, tmp_path / "exact", least_agreement=1)
    photo, words = vectors_from(tmp_path / "exact")
    shutil.rmtree(tmp_path / "exact")
    np.testing.assert_allclose(photo, reference["photo"], atol=1e-4)
    np.testing.assert_allclose(words, reference["words"], atol=5e-4)  # The table is float16.


def test_int8_is_close_to_transformers_and_has_its_tokens(built_text_model, reference):
    assert (built_text_model / "text.weights").stat().st_size < 100e6
    photo, words = vectors_from(built_text_model)
    assert (photo * reference["photo"]).sum(axis=1).min() > 0.99
    assert (words * reference["words"]).sum(axis=1).min() > 0.99
    encoder = TextEncoder(built_text_model)
    assert [encoder.token_ids(plain_words(words)) for words in PHRASES] == reference["ids"]


def test_words_match_the_region_and_the_box_that_hold_the_thing(built_text_model):
    photo = np.hstack([data.chelsea()[:, 50:350], data.coffee()[20:320, 140:440]])
    image, text = ImageEncoder(built_text_model), TextEncoder(built_text_model)
    words = np.stack([text.encode("Katze"), text.encode("a cup of coffee")])
    halves = pooling.describe_regions(photo, np.array([[0, 1]], np.uint8), image).vectors
    assert (words @ halves.T).argmax(axis=1).tolist() == [0, 1]
    boxes = [pooling.describe_box(photo, Box(x, 30, 240, 240), image) for x in (30, 330)]
    assert (boxes @ words.T).argmax(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize("shape", [(14, 18), (16, 16), (256, 1), (3, 85)])
def test_patch_shares_keep_each_regions_area_on_any_grid(shape):
    mask = np.random.default_rng(0).integers(0, 16, shape, np.uint8)
    shares = pooling.patch_shares(mask)
    np.testing.assert_allclose(shares.sum(axis=0), 1)
    np.testing.assert_allclose(shares.mean(axis=(1, 2)), np.bincount(mask.ravel()) / mask.size)


def test_words_ignore_case_spacing_and_what_cannot_be_seen():
    assert plain_words("\ufeff  CAFE\u0301\0\n\u00a0Noir. \ud83d") == "café noir"
    assert plain_words("\uff24\uff4f\uff47\uff12") == "dog2"
