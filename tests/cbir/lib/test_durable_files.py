import errno
import os
import shutil
import stat
from pathlib import Path

import pytest
from django.core.files.base import ContentFile

from cbir.lib import durable_files
from cbir.lib.durable_files import replace_durably
from cbir.library.files.storage import WholeFileStorage
from retrieval.index import files
from retrieval.index.candidates import Index


def watch_syncs(monkeypatch, target):
    """The inode of each, and whether the target had its name by then."""
    synced = []
    monkeypatch.setattr(
        os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, target.exists()))
    )
    return synced


def test_a_stored_file_reaches_the_disk_before_its_name(tmp_path, monkeypatch):
    target = tmp_path / "new" / "file"
    synced = watch_syncs(monkeypatch, target)
    WholeFileStorage(tmp_path).save("new/file", ContentFile(b"bytes"))
    expected = [(tmp_path, False), (target, False), (target.parent, True)]
    assert synced == [(path.stat().st_ino, is_named) for path, is_named in expected]


def test_a_folder_is_synced_with_its_files(tmp_path, monkeypatch, write):
    inner = write("scratch/deep/file", "bytes").stat().st_ino
    synced = watch_syncs(monkeypatch, tmp_path / "model")
    replace_durably(tmp_path / "scratch", tmp_path / "model")
    assert (inner, False) in synced


def test_a_drive_that_cannot_sync_folders_stores_and_a_failing_one_does_not(tmp_path, monkeypatch):
    def fsync(handle):
        if stat.S_ISDIR(os.fstat(handle).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")
        if os.fstat(handle).st_size > 1:
            raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(os, "fsync", fsync)
    storage = WholeFileStorage(tmp_path / "store")
    storage.save("small", ContentFile(b"1"))
    with pytest.raises(OSError, match="Input/output"):
        storage.save("large", ContentFile(b"12"))
    assert storage.listdir("") == ([], ["small"])


@pytest.fixture
def hold_open(monkeypatch):
    """Makes a function refuse so many times, as Windows does while a reader has the file."""
    monkeypatch.setattr(durable_files, "_WINDOWS", True)
    monkeypatch.setattr(durable_files, "_WAITS_SECONDS", [0, 0])

    def hold(owner, name, times):
        function, refusals = getattr(owner, name), iter(range(times))

        def refusing(*arguments):
            for _ in refusals:
                raise PermissionError(errno.EACCES, "The file is in use")
            return function(*arguments)

        monkeypatch.setattr(owner, name, refusing)

    return hold


def test_windows_replaces_and_deletes_a_stored_file_once_it_is_closed(tmp_path, hold_open):
    storage = WholeFileStorage(tmp_path)
    hold_open(Path, "replace", 2)
    storage.save("folder/file", ContentFile(b"bytes"))
    assert storage.listdir("folder") == ([], ["file"])
    hold_open(os, "remove", 2)
    storage.delete("folder/file")
    assert storage.listdir("folder") == ([], [])
    hold_open(shutil, "rmtree", 2)
    storage.delete_folder("folder")
    assert not storage.exists("folder")


def test_windows_publishes_an_index_once_its_manifest_is_closed(tmp_path, hold_open):
    hold_open(Path, "replace", 2)
    files.publish(tmp_path, files.Stored(Index([]), 7))
    assert files.read(tmp_path).revision == 7


def test_windows_does_not_wait_for_ever(tmp_path, hold_open):
    hold_open(Path, "replace", 3)
    with pytest.raises(PermissionError):
        WholeFileStorage(tmp_path).save("file", ContentFile(b"bytes"))
    assert not list(tmp_path.iterdir())
