"""Made-up photos whose right answers are plain."""

import io
import zipfile

import numpy as np
from PIL import Image

COLOURS = {
    "red": (220, 30, 30),
    "green": (30, 200, 30),
    "blue": (30, 30, 220),
    "yellow": (230, 220, 30),
    "white": (250, 250, 250),
}
PAIRS = ["red-blue", "green-red", "blue-yellow", "yellow-white"]
LEFT, RIGHT = (50, 50), (150, 50)


def halves(name):
    """200 x 100, with the two colours in `name` on its left and right."""
    left, right = (np.full((100, 100, 3), COLOURS[colour], np.uint8) for colour in name.split("-"))
    return Image.fromarray(np.hstack([left, right]))


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def noise_jpeg(seed=0):
    pixels = np.random.default_rng(seed).integers(0, 256, (120, 160, 3), np.uint8)
    return encoded(Image.fromarray(pixels), "JPEG")


def write_pairs(folder, names=PAIRS):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        halves(name).save(folder / f"{name}.png")
    return folder


def zipped(contents):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return file.getvalue()
