"""Reads files in server folders. Nothing in this app writes to one."""

import hashlib
import io
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO

from cbir.folders.allowed_paths import LEADS_OUT, AllowedPaths
from cbir.folders.models import Presence, SeenFile
from cbir.library.files.decoder import MAX_BYTES, NotAnImage, read_size
from cbir.library.imports.discovery import real_path
from cbir.library.models import Image, Original, OutOfReach

UNLINKED = "its folder is no longer linked"
MISSING = "its linked file is missing, or its drive is not plugged in"
CHANGED = "its linked file has changed"


def open_within(fence: AllowedPaths, place: Path) -> IO[bytes]:
    real = real_path(place)
    if not fence.holds(real):
        raise PermissionError(0, f"it is behind {LEADS_OUT}, or in none of them")
    if real.exists() and not real.is_file():  # Opening a pipe would wait for ever.
        raise OSError(0, "it is not an ordinary file")
    return real.open("rb")


def read_photo(seen: SeenFile) -> IO[bytes]:
    """In memory, so that the bytes that are hashed are the bytes that are used."""
    with open_within(AllowedPaths.around(seen.folder), seen.place) as file:
        read_size(file)  # Spares reading the whole of what is no image, or is too large.
        file.seek(0)
        content = file.read(MAX_BYTES + 1)
    if not content:
        raise NotAnImage("the file is empty")
    return io.BytesIO(content)


def open_linked(digest: str) -> IO[bytes]:
    """Any linked file that has these very bytes. Size and time are not trusted for that."""
    return _open_any(SeenFile.objects.filter(digest=digest).select_related("folder"))


def _open_any(known: Iterable[SeenFile], byte_count: int | None = None) -> IO[bytes]:
    """With `byte_count`, a file of another size is not read."""
    cause = UNLINKED
    for seen in sorted(known, key=lambda seen: seen.presence != Presence.HERE):
        try:
            with open_within(AllowedPaths.around(seen.folder), seen.place) as file:
                may_match = byte_count in (None, os.fstat(file.fileno()).st_size)
                limit = min(seen.byte_count or MAX_BYTES, MAX_BYTES) + 1
                content = file.read(limit) if may_match else b""
        except (FileNotFoundError, NotADirectoryError):
            cause = MISSING
        except OSError as error:
            cause = f"its linked file cannot be read ({error.strerror})"
        else:
            if hashlib.sha256(content).hexdigest() == seen.digest:
                return io.BytesIO(content)
            cause = CHANGED
            if seen.byte_count is not None:  # An editor may have kept its size and time.
                SeenFile.objects.filter(pk=seen.pk).update(byte_count=None)
    raise OutOfReach(cause)


def file_faults(images: list[Image]) -> dict[int, str]:
    """By id, why each cannot be opened. A file is read only if its size and time leave doubt."""
    linked = Original.objects.filter(pk__in={image.original_id for image in images}, file="")
    known, faults = defaultdict(list), {}
    for seen in SeenFile.objects.filter(digest__in=linked).select_related("folder"):
        known[seen.digest].append(seen)
    for digest, byte_count in linked.values_list("pk", "byte_count"):
        if not any(map(_is_as_scanned, known[digest])):
            try:
                _open_any(known[digest], byte_count)
            except OutOfReach as cause:
                faults[digest] = str(cause)
    return {image.pk: faults[image.original_id] for image in images if image.original_id in faults}


def _is_as_scanned(seen: SeenFile) -> bool:
    with suppress(OSError), open_within(AllowedPaths.around(seen.folder), seen.place) as file:
        status = os.fstat(file.fileno())
        return (status.st_size, status.st_mtime_ns) == (seen.byte_count, seen.modified_ns)
    return False
