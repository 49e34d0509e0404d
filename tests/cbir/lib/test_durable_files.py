import errno
import os
import stat

import pytest
from django.core.files.base import ContentFile

from cbir.lib.durable_files import replace_durably
from cbir.library.files.storage import WholeFileStorage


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
