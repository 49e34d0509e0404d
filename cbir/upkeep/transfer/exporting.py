"""A collection as one archive of plain files."""

import re
from collections.abc import Iterator
from pathlib import Path

from cbir.durable_files import replace_durably
from cbir.errors import UserError
from cbir.library.models import Collection
from cbir.temporary import partial_file
from cbir.upkeep.transfer.descriptions import export_descriptions
from cbir.upkeep.transfer.fitted import export_fits
from cbir.upkeep.transfer.gaze_export import export_gaze, require_erasures_done
from cbir.upkeep.transfer.layout import MANIFEST, VERSION, Manifest, Photo
from cbir.upkeep.transfer.learned import export_settings
from cbir.upkeep.transfer.passage import Departure, Track
from cbir.upkeep.transfer.photos import export_photos
from cbir.upkeep.transfer.words import export_words
from cbir.upkeep.transfer.writing import Entry, zipped

PARTS = (
    export_photos,
    export_descriptions,
    export_gaze,
    export_settings,
    export_fits,
    export_words,
)


def file_name_for(collection: Collection) -> str:
    stem = re.sub(r"[^\w-]+", "-", collection.name)[:60].strip("-")
    return f"{stem or 'collection'}.lookalike.zip"


def archive_of(departure: Departure) -> Iterator[bytes]:
    """What can be known to stop it is raised at once, before the first piece is asked for."""
    require_erasures_done(departure.collection)
    if departure.collection.images.count() > Photo.MOST:
        raise UserError(f"An archive holds up to {Photo.MOST:,} photos. Use `lookalike backup`.")
    return zipped(_entries(departure))


def export_to(path: Path, collection: Collection, track: Track) -> list[str]:
    """The file appears whole or not at all, and only this user can read it. Returns notes."""
    departure = Departure(collection, track)
    pieces = archive_of(departure)
    try:
        with partial_file(path.parent) as (partial, file):
            with file:
                file.writelines(pieces)
            replace_durably(partial, path)
    except OSError as error:
        raise UserError(f"Could not write {path}: {error.strerror}.") from error
    return departure.notes()


def _entries(departure: Departure) -> Iterator[Entry]:
    for part in PARTS:
        yield from part(departure)
    manifest = Manifest(
        format="lookalike-collection",
        version=VERSION,
        name=departure.collection.name,
        photos=len(departure.names),
        fixations=departure.fixations,
        photos_left_out=len(departure.left_out),
    )
    yield Entry(MANIFEST, [manifest.model_dump_json(indent=2).encode()])
