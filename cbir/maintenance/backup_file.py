"""A backup's file: a ZIP laid out like a data folder, with a manifest of checksums."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path, PurePath
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from pydantic import BaseModel, NonNegativeInt, ValidationError
from tqdm import tqdm

from cbir.lib.errors import UserError
from cbir.lib.zip_guards import DAMAGE

FORMAT = 1
MANIFEST = "lookalike-backup.json"
DATABASE = "lookalike.sqlite3"
FILES = "files/"
LARGEST_MANIFEST = 2**29
NEWER = "A newer version of Lookalike made this backup. Update Lookalike, then restore it."


class Entry(BaseModel):
    size: NonNegativeInt
    sha256: str


class Versioned(BaseModel):
    """The one field that every later manifest must keep."""

    format: int = FORMAT


class Manifest(Versioned):
    made_at: datetime
    entries: dict[str, Entry]

    @property
    def size(self) -> int:
        return sum(entry.size for entry in self.entries.values())

    @property
    def files(self) -> dict[str, Entry]:
        """By their names in storage."""
        return {n.removeprefix(FILES): e for n, e in self.entries.items() if n != DATABASE}


def byte_bar(title: str, total: int) -> Any:
    return tqdm(desc=title, total=total, unit="B", unit_scale=True, mininterval=1)


def add(archive: ZipFile, name: str, source: IO[bytes], bar: Any) -> Entry:
    info = ZipInfo(name, datetime.now().timetuple()[:6])
    info.external_attr = 0o100600 << 16  # So that unzipping by hand keeps it private too.
    # Photos are compressed already.
    info.compress_type = ZIP_STORED if name.startswith(f"{FILES}originals/") else ZIP_DEFLATED
    with archive.open(info, "w", force_zip64=True) as target:
        return _copy(iter(lambda: source.read(2**20), b""), target, bar)


def read_manifest(path: Path) -> Manifest:
    with _reading(path), ZipFile(path) as archive:
        if MANIFEST not in archive.namelist():
            raise UserError(f"{path} is not a backup made by `lookalike backup`, or is damaged.")
        with archive.open(MANIFEST) as file:
            text = file.read(LARGEST_MANIFEST)
    try:
        if Versioned.model_validate_json(text).format > FORMAT:
            raise UserError(NEWER)
        manifest = Manifest.model_validate_json(text)
    except ValidationError as error:
        raise damaged(path, "its manifest cannot be read") from error
    if DATABASE not in manifest.entries:
        raise damaged(path, "it has no database")
    for name in manifest.entries.keys() - {DATABASE}:
        if not (name.startswith(FILES) and _stays_inside(name.removeprefix(FILES))):
            raise damaged(path, f"{name!r} has no place in a data folder")
    return manifest


def unpack(path: Path, manifest: Manifest, folder: Path, *, with_files: bool) -> None:
    """Checks every entry. Writes the database into `folder`, and the files if asked to."""
    with _reading(path):
        archive = ZipFile(path)
    with archive, byte_bar("Checking", manifest.size) as bar:
        for name, entry in manifest.entries.items():
            place = folder / name if with_files or name == DATABASE else Path(os.devnull)
            place.parent.mkdir(parents=True, exist_ok=True)
            with place.open("wb") as target:
                if _copy(_chunks(path, archive, name, entry), target, bar) != entry:
                    raise damaged(path, f"{name} does not match its checksum")


def damaged(path: Path, how: str) -> UserError:
    return UserError(f"{path} is cut short, damaged or not a backup: {how}. Nothing was changed.")


def _stays_inside(name: str) -> bool:
    path = PurePath(name)
    return bool(path.parts) and not path.anchor and ".." not in path.parts and "\0" not in name


def _chunks(path: Path, archive: ZipFile, name: str, entry: Entry) -> Iterator[bytes]:
    with _reading(path):
        if archive.getinfo(name).file_size != entry.size:
            raise damaged(path, f"{name} has the wrong size")
        with archive.open(name) as source:
            yield from iter(lambda: source.read(2**20), b"")


def _copy(chunks: Iterator[bytes], target: IO[bytes], bar: Any) -> Entry:
    digest, size = hashlib.sha256(), 0
    for chunk in chunks:
        target.write(chunk)
        digest.update(chunk)
        size += len(chunk)
        bar.update(len(chunk))
    return Entry(size=size, sha256=digest.hexdigest())


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise damaged(path, str(error) or "it ends too soon") from error
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from error
