"""Where the files come from, and the check that each must pass."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings

from cbir.lib.errors import UserError
from retrieval.demo.folder import Folder
from retrieval.demo.osie import DOWNLOADS, PublishedFile

if TYPE_CHECKING:
    from retrieval.demo.download import Server


def default_location() -> str:
    return settings.DEMO_SOURCE or DOWNLOADS


def is_address(location: str) -> bool:
    return "://" in location


def absolute(location: str) -> str:
    """A worker may have another working folder."""
    if is_address(location):
        return location
    try:
        return str(Path(location).expanduser().resolve())
    except (OSError, RuntimeError, ValueError) as error:
        raise UserError(f"{location!r} is not a folder.") from error


def open_source(location: str) -> "Server | Folder":
    from retrieval.demo.download import Server  # Its HTTP client would slow every start.

    return Server(location) if is_address(location) else Folder(Path(location))


def read_checked(source: "Server | Folder", file: PublishedFile) -> bytes:
    content = source.read(file)
    if len(content) > file.byte_count:
        cause = f"it has more than the original's {file.byte_count:,} bytes"
    elif len(content) < file.byte_count:
        cause = f"it has {len(content):,} bytes, and the original has {file.byte_count:,}"
    elif hashlib.sha256(content).hexdigest() != file.sha256:
        cause = "its SHA-256 checksum differs from the original's"
    else:
        return content
    raise UserError(
        f"{file.name} from {source.name} was not stored: {cause}. "
        "Replace it there with the authors' file, or use another source. Then try again."
    )
