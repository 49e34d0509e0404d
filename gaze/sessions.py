"""Changes to stored sessions: excluding a recording, deleting a session, erasing a viewer."""

import uuid
from functools import partial
from typing import Any

from django.db import connection, transaction
from django.dispatch import Signal

from cbir.jobs.tasks import enqueue
from cbir.library.models import Collection
from cbir.library.storage import delete_folder, file_store
from gaze.checksums import checksums_in
from gaze.formats.export_file import ExportFile
from gaze.formats.reading import recognise
from gaze.importing.choices import stored_choices
from gaze.models import Draft, GazeSession

ERASING_JOB = "gaze-erasing"

erasing_viewer = Signal()
"""Sent with `collection` and `viewer`, while their viewings are still there."""


@transaction.atomic
def set_excluded(session: GazeSession, viewer: str, excluded: bool) -> None:
    session.all_viewings.filter(viewer=viewer).update(excluded=excluded)
    session.collection.mark_changed()


@transaction.atomic
def delete_session(session: GazeSession) -> None:
    """A viewing that another session's file holds too passes to that session."""
    for other in session.collection.gaze_sessions.exclude(pk=session.pk).exclude(also_holds=[]):
        viewings = session.all_viewings.filter(viewer__in=other.records.values("viewer"))
        shared = set(other.also_holds)
        for pk, fingerprint in viewings.values_list("pk", "fingerprint"):
            if fingerprint in shared:
                viewings.filter(pk=pk).update(session=other)
    session.collection.mark_changed()
    session.delete()


def delete_files_of(instance: GazeSession | Draft, **_: Any) -> None:
    """A receiver of post_delete, so that it also runs when a collection or an owner goes."""
    transaction.on_commit(partial(delete_folder, instance.folder))


def leave_no_trace(**_: Any) -> None:
    """A receiver of a collection's post_delete."""
    transaction.on_commit(_drop_old_pages)


@transaction.atomic
def erase_viewer(collection: Collection, viewer: str) -> int:
    """Delete their gaze now, and queue the rewriting of each file that also holds others.

    Returns how many sessions held them.
    """
    sessions = list(collection.gaze_sessions.filter(records__viewer=viewer))
    if sessions:
        erasing_viewer.send(None, collection=collection, viewer=viewer)
    for session in sessions:
        record = session.records.get(viewer=viewer)
        others = {other.viewer for other in session.records.exclude(pk=record.pk)}
        if not others:
            session.delete()
            continue
        session.all_viewings.filter(viewer=viewer).delete()
        record.delete()
        choices = stored_choices(session.choices, session.format).for_only(session.name, others)
        session.choices = choices.model_dump(mode="json")
        session.being_erased += record.names_in_file
        session.save()
        enqueue(ERASING_JOB, erasing_subject(session), [session.pk], 1, collection.job_subject)
    if sessions:
        collection.gaze_drafts.all().delete()  # An unconfirmed upload may hold them too.
        collection.mark_changed()
        transaction.on_commit(_drop_old_pages)
    return len(sessions)


def erasing_subject(session: GazeSession) -> str:
    return f"gaze-session:{session.pk}"


def rewrite_originals(session_ids: list[int]) -> None:
    for session_id in session_ids:
        while session := GazeSession.objects.filter(pk=session_id).exclude(being_erased=[]).first():
            _rewrite(session, session.being_erased[0])
    _drop_old_pages()


def _rewrite(session: GazeSession, name: str) -> None:
    """The copy gets a new folder, so the session changes over to it in one step or not at all."""
    old_folder, new_folder = session.folder, f"gaze/{uuid.uuid4().hex}"
    options = stored_choices(session.choices, session.format).reading
    try:
        with file_store.on_disk(old_folder) as root:
            recording = recognise(ExportFile(root / session.path, is_kept=True), options)
            if recording is None or recording.copy_without is None:
                raise RuntimeError(
                    f"{session.name} has several viewers, but its rows cannot be told apart"
                )
            (root / new_folder).mkdir(mode=0o700)
            recording.copy_without(name, root / new_folder)
        checksums = checksums_in(new_folder)
        with transaction.atomic():
            for current in GazeSession.objects.filter(pk=session.pk, folder=old_folder):
                current.being_erased.remove(name)
                current.folder, current.checksums = new_folder, checksums
                current.save()
    finally:
        for folder in (old_folder, new_folder):
            if not GazeSession.objects.filter(folder=folder).exists():
                delete_folder(folder)


def _drop_old_pages() -> None:
    """SQLite's write-ahead log would go on holding the deleted rows."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
