"""Stores a plan as sessions, viewings and fixations: all of it, or nothing."""

import dataclasses
import math
import uuid
from collections import Counter
from dataclasses import asdict, dataclass
from functools import partial

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.models import Q

from cbir.errors import UserError
from cbir.library.models import Collection
from cbir.library.names import clean_name
from cbir.library.storage import delete_folder
from cbir.wording import count_of
from gaze.checksums import checksums_in
from gaze.importing.choices import Choices
from gaze.importing.planning import SAME_LOOK, FilePlan, Plan, PlannedViewing
from gaze.models import Fixation, GazeSession, ViewerRecord, Viewing

_SAME_OCCASION = ("image_id", "viewer", "source", "task", "trial")


@dataclass
class Stored:
    name: str
    viewings: int = 0
    fixations: int = 0
    already_there: int = 0
    """Viewings that were stored before, with the same fixations."""
    repeats: int = 0
    """New viewings that share viewer, image, task and trial with a stored one."""
    session_id: int | None = None

    def __str__(self) -> str:
        return (
            f"{self.name}: {count_of(self.viewings, 'viewing')} added, with "
            f"{count_of(self.fixations, 'fixation')}; {self.already_there:,} already there."
        )


def store(
    collection: Collection, plan: Plan, *, replace: bool = False, session: GazeSession | None = None
) -> list[Stored]:
    """With `replace`, a file that was imported before is placed afresh. So is a `session`."""
    for question in plan.questions[:1]:
        raise UserError(question)
    files = [file for file in plan.files if file.viewings]
    replace = replace or session is not None
    folders = [session.folder if session else f"gaze/{uuid.uuid4().hex}" for _ in files]
    checksums = {}
    try:
        # Copying gigabytes inside the transaction would keep the database locked.
        for file, folder in [] if session else zip(files, folders, strict=True):
            _keep_original(file, folder)
            checksums[folder] = checksums_in(folder)
        with transaction.atomic():
            collection.mark_changed()
            stored = []
            for file, folder in zip(files, folders, strict=True):
                same = Q(pk=session.pk) if session else Q(digest=file.file.digest)
                earlier = collection.gaze_sessions.filter(same).first()
                target = earlier or GazeSession(collection=collection, digest=file.file.digest)
                target.checksums = checksums.get(folder, target.checksums)
                stored.append(_store_file(target, file, plan.choices, folder, replace))
                stored[-1].session_id = target.pk
            return stored
    except OSError as error:
        raise UserError(f"Could not keep the original: {error.strerror}.") from error
    finally:
        for folder in folders:
            if not GazeSession.objects.filter(folder=folder).exists():
                delete_folder(folder)


def _keep_original(file: FilePlan, folder: str) -> None:
    for path in (file.file.path, *file.recording.companions):
        with path.open("rb") as source:
            default_storage.save(f"{folder}/{clean_name(path.name)}", File(source))


def _store_file(
    session: GazeSession, file: FilePlan, choices: Choices, folder: str, replace: bool
) -> Stored:
    stored = Stored(clean_name(file.file.name))
    excluded = _reopen(session, file, replace) if session.pk else set()
    new = _not_yet_stored(session.collection, file.viewings, stored)
    if not new and not (session.pk and replace):
        return stored
    if session.pk and session.folder != folder:
        transaction.on_commit(partial(delete_folder, session.folder))
    session.name, session.folder = stored.name, folder
    added = {planned.viewing.fingerprint for planned in new}
    session.also_holds = sorted({planned.viewing.fingerprint for planned in file.viewings} - added)
    _save_session(session, file, choices)
    for planned in new:
        planned.viewing.session = session
        planned.viewing.excluded = planned.viewing.viewer in excluded
    _insert(new)
    stored.viewings, stored.fixations = len(new), sum(len(planned.fixations) for planned in new)
    return stored


def _reopen(session: GazeSession, file: FilePlan, replace: bool) -> set[str]:
    """Make way for the session's file to be stored again. Returns its excluded viewers."""
    if session.being_erased:
        raise UserError(f"A viewer is being erased from {session.name}. Try again in a moment.")
    viewers = set(session.records.values_list("viewer", flat=True))
    if not replace and viewers != set(file.viewer_names.values()):
        raise UserError(
            f"{file.file.name} was imported before, and that session has other viewers: they were "
            "named differently, or one was erased. To import it again, delete the session first."
        )
    if replace and session.all_viewings.count() > session.viewings.count():
        raise UserError(
            f"{session.name} has gaze on photos that are in the bin. "
            "Restore them, or delete them for good, before placing it again."
        )
    excluded = set(session.all_viewings.filter(excluded=True).values_list("viewer", flat=True))
    if replace:
        session.viewings.all().delete()
    return excluded


def _save_session(session: GazeSession, file: FilePlan, choices: Choices) -> None:
    recording = file.recording
    choices = choices.for_only(file.file.name, file.viewer_names.values())
    # A saved mapping may change later, so the session keeps the one that it was read by.
    choices.reading = dataclasses.replace(choices.reading, mapping=recording.mapping)
    session.format, session.notes = recording.format, recording.notes
    session.choices = choices.model_dump(mode="json")
    session.save()
    session.records.all().delete()
    quality = {name: asdict(measured) for name, measured in recording.quality.items()}
    ViewerRecord.objects.bulk_create(
        ViewerRecord(session=session, viewer=viewer, name_in_file=name, **quality.get(name, {}))
        for name, viewer in file.viewer_names.items()
    )


def _not_yet_stored(
    collection: Collection, viewings: list[PlannedViewing], stored: Stored
) -> list[PlannedViewing]:
    earlier = Viewing.objects.filter(session__collection=collection)
    looks = Counter(earlier.values_list(*SAME_LOOK))
    occasions = set(earlier.values_list(*_SAME_OCCASION))
    new = []
    for planned in viewings:
        if looks[planned.look]:
            looks[planned.look] -= 1
            stored.already_there += 1
        else:
            stored.repeats += (
                tuple(getattr(planned.viewing, n) for n in _SAME_OCCASION) in occasions
            )
            new.append(planned)
    return new


def _insert(viewings: list[PlannedViewing]) -> None:
    Viewing.objects.bulk_create([planned.viewing for planned in viewings], batch_size=2000)
    # Plain SQL is several times quicker than model instances, and SQLite is locked meanwhile.
    insert = (
        f"INSERT INTO {Fixation._meta.db_table} "
        "(viewing_id, position, x, y, duration_ms, onset_ms) VALUES (%s, %s, %s, %s, %s, %s)"
    )
    with connection.cursor() as cursor:
        for planned in viewings:
            rows = [
                (planned.viewing.pk, position, x, y, duration, None if math.isnan(onset) else onset)
                for position, (x, y, duration, onset) in enumerate(planned.fixations.tolist())
            ]
            cursor.executemany(insert, rows)
