import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from cbir.library.files.decoder import UnreadableImage, decode, read_size
from tests.photos import encoded, halves, noise_jpeg


def decoded(data, enough=1e9):
    return decode(io.BytesIO(data), enough)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_size_and_pixels_are_upright(kind, orientation):
    stored = halves("red-blue")
    stored.paste((30, 200, 30), (0, 0, 100, 50))
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encoded(stored, kind, exif=exif.tobytes())
    stored.info["exif"] = exif.tobytes()
    upright = ImageOps.exif_transpose(stored)

    assert read_size(io.BytesIO(data)) == upright.size
    assert np.abs(decoded(data) - np.asarray(upright, float)).mean() < 6


def test_sixteen_bit_grey_keeps_its_tones():
    ramp = Image.fromarray(np.array([[0, 0x4000, 0x8000, 0xFFFF]], np.uint16))
    assert decoded(encoded(ramp))[0, :, 0].tolist() == [0, 64, 128, 255]


@pytest.mark.parametrize("ink", [0, 255])
def test_content_on_a_clear_background_does_not_vanish(ink):
    image = Image.new("RGBA", (4, 1), (ink, ink, ink, 0))
    image.putpixel((0, 0), (ink, ink, ink, 255))
    content, background = decoded(encoded(image))[0, :2, 0].tolist()
    assert content == ink
    assert abs(content - background) > 150


@pytest.mark.parametrize(("mode", "kind"), [("CMYK", "JPEG"), ("P", "GIF"), ("RGB", "BMP")])
def test_other_modes_keep_their_colours(mode, kind):
    pixels = decoded(encoded(halves("red-blue").convert(mode), kind))
    np.testing.assert_allclose(pixels[:, :90].mean(axis=(0, 1)), (220, 30, 30), atol=8)


def test_an_embedded_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    pixels = decoded(encoded(halves("red-blue"), icc_profile=swapped))
    np.testing.assert_allclose(pixels[0, 0], (30, 30, 220), atol=2)


def test_a_large_photo_is_shrunk_but_keeps_enough_pixels():
    height, width, _ = decoded(encoded(Image.new("RGB", (4000, 3000)), "JPEG"), 120_000).shape
    assert 120_000 <= width * height < 4 * 120_000
    assert width / height == pytest.approx(4 / 3, abs=0.01)


@pytest.mark.parametrize("mode", ["RGBA", "P", "I;16", "F"])
def test_shrinking_in_bands_leaves_no_seam(mode, monkeypatch):
    noise = Image.open(io.BytesIO(noise_jpeg())).resize((157, 119))
    deep = Image.fromarray(np.asarray(noise.convert("L"), np.uint16) * 257)
    data = encoded(deep if mode == "I;16" else noise.convert(mode), "TIFF")
    whole = decoded(data, 2000)
    monkeypatch.setattr("cbir.library.files.bit_depth.PIXELS_A_BAND", 1500)
    np.testing.assert_array_equal(decoded(data, 2000), whole)


def png_claiming(width, height):
    data = bytearray(encoded(Image.new("L", (1, 1))))
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>", "not a JPEG"),
        (noise_jpeg()[:3000], "cut short"),
        (png_claiming(13_000, 13_000), "160 megapixels"),
        (png_claiming(99_000, 99_000), "160 megapixels"),
        (png_claiming(49_000_000, 1), "a side has over 1,000,000 pixels"),
    ],
    ids=["empty", "text", "truncated", "large", "huge", "thin"],
)
def test_a_bad_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(UnreadableImage, match=cause):
        decoded(data)


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["JPEG", "PNG", "GIF", "WEBP"]), st.integers(0, 200), st.binary(max_size=4))
def test_a_damaged_file_decodes_or_is_refused(kind, position, junk):
    data = encoded(halves("red-blue").resize((16, 8)), kind)
    try:
        pixels = decoded(data[:position] + junk + data[position + 2 :], 1000)
    except UnreadableImage:
        return
    assert (pixels.dtype, pixels.shape[2]) == (np.uint8, 3)


@pytest.mark.parametrize("kind", ["zTXt", "iTXt", "many", "profile"])
@pytest.mark.parametrize("is_after_pixels", [False, True])
def test_a_png_with_much_metadata_is_sound_and_upright(kind, is_after_pixels):
    exif = Image.Exif()
    exif[0x0112] = 6
    plain = encoded(halves("red-blue"), exif=exif)
    long, short = zlib.compress(b"x" * 2**21), zlib.compress(b"x" * 10**6)
    chunks = io.BytesIO()
    for name, body in {
        "zTXt": [(b"zTXt", b"Comment\0\0" + long)],
        "iTXt": [(b"iTXt", b"Comment\0\1\0en\0\0" + long)],
        "many": [(b"zTXt", b"Comment\0\0" + short)] * 70,
        "profile": [(b"iCCP", b"Profile\0\0" + long)],
    }[kind]:
        PngImagePlugin.putchunk(chunks, name, body)
    at = plain.index(b"IEND" if is_after_pixels else b"IDAT") - 4
    data = plain[:at] + chunks.getvalue() + plain[at:]

    assert read_size(io.BytesIO(data)) == (100, 200)
    assert np.array_equal(decoded(data), decoded(plain))
    with pytest.raises(UnreadableImage, match="damaged"):
        decoded(data[: data.index(b"IDAT") + 20])
