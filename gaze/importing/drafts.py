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

from cbir.errors import UserError
from cbir.jobs.tasks import enqueue
from cbir.library.models import Collection
from cbir.library.names import clean_name
from cbir.library.storage import delete_folder, file_store
from gaze.formats.bundle import GazeFile, read_files
from gaze.formats.recording import ColumnMapping, Frame, Heading, Quality, Recording, Trial
from gaze.importing.choices import Choices
from gaze.importing.mappings import saved_mappings
from gaze.importing.planning import Plan
from gaze.importing.storing import Stored, store
from gaze.models import Draft, GazeSession

JOB_KIND = "gaze-draft"
KEPT_FOR = timedelta(days=1)


def start_upload(
    collection: Collection, owner_id: Any, uploads: Sequence["UploadedFile[Any]"]
) -> Draft:
    draft = Draft(collection=collection, owner_id=owner_id, files=[])
    try:
        for upload in uploads:
            # Files that belong together must stay side by side, unless two share a name.
            name = clean_name(upload.name or "gaze")
            copies = sum(path.endswith(f"/{name}") for path in draft.files)
            draft.files.append(
                default_storage.save(f"{draft.folder}/files-{copies}/{name}", upload)
            )
    except OSError as error:
        with suppress(OSError):
            delete_folder(draft.folder)
        raise UserError(f"Could not keep the upload: {error.strerror}.") from error
    return hand_to_worker(draft, Draft.State.READING)


def start_placing_again(session: GazeSession, owner_id: Any) -> Draft:
    draft = Draft(
        collection=session.collection,
        owner_id=owner_id,
        replaces=session,
        files=[session.path],
        choices=session.choices,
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
            if draft.state == Draft.State.READING:
                _read(draft)
                row.update(state=Draft.State.READY, readings=F("readings") + 1)
            elif draft.state == Draft.State.SAVING:
                stored = _save(draft)
                row.update(state=Draft.State.SAVED, message="\n".join(map(str, stored)), choices={})
                delete_folder(draft.folder)
        except UserError as problem:
            row.update(state=Draft.State.READY, message=str(problem))
        finally:
            if not row.exists():  # It was discarded meanwhile.
                delete_folder(draft.folder)


def plan_of(draft: Draft) -> Plan:
    return Plan(draft.collection, files_of(draft), Choices.model_validate(draft.choices))


def files_of(draft: Draft) -> list[GazeFile]:
    return _load(f"{draft.folder}/read.json", draft.readings) if draft.readings else []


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
    default_storage.save(f"{draft.folder}/read.json", ContentFile(text.encode()))


def _save(draft: Draft) -> list[Stored]:
    files, choices = files_of(draft), Choices.model_validate(draft.choices)
    with file_store.on_disk(draft.folder) as root:
        plan = Plan(draft.collection, [_moved(file, root.joinpath) for file in files], choices)
        return store(draft.collection, plan, session=draft.replaces)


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
    headings, mappings = TypeAdapter(Heading), TypeAdapter(ColumnMapping)
    with default_storage.open(path) as text:
        files = json.load(text)
    for file in files:
        file["path"] = Path(file["path"])
        if found := file["recording"]:
            found["frame"] = Frame(found["frame"])
            found["quality"] = {name: Quality(**q) for name, q in found["quality"].items()}
            found["mapping"] = found["mapping"] and mappings.validate_python(found["mapping"])
            found["companions"] = tuple(map(Path, found["companions"]))
            found["trials"] = [
                Trial(
                    headings.validate_python(trial["heading"]),
                    np.reshape(trial["fixations"], (-1, 4)),
                    trial["shown_ms"],
                )
                for trial in found["trials"]
            ]
            file["recording"] = Recording(**found)
    return [GazeFile(**file) for file in files]
