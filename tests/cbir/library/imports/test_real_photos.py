"""Awkward photos through the product, each as a library image and as a query."""

import io
import json
import subprocess
import sys

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from PIL import Image as Picture

from cbir.library.files.decoder import decode
from cbir.library.models import Collection, Image
from cbir.regions.box_histograms import described_boxes
from cbir.regions.features.histograms import COLOUR_BINS
from tests.awkward_photos import COLOURS, CORNERS, SIZE, in_colour, in_grey, quarters, saved, turned
from tests.photos import encoded, noise_jpeg

KINDS = ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "HEIC"]


@pytest.fixture
def add(run, write, tmp_path):
    def add(files, *options, collection="c"):
        for name, content in files.items():
            write(f"{collection}/{name}", content)
        return run("import_images", collection, tmp_path / collection, *options)

    return add


@pytest.fixture
def ask(run, write):
    def ask(queries, collection="c"):
        batch = write("batch.jsonl", "\n".join(map(json.dumps, queries)))
        answers = run("search", collection, "--batch", batch).out.splitlines()
        assert len(answers) == len(queries)
        return list(map(json.loads, answers))

    return ask


@pytest.fixture
def shown(admin_client):
    """The files that pages show for an image: its own two, and its preview as an upload."""

    def shown(image):
        ids = [image.collection_id, image.pk]
        with image.original.open() as file:
            photo = {"photo": SimpleUploadedFile("q.jpg", file.read())}
        page = admin_client.post(reverse("retrieval:upload", args=ids[:1]), photo).url
        upload = page.strip("/").rpartition("/")[2]
        urls = [reverse(f"library:{size}", args=ids) for size in ("thumbnail", "preview")]
        urls.append(reverse("retrieval:photo-preview", args=[upload]))
        return [Picture.open(io.BytesIO(admin_client.get(url).getvalue())) for url in urls]

    return shown


def plain(*colours):
    return {f"{c}.png": encoded(Picture.new("RGB", (60, 40), COLOURS[c])) for c in colours}


def best(answer):
    return answer["results"][0]["image"]


def best_plain(answer):
    return next(r["image"] for r in answer["results"] if r["image"].removesuffix(".png") in COLOURS)


def test_each_shows_the_right_picture(add, shown):
    assert " 0 failed" in add(in_colour() | {n: file for n, (file, _) in in_grey().items()}).out
    expected = {name: [COLOURS[c] for c in CORNERS] for name in in_colour()}
    expected |= {name: [[tone] * 3 for tone in tones * 2] for name, (_, tones) in in_grey().items()}
    wrong = {}
    for name, colours in expected.items():
        image = Image.objects.get(name=name)
        assert (image.original.width, image.original.height) == SIZE, name
        for picture in shown(image):
            found = [picture.getpixel(point) for point in CORNERS.values()]
            if picture.size != SIZE or np.abs(np.subtract(found, colours)).max() > 12:
                wrong[name] = found
    assert not wrong


def test_gaze_and_boxes_stay_on_their_object(add, ask, run, write, tmp_path):
    rows = "".join(f"{name},V,48,32,300\n" for name in in_colour())
    boxes = "".join(f"{name},thing,110,10,70,40\n" for name in in_colour())
    objects = write("o.csv", f"image,label,x,y,width,height\n{boxes}green.png,thing,0,0,60,40")
    add(in_colour() | plain(*CORNERS), "--objects", objects)
    assert not run(
        "import_gaze", "c", write("g.csv", f"image,viewer,x,y,duration_ms\n{rows}")
    ).error

    for attention, colour in [({}, "red"), ({"box": [10, 74, 70, 40]}, "blue")]:
        answers = ask([{"image": name, "top": 99} | attention for name in in_colour()])
        assert set(map(best_plain, answers)) == {f"{colour}.png"}
    files = [str(tmp_path / "c" / name) for name in in_colour()]
    answers = ask([{"file": file, "fixations": [[144, 96, 300]], "top": 99} for file in files])
    assert set(map(best_plain, answers)) == {"yellow.png"}

    histograms = {pk: rows[0][1] for pk, rows in described_boxes(Image.objects.all()).items()}
    green = histograms[Image.objects.get(name="green.png").pk][:COLOUR_BINS]
    for name in in_colour():
        assert histograms[Image.objects.get(name=name).pk][green.argmax()] > 0.9, name


