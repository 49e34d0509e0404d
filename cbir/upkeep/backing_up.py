"""Writes the database and the stored files, as they were at one moment, into one archive."""

import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.utils import timezone

from cbir.durable_files import replace_durably
from cbir.errors import UserError
from cbir.library.storage import local_path
from cbir.temporary import partial_file
from cbir.upkeep import archive, data_folder, database
from cbir.upkeep.archive import DATABASE, FILES, Entry, Manifest
from gaze.erasure.folders import ROOTS as GAZE_ROOTS

MOST_ROUNDS = 10


def back_up(destination: Path, *, replace: bool) -> Manifest:
    """The archive takes its name only after it has been read back and checked."""
    live = database.live_path()
    try:
        with data_folder.scratch_folder() as scratch:
            _check_destination(destination, replace)
            if not database.holds_data(live):
                raise UserError(
                    f"{settings.DATA_DIR} has no account or collection to back up. "
                    "Is LOOKALIKE_DATA the folder that the server uses?"
                )
            size = live.stat().st_size + sum(data_folder.irreplaceable_files().values())
            data_folder.require_room(destination.parent, size)
            with partial_file(destination.parent) as (partial, file):
                with ZipFile(file, "w") as zipped:
                    _fill(zipped, live, scratch / DATABASE, size)
                file.close()
                manifest = archive.read_manifest(partial)
                archive.unpack(partial, manifest, scratch, with_files=False)
                _check_destination(destination, replace)
                replace_durably(partial, destination)
    except (OSError, sqlite3.DatabaseError) as error:
        raise UserError(f"No backup was made: {error}.") from error
    return manifest


def _check_destination(destination: Path, replace: bool) -> None:
    for folder in (settings.DATA_DIR, Path(settings.MEDIA_ROOT)):
        if destination.resolve().is_relative_to(folder.resolve()):
            raise UserError(f"A backup in {folder} would be lost with it. Choose another place.")
    if not destination.parent.is_dir():
        raise UserError(f"There is no folder {destination.parent}.")
    if destination.exists() and not (replace and destination.is_file()):
        raise UserError(f"{destination} exists. Choose another name, or give --replace.")


def _without_orphans(names: Iterable[str], snapshot: Path) -> Iterator[str]:
    """No erasure would know of a gaze file that the restored database does not name."""
    owned = database.gaze_folders(snapshot)
    for name in names:
        parts = name.split("/")
        if parts[0] not in GAZE_ROOTS or "/".join(parts[:2]) in owned:
            yield name


def _fill(zipped: ZipFile, live: Path, copy: Path, size: int) -> None:
    """A file is stored before its row is, and deleted after it.

    So a snapshot is whole if none of the files around it went before it could be copied.
    If one did, a later snapshot is taken, and only the files that are new are added.
    """
    copied: dict[str, Entry] = {}
    with archive.byte_bar("Backing up", size) as bar:
        for _ in range(MOST_ROUNDS):
            before, made_at = data_folder.irreplaceable_files(), timezone.now()
            database.snapshot(live, copy)
            stored = before | data_folder.irreplaceable_files()
            names = {FILES + name for name in _without_orphans(stored, copy)}
            for name in sorted(names - copied.keys()):
                try:
                    source = local_path(name.removeprefix(FILES)).open("rb")
                except FileNotFoundError:
                    continue
                with source:
                    copied[name] = archive.add(zipped, name, source, bar)
            if names <= copied.keys():
                break
        else:
            raise UserError("Files kept being deleted, so no backup was made. Try again later.")
        if damage := database.damage_in(copy):
            raise UserError(f"The database is damaged, so no backup was made: {damage}.")
        with copy.open("rb") as source:
            entries = {DATABASE: archive.add(zipped, DATABASE, source, bar)}
        bar.total = bar.n
    manifest = Manifest(made_at=made_at, entries=entries | {n: copied[n] for n in sorted(names)})
    zipped.writestr(archive.MANIFEST, manifest.model_dump_json(), ZIP_DEFLATED)
