"""Added and avoided regions, feedback, filters and folding, through `search --batch`."""

import io
import json
from datetime import date

import pytest
from django.core.management import call_command
from PIL import ExifTags, Image, ImageEnhance

from cbir.library.models import Original
from tests.photos import LEFT, RIGHT, encoded, halves, write_pairs

MORE = ["red-yellow", "red-white", "green-yellow", "green-white", "blue-white"]


@pytest.fixture
def ask(pairs, run, write, tmp_path):
    run("import_images", "pairs", write_pairs(tmp_path / "more", MORE))

    def ask(**query):
        batch = write("query.json", json.dumps({"image": "red-blue.png", "top": 50} | query))
        return json.loads(run("search", "pairs", "--batch", batch).out)

    return ask


def names(answer):
    return [result["image"].removesuffix(".png") for result in answer["results"]]


def spot(name, point):
    return {"image": f"{name}.png", "point": point}


def test_regions_of_two_photos_are_combined(ask):
    answer = ask(points=[LEFT], also=[spot("green-yellow", RIGHT)])
    assert names(answer)[0] == "red-yellow"
    assert "green-yellow" not in names(answer)
    matches = answer["results"][0]["matches"]
    assert {(m.get("query_image"), m["weight"]) for m in matches} == {
        (None, 0.5),
        ("green-yellow.png", 0.5),
    }


def test_an_avoided_region_sinks_the_photos_that_hold_it(ask):
    for colour, where in (
        ("green", spot("green-white", LEFT)),
        ("white", spot("green-white", RIGHT)),
    ):
        answer = ask(points=[LEFT], avoid=[where])
        assert all("red" in name and colour not in name for name in names(answer)[:2])
        for result in answer["results"]:
            shares = sum(match["share"] for match in result["matches"])
            assert shares == pytest.approx(result["distance"], abs=1e-4)


def test_an_avoided_region_of_the_query_stops_counting(ask):
    answer = ask(fixations=[(*LEFT, 100), (*RIGHT, 900)], avoid=[{"point": RIGHT}])
    assert all("red" in name for name in names(answer)[:3])


@pytest.mark.parametrize(
    ("liked", "disliked", "colour"),
    [("green-red", "blue-white", "red"), ("blue-white", "green-red", "blue")],
)
def test_thumbs_tell_which_region_was_meant(ask, liked, disliked, colour):
    answer = ask(points=[LEFT, RIGHT], feedback={f"{liked}.png": 1, disliked: -1})
    assert disliked not in names(answer)
    assert colour in next(name for name in names(answer) if name != liked)


def test_a_method_without_regions_says_that_it_cannot_refine(ask):
    answer = ask(method="global-histogram", feedback={"green-red": -1}, also=[{"point": LEFT}])
    assert "takes no account" in answer["notices"][-1]
    assert "green-red" not in names(answer)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"also": [spot("nothing", LEFT)]}, "no image named"),
        ({"avoid": [spot("green-red", (900, 5))]}, "outside green-red.png"),
        ({"also": [LEFT]}, "also must be a list"),
        ({"feedback": {"green-red": 2}}, "from -1 to 1"),
        ({"taken_from": 2020}, "YYYY-MM-DD"),
        ({"taken_from": "2021-01-01", "taken_to": "2020-01-01"}, "after the last"),
    ],
)
def test_bad_refinements_are_named(ask, query, message):
    assert message in ask(**query)["error"]


def dated(name, stamp):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = stamp
    return encoded(halves(name), "JPEG", exif=exif)


def test_filters_apply_before_the_cut(ask, run, write, tmp_path):
    write("new/Trip/may.jpg", dated("white-green", "2021:05:31 23:59:59"))
    write("new/Trips/june.jpg", dated("white-yellow", "2021:06:01 00:00:00"))
    write("new/unset.jpg", dated("yellow-green", "0000:00:00 00:00:00"))
    keywords = write(
        "k.csv", "image,category,keywords\nyellow-white,Pale,sun set\ngreen-white,,sun"
    )
    run("import_images", "pairs", tmp_path / "new", "--keywords", keywords)
    gaze = "image,viewer,source,x,y,duration_ms\ngreen-yellow,a,,5,5,9\ngreen-red,a,pointer,5,5,9"
    run("import_gaze", "pairs", write("g.csv", gaze))
    for only, expected in (
        ({"keyword": " Sun  SET"}, "yellow-white"),
        ({"category": "pale"}, "yellow-white"),
        ({"folder": "trip/"}, "Trip/may.jpg"),
        ({"taken_to": "2021-05-31"}, "Trip/may.jpg"),
        ({"taken_from": "2021-06-01"}, "Trips/june.jpg"),
        ({"has_gaze": True}, "green-yellow"),
    ):
        assert names(ask(top=1, **only)) == names(ask(**only)) == [expected]
    assert len(names(ask(has_gaze=False))) == 10
    assert names(ask(keyword="sun", category="pale")) == []
    assert "no date: 10 photos" in ask(taken_to="2030-01-01")["notices"][-1]


def test_photos_stored_before_dates_were_read_get_theirs(run, write):
    files = (
        write("a.jpg", dated("red-blue", "2019:02:03 10:00:00")),
        write("b.png", encoded(halves("red-white"))),
    )
    run("import_images", "old", *files)
    call_command("migrate", "library", "0002", verbosity=0)
    call_command("migrate", verbosity=0)
    assert set(Original.objects.values_list("taken_on", flat=True)) == {date(2019, 2, 3), None}


@pytest.mark.sqlite_only
def test_a_burst_folds_and_other_photos_do_not(model, shared_data, run, write):
    photos = sorted((shared_data / "osie" / "images").iterdir())[:20]
    shot, burst = Image.open(photos[8]), []
    for step in range(1, 4):
        frame = ImageEnhance.Brightness(shot.crop((5 * step, 3 * step, 780, 590))).enhance(
            1 + step / 50
        )
        burst.append(write(f"burst-{step}.jpg", encoded(frame, "JPEG")))
    run("import_images", "shoot", *photos, *burst)
    for method in ("default", "ren2015"):
        flags = "--fold", "--top", 19, "--method", method, "--json"
        results = json.loads(run("search", "shoot", photos[0].name, *flags).out)["results"]
        groups = [{r["image"], *r["near_duplicates"]} for r in results if "near_duplicates" in r]
        assert groups == [{photos[8].name, *(path.name for path in burst)}]
        assert len(results) == 19


def test_the_original_is_served_as_what_it_is(run, write, admin_client):
    content = dated("red-blue", "2019:02:03 10:00:00")
    run("import_images", "odd", write("page.html", content))
    image = Original.objects.get().images.get()
    response = admin_client.get(f"/collections/{image.collection_id}/images/{image.pk}/original")
    assert response["Content-Type"] == "image/jpeg"
    assert (
        Image.open(io.BytesIO(response.getvalue())).getexif()
        == Image.open(io.BytesIO(content)).getexif()
    )