def test_a_heic_has_its_turn_twice_and_is_turned_once():
    content = turned("HEIC", 6)
    assert b"irot" in content
    assert b"\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06" in content
    assert np.abs(decode(io.BytesIO(content), 1e9) - np.asarray(quarters(), float)).mean() < 4


def test_deep_and_clear_photos_find_their_plain_twins(add, ask, write):
    def twin(tones):
        return encoded(Picture.fromarray(np.tile(np.repeat(np.uint8(tones), 96), (128, 1))))

    names = ["16-bit.png", "16-bit.tif", "ink.PNG", "indexed.GIF", "chalk.png"]
    twins = {f"{tones}.png": twin(tones) for tones in [(64, 192), (20, 255), (255, 51)]}
    add(twins | {"white.png": twin((255, 255)), "black.png": twin((0, 0))})
    queries = [
        {"file": str(write(n, in_grey()[n][0])), "method": "global-histogram"} for n in names
    ]
    assert list(map(best, ask(queries))) == [f"{in_grey()[name][1]}.png" for name in names]


@pytest.mark.parametrize(
    ("size", "kind"), [((11_600, 8_700), "JPEG"), ((790, 36_861), "JPEG"), ((1, 1), "PNG")]
)
def test_a_huge_photo_a_strip_and_a_dot(add, ask, shown, tmp_path, size, kind):
    width, height = size
    picture = Picture.new("RGB", size, COLOURS["red"])
    picture.paste(COLOURS["blue"], (0, height // 2, width, height))
    assert "3 images added" in add(plain("red", "blue") | {"odd": encoded(picture, kind)}).out
    image = Image.objects.get(name="odd")
    assert (image.original.width, image.original.height) == size
    for small in shown(image):
        assert max(small.size) <= 1400
        np.testing.assert_allclose(small.getpixel((0, small.height - 1)), COLOURS["blue"], atol=8)

    low = [
        {"fixations": [[width / 2, height * 0.9, 200]]},
        {"box": [0, height * 0.7, width, height]},
    ]
    subjects = [{"image": "odd"}, {"file": str(tmp_path / "c/odd")}]
    for answer in ask([subject | attention for subject in subjects for attention in low]):
        assert best_plain(answer) == "blue.png"


MEASURE = """
import re, sys
from cbir.library.files.decoder import decode
def peak():
    return int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024
before = peak()
decode(open(sys.argv[1], "rb"), 120_000)
print(peak() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads its peak memory from /proc")
@pytest.mark.parametrize(
    ("size", "mode", "kind", "bytes_a_pixel"),
    [
        ((11_600, 8_700), "RGB", "JPEG", 0.2),
        ((11_600, 8_700), "I;16", "PNG", 2.8),
        ((790, 36_861), "RGBA", "PNG", 5.5),
    ],
)
def test_decoding_holds_at_most_one_copy_of_the_pixels(write, size, mode, kind, bytes_a_pixel):
    file = write("large", encoded(Picture.new(mode, size), kind, compress_level=1))
    grown = int(subprocess.check_output([sys.executable, "-c", MEASURE, file]))
    assert grown < bytes_a_pixel * size[0] * size[1]


@pytest.mark.parametrize("options", [[], ["--link"]], ids=["copied", "linked"])
def test_a_truncated_or_empty_file_is_named_with_its_cause(add, ask, tmp_path, options):
    noise = Picture.open(io.BytesIO(noise_jpeg()))
    whole = {kind: saved(noise, kind) for kind in KINDS}
    whole["packed.tif"] = encoded(noise, "TIFF", compression="tiff_lzw")  # Its tags come last.
    causes = {"empty.jpg": "the file is empty"}
    files = {"empty.jpg": b""}
    for kind, content in whole.items():
        for length in (40, len(content) * 2 // 3):
            files[f"{length}.{kind}"] = content[:length]
            causes[f"{length}.{kind}"] = "the file is damaged or cut short"

    said = add(files | plain("red"), *options).err
    answers = ask([{"file": str(tmp_path / "c" / name)} for name in causes])

    assert [image.name for image in Image.objects.all()] == ["red.png"]
    for (name, cause), answer in zip(causes.items(), answers, strict=True):
        assert f"Could not read {name}: {cause}" in said
        assert f"{name}: {cause}" in answer["error"]


@pytest.mark.parametrize("options", [[], ["--link"]], ids=["copied", "linked"])
def test_a_duplicate_keeps_its_own_name_gaze_and_keywords(add, ask, run, write, options):
    photo = encoded(quarters())
    keywords = write("k.csv", "image,keywords\nfirst.png,one\nsecond.png,two")
    files = plain("red", "blue") | {"first.png": photo, "copies/second.png": photo}
    add(files, "--keywords", keywords, *options)
    gaze = "image,viewer,x,y,duration_ms\nfirst.png,V,48,32,200\nsecond.png,V,48,96,200"
    run("import_gaze", "c", write("g.csv", gaze))

    twins = [Image.objects.get(name=name) for name in ("first.png", "copies/second.png")]
    assert twins[0].original == twins[1].original
    assert [image.keywords.get().word for image in twins] == ["one", "two"]
    answers = ask([{"image": image.name} for image in twins])
    assert list(map(best_plain, answers)) == ["red.png", "blue.png"]


def test_an_ambiguous_name_is_asked_about(add, ask, run, write):
    add({"2023/IMG.jpg": noise_jpeg(1), "2024/IMG.jpg": noise_jpeg(2)})
    gaze = write("g.csv", "image,viewer,x,y,duration_ms\nIMG.jpg,V,5,5,200")
    keywords = write("k.csv", "image,keywords\nIMG.jpg,cat")
    imported = run("import_gaze", "c", gaze)
    for message in (
        ask([{"image": "IMG.jpg"}])[0]["error"],
        imported.err + imported.error,
        run("import_images", "c", "--keywords", keywords).error,
    ):
        assert "2023/IMG.jpg, 2024/IMG.jpg" in message
    assert not Image.objects.filter(viewings__isnull=False)


@pytest.mark.parametrize("options", [[], ["--link"]], ids=["copied", "linked"])
def test_names_stay_text(add, ask, admin_client, options):
    script = "<script>alert(1)<.jpg"
    names = ["cafe\u0301 au lait.jpg", "na\u00efve.jpg", script]
    clutter = {"__MACOSX/._a.jpg": noise_jpeg(), "sub/Thumbs.db": noise_jpeg()}
    add({name: noise_jpeg(seed) for seed, name in enumerate(names)} | clutter, *options)

    assert {image.name for image in Image.objects.all()} == {"caf\u00e9 au lait.jpg", *names[1:]}
    typed = ["caf\u00e9 au lait.jpg", "nai\u0308ve.jpg", *names]
    assert all(answer["results"] for answer in ask([{"image": name} for name in typed]))
    ids = [Collection.objects.get().pk, Image.objects.get(name=script).pk]
    upload = {"photo": SimpleUploadedFile(script, noise_jpeg())}
    for page in (
        admin_client.get(reverse("library:browse", args=ids[:1])),
        admin_client.get(reverse("retrieval:image", args=ids)),
        admin_client.post(reverse("retrieval:upload", args=ids[:1]), upload, follow=True),
    ):
        assert "&lt;script&gt;alert(1)" in page.text
        assert "<script>alert" not in page.text


@pytest.mark.parametrize("kind", ["JPEG", "HEIC", "WEBP"])
def test_thumbnails_carry_no_gps(add, shown, kind):
    exif = Picture.Exif()
    exif.get_ifd(0x8825).update({1: "N", 2: (51.0, 30.0, 0.0), 18: "SECRET-DATUM"})
    content = saved(quarters(), kind, exif=exif.tobytes(), xmp=b"<exif:GPSLatitude>51,30N")
    assert b"SECRET-DATUM" in content
    add({"trip": content})
    for picture in shown(Image.objects.get()):
        assert [marker for marker, _ in picture.applist] == ["APP0"]
