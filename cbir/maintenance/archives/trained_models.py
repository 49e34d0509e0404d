"""A collection's settings and what it has learned, into an archive and out of it."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated

from pydantic import Field

from cbir.library.models import Collection
from cbir.maintenance.archives.layout import Count, Row, Text, Word
from cbir.maintenance.archives.reader import BadArchive
from cbir.maintenance.archives.state import ExportState, ImportState
from cbir.maintenance.archives.writer import Entry, json_lines
from cbir.regions.encoders import dinov2
from cbir.regions.models import Descriptor
from gaze.analysis.prediction import Check
from gaze.analysis.relevance.model import RelevanceModel, Unit
from gaze.analysis.targets.settings import FitSettings
from gaze.formats.recording import ColumnMapping, Source
from gaze.importing.mappings import save_mapping, saved_mappings
from gaze.targets.fits import save_settings, settings_of
from gaze.targets.relevance import (
    models_of,
    own_sources,
    record_training,
    training_name,
    use_models,
)
from gaze.targets.viewings import viewings_in
from retrieval.prediction import training_set
from retrieval.prediction.models import Predictor
from retrieval.prediction.training import predictor_of

PLACE_WEIGHTS = 4


class Attention(Row):
    version: int
    descriptor: Text
    images: Count
    weights: list[Annotated[float, Field(ge=-1e6, le=1e6)]]
    held_out: Check


class Settings(Row):
    FILE, MAX_ROWS = "settings.jsonl", 1
    targets: FitSettings
    relevance_models: list[RelevanceModel] = Field(max_length=10)
    own_models: dict[Unit, Source] | None = None
    """The source of each that was trained on this collection. Earlier versions did not say."""
    column_mappings: dict[Word, ColumnMapping] = Field(max_length=1000)
    predictor: Attention | None


def export_settings(state: ExportState) -> Iterator[Entry]:
    collection = state.collection
    row = Settings(
        targets=settings_of(collection),
        relevance_models=models_of(collection),
        own_models=own_sources(collection),
        column_mappings=saved_mappings(collection),
        predictor=None if state.left_out else _current_predictor(collection),
    )
    yield json_lines(Settings, [row])


def _current_predictor(collection: Collection) -> Attention | None:
    """One that is due to be replaced stays behind."""
    stored = predictor_of(collection)
    if not (
        stored
        and (training_data := training_set.training_set_due(collection))
        and training_data.key == stored.key
    ):
        return None
    return Attention(**vars(stored), version=training_set.VERSION, held_out=stored.held_out)


def import_settings(state: ImportState) -> None:
    collection = state.collection
    for row in state.reader.rows(Settings):
        save_settings(collection, row.targets)
        _add_models(state, row)
        for name, mapping in reversed(row.column_mappings.items()):
            save_mapping(collection, name, mapping)
        if row.predictor:
            _add_predictor(collection, row.predictor)


def _add_predictor(collection: Collection, given: Attention) -> None:
    """If it cannot be used here, the collection learns again."""
    training_data = training_set.training_set_due(collection)
    if not training_data or (given.version, given.descriptor) != (
        training_set.VERSION,
        Descriptor.LEARNED,
    ):
        return
    if len(given.weights) != dinov2.ENCODER.width + PLACE_WEIGHTS:
        raise BadArchive("its attention predictor is damaged")
    Predictor.objects.create(
        collection=collection,
        key=training_data.key,
        descriptor=given.descriptor,
        source=training_data.source.value,
        images=given.images,
        viewers=training_data.viewers,
        weights=given.weights,
        check_json=asdict(given.held_out),
    )


def _add_models(state: ImportState, row: Settings) -> None:
    """Erasing a viewer here must find the models that they taught."""
    collection, earlier = state.collection, Collection(name=state.reader.manifest.name)
    by_name = {training_name(earlier, source): source for source in Source}
    for model in row.relevance_models:
        own = row.own_models
        if source := by_name.get(model.trained_on) if own is None else own.get(model.unit):
            used = viewings_in(collection, source).values_list("fingerprint", flat=True)
            record_training(collection, source, model, used)
    use_models(collection, row.relevance_models)


def rename_models(collection: Collection) -> None:
    """Its name may differ from that in the archive."""
    sources = own_sources(collection)
    for model in models_of(collection):
        if source := sources.get(model.unit):
            renamed = model.model_copy(update={"trained_on": training_name(collection, source)})
            use_models(collection, [renamed])
