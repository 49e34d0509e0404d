"""Stores a gaze file as a session of viewings and fixations, whole or not at all."""

import hashlib
import math
import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection, transaction
from tqdm import tqdm

from cbir.errors import UserError
from cbir.library.models import Collection
from cbir.library.names import ImageNames, clean_name
from cbir.regions.features.regions import Floats, Size
from cbir.wording import some_of
from gaze.analysis.importance import on_image
from gaze.formats.recording import Recording
from gaze.models import Fixation, GazeSession, Viewing

Placed = list[tuple[Viewing, Floats]]
"""Unsaved viewings, each with its fixations that are on the image."""

_VIEWING_KEY = ("image_id", "viewer", "task", "trial", "source")


@dataclass
class GazeReport:
    viewings: int = 0
    fixations: int = 0
    off_image: int = 0
    already_there: int = 0
    """Viewings that were stored before, with the same fixations."""
    repeats: int = 0
    """New viewings that share viewer, image, task and trial with a stored one."""
    unknown_images: list[str] = field(default_factory=list)


def import_recording(collection: Collection, path: Path, recording: Recording) -> GazeReport:
    report = GazeReport()
    placed = _place(collection, path.name, recording, report)
    kept_as = f"gaze/{uuid.uuid4().hex}"
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        default_storage.save(kept_as, File(file))
    try:
        with transaction.atomic():
            if new := _leave_out_stored(collection, placed, report):
                session, _ = collection.gaze_sessions.get_or_create(
                    digest=digest,
                    defaults={
                        "name": clean_name(path.name),
                        "file": kept_as,
                        "format": recording.format,
                    },
                )
                _store(session, new, report)
                collection.mark_changed()
    finally:
        if not GazeSession.objects.filter(file=kept_as).exists():
            default_storage.delete(kept_as)
    return report


@transaction.atomic
def delete_session(session: GazeSession) -> None:
    session.collection.mark_changed()
    session.delete()
    transaction.on_commit(lambda: default_storage.delete(session.file.name))


def _place(
    collection: Collection, file_name: str, recording: Recording, report: GazeReport
) -> Placed:
    names = ImageNames(collection)
    stimuli = dict.fromkeys(viewing.stimulus for viewing in recording.viewings)
    image_ids = {stimulus: names.find(stimulus) for stimulus in stimuli}
    report.unknown_images = [name for name, image_id in image_ids.items() if image_id is None]
    if stimuli and len(report.unknown_images) == len(stimuli):
        raise UserError(
            f"{file_name} names no image of {collection}: {some_of(report.unknown_images)}. "
            "Import the images first, or correct the image column."
        )
    measured = collection.images.values_list("pk", "original__width", "original__height")
    sizes = {image_id: Size(width, height) for image_id, width, height in measured}

    placed: Placed = []
    for recorded in recording.viewings:
        if (image_id := image_ids[recorded.stimulus]) is None:
            continue
        inside = on_image(recorded.fixations, sizes[image_id])
        viewing = Viewing(
            image_id=image_id,
            viewer=recorded.viewer,
            task=recorded.task,
            trial=recorded.trial,
            source=recorded.source.value,
            off_image=int((~inside).sum()),
            fingerprint=_fingerprint(recorded.fixations),
        )
        placed.append((viewing, recorded.fixations[inside]))
    if not any(len(fixations) for _, fixations in placed):
        raise UserError(f"{file_name} has no fixation on its image. x and y are image pixels.")
    if (
        len(points := np.vstack([fixations[:, :2] for _, fixations in placed])) > 1
        and (points <= 1).all()
    ):
        raise UserError(f"In {file_name}, x and y are all 1 or less. Give them in image pixels.")
    return placed


def _fingerprint(fixations: Floats) -> str:
    """The same for a file that was sorted, or saved again with fewer decimals."""
    rows = np.round(fixations[:, :3], 1) + 0.0
    return hashlib.sha256(rows[np.lexsort(rows.T)].astype("<f8").tobytes()).hexdigest()[:32]


def _leave_out_stored(collection: Collection, placed: Placed, report: GazeReport) -> Placed:
    stored = defaultdict(set)
    rows = Viewing.objects.filter(session__collection=collection)
    for fingerprint, *key in rows.values_list("fingerprint", *_VIEWING_KEY):
        stored[tuple(key)].add(fingerprint)
    new = []
    for viewing, fixations in placed:
        earlier = stored[tuple(getattr(viewing, name) for name in _VIEWING_KEY)]
        if viewing.fingerprint in earlier:
            report.already_there += 1
        else:
            report.repeats += bool(earlier)
            new.append((viewing, fixations))
    return new


def _store(session: GazeSession, placed: Placed, report: GazeReport) -> None:
    for viewing, fixations in placed:
        viewing.session = session
        report.viewings += 1
        report.fixations += len(fixations)
        report.off_image += viewing.off_image
    Viewing.objects.bulk_create([viewing for viewing, _ in placed], batch_size=2000)
    # Plain SQL is several times quicker than model instances, and SQLite is locked meanwhile.
    insert = (
        f"INSERT INTO {Fixation._meta.db_table} "
        "(viewing_id, position, x, y, duration_ms, onset_ms) VALUES (%s, %s, %s, %s, %s, %s)"
    )
    with connection.cursor() as cursor:
        for viewing, fixations in tqdm(placed, "Storing", unit="viewing", delay=1):
            rows = [
                (viewing.pk, position, x, y, duration, None if math.isnan(onset) else onset)
                for position, (x, y, duration, onset) in enumerate(fixations.tolist())
            ]
            cursor.executemany(insert, rows)
