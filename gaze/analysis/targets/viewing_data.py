"""The viewings of one image, as the sampler takes them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cbir.lib.errors import UserError
from cbir.lib.geometry import Floats, Size
from cbir.lib.wording import count_of
from gaze.analysis.targets.settings import PAPER_WIDTH

MIN_VIEWINGS = 2
MIN_FIXATIONS = 10

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class ViewingData:
    """One viewing, which is the paper's "user"."""

    viewer: str
    task: str
    fixations: Floats
    """(n, 2 or more) rows that start with x and y, in image pixels. n is at least 1."""


class Packed(NamedTuple):
    points: Floats
    """(fixations, 2) from the image's centre, with its longer side 1,024 long."""
    viewing_of: Indices
    """(fixations,)"""
    task_of: Indices
    """(viewings,)"""
    tasks: int


class TooLittleGaze(UserError):
    pass


def shortfall(viewings: int, fixations: int, regions: object = None) -> str:
    """Why there can be no fit, or nothing if there can."""
    least = max(MIN_FIXATIONS, regions if isinstance(regions, int) else 0)
    if viewings >= MIN_VIEWINGS and fixations >= least:
        return ""
    return (
        f"Too little gaze to find targets: {count_of(fixations, 'fixation')} in "
        f"{count_of(viewings, 'viewing')}. It takes {least} fixations in {MIN_VIEWINGS} viewings."
    )


def in_order(looks: Sequence[ViewingData]) -> list[ViewingData]:
    """So that a fit does not depend on the order in which viewings were imported."""
    return sorted(looks, key=lambda look: (look.task, look.viewer, look.fixations[:, :2].tolist()))


def digest_of(looks: Sequence[ViewingData]) -> str:
    rows = [(look.task, look.fixations[:, :2].tolist()) for look in in_order(looks)]
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()


def tasks_of(looks: Sequence[ViewingData]) -> list[str]:
    return sorted({look.task for look in looks})


def scale_of(size: Size) -> float:
    """Image pixels to one of the paper's."""
    return max(size) / PAPER_WIDTH


def pack(looks: Sequence[ViewingData], size: Size, tasks: Sequence[str]) -> Packed:
    points = np.vstack([look.fixations[:, :2] for look in looks]).astype(np.float64)
    return Packed(
        np.ascontiguousarray((points - np.divide(size, 2)) / scale_of(size)),
        np.repeat(np.arange(len(looks), dtype=np.int64), [len(look.fixations) for look in looks]),
        np.array([tasks.index(look.task) for look in looks], np.int64),
        len(tasks),
    )
