"""What a session's files held when they were stored, so that a later change can be noticed."""

import hashlib

from cbir.library.storage import local_path


def checksums_in(folder: str) -> dict[str, str]:
    """The SHA-256 of each file, by its name."""
    checksums = {}
    for path in sorted(local_path(folder).glob("*")):
        with path.open("rb") as file:
            checksums[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return checksums
