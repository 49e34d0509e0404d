"""Gets the text model, SigLIP 2, onto this machine, and loads each of its sides when first used."""

import hashlib
import logging
import threading
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from filelock import FileLock

from cbir.lib.errors import UserError
from cbir.lib.geometry import Floats
from cbir.regions.encoder_store import ModelUnavailable
from cbir.regions.features.sessions import folder_name
from cbir.regions.features.siglip.encoders import ImageEncoder, TextEncoder, plain_words
from cbir.regions.models import Descriptor

logger = logging.getLogger(__name__)


class Published(NamedTuple):
    name: str
    byte_count: int
    sha256: str


MODEL_NAME = "SigLIP 2"
REPOSITORY = "google/siglip2-base-patch16-224"
REVISION = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
TOKENIZER = Published(
    "tokenizer.model", 4_241_003, "61a7b147390c64585d6c3543dd6fc636906c9af3865a5548f27f31aee1d4c8e2"
)
WEIGHTS = Published(
    "model.safetensors",
    1_500_800_904,
    "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
)

UNAVAILABLE = "The text model is not ready"
"""Every message about its absence starts so."""

_loading = threading.Lock()


def text_model_folder() -> Path:
    return settings.CACHE_DIR / folder_name(Descriptor.TEXT.value)


def text_model_is_ready() -> bool:
    """On this machine. Another may have described the photos."""
    return text_model_folder().is_dir()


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


def require_image_side() -> ImageEncoder:
    """One copy a process, on one thread a photo: a copy for more threads would take 200 MB."""
    with _loading:
        return _image_encoder(_ready_folder())


_text_encoder, _image_encoder = cache(TextEncoder), cache(ImageEncoder)


def _ready_folder() -> Path:
    if not text_model_is_ready():
        raise ModelUnavailable(f"{UNAVAILABLE} on this machine yet.")
    return text_model_folder()


def prepare_text_model() -> None:
    """Fetch and build it unless that is done. It takes 2 GB of memory: never in the web process."""
    if text_model_is_ready():
        return
    settings.CACHE_DIR.mkdir(exist_ok=True)
    with FileLock(settings.CACHE_DIR / "text-model.lock"):
        if text_model_is_ready():
            return
        tokenizer, weights = verified(TOKENIZER), verified(WEIGHTS)
        from cbir.regions.features.siglip.building import build_encoders

        logger.info("Setting up the text model for this processor...")
        try:
            agreement = build_encoders(weights, tokenizer, text_model_folder())
        except OSError as error:
            raise ModelUnavailable(f"{UNAVAILABLE}: it could not be set up: {error}.") from error
        logger.info(
            "The text model is ready. Int8 agrees with float32 to a cosine of "
            "%(image).3f for photos and %(text).3f for words.",
            agreement,
        )


def bytes_to_download() -> int:
    if text_model_is_ready():
        return 0
    return sum(file.byte_count for file in (TOKENIZER, WEIGHTS) if not _on_disk(file))


def verified(file: Published) -> Path:
    candidates = _on_disk(file) or [_download(file)]
    for path in candidates:
        with path.open("rb") as opened:
            if hashlib.file_digest(opened, "sha256").hexdigest() == file.sha256:
                return path
    raise ModelUnavailable(
        f"{UNAVAILABLE}: {candidates[0]} is not the {file.name} of {REPOSITORY}, as its checksum "
        "differs. Delete it, or copy it again."
    )


def _on_disk(file: Published) -> list[Path]:
    """The size tells the weights from the image model's, which have the same name."""
    if settings.MODEL_DIR:
        found = sorted(path for path in settings.MODEL_DIR.rglob(file.name) if path.is_file())
        return [path for path in found if path.stat().st_size == file.byte_count]
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(REPOSITORY, file.name, revision=REVISION)
    return [Path(cached)] if isinstance(cached, str) else []


def _download(file: Published) -> Path:
    from huggingface_hub import hf_hub_download

    logger.info("Downloading %s of %s (%.0f MB)...", file.name, REPOSITORY, file.byte_count / 1e6)
    folder = settings.MODEL_DIR and settings.MODEL_DIR / REPOSITORY.partition("/")[2]
    try:
        return Path(hf_hub_download(REPOSITORY, file.name, revision=REVISION, local_dir=folder))
    except Exception as error:  # The network, the hub and the disk each have errors of their own.
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise ModelUnavailable(
            f"{UNAVAILABLE}: it could not be downloaded: {cause}. Offline, copy {WEIGHTS.name} "
            f"and {TOKENIZER.name} of {REPOSITORY} into a folder under LOOKALIKE_MODEL_DIR."
        ) from error
