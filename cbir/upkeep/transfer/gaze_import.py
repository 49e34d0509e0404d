"""Sessions with their files, viewings and fixations, out of an archive."""

import hashlib
import uuid
from collections.abc import Iterable

from django.core.files import File
from django.core.files.storage import default_storage
from pydantic import ValidationError

from cbir.upkeep.transfer import layout
from cbir.upkeep.transfer.passage import Arrival, Arrived
from cbir.upkeep.transfer.reading import BadArchive, in_batches
from gaze.erasure.folders import writing_to
from gaze.formats.export_file import MAX_EXPORT_BYTES
from gaze.importing.choices import stored_choices
from gaze.models import Fixation, GazeSession, ViewerRecord, Viewing


def import_gaze(arrival: Arrival) -> None:
    reader, sessions = arrival.reader, dict[tuple[int, str], int]()
    for row in arrival.track(reader.rows(layout.Session), "Sessions", 0):
        session = _add_session(arrival, row)
        sessions |= {(row.session, each.viewer): session.pk for each in row.viewers}
    for rows in arrival.track(in_batches(reader.rows(layout.Viewing)), "Viewings", 0):
        _add_viewings(arrival, rows, sessions)
    counted = arrival.track(reader.rows(layout.Fixation), "Fixations", reader.manifest.fixations)
    _add_fixations(arrival, counted)
    _add_fixations(arrival, arrival.track(reader.rows(layout.ExcludedFixation), "Excluded", 0))


def _add_session(arrival: Arrival, row: layout.Session) -> GazeSession:
    if row.name.rpartition("/")[2] not in row.files or not all(map(layout.is_file_name, row.files)):
        raise BadArchive(f"the session {row.name} lists its files wrongly")
    if len({each.viewer for each in row.viewers}) < len(row.viewers):
        raise BadArchive(f"the session {row.name} lists a viewer twice")
    try:
        choices = stored_choices(row.choices, row.format).model_dump(mode="json")
    except ValidationError:
        raise BadArchive(f"the choices of the session {row.name} are damaged") from None
    session = GazeSession(
        collection=arrival.collection,
        folder=f"gaze/{uuid.uuid4().hex}",
        choices=choices,
        **row.model_dump(exclude={"session", "files", "choices", "viewers"}),
    )
    with writing_to(session.folder):
        for name in row.files:
            entry = f"gaze-files/{row.session}/{name}"
            with arrival.reader.copy_of(entry, MAX_EXPORT_BYTES) as file:
                session.checksums[name] = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
                default_storage.save(f"{session.folder}/{name}", File(file))
        session.save()
    ViewerRecord.objects.bulk_create(ViewerRecord(session=session, **dict(v)) for v in row.viewers)
    return session


def _add_viewings(
    arrival: Arrival, rows: list[layout.Viewing], sessions: dict[tuple[int, str], int]
) -> None:
    for row in rows:
        # Erasing a viewer finds their gaze through the session's list.
        if (row.session, row.viewer) not in sessions:
            raise BadArchive(f"viewing {row.viewing} is of a viewer that its session does not list")
    made = Viewing.objects.bulk_create(
        Viewing(
            session_id=sessions[row.session, row.viewer],
            image_id=arrival.image(row.image, row.FILE).image_id,
            **row.model_dump(mode="json", exclude={"viewing", "session", "image"}),
        )
        for row in rows
    )
    for row, viewing in zip(rows, made, strict=True):
        if row.viewing in arrival.viewings:
            raise BadArchive(f"{row.FILE} lists viewing {row.viewing} twice")
        arrival.viewings[row.viewing] = Arrived(viewing.pk, arrival.images[row.image], _whose(row))


def _add_fixations(arrival: Arrival, rows: Iterable[layout.Fixation]) -> None:
    for some in in_batches(iter(rows)):
        Fixation.objects.bulk_create([_fixation(arrival, row) for row in some])


def _fixation(arrival: Arrival, row: layout.Fixation) -> Fixation:
    viewing = arrival.viewings.get(row.viewing)
    if viewing is None or viewing.identity != _whose(row):
        raise BadArchive(f"{row.FILE} and viewings.csv disagree about viewing {row.viewing}")
    width, height = viewing.image.size
    if not (0 <= row.x <= width and 0 <= row.y <= height):
        raise BadArchive(f"{row.FILE} has a fixation of viewing {row.viewing} outside {row.image}")
    if row.position != viewing.fixations:
        raise BadArchive(f"{row.FILE} has viewing {row.viewing} out of order, or lacks part of it")
    viewing.fixations += 1
    return Fixation(
        viewing_id=viewing.pk,
        position=row.position,
        x=row.x,
        y=row.y,
        duration_ms=row.duration_ms,
        onset_ms=row.onset_ms,
    )


def _whose(row: layout.Viewing | layout.Fixation) -> tuple[str, ...]:
    return row.image, row.viewer, row.task, row.trial, row.source
