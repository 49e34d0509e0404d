"""Runs the DINOv2 graph on one image: a vector for each patch, and one for the whole."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from cbir.lib.geometry import Box, Floats
from cbir.regions.features.regions import Pixels, unit_length
from cbir.regions.features.sessions import open_session

PATCH_SIDE = 14
PATCHES = 256
GRAPH_FILE = "graph.onnx"
POSITIONS_FILE = "positions.npy"

_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255


@dataclass(frozen=True)
class Encoding:
    patches: Floats
    """(rows, columns, 384) unit vectors."""
    whole: Floats
    """(384,) the class token, at unit length."""


class Encoder:
    """Safe to share between threads. `folder` is made by `build_encoder`."""

    def __init__(self, folder: Path, threads: int = 1) -> None:
        self._session = open_session(folder / GRAPH_FILE, threads)
        self._trained_positions = np.load(folder / POSITIONS_FILE)
        self._positions = lru_cache(maxsize=16)(self._interpolate_positions)

    def encode(self, pixels: Pixels, window: Box | None = None) -> Encoding:
        """Encode the image, or a window of it, with its aspect kept and nothing cropped.

        One image a call: dynamic quantisation takes its scale from the whole batch.
        """
        image = model_input(pixels, window)
        rows, columns = image.shape[0] // PATCH_SIDE, image.shape[1] // PATCH_SIDE
        patches = image.reshape(rows, PATCH_SIDE, columns, PATCH_SIDE, 3).transpose(0, 2, 4, 1, 3)
        inputs = {
            "patches": patches.reshape(rows * columns, -1),
            "positions": self._positions(rows, columns),
        }
        tokens = unit_length(self._session.run(None, inputs)[0])
        return Encoding(tokens[1:].reshape(rows, columns, -1), tokens[0])

    def _interpolate_positions(self, rows: int, columns: int) -> Floats:
        side = len(self._trained_positions)
        # Resizing the identity gives the bicubic weights; OpenCV will not resize 384 channels.
        down, across = (
            cv2.resize(np.eye(side, dtype=np.float32), (side, count), interpolation=cv2.INTER_CUBIC)
            for count in (rows, columns)
        )
        grid = across @ np.tensordot(down, self._trained_positions, axes=1)
        return grid.reshape(rows * columns, -1).astype(np.float32, copy=False)


def patch_grid(width: float, height: float) -> tuple[int, int]:
    """Rows and columns that keep the aspect and make about 256 patches."""
    short, long = sorted((width, height))
    few = max(1, round((PATCHES * short / long) ** 0.5))
    many = max(few, round(PATCHES / few))
    return (few, many) if height <= width else (many, few)


def model_input(pixels: Pixels, window: Box | None = None) -> Floats:
    """(rows * 14, columns * 14, 3), standardised as the model was trained."""
    image = Image.fromarray(pixels)
    x, y, width, height = window or Box(0, 0, *image.size)
    rows, columns = patch_grid(width, height)
    corners = x, y, min(x + width, image.width), min(y + height, image.height)
    size = columns * PATCH_SIDE, rows * PATCH_SIDE
    resized = image.resize(size, Image.Resampling.BICUBIC, corners)
    return (np.asarray(resized, np.float32) - _MEAN) / _DEVIATION
