"""The image model, DINOv2, which finds a photo's regions and describes them."""

from functools import cache
from pathlib import Path

from cbir.regions.encoders import EncoderSpec
from cbir.regions.features import learned, packing
from cbir.regions.features.encoder import Encoder
from cbir.regions.features.regions import Mask, Pixels
from cbir.regions.model_store import ModelUnavailable, PretrainedModel, PublishedFile
from cbir.regions.models import Descriptor

NO_MODEL_NOTICE = (
    "The image model is not ready, so search uses colour and texture histograms alone. "
    "It catches up once the model has been downloaded, or put in LOOKALIKE_MODEL_DIR."
)
WEIGHTS = PublishedFile(
    "model.safetensors",
    88_249_960,
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    claims_shorter=True,
)


def _build(weights: Path, folder: Path) -> str:
    from cbir.regions.features.encoder_build import build_encoder

    return build_encoder(weights, folder)


IMAGE_MODEL = PretrainedModel(
    Descriptor.LEARNED,
    "image model",
    repository="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    files=(WEIGHTS,),
    build=_build,
)


def require_encoder(threads: int = 1) -> Encoder:
    """Indexing runs an image a core. More threads pay only while someone waits for one image."""
    if not IMAGE_MODEL.is_ready():
        raise ModelUnavailable(NO_MODEL_NOTICE)
    return _load(IMAGE_MODEL.folder(), threads)


_load = cache(Encoder)


def _describe(pixels: Pixels) -> tuple[Mask, bytes]:
    regions = learned.describe_regions(pixels, require_encoder())
    return regions.mask, packing.pack_learned(regions)


ENCODER = EncoderSpec(
    Descriptor.LEARNED,
    _describe,
    lambda pixels, box, threads: learned.describe_box(pixels, box, require_encoder(threads)),
    width=384,
    model=IMAGE_MODEL,
)
