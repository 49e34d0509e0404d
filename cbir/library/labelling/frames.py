"""Brings boxes that were drawn on another copy of a photo into its upright pixels."""

from collections import defaultdict
from collections.abc import Mapping

from PIL import ExifTags
from PIL import Image as Picture

from cbir.errors import UserError
from cbir.library.decoding import FORMATS
from cbir.library.models import Collection, ObjectBox, Original
from cbir.library.names import ImageNames
from cbir.wording import count_of, some_of

Size = tuple[float, float]

_MIRRORED_AFTER_TRANSPOSING = {5: "", 6: "x", 7: "xy", 8: "y"}
"""By EXIF orientation."""
_SCALED = "Scaled the boxes of {}, which the file has at another size: {}."
_TURNED = "Turned the boxes of {}, which the file has before EXIF rotation: {}."
_MISSHAPEN = "Left out the boxes of {}, which the file has in another shape: {}."


def in_upright_pixels(
    collection: Collection,
    names: ImageNames,
    boxes: Mapping[str, list[ObjectBox]],
    sizes: Mapping[str, Size],
) -> tuple[dict[str, list[ObjectBox]], list[str]]:
    """The boxes that can be placed, and notes on those that were moved or left out.

    Another shape could be a crop, padding or a stretch, so it is not guessed at.
    """
    columns = "pk", "original", "original__width", "original__height"
    photos = {pk: rest for pk, *rest in collection.images.values_list(*columns)}
    placed, affected = dict(boxes), defaultdict(list)
    for name in boxes:
        if not (drawn_at := sizes.get(name)) or not (image_id := names.find(name)):
            continue
        digest, width, height = photos[image_id]
        if drawn_at == (width, height):
            continue
        note, mirrored = _SCALED, None
        if not _same_shape(drawn_at, (width, height)):
            is_sideways = _same_shape(drawn_at, (height, width))
            if is_sideways:
                mirrored = _MIRRORED_AFTER_TRANSPOSING.get(_orientation(digest))
            note = _MISSHAPEN if mirrored is None else _TURNED
        if note == _MISSHAPEN:
            del placed[name]
            shapes = f"{drawn_at[0]:g}x{drawn_at[1]:g}, not {width}x{height}"
            affected[note].append(f"{name} ({shapes})")
        else:
            placed[name] = [_moved(box, drawn_at, (width, height), mirrored) for box in boxes[name]]
            affected[note].append(name)
    notes = [note.format(count_of(len(n), "image"), some_of(n, 3)) for note, n in affected.items()]
    if not placed:
        raise UserError(notes[0])
    return placed, notes


def _same_shape(first: Size, second: Size) -> bool:
    """To within the pixel that resizing rounds off."""
    (width, height), (large_width, large_height) = sorted([first, second])
    return abs(width * large_height - height * large_width) <= max(large_width, large_height)


def _orientation(digest: str) -> int:
    try:
        with Original.objects.get(pk=digest).open() as file:
            return Picture.open(file, formats=FORMATS).getexif().get(ExifTags.Base.Orientation, 1)
    except OSError:
        return 1


def _moved(box: ObjectBox, drawn_at: Size, size: Size, mirrored: str | None) -> ObjectBox:
    """`mirrored` is None if the box is upright already."""
    x, width = box.x / drawn_at[0], box.width / drawn_at[0]
    y, height = box.y / drawn_at[1], box.height / drawn_at[1]
    if mirrored is not None:
        x, y, width, height = y, x, height, width
        x = 1 - x - width if "x" in mirrored else x
        y = 1 - y - height if "y" in mirrored else y
    shares = {"x": x, "y": y, "width": width, "height": height}
    pixels = {
        side: round(shares[side] * whole, 6) for side, whole in zip(shares, size * 2, strict=True)
    }
    return ObjectBox(label=box.label, **pixels)
