"""Small readings that several formats share."""

import math
import re
from pathlib import PurePath

from cbir.errors import UserError
from cbir.regions.features.regions import Box, Size

IMAGE_NAME = re.compile(r"(?i).+\.(jpe?g|png|bmp|gif|tiff?|webp|heic|avif)")
MEDIA_NAME = re.compile(rf"{IMAGE_NAME.pattern}|.+\.(avi|mp4|mkv|mov|wmv|rtf|pdf)")


def to_number(text: object) -> float:
    """NaN for anything else, since each tracker has its own marks for a lost value."""
    try:
        value = float(str(text).replace(",", "."))
    except ValueError:
        return math.nan
    return value if abs(value) < 1e20 else math.nan


def rectangle(x: float, y: float, width: float, height: float) -> Box | None:
    return Box(x, y, width, height) if width > 0 and height > 0 and not math.isnan(x + y) else None


def screen_size(width: float, height: float) -> Size | None:
    return Size(round(width), round(height)) if width >= 1 and height >= 1 else None


def size_in(text: str) -> Size | None:
    """From text such as '1920 x 1080'."""
    size = re.search(r"(\d{1,6})\D+(\d{1,6})", text)
    return screen_size(int(size[1]), int(size[2])) if size else None


def viewer_from(file_name: str) -> str:
    return PurePath(file_name.removesuffix(".gz")).stem


def scene_camera_error(file_name: str, fix: str) -> UserError:
    return UserError(
        f"{file_name} gives gaze in the scene camera's picture, which moves with the head, "
        f"so it cannot be placed on an image. {fix}"
    )
