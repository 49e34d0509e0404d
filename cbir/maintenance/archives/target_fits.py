"""Target fits, and the marks of relevant photos, into an archive and out of it."""

import json
from collections.abc import Iterator
from itertools import chain

import numpy as np
from pydantic import AwareDatetime, field_validator

from cbir.lib.chunking import chunks
from cbir.maintenance.archives.images import named_rows
from cbir.maintenance.archives.layout import Name, Relevant, Row, Text
from cbir.maintenance.archives.reader import BadArchive
from cbir.maintenance.archives.state import ExportState, ImportState
from cbir.maintenance.archives.writer import Entry, json_lines, pages_of, table
from gaze.analysis.targets.fit import Fit
from gaze.analysis.targets.settings import MAX_REGIONS, VERSION
from gaze.formats.recording import Source
from gaze.targets.fits import fits_due, fits_in, settings_of
from gaze.targets.models import RelevantImage, TargetFit
from gaze.targets.viewings import viewings_in


class Fitted(Row):
    FILE = "targets.jsonl"
    image: Name
    source: Source
    is_current: bool
    """Whether it is of the gaze and settings in this archive. If not, it is pinned."""
    pinned: bool
    fitted_at: AwareDatetime
    result: Fit
    assigned: dict[int, list[int]]
    """Each fixation's target, by the viewing's number."""
    used: list[Text]
    excluded: list[Text]

    @field_validator("result")
    @classmethod
    def _can_be_used(cls, fit: Fit) -> Fit:
        json.dumps(fit.model_dump(), allow_nan=False)
        if not (0 < len(fit.targets) <= MAX_REGIONS and min(fit.viewings.values(), default=0) > 0):
            raise ValueError("it needs targets and viewings")
        for target in fit.targets:
            np.linalg.cholesky(target.covariance)
            if fit.viewings.keys() - target.tasks.keys():
                raise ValueError("a target lacks a task")
        return fit


def export_fits(state: ExportState) -> Iterator[Entry]:
    collection = state.collection
    marks = pages_of(RelevantImage.objects.filter(image__collection=collection))
    yield table(Relevant, named_rows(state, chain.from_iterable(marks)))
    exported = viewings_in(collection).filter(pk__lte=max(state.viewings, default=0))
    keys = {due.key for due in fits_due(exported, settings_of(collection)).values()}
    stored = named_rows(state, chain.from_iterable(pages_of(fits_in(collection), 50)))
    wanted = (row for row in stored if row["pinned"] or row["key"] in keys)
    yield json_lines(Fitted, (Fitted(**row, is_current=row["key"] in keys) for row in wanted))


def import_fits(state: ImportState) -> None:
    """A fit's key is made of ids, so one that was current is given the key that is due here."""
    collection = state.collection
    for marks in chunks(state.reader.rows(Relevant)):
        RelevantImage.objects.bulk_create(
            (
                RelevantImage(image_id=state.image(row.image, row.FILE).image_id, task=row.task)
                for row in marks
            ),
            ignore_conflicts=True,
        )
    all_due = fits_due(viewings_in(collection), settings_of(collection))
    for row in state.track(state.reader.rows(Fitted), "Targets", 0):
        image_id = state.image(row.image, row.FILE).image_id
        due = all_due.get((image_id, row.source.value))
        is_current = row.is_current and row.result.version == VERSION
        fit = TargetFit(
            image_id=image_id,
            source=row.source.value,
            key=due.key if due and is_current else "",
            result=row.result.model_dump(mode="json"),
            assigned=_assigned(state, row),
            **row.model_dump(include={"pinned", "fitted_at", "used", "excluded"}),
        )
        TargetFit.objects.bulk_create([fit], ignore_conflicts=True)


def _assigned(state: ImportState, row: Fitted) -> dict[str, list[int]]:
    """A pinned fit may have outlived some of its viewings."""
    assigned, known = {}, set(range(len(row.result.targets)))
    for number, targets in row.assigned.items():
        if viewing := state.viewings.get(number):
            if len(targets) != viewing.fixations or not known.issuperset(targets):
                raise BadArchive(f"the targets of {row.image} do not fit its gaze")
            assigned[str(viewing.pk)] = targets
    return assigned
