"""Brings any of Pillow's modes to eight bits a channel, without a second copy at full size."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

PIXELS_A_BAND = 1_000_000
_WHITE_IS_ZERO = 0


def in_eight_bits(source: Image.Image, size: tuple[int, int]) -> Image.Image:
    """Shrunk to `size`. In mode L, RGB or CMYK, or LA or RGBA if any of it may be clear."""
    if source.mode in ("L", "RGB", "CMYK") and not source.has_transparency_data:
        return source.resize(size, Image.Resampling.BOX)
    span = _span_of(source) if source.mode in ("I", "F") else (0.0, 0.0)
    width, height = size
    result = None
    for top, bottom in _bands(source, height):
        start, end = top * source.height / height, bottom * source.height / height
        first = math.floor(start)
        band = _converted(source.crop((0, first, source.width, math.ceil(end))), source, span)
        box = 0, start - first, source.width, end - first
        result = result or Image.new(band.mode, size)
        result.paste(band.resize((width, bottom - top), Image.Resampling.BOX, box), (0, top))
    assert result is not None
    return result


def _bands(source: Image.Image, rows: int) -> Iterator[tuple[int, int]]:
    """Spans of `rows`, which between them cover the source's height."""
    step = max(1, PIXELS_A_BAND * rows // (source.width * source.height))
    return ((top, min(top + step, rows)) for top in range(0, rows, step))


def _span_of(source: Image.Image) -> tuple[float, float]:
    """32-bit pixels have no fixed black and white."""
    bands = (source.crop((0, a, source.width, b)) for a, b in _bands(source, source.height))
    ends = np.array([(values.min(), values.max()) for values in map(_finite, bands)])
    return float(ends.min()), float(ends.max())


def _finite(band: Image.Image) -> NDArray[np.float64]:
    return np.nan_to_num(np.asarray(band, np.float64), posinf=0, neginf=0)


def _converted(band: Image.Image, source: Image.Image, span: tuple[float, float]) -> Image.Image:
    if band.mode.startswith("I;16"):
        return _from_deep_grey(np.asarray(band), source)
    if band.mode in ("I", "F"):
        low, high = span
        return Image.fromarray(((_finite(band) - low) / (high - low or 1) * 255).astype(np.uint8))
    mode = "L" if band.mode in ("1", "L", "LA") else "RGB"
    return band.convert(mode + "A" * source.has_transparency_data)


def _from_deep_grey(values: NDArray[np.uint16], source: Image.Image) -> Image.Image:
    tags = getattr(source, "tag_v2", {})
    bits = tags.get(ExifTags.Base.BitsPerSample, [16])[0]  # A TIFF may have twelve.
    grey = (values >> (bits - 8)).astype(np.uint8)
    if tags.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO:
        grey = 255 - grey
    if (clear := source.info.get("transparency")) is None:
        return Image.fromarray(grey)
    return Image.fromarray(np.dstack([grey, np.where(values == clear, 0, 255).astype(np.uint8)]))
