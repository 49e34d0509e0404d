from pathlib import Path
from zipfile import ZipFile

from django.conf import settings

from cbir.jobs.claims import claim_next
from cbir.jobs.running import run_batch
from cbir.library import binning, emptying
from cbir.library.models import Collection, Image, Original
from cbir.regions.models import Description
from gaze.models import Fixation, GazeSession


def entries_of(archive):
    with ZipFile(archive) as zipped:
        return {name: zipped.read(name) for name in zipped.namelist()}


def work():
    while batch := claim_next():
        run_batch(batch)


def destroy(collection):
    binning.move_to_bin(collection)
    emptying.start_emptying(collection)
    work()


def everything():
    kinds = Collection, Image, Original, Description, GazeSession, Fixation
    files = [path for path in Path(settings.MEDIA_ROOT).rglob("*") if path.is_file()]
    return [*(row for kind in kinds for row in kind._base_manager.all()), *files]
