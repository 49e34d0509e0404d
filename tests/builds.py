"""Folders that are slow to make, and so are made once for all the processes of a run."""

import shutil

from django.conf import settings
from filelock import FileLock


def built_once(name, build):
    """The folder that `build(folder)` creates. Tests must change only a copy of it."""
    settings.BUILDS.mkdir(parents=True, exist_ok=True)
    folder, unfinished = settings.BUILDS / name, settings.BUILDS / f"{name}.unfinished"
    with FileLock(settings.BUILDS / f"{name}.lock"):
        if not folder.exists():
            shutil.rmtree(unfinished, ignore_errors=True)
            build(unfinished)
            unfinished.rename(folder)
    return folder
