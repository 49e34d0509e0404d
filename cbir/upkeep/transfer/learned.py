"""A collection's settings and what it has learned, into an archive and out of it."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated

from pydantic import Field

from cbir.library.models import Collection
from cbir.regions.models import Descriptor
from cbir.upkeep.doctor.descriptions import LEARNED_WIDTH
from cbir.upkeep.transfer.layout import Count, Row, Text, Word
from cbir.upkeep.transfer.passage import Arrival, Departure
from cbir.upkeep.transfer.reading import BadArchive
from cbir.upkeep.transfer.writing import Entry, json_lines
from gaze.analysis.prediction import Check
from gaze.analysis.relevance.model import RelevanceModel
from gaze.analysis.targets.settings import FitSettings
from gaze.formats.recording import ColumnMapping, Source
from gaze.importing.mappings import save_mapping, saved_mappings
from gaze.targets.fits import save_settings, settings_of
from gaze.targets.relevance import models_of, training_name, use_models
from retrieval.prediction import lessons
from retrieval.prediction.learning import predictor_of
from retrieval.prediction.models import Predictor

PLACE_WEIGHTS = 4


class Attention(Row):
    version: int
    descriptor: Text
    images: Count
    weights: list[Annotated[float, Field(ge=-1e6, le=1e6)]]
    held_out: Check


class Settings(Row):
    FILE, MOST = "settings.jsonl", 1
    targets: FitSettings
    relevance_models: list[RelevanceModel] = Field(max_length=10)
    column_mappings: dict[Word, ColumnMapping] = Field(max_length=1000)
    predictor: Attention | None


def export_settings(departure: Departure) -> Iterator[Entry]:
    collection = departure.collection
    row = Settings(
        targets=settings_of(collection),
        relevance_models=models_of(collection),
        column_mappings=saved_mappings(collection),
        predictor=None if departure.left_out else _current_predictor(collection),
    )
    yield json_lines(Settings, [row])


def _current_predictor(collection: Collection) -> Attention | None:
    """One that is due to be replaced stays behind."""
    stored = predictor_of(collection)
    if not (stored and (lesson := lessons.lesson_due(collection)) and lesson.key == stored.key):
        return None
    return Attention(**vars(stored), version=lessons.VERSION, held_out=stored.held_out)


def import_settings(arrival: Arrival) -> None:
    collection = arrival.collection
    for row in arrival.reader.rows(Settings):
        save_settings(collection, row.targets)
        use_models(collection, row.relevance_models)
        for name, mapping in reversed(row.column_mappings.items()):
            save_mapping(collection, name, mapping)
        if row.predictor:
            _add_predictor(collection, row.predictor)


def _add_predictor(collection: Collection, given: Attention) -> None:
    """If it cannot be used here, the collection learns again."""
    lesson = lessons.lesson_due(collection)
    if not lesson or (given.version, given.descriptor) != (lessons.VERSION, Descriptor.LEARNED):
        return
    if len(given.weights) != LEARNED_WIDTH + PLACE_WEIGHTS:
        raise BadArchive("its attention predictor is damaged")
    Predictor.objects.create(
        collection=collection,
        key=lesson.key,
        descriptor=given.descriptor,
        source=lesson.source.value,
        images=given.images,
        viewers=lesson.viewers,
        weights=given.weights,
        check_json=asdict(given.held_out),
    )


def rename_models(collection: Collection, name_in_archive: str) -> None:
    """Erasing a viewer finds the models that they taught by the collection's name."""
    earlier = Collection(name=name_in_archive)
    names = {training_name(earlier, each): training_name(collection, each) for each in Source}
    for model in models_of(collection):
        if new := names.get(model.trained_on):
            use_models(collection, [model.model_copy(update={"trained_on": new})])
