"""Python loads this into the processes under test. It makes Pillow stall or crash on demand."""

import os
import resource
import signal
import time
import traceback
from pathlib import Path

from PIL.PngImagePlugin import PngImageFile

GATE = Path(os.environ["FAULTS_GATE"])
DEADLY_SIZE = (13, 13)
PHOTOS_LET_BY = 2

sizes_seen = set()
real_load = PngImageFile.load


def is_called_from(package):
    return any(package in frame.filename for frame in traceback.extract_stack())


def load(self):
    if self.size == DEADLY_SIZE and is_called_from("cbir/jobs"):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.kill(os.getpid(), signal.SIGSEGV)
    for package in (closed.name.replace(".", "/") for closed in GATE.glob("cbir.*")):
        if is_called_from(package):
            sizes_seen.add(self.size)
            if len(sizes_seen) > PHOTOS_LET_BY:
                (GATE / f"held-{os.getpid()}").touch()
                while any(GATE.glob("cbir.*")):
                    time.sleep(0.05)
    return real_load(self)


PngImageFile.load = load
