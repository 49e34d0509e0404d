"""Stores a plan as sessions, viewings and fixations: all of it, or nothing."""

import dataclasses
import math
import uuid
from dataclasses import asdict, dataclass
from functools import partial

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection, transaction

from cbir.chunking import chunks
from cbir.errors import UserError
from cbir.library.names import clean_name
from cbir.library.storage import delete_folder
from cbir.wording import count_of
from gaze.checksums import checksums_in
from gaze.formats.recording import READER_VERSION, LeftOut
from gaze.importing.choices import Choices
from gaze.importing.mappings import save_mapping
from gaze.importing.placing import Account, FilePlan, PlannedViewing
from gaze.importing.planning import Plan
from gaze.models import Fixation, GazeSession, ViewerRecord, Viewing

REPLACED_NOTE = "Some of its viewings were since replaced by those of another file."


@dataclass
class Stored:
    name: str
    account: Account
    viewings: int
    fixations: int
    already_there: int
    """Viewings that were stored before, with the same fixations."""
    repeats: int
    """New viewings that share viewer, image, task and trial with a stored one."""
    replaced: int
    """Viewings of other sessions."""
    session_id: int | None = None

    @classmethod
    def of(cls, file: FilePlan) -> "Stored":
        new = file.new_viewings
        return cls(
            clean_name(file.file.name),
            file.account,
            viewings=len(new),
            fixations=sum(len(planned.fixations) for planned in new),
            already_there=sum(p.left_out is LeftOut.ALREADY_STORED for p in file.viewings),
            repeats=sum(planned.is_repeat for planned in new),
            replaced=len({pk for planned in new for pk in planned.replaces}),
        )

    def __str__(self) -> str:
        return (
            f"{self.name}: {count_of(self.viewings, 'viewing')} added, with "
            f"{count_of(self.fixations, 'fixation')}; {self.already_there:,} already there"
            f"{f'; {self.replaced:,} replaced' if self.replaced else ''}."
        )


def store(plan: Plan) -> list[Stored]:
    """One for each of the plan's files, those that add nothing too."""
    _require_settled(plan)
    if plan.choices.mapping_name and not plan.mapping:
        raise UserError("There is no mapping to save. Map the columns first.")
    folders = [
        plan.session.folder if plan.session else f"gaze/{uuid.uuid4().hex}" for _ in plan.files
    ]
    checksums = {}
    try:
        # Copying gigabytes inside the transaction would keep the database locked.
        for file, folder in zip(plan.files, folders, strict=True):
            if file.viewings and not plan.session:
                _keep_original(file, folder)
                checksums[folder] = checksums_in(folder)
        with transaction.atomic():
            plan.collection.mark_changed()
            plan.compare_with_stored()  # Someone else may have stored gaze meanwhile.
            _require_settled(plan)
            stored = [Stored.of(file) for file in plan.files]
            for result, file, own, folder in zip(
                stored, plan.files, plan.own_sessions(), folders, strict=True
            ):
                if plan.session and not (own and own.folder == folder):
                    raise UserError(f"{plan.session.name} was deleted or changed meanwhile.")
                session = own or GazeSession(collection=plan.collection, digest=file.file.digest)
                if file.new_viewings or (own and plan.is_afresh and file.viewings):
                    session.checksums = checksums.get(folder, session.checksums)
                    _store_file(session, file, plan, folder)
                result.session_id = session.pk
            if plan.choices.mapping_name and plan.mapping:
                save_mapping(plan.collection, plan.choices.mapping_name, plan.mapping)
            return stored
    except OSError as error:
        raise UserError(f"Could not keep the original: {error.strerror}.") from error
    finally:
        for folder in folders:
            if not GazeSession.objects.filter(folder=folder).exists():
                delete_folder(folder)


def _require_settled(plan: Plan) -> None:
    for question in plan.questions[:1]:
        raise UserError(question)


