"""One picture, saved in each of the ways that photo software is known to get wrong."""

import io
import struct
from functools import cache

import numpy as np
import pillow_heif
from PIL import Image, ImageCms

from tests.photos import encoded

# Each is in the middle of a histogram bin, so that a lossy format leaves it there.
COLOURS = {
    "red": (220, 82, 30),
    "green": (47, 220, 30),
    "blue": (47, 30, 220),
    "yellow": (220, 185, 30),
}
SIZE = 192, 128
CORNERS = {"red": (48, 32), "green": (144, 32), "blue": (48, 96), "yellow": (144, 96)}
# The turn that a camera leaves undone, for each EXIF orientation.
AS_STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def quarters():
    picture = Image.new("RGB", SIZE)
    for colour, (x, y) in CORNERS.items():
        picture.paste(COLOURS[colour], (x - 48, y - 32, x + 48, y + 32))
    return picture


def saved(picture, kind, **options):
    if kind != "HEIC":
        return encoded(picture, kind, **options)
    file = io.BytesIO()
    pillow_heif.from_pillow(picture).save(file, quality=90, **options)
    return file.getvalue()


def turned(kind, orientation):
    """As from a phone, a HEIC has the turn twice: in its own boxes, and in its EXIF."""
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = quarters().transpose(AS_STORED[orientation]) if orientation > 1 else quarters()
    return saved(stored, kind, exif=exif.tobytes())


def with_profile(kind):
    """Its profile swaps red and blue, and so do its pixels."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    return saved(Image.merge("RGB", quarters().split()[::-1]), kind, icc_profile=swapped)


def with_exif(body):
    plain = encoded(quarters(), "JPEG", dpi=(72, 72))
    return (
        plain[:2] + b"\xff\xe1" + struct.pack(">H", len(body) + 8) + b"Exif\0\0" + body + plain[2:]
    )


@cache
def in_colour():
    """By name. Each must come out as `quarters()`."""
    kinds = "JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIC"
    palette = quarters().quantize(4)
    text_orientation = b"II*\0\x08\0\0\0\x01\0\x12\x01\x02\0\x04\0\0\0top\0\0\0\0\0"
    deep = (np.asarray(quarters(), np.uint16) * 257).tobytes()
    pillow_heif.from_bytes("RGB;16", SIZE, deep).save(ten_bit := io.BytesIO(), quality=90)
    return {
        **{f"turn{n}.{kind}": turned(kind, n) for kind in ("JPEG", "HEIC") for n in range(1, 9)},
        **{f"turn7.{kind}": turned(kind, 7) for kind in kinds},
        **{f"profile.{kind}": with_profile(kind) for kind in kinds},
        **{f"palette.{kind}": encoded(palette, kind) for kind in ("PNG", "GIF", "BMP", "TIFF")},
        **{f"cmyk.{k}": encoded(quarters().convert("CMYK"), k) for k in ("JPEG", "TIFF")},
        "lab.tif": encoded(quarters().convert("LAB"), "TIFF"),
        "ten-bit.heic": ten_bit.getvalue(),
        "animated.gif": encoded(palette, "GIF", save_all=True, append_images=[palette.rotate(180)]),
        "two-pictures.jpg": encoded(
            quarters(), "MPO", save_all=True, append_images=[quarters().rotate(180)]
        ),
        "broken-profile.jpg": encoded(quarters(), "JPEG", icc_profile=b"not a profile"),
        "broken-exif.jpg": with_exif(b"nonsense"),
        "worded-orientation.jpg": with_exif(text_orientation),
        "a-png-called.jpg": encoded(quarters()),
        "a-heic-called.jpg": saved(quarters(), "HEIC"),
        "no suffix": encoded(quarters(), "WEBP"),
    }


@cache
def in_grey():
    """By name, with the tones that its left and right halves must have."""

    def halves(left, right, dtype):
        pixels = np.empty((128, 192, *np.shape(left)), dtype)
        pixels[:, :96], pixels[:, 96:] = left, right
        return Image.fromarray(pixels)

    deep = halves(0x4000, 0xC000, np.uint16)
    ink = halves((20, 20, 20, 255), (0, 0, 0, 0), np.uint8)
    chalk = halves((255, 255, 255, 255), (255, 255, 255, 0), np.uint8)
    indexed = halves(0, 1, np.uint8)
    indexed.putpalette([20, 20, 20, 0, 0, 0])
    inverted = encoded(deep, "TIFF").replace(
        struct.pack("<HHIH", 262, 3, 1, 1), struct.pack("<HHIH", 262, 3, 1, 0)
    )
    return {
        "16-bit.png": (encoded(deep), (64, 192)),
        "16-bit.tif": (encoded(deep, "TIFF"), (64, 192)),
        "16-bit-big-endian.tif": (encoded(halves(0x4000, 0xC000, ">u2"), "TIFF"), (64, 192)),
        "16-bit-white-is-zero.tif": (inverted, (191, 63)),
        "16-bit-clear.png": (encoded(halves(0x1400, 0, np.uint16), transparency=0), (20, 255)),
        "float.tif": (encoded(halves(0.1, 0.9, np.float32), "TIFF"), (0, 255)),
        "one-bit.png": (encoded(halves(False, True, bool)), (0, 255)),
        **{f"ink.{k}": (saved(ink, k), (20, 255)) for k in ("PNG", "WEBP", "TIFF", "AVIF", "HEIC")},
        "grey-ink.png": (encoded(ink.convert("LA")), (20, 255)),
        **{
            f"indexed.{k}": (encoded(indexed, k, transparency=1), (20, 255)) for k in ("PNG", "GIF")
        },
        "chalk.png": (encoded(chalk), (255, 51)),
    }
