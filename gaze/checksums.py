"""What a session's files held when they were stored, so that a later change can be noticed."""

import hashlib

from django.core.files.storage import default_storage

from cbir.library.files.storage import files_in


def checksums_in(folder: str) -> dict[str, str]:
    """The SHA-256 of each file, by its name."""
    checksums = {}
    for name in files_in(folder):
        with default_storage.open(f"{folder}/{name}") as file:
            checksums[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return checksums
