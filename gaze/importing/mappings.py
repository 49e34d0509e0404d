"""Column mappings that a collection remembers."""

from dataclasses import asdict

from pydantic import TypeAdapter

from cbir.errors import UserError
from cbir.library.models import LABEL_LENGTH, Collection
from gaze.formats.recording import ColumnMapping


def saved_mappings(collection: Collection) -> dict[str, ColumnMapping]:
    """The newest first."""
    adapter = TypeAdapter(ColumnMapping)
    saved = collection.gaze_mappings.order_by("-pk")
    return {mapping.name: adapter.validate_python(mapping.columns) for mapping in saved}


def save_mapping(collection: Collection, name: str, mapping: ColumnMapping | None) -> None:
    if mapping is None:
        raise UserError("There is no mapping to save. Map the columns first.")
    collection.gaze_mappings.update_or_create(
        name=name[:LABEL_LENGTH], defaults={"columns": asdict(mapping)}
    )
