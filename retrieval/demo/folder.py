"""Reads OSIE's files from a copy on this machine. It opens no other file there."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

from cbir.lib.errors import UserError
from cbir.lib.wording import count_of, some_of
from retrieval.demo.osie import FIXATIONS, HOME, REPOSITORY, PublishedFile

LAYOUTS = [
    ("data/stimuli", "data/eye"),
    ("stimuli", "eye"),
    (".", "../eye"),
    ("images", "."),
    ("stimuli", "."),
    (".", "."),
]
"""The folders of the photos and of fixations.mat."""

UNPACKED_ZIP = f"{REPOSITORY.partition('/')[2]}*"


class Folder:
    def __init__(self, root: Path) -> None:
        self.name = str(root)
        try:
            self._photos, self._gaze = _find_layout(root)
        except OSError as error:
            raise UserError(f"Cannot read {root}: {error.strerror}.") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def require(self, photos: Iterable[PublishedFile]) -> None:
        if lacking := [photo.name for photo in photos if not self._path(photo).is_file()]:
            raise UserError(
                f"{self._photos} lacks {count_of(len(lacking), 'photo')}: {some_of(lacking)}. "
                f"Copy what is missing from {HOME}, and try again."
            )

    def read(self, file: PublishedFile) -> bytes:
        """It stops reading once there is more than the file should have."""
        try:
            with self._path(file).open("rb") as opened:
                return opened.read(file.byte_count + 1)
        except OSError as error:
            raise UserError(f"Cannot read {self._path(file)}: {error.strerror}.") from error

    def _path(self, file: PublishedFile) -> Path:
        return (self._gaze if file == FIXATIONS else self._photos) / file.name


def _find_layout(root: Path) -> tuple[Path, Path]:
    if not root.is_dir():
        hint = " Unpack it first." if root.suffix.lower() == ".zip" and root.exists() else ""
        raise UserError(f"{root} is not a folder.{hint}")
    for top in (root, *sorted(root.glob(UNPACKED_ZIP))):
        for photos, gaze in LAYOUTS:
            if (top / gaze / FIXATIONS.name).is_file() and any((top / photos).glob("1???.jpg")):
                return top / photos, top / gaze
    raise UserError(
        f"{root} is not a copy of OSIE. It needs the photos in data/stimuli/ with "
        "data/eye/fixations.mat, or the photos in images/ with fixations.mat."
    )
