"""Leaves no folder of gaze files behind when the process that writes or deletes it is killed."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.core.files.storage import default_storage
from django.db import Error, connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Min

from cbir.common import temporary_files
from cbir.library.files.storage import delete_folder
from gaze.erasure.models import PendingFolder
from gaze.models import Draft, GazeSession

ROOTS = ("gaze", "drafts")
_LOCK_CLASS = 0x47617A65


@contextmanager
def writing_to(*folders: str) -> Iterator[None]:
    """Each is deleted afterwards, unless a session or an unsaved draft has it by then."""
    lock = secrets.randbits(31)
    with _holding(lock):
        rows = PendingFolder.objects.bulk_create(
            PendingFolder(folder=folder, lock=lock) for folder in folders
        )
        try:
            yield
        finally:
            with suppress(OSError):  # The sweep tries again.
                _settle(rows)


def delete_on_commit(folder: str) -> None:
    """Call it in the transaction that takes the folder from its session or draft."""
    row = PendingFolder.objects.create(folder=folder)

    def delete() -> None:
        with suppress(PermissionError):  # On Windows a file in it is open. The sweep tries again.
            _settle([row])

    transaction.on_commit(delete)


def delete_folder_of(instance: GazeSession | Draft, **_: Any) -> None:
    """A receiver of post_delete, so that it also runs when a collection or an owner goes."""
    delete_on_commit(instance.folder)


def delete_abandoned() -> None:
    rows = list(PendingFolder.objects.all())
    live = {lock for lock in {row.lock for row in rows} if lock is not None and _is_held(lock)}
    _settle([row for row in rows if row.lock not in live])


def orphans() -> dict[str, list[str]]:
    """The files in each folder that no session, draft or live writer has."""
    stored: list[str] = []
    for root in ROOTS:
        with suppress(FileNotFoundError):
            stored += (f"{root}/{name}" for name in default_storage.listdir(root)[0])
    # In this order: a writer lets go only when the folder has its row.
    pending = PendingFolder.objects.exclude(lock=None).values_list("folder", "lock")
    in_use = {folder for folder, lock in pending if lock is not None and _is_held(lock)}
    in_use |= _owned()
    found = {folder: files_below(folder) for folder in sorted(stored) if folder not in in_use}
    return {folder: files for folder, files in found.items() if files}


def predates_database(files: list[str]) -> bool:
    """If so, they may be the originals of another database, such as the one before a move."""
    created_at = MigrationRecorder.Migration.objects.aggregate(first=Min("applied"))["first"]
    with suppress(FileNotFoundError):
        return any(default_storage.get_modified_time(name) < created_at for name in files)
    return False


def files_below(folder: str) -> list[str]:
    try:
        folders, names = default_storage.listdir(folder)
    except FileNotFoundError:
        return []
    below = (path for name in folders for path in files_below(f"{folder}/{name}"))
    return [*(f"{folder}/{name}" for name in names), *below]


def _settle(rows: list[PendingFolder]) -> None:
    owned = _owned() if rows else set()
    for row in rows:
        if row.folder and row.folder not in owned:
            delete_folder(row.folder)
        PendingFolder.objects.filter(pk=row.pk).delete()


def _owned() -> set[str]:
    unsaved = Draft._base_manager.exclude(state=Draft.State.SAVED)
    drafts = {draft.folder for draft in unsaved.only("pk")}
    return drafts.union(GazeSession._base_manager.values_list("folder", flat=True))


@contextmanager
def _holding(lock: int) -> Iterator[None]:
    """PostgreSQL's locks reach other machines, and end with the connection."""
    if connection.vendor == "sqlite":
        with temporary_files.locked(f"folders-{lock}"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock_shared(%s, %s)", [_LOCK_CLASS, lock])
    try:
        yield
    finally:
        with suppress(Error), connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_unlock_shared(%s, %s)", [_LOCK_CLASS, lock])


def _is_held(lock: int) -> bool:
    if connection.vendor == "sqlite":
        return temporary_files.is_locked(f"folders-{lock}")
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND classid = %s AND objid = %s",
            [_LOCK_CLASS, lock],
        )
        return cursor.fetchone() is not None
