"""Gets the image model onto this machine, and loads it once a process."""

import hashlib
import logging
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from django.conf import settings
from filelock import FileLock

from cbir.lib.errors import UserError
from cbir.regions.encoder_process import build_apart
from cbir.regions.features.encoder import Encoder
from cbir.regions.features.sessions import folder_name
from cbir.regions.models import Descriptor

logger = logging.getLogger(__name__)

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
WEIGHTS_FILE = "model.safetensors"
WEIGHTS_BYTES = 88_249_960
WEIGHTS_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"

NO_MODEL_NOTICE = (
    "The image model is not ready, so search uses colour and texture histograms alone. "
    "It catches up once the model has been downloaded, or put in LOOKALIKE_MODEL_DIR."
)

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


class ModelUnavailable(UserError):
    pass


def encoder_folder() -> Path:
    """Beside the data rather than the weights: the graph is chosen for this processor."""
    return settings.CACHE_DIR / folder_name(Descriptor.LEARNED.value)


def encoder_is_ready() -> bool:
    return encoder_folder().is_dir()


def require_encoder(threads: int = 1) -> Encoder:
    """Indexing runs an image a core. More threads pay only while someone waits for one image."""
    if not encoder_is_ready():
        raise ModelUnavailable(NO_MODEL_NOTICE)
    return _load(encoder_folder(), threads)


_load = cache(Encoder)


def prepare_encoder(*, download: bool = True, apart: bool = False) -> bool:
    """Build the encoder if this data folder has none. Logs the cause if that cannot be done."""
    if encoder_is_ready():
        return True
    if not download and not local_weights():
        return False
    settings.CACHE_DIR.mkdir(exist_ok=True)
    with FileLock(settings.CACHE_DIR / "encoder.lock"):
        if encoder_is_ready():
            return True
        try:
            weights = verified_weights()
        except ModelUnavailable as problem:
            logger.warning("%s", problem)
            return False
        build = build_apart if apart else _build_here
        logger.info("Setting up the image model for this processor...")
        logger.info("The image model is ready (%s).", build(weights, encoder_folder()))
    return True


def _build_here(weights: Path, folder: Path) -> str:
    from cbir.regions.features.encoder_build import build_encoder

    return build_encoder(weights, folder)


def local_weights() -> list[Path]:
    """Files that may be the weights, found without the network.

    A shorter one may be a copy that was cut short. A longer one is another model's.
    """
    if settings.MODEL_DIR:
        found = sorted(path for path in settings.MODEL_DIR.rglob(WEIGHTS_FILE) if path.is_file())
        return [path for path in found if path.stat().st_size <= WEIGHTS_BYTES]
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(REPOSITORY, WEIGHTS_FILE, revision=REVISION)
    return [Path(cached)] if isinstance(cached, str) else []


def verified_weights() -> Path:
    candidates = local_weights() or [_download()]
    for path in candidates:
        with suppress(OSError), path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == WEIGHTS_SHA256:
                return path
    raise ModelUnavailable(
        f"{candidates[0]} is not the {WEIGHTS_FILE} of {REPOSITORY}: its checksum differs. "
        "Delete it, or copy it again."
    )


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    logger.info("Downloading the image model, %s (88 MB)...", REPOSITORY)
    folder = settings.MODEL_DIR and settings.MODEL_DIR / "dinov2-small"
    try:
        return Path(hf_hub_download(REPOSITORY, WEIGHTS_FILE, revision=REVISION, local_dir=folder))
    except Exception as error:  # The network, the hub and the disk each have errors of their own.
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise ModelUnavailable(
            f"Could not download the image model: {cause}. Offline, copy {WEIGHTS_FILE} "
            f"of {REPOSITORY} into a folder and set LOOKALIKE_MODEL_DIR to it."
        ) from error
