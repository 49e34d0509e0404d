"""Builds the image model in a process of its own. Django is not set up there.

A server that exits while one of its threads is inside ONNX Runtime aborts.
"""

import multiprocessing
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path


def build_apart(weights: Path, folder: Path) -> str:
    """As `build_encoder`. The process is ended when this one exits."""
    context = multiprocessing.get_context("spawn")
    answers, its_end = context.Pipe(duplex=False)
    process = context.Process(target=_build, args=[its_end, weights, folder], daemon=True)
    with answers:
        with its_end:
            process.start()
        try:
            answer: str = answers.recv()
        except EOFError:
            answer = "its process was stopped"
    process.join()
    if not folder.is_dir():
        raise ChildProcessError(answer)
    return answer


def _build(answers: Connection, weights: Path, folder: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group.
    from cbir.regions.features.encoder_build import build_encoder

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # So that it removes its scratch files.
    try:
        answer = build_encoder(weights, folder)
    except Exception as error:
        answer = str(error)
    with suppress(OSError):  # The server may have been killed.
        answers.send(answer)
