"""Sessions with their files, viewings and fixations, into an archive."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from django.core.files.storage import default_storage
from django.db.models import QuerySet

from cbir.chunking import chunks
from cbir.errors import UserError
from cbir.library.models import Collection
from cbir.library.names import relative_name
from cbir.regions.features.regions import Floats
from cbir.upkeep.transfer import layout
from cbir.upkeep.transfer.passage import Departure
from cbir.upkeep.transfer.photos import named_rows
from cbir.upkeep.transfer.writing import Entry, in_chunks, json_lines, pieces_of, table
from gaze.analysis.onsets import onsets_of
from gaze.formats.recording import READER_VERSION
from gaze.models import Fixation, GazeSession, Viewing
from gaze.targets.seen import viewings_in

Cells = dict[str, Any]


def require_erasures_done(collection: Collection) -> None:
    for session in collection.gaze_sessions.exclude(being_erased=[]):
        raise UserError(
            f"The file of {session.name} still holds an erased viewer. Export when the erasure is "
            "done; the Jobs tab shows it."
        )


def export_gaze(departure: Departure) -> Iterator[Entry]:
    collection, sessions = departure.collection, []
    for session in collection.gaze_sessions.order_by("pk"):
        row, files = _session(departure, session)
        sessions.append(row)
        yield from files
    yield json_lines(layout.Session, sessions)
    viewers = {(row.session, each.viewer) for row in sessions for each in row.viewers}

    def viewing_rows() -> Iterator[Cells]:
        for row in named_rows(departure, chain.from_iterable(in_chunks(viewings_in(collection)))):
            if (row["session_id"], row["viewer"]) in viewers:
                departure.viewings.add(row["id"])
                (excluded if row["excluded"] else counted).add(row["id"])
                yield row | {"viewing": row["id"], "session": row["session_id"]}

    counted, excluded = set[int](), set[int]()
    yield table(layout.Viewing, viewing_rows())
    departure.fixations = sum(
        Fixation.objects.filter(viewing__in=some).count() for some in chunks(counted)
    )
    rows = _fixation_rows(departure, viewings_in(collection), counted)
    yield table(layout.Fixation, departure.track(rows, "Fixations", departure.fixations))
    yield table(
        layout.ExcludedFixation, _fixation_rows(departure, viewings_in(collection), excluded)
    )
    require_erasures_done(collection)


def _session(departure: Departure, session: GazeSession) -> tuple[layout.Session, Iterator[Entry]]:
    """One with no file, such as a study's, gets a plain one, so that it works as any other does."""
    folder = f"gaze-files/{session.pk}"
    viewers = [layout.Viewer(**vars(record)) for record in session.records.order_by("pk")]
    cells: Cells = vars(session) | {"session": session.pk, "viewers": viewers}
    if layout.is_file_name(session.name.rpartition("/")[2]) and default_storage.exists(
        session.path
    ):
        names = sorted(filter(layout.is_file_name, default_storage.listdir(session.folder)[1]))
        files = (
            Entry(f"{folder}/{name}", pieces_of(default_storage.open(f"{session.folder}/{name}")))
            for name in names
        )
        return layout.Session(**cells, files=names), files
    name = f"{relative_name(session.name).replace('/', ' ')[:60]}.csv"
    for each in viewers:
        each.name_in_file, each.other_names = each.viewer, []
    viewings = session.viewings.all()
    rows = _fixation_rows(departure, viewings, set(viewings.values_list("pk", flat=True)))
    plain: Cells = {"name": name, "files": [name], "format": "plain", "choices": {}}
    plain["reader_version"] = READER_VERSION
    entry = table(layout.Fixation, rows)._replace(name=f"{folder}/{name}")
    return layout.Session(**cells | plain), iter([entry])


def _timing(times: Floats, is_shifted: bool) -> str:
    return onsets_of(times[:, 0], times[:, 1], is_shifted)[1].value


def _fixation_rows(
    departure: Departure, viewings: QuerySet[Viewing], wanted: set[int]
) -> Iterator[Cells]:
    for some in in_chunks(viewings) if wanted else []:
        some = [viewing for viewing in some if viewing.pk in wanted]
        fixations = defaultdict(list)
        stored = Fixation.objects.filter(viewing__in=some).order_by("viewing", "position")
        for fixation in stored.values("viewing", "position", "x", "y", "onset_ms", "duration_ms"):
            fixations[fixation["viewing"]].append(fixation)
        for row in named_rows(departure, iter(some)):
            times = [(each["duration_ms"], each["onset_ms"]) for each in fixations[row["id"]]]
            if times:
                row["onsets"] = _timing(np.array(times, float), row["is_shifted"])
            yield from (row | fixation for fixation in fixations[row["id"]])
