"""Renames that survive a power cut. Without fsync, a name can reach the disk before its bytes."""

import errno
import os
import time
from collections.abc import Callable
from pathlib import Path

_WINDOWS = os.name == "nt"
_UNSUPPORTED = errno.EINVAL, errno.ENOTSUP, errno.EBADF, errno.EACCES
_WAITS_SECONDS = 0.01, 0.05, 0.1, 0.25, 0.5, 1, 1


def replace_durably(source: Path, target: Path) -> None:
    """Gives a finished file, or a folder of them, its name."""
    sync(source)
    retry_while_open(lambda: source.replace(target))
    sync_names(target.parent)


def retry_while_open(change: Callable[[], object]) -> None:
    """Windows cannot replace or delete a file while a reader or a virus scanner has it open."""
    for seconds in _WAITS_SECONDS if _WINDOWS else ():
        try:
            change()
        except PermissionError:
            time.sleep(seconds)
        else:
            return
    change()


def sync(path: Path) -> None:
    """A folder is synced with all that it holds."""
    if path.is_dir():
        for inner in path.iterdir():
            sync(inner)
        sync_names(path)
    else:
        _fsync(path, os.O_RDWR if _WINDOWS else os.O_RDONLY)


def sync_names(folder: Path) -> None:
    """Windows and some network drives cannot sync a folder."""
    try:
        _fsync(folder, os.O_RDONLY)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise


def _fsync(path: Path, mode: int) -> None:
    handle = os.open(path, mode)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
