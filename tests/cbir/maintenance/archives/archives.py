from zipfile import ZipFile

from cbir.jobs.claims import claim_next
from cbir.jobs.runner import run_batch
from cbir.library.bin import deleted_collections
from cbir.library.jobs import start_emptying
from cbir.library.models import Collection, Image, Original
from cbir.regions.models import Description
from gaze.models import Fixation, GazeSession
from tests.stored import stored_files


def entries_of(archive):
    with ZipFile(archive) as zipped:
        return {name: zipped.read(name) for name in zipped.namelist()}


def work():
    while batch := claim_next():
        run_batch(batch)


def destroy(collection):
    deleted_collections.move_to_bin(collection)
    start_emptying(collection)
    work()


def everything():
    kinds = Collection, Image, Original, Description, GazeSession, Fixation
    return [*(row for kind in kinds for row in kind._base_manager.all()), *sorted(stored_files())]
