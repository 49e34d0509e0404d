"""Made-up photos of a red and a blue square on grey, and viewers who look at one of the two."""

import cv2
import numpy as np
from PIL import Image

from cbir.regions.features.encoder import Encoding
from cbir.regions.features.regions import unit_length
from tests.photos import COLOURS

CELL, CELLS = 8, 8
VIEWED = range(32)
UNVIEWED = 32


class ColourEncoder:
    """Stands in for the image model: a patch's vector is its colour."""

    def __init__(self):
        self.calls = 0

    def encode(self, pixels, window=None):
        self.calls += 1
        colours = cv2.resize(pixels, (CELLS, CELLS), interpolation=cv2.INTER_AREA)
        patches = unit_length(colours.astype(np.float32) - 100)
        return Encoding(patches, unit_length(patches.mean(axis=(0, 1))))


def centre(number, colour):
    place = np.random.default_rng(number).permutation(16)[["red", "blue"].index(colour)]
    return [int(each) * 2 * CELL + CELL for each in divmod(place, 4)]


def write_scene(folder, number):
    pixels = np.full((CELL * CELLS, CELL * CELLS, 3), 150 + number, np.uint8)
    for colour in ("red", "blue"):
        x, y = centre(number, colour)
        pixels[y - CELL : y + CELL, x - CELL : x + CELL] = COLOURS[colour]
    folder.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(folder / f"{number}.png")
    return folder / f"{number}.png"


def gaze_csv(viewer, colour, source="gaze", scenes=VIEWED):
    """With no colour, the viewer looks everywhere alike."""
    everywhere = [(x, y) for x in range(4, 64, CELL) for y in range(4, 64, CELL)]
    rows = [
        f"{number}.png,{viewer},{source},{x},{y},{200 + number}"
        for number in scenes
        for x, y in ([centre(number, colour)] if colour else everywhere)
    ]
    return "\n".join(["image,viewer,source,x,y,duration_ms", *rows])


def favourite(answer, number):
    """The colour of the square that the query's weightiest region lies on, if any."""
    match = max(answer["results"][0]["matches"], key=lambda each: each["weight"])
    left, top, width, height = match["query_box"]
    middle = left + width / 2, top + height / 2
    near = (c for c in ("red", "blue") if np.allclose(middle, centre(number, c), atol=CELL))
    return next(near, None) if width <= 3 * CELL else None
