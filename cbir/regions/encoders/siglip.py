"""The text model, SigLIP 2, which puts regions and words in one space."""

import threading
from functools import cache, lru_cache
from pathlib import Path

from cbir.lib.errors import UserError
from cbir.lib.geometry import Floats
from cbir.regions.encoders import EncoderSpec
from cbir.regions.features import packing
from cbir.regions.features.regions import Mask, Pixels
from cbir.regions.features.siglip import pooling
from cbir.regions.features.siglip.encoders import WIDTH, ImageEncoder, TextEncoder, plain_words
from cbir.regions.model_store import ModelUnavailable, PretrainedModel, PublishedFile
from cbir.regions.models import Descriptor

MODEL_NAME = "SigLIP 2"
TOKENIZER = PublishedFile(
    "tokenizer.model", 4_241_003, "61a7b147390c64585d6c3543dd6fc636906c9af3865a5548f27f31aee1d4c8e2"
)
WEIGHTS = PublishedFile(
    "model.safetensors",
    1_500_800_904,
    "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
)

_loading = threading.Lock()


def _build(tokenizer: Path, weights: Path, folder: Path) -> str:
    from cbir.regions.features.siglip.building import build_encoders

    cosine = build_encoders(weights, tokenizer, folder)
    return (
        f"int8 agrees with float32 to a cosine of {cosine['image']:.3f} for photos "
        f"and {cosine['text']:.3f} for words"
    )


TEXT_MODEL = PretrainedModel(
    Descriptor.TEXT,
    "text model",
    repository="google/siglip2-base-patch16-224",
    revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    files=(TOKENIZER, WEIGHTS),
    build=_build,
)


def encode_words(text: str) -> Floats:
    """(768,) a unit vector, to compare with `Descriptor.TEXT` vectors by dot product."""
    if not (words := plain_words(text)):
        raise UserError("Give some words to search for.")
    return _encode(_ready_folder(), words).copy()


@lru_cache(256)
def _encode(folder: Path, words: str) -> Floats:
    with _loading:
        encoder = _text_encoder(folder)
    return encoder.encode(words)


forget_encoded_words = _encode.cache_clear


def _image_side() -> ImageEncoder:
    """One copy a process, on one thread a photo: a copy for more threads would take 200 MB."""
    with _loading:
        return _image_encoder(_ready_folder())


_text_encoder, _image_encoder = cache(TextEncoder), cache(ImageEncoder)


def _ready_folder() -> Path:
    if not TEXT_MODEL.is_ready():
        raise ModelUnavailable(f"{TEXT_MODEL.unavailable} on this machine yet.")
    return TEXT_MODEL.folder()


def _describe(pixels: Pixels, mask: Mask) -> tuple[Mask, bytes]:
    return mask, packing.pack_learned(pooling.describe_regions(pixels, mask, _image_side()))


ENCODER = EncoderSpec(
    Descriptor.TEXT,
    _describe,
    describe_box=lambda pixels, box, _: pooling.describe_box(pixels, box, _image_side()),
    width=WIDTH,
    model=TEXT_MODEL,
    regions_from=Descriptor.LEARNED,
    for_words=True,
)
