"""Lists the files that an import should look at, each with the name it will have."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from cbir.errors import UserError
from cbir.library.names import clean_name

IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".gif", ".bmp"),
    *(".heic", ".heif", ".avif"),
}
# Most of these look like a TIFF, whose first picture is a tiny preview.
RAW_SUFFIXES = {".arw", ".cr2", ".dng", ".erf", ".nef", ".nrw", ".pef", ".sr2", ".srw", ".3fr"}
RAW_SUFFIXES |= {".cr3", ".crw", ".orf", ".raf", ".rw2", ".rwl", ".x3f"}
VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg", ".mts", ".m2ts"),
    *(".3gp", ".flv"),
}
SYSTEM_NAMES = {"__MACOSX", "Thumbs.db", "desktop.ini", "@eaDir", "$RECYCLE.BIN"}


@dataclass(frozen=True)
class FoundFile:
    name: str
    path: Path
    expected: bool
    """Whether the user would take it for an image, and so must hear if it is none."""


def find_files(paths: Sequence[Path]) -> list[FoundFile]:
    found: list[FoundFile] = []
    for path in paths:
        if path.is_dir():
            found += sorted(_walk(path), key=lambda file: file.name)
        elif path.exists():
            found.append(FoundFile(clean_name(path.name), path, expected=True))
        else:
            raise UserError(f"There is no file or folder at {path}.")
    return found


def _walk(root: Path) -> Iterator[FoundFile]:
    def found(path: Path, expected: bool) -> FoundFile:
        return FoundFile(clean_name(path.relative_to(root).as_posix()), path, expected)

    seen = {settings.DATA_DIR, root.resolve()}
    errors: list[OSError] = []
    for folder, subfolders, files in os.walk(root, onerror=errors.append, followlinks=True):
        for name in sorted(subfolders):
            target = Path(folder, name).resolve()
            if is_clutter(name) or target in seen:
                subfolders.remove(name)
            seen.add(target)
        for name in files:
            if not is_clutter(name):
                path = Path(folder, name)
                yield found(path, path.suffix.lower() in IMAGE_SUFFIXES)
    # A folder that cannot be listed fails again when it is opened, and is reported then.
    yield from (found(Path(error.filename), expected=True) for error in errors)


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in SYSTEM_NAMES
