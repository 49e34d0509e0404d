"""Uploads between the drop and the confirmation. Workers read them, and then save them."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from pydantic import TypeAdapter

from cbir.jobs import models as jobs
from cbir.jobs.models import State, unfinished_jobs
from cbir.jobs.status import standings_of
from cbir.jobs.tasks import enqueue
from cbir.lib.errors import UserError
from cbir.lib.file_names import storable_name
from cbir.library.files.storage import file_store
from cbir.library.models import Collection
from cbir.library.names import clean_name
from gaze.erasure.folders import writing_to
from gaze.formats.bundle import GazeFile, read_files
from gaze.formats.recording import READER_VERSION
from gaze.importing.choices import Choices, stored_choices
from gaze.importing.mappings import saved_mappings
from gaze.importing.plan import Plan
from gaze.importing.store import store
from gaze.models import Draft, GazeSession

JOB_KIND = "gaze-draft"
KEPT_FOR = timedelta(days=1)


def start_upload(
    collection: Collection, owner_id: Any, uploads: Sequence["UploadedFile[Any]"]
) -> Draft:
    draft = Draft(collection=collection, owner_id=owner_id, files=[])
    try:
        with writing_to(draft.folder):
            for upload in uploads:
                # Files that belong together must stay side by side, unless two share a name.
                name = storable_name(clean_name(upload.name or "gaze"))
                ending = f"/{name}".casefold()  # Windows and macOS ignore the case of a name.
                copies = sum(path.casefold().endswith(ending) for path in draft.files)
                draft.files.append(
                    default_storage.save(f"{draft.folder}/files-{copies}/{name}", upload)
                )
            return hand_to_worker(draft, Draft.State.READING)
    except OSError as error:
        raise UserError(f"Could not keep the upload: {error.strerror}.") from error


def start_placing_again(session: GazeSession, owner_id: Any) -> Draft:
    draft = Draft(
        collection=session.collection,
        owner_id=owner_id,
        replaces=session,
        files=[session.path],
        choices=stored_choices(session.choices, session.format).model_dump(mode="json"),
    )
    return hand_to_worker(draft, Draft.State.READING)


@transaction.atomic
def hand_to_worker(draft: Draft, state: Draft.State) -> Draft:
    draft.state, draft.progress, draft.message = state, 0, ""
    draft.save()
    enqueue(JOB_KIND, job_subject(draft), [draft.pk.hex], 1, draft.collection.job_subject)
    return draft


def job_subject(draft: Draft) -> str:
    return f"draft:{draft.pk.hex}"


def work_on(draft_ids: list[str]) -> None:
    for draft in Draft.objects.filter(pk__in=draft_ids):
        row = Draft.objects.filter(pk=draft.pk)
        try:
            with writing_to(draft.folder):  # It may be discarded meanwhile.
                if draft.state == Draft.State.READING:
                    _read(draft)
                    row.update(state=Draft.State.READY, readings=F("readings") + 1)
                elif draft.state == Draft.State.SAVING:
                    row.update(state=Draft.State.SAVED, summary=_save(draft), choices={})
        except UserError as problem:
            failed = "Nothing was saved. " * (draft.state == Draft.State.SAVING)
            row.update(state=Draft.State.READY, message=f"{failed}{problem}")


def plan_of(draft: Draft) -> Plan:
    choices = Choices.model_validate(draft.choices)
    return Plan(draft.collection, files_of(draft), choices, draft.replaces)


def files_of(draft: Draft) -> list[GazeFile]:
    return _load(_cache_of(draft), draft.readings) if draft.readings else []


def needs_reading(draft: Draft) -> bool:
    """If an earlier version of the readers read it."""
    return bool(draft.readings) and not default_storage.exists(_cache_of(draft))


def is_queued(draft: Draft) -> bool:
    standings = standings_of(unfinished_jobs(job_subject(draft)))
    return {each.state for each in standings} == {State.PENDING}


def failure_of(draft: Draft) -> str:
    """Why its reading stopped, if it did. A Save that stopped goes back to the review instead."""
    if draft.state not in (Draft.State.READING, Draft.State.SAVING) or unfinished_jobs(
        job_subject(draft)
    ):
        return ""
    cause = jobs.failure_of(job_subject(draft)) or "its job was cancelled"
    Draft.objects.filter(pk=draft.pk, state=Draft.State.SAVING).update(
        state=Draft.State.READY, message=f"Nothing was saved: {cause}. You can save again."
    )
    with suppress(Draft.DoesNotExist):
        draft.refresh_from_db()  # It may also have finished just now.
    return cause if draft.state == Draft.State.READING else ""


def _cache_of(draft: Draft) -> str:
    return f"{draft.folder}/read-{READER_VERSION}.json"


def delete_old_drafts(**_: Any) -> None:
    old = Draft.objects.filter(created_at__lt=timezone.now() - KEPT_FOR)
    if old.exists():
        old.delete()


def _read(draft: Draft) -> None:
    with file_store.on_disk(*{name.rpartition("/")[0] for name in draft.files}) as root:
        files = read_files(
            [root / name for name in draft.files],
            root / draft.folder / "unpacked",
            Choices.model_validate(draft.choices).reading,
            saved_mappings(draft.collection),
            _progress_writer(draft),
        )
    # Another machine may do the saving, so only their names in storage are kept.
    files = [_moved(file, lambda path: path.relative_to(root)) for file in files]
    if draft.replaces:
        files = [replace(file, name=draft.replaces.name) for file in files]
    text = json.dumps([_as_json(file) for file in files], default=_json_value)
    default_storage.save(_cache_of(draft), ContentFile(text.encode()))


def _save(draft: Draft) -> list[dict[str, Any]]:
    """A line of the summary for each file."""
    if needs_reading(draft):
        raise UserError("Lookalike was updated meanwhile. Check the preview, and save again.")
    files, choices = files_of(draft), Choices.model_validate(draft.choices)
    with file_store.on_disk(draft.folder) as root:
        on_disk = [_moved(file, root.joinpath) for file in files]
        plan = Plan(draft.collection, on_disk, choices, draft.replaces)
        stored = iter(store(plan, _progress_writer(draft)))
    return [
        vars(each := next(stored)) | {"account": str(each.account)}
        if file.recording
        else {"name": file.name, "viewings": 0, "fixations": 0, "account": file.problem}
        for file in files
    ]


def _moved(file: GazeFile, move: Callable[[Path], Path]) -> GazeFile:
    found = file.recording
    recording = found and replace(found, companions=tuple(map(move, found.companions)))
    return replace(file, path=move(file.path), recording=recording)


def _progress_writer(draft: Draft) -> Callable[[float], None]:
    written_at = 0.0

    def write(share: float) -> None:
        nonlocal written_at
        if time.monotonic() - written_at > 1:
            written_at = time.monotonic()
            if not Draft.objects.filter(pk=draft.pk).update(progress=share):
                raise UserError("The upload was discarded.")

    return write


def _as_json(file: GazeFile) -> dict[str, Any]:
    recording = file.recording and replace(file.recording, copy_without=None)
    return asdict(replace(file, recording=recording))


def _json_value(value: Path | np.ndarray) -> object:
    return value.as_posix() if isinstance(value, Path) else value.tolist()


@lru_cache(2)
def _load(path: str, readings: int) -> list[GazeFile]:
    """`readings` changes when the file does."""
    with default_storage.open(path) as text:
        return TypeAdapter(list[GazeFile]).validate_python(json.load(text))
