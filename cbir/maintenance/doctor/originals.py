"""Photos and gaze files, against their checksums. Nothing can make these again."""

import hashlib
from collections.abc import Iterator

from django.core.files.storage import default_storage
from tqdm import tqdm

from cbir.lib.errors import StorageUnavailable
from cbir.library.files.storage import file_store
from cbir.library.models import Original
from cbir.maintenance.doctor.findings import Finding, names_of
from cbir.maintenance.doctor.linked_images import faults_of_linked_photos
from gaze.models import GazeSession


def faults_of_photos() -> dict[str, Finding]:
    """By digest."""
    in_use = Original.objects.filter(images__isnull=False).distinct().order_by("pk")
    faults = {}
    files = list(in_use.exclude(file="").values_list("pk", "file"))
    for digest, path in tqdm(files, "Photos", unit="file", mininterval=1):
        # With no name left, it was deleted while this ran.
        if (fault := _fault_of(path, digest)) and (names := names_of(digest, len(files))):
            faults[digest] = Finding(f"The photo {names} {fault}.", advice=_advice(path))
    return faults | faults_of_linked_photos()


def faults_of_gaze_files() -> Iterator[Finding]:
    sessions = list(GazeSession.objects.select_related("collection").order_by("pk"))
    for session in tqdm(sessions, "Gaze files", unit="session", mininterval=1):
        unmoved = GazeSession.objects.filter(pk=session.pk, folder=session.folder)
        for name, digest in session.checksums.items():
            path = f"{session.folder}/{name}"
            if (fault := _fault_of(path, digest)) and unmoved.exists():
                what = f"The gaze file {name} of {session.collection} {fault}."
                yield Finding(what, advice=_advice(path))


def _fault_of(path: str, digest: str) -> str:
    try:
        with default_storage.open(path) as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return "is missing"
    except StorageUnavailable:
        raise
    except OSError as error:
        return f"cannot be read ({error.strerror})"
    return "" if found == digest else "has changed"


def _advice(path: str) -> str:
    return f"Copy it to {file_store.address(path)}, from a backup or from where it came."