def _keep_original(file: FilePlan, folder: str) -> None:
    for path in (file.file.path, *file.recording.companions):
        with path.open("rb") as source:
            default_storage.save(f"{folder}/{clean_name(path.name)}", File(source))


def _store_file(session: GazeSession, file: FilePlan, plan: Plan, folder: str) -> None:
    new, is_whole = file.new_viewings, plan.is_afresh or not session.pk
    excluded = _excluded_viewers(session, file) if session.pk else set()
    kept = (
        set(session.all_viewings.values_list("fingerprint", flat=True)) if not is_whole else set()
    )
    if session.pk and plan.is_afresh:
        session.viewings.all().delete()
    excluded |= _replace_others(new)
    if session.pk and session.folder != folder:
        transaction.on_commit(partial(delete_folder, session.folder))
    session.name, session.folder = clean_name(file.file.name), folder
    kept |= {planned.viewing.fingerprint for planned in new}
    held = (p.viewing.fingerprint for p in file.viewings if p.left_out is LeftOut.ALREADY_STORED)
    session.also_holds = sorted(set(held) - kept)
    session.notes = [*file.recording.notes, *[f"On import: {file.account}"] * is_whole]
    if is_whole:
        session.reader_version, session.reads_differently = READER_VERSION, ""
    _save_session(session, file, plan.choices)
    for planned in new:
        planned.viewing.session = session
        planned.viewing.excluded = planned.viewing.viewer in excluded
    _insert(new)


def _excluded_viewers(session: GazeSession, file: FilePlan) -> set[str]:
    """Under their new names. They are known by their names in the file, or else by their gaze."""
    excluded = session.all_viewings.filter(excluded=True)
    records = session.records.filter(viewer__in=excluded.values("viewer"))
    names = {name for record in records for name in record.names_in_file}
    if names <= file.viewer_names.keys():
        return {file.viewer_names[name] for name in names}
    fingerprints = set(excluded.values_list("fingerprint", flat=True))
    return {p.viewing.viewer for p in file.viewings if p.viewing.fingerprint in fingerprints}


def _replace_others(new: list[PlannedViewing]) -> set[str]:
    """Deletes the viewings that these replace. Returns the viewers of those that were excluded."""
    successors = {pk: planned.viewing for planned in new for pk in planned.replaces}
    excluded, sessions = set(), dict[int, GazeSession]()
    for some in chunks(list(successors)):
        for old in (replaced := Viewing.with_bin.filter(pk__in=some)).select_related("session"):
            successor, session = (
                successors[old.pk],
                sessions.setdefault(old.session_id, old.session),
            )
            excluded |= {successor.viewer} if old.excluded else set()
            if successor.fingerprint == old.fingerprint:
                session.also_holds.append(old.fingerprint)
            elif REPLACED_NOTE not in session.notes:
                session.notes.append(REPLACED_NOTE)
        replaced.delete()
    for session in sessions.values():
        session.also_holds = sorted(set(session.also_holds))
        session.save(update_fields=["also_holds", "notes"])
    return excluded


def _save_session(session: GazeSession, file: FilePlan, choices: Choices) -> None:
    recording = file.recording
    choices = choices.for_only(file.file.name, file.viewer_names.values())
    # A saved mapping may change later, so the session keeps the one that it was read by.
    choices.reading = dataclasses.replace(choices.reading, mapping=recording.mapping)
    choices.repeats, choices.mapping_name = None, ""
    session.format, session.choices = recording.format, choices.model_dump(mode="json")
    session.save()
    session.records.all().delete()
    records: dict[str, ViewerRecord] = {}
    for name, viewer in file.viewer_names.items():
        if viewer in records:
            records[viewer].other_names.append(name)
        else:
            quality = asdict(recording.quality[name]) if name in recording.quality else {}
            records[viewer] = ViewerRecord(
                session=session, viewer=viewer, name_in_file=name, **quality
            )
    ViewerRecord.objects.bulk_create(records.values())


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
