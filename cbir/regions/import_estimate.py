"""An import's time and disk, from a trial on a few of its own photos, on this machine."""

import io
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import fmean
from typing import IO

from django.conf import settings
from django.template.defaultfilters import filesizeformat

from cbir.folders.file_list import stamp_of
from cbir.lib.wording import count_of, rough_duration
from cbir.library.files.decoder import MAX_BYTES, UnreadableImage, decode, require_sound
from cbir.library.files.renditions import Rendition
from cbir.library.imports.discovery import FoundFile
from cbir.library.imports.importer import original_of
from cbir.library.models import Collection
from cbir.regions.descriptions import WORKING_PIXELS, describe
from cbir.regions.encoders.dinov2 import IMAGE_MODEL
from cbir.regions.indexing import available_descriptors

LARGE_IMPORT = 200
"""Files. From here up, the command gives an estimate unasked."""
MAX_TRIED, MIN_TRIED, TRIAL_SECONDS = 12, 3, 4


@dataclass(frozen=True)
class Estimate:
    photos: int
    tried: int = 0
    seconds: float = 0
    copied_bytes: int = 0
    derived_bytes: int = 0
    """Thumbnails, masks and vectors."""

    def sentences(self) -> list[str]:
        if not self.photos:
            return ["None of the files is a photo with a new name."]
        if not self.tried:
            return ["There is no estimate: none of the photos that were tried could be read."]
        needed = self.copied_bytes + self.derived_bytes
        free = shutil.disk_usage(settings.DATA_DIR).free
        copied = self.copied_bytes
        copies = f"{filesizeformat(copied)} for the copies and " if copied else ""
        sentences = [
            f"{count_of(self.photos, 'new photo')} will take {rough_duration(self.seconds)} "
            f"on {count_of(settings.WORKERS, 'worker')}, going by a trial of {self.tried}.",
            f"Disk: {copies}about {filesizeformat(self.derived_bytes)} for thumbnails and "
            f"vectors, of {filesizeformat(free)} free.",
        ]
        if not IMAGE_MODEL.is_ready():
            sentences.append("The image model is not ready, and will add to both.")
        if needed > free:
            sentences.append("That will not fit.")
        return sentences


def estimate_import(
    files: Sequence[FoundFile],
    collection: Collection | None,
    *,
    linked: bool,
    opener: Callable[[Path], IO[bytes]] = lambda path: path.open("rb"),
) -> Estimate:
    """It stores nothing. A file whose name the collection has is taken to be there already."""
    known = set(collection.images.values_list("name", flat=True)) if collection else set()
    new = [file.path for file in files if file.expected and file.name not in known]
    trials: list[tuple[float, int]] = []
    for path in Random(0).sample(new, min(len(new), 2 * MAX_TRIED)):
        if len(trials) == MAX_TRIED or (
            len(trials) >= MIN_TRIED and sum(taken for taken, _ in trials) > TRIAL_SECONDS
        ):
            break
        try:
            if not trials:
                _try(path, opener)  # The first also loads the model, so it is not counted.
            trials.append(_try(path, opener))
        except (OSError, UnreadableImage):
            continue
    if not trials:
        return Estimate(len(new))
    seconds, derived = (fmean(column) for column in zip(*trials, strict=True))
    return Estimate(
        photos=len(new),
        tried=len(trials),
        seconds=seconds * len(new) / settings.WORKERS,
        copied_bytes=0 if linked else sum(stamp_of(path)[0] or 0 for path in new),
        derived_bytes=round(derived * len(new)),
    )


def _try(path: Path, opener: Callable[[Path], IO[bytes]]) -> tuple[float, int]:
    """The seconds that all the steps of an import take, and the bytes that they make."""
    started = time.perf_counter()
    if not path.is_file():
        raise FileNotFoundError(path)
    with opener(path) as source:
        file = io.BytesIO(source.read(MAX_BYTES + 1))
    original_of(file)
    require_sound(file)
    pixels = decode(file, WORKING_PIXELS)
    made = [describe(pixels, descriptor) for descriptor in available_descriptors()]
    size = len(Rendition.THUMBNAIL.from_pixels(pixels))
    return time.perf_counter() - started, size + sum(len(d.mask) + len(d.vectors) for d in made)
