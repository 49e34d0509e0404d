"""What a run says, and what it is compared with, after its collection has changed."""

import csv
import io
import re
from urllib.parse import parse_qsl

import pytest
from django.urls import reverse

from cbir.library.bin.deleted_images import bin_photos, restore_photos
from gaze.sessions import set_excluded
from tests import colour_study
from tests.colour_study import NAMES, OTHER_VIEWER, VIEWER

ATTENDED = {"section": "attended", "measure": "map"}


@pytest.fixture
def relabel(run, write):
    def relabel(option, text):
        assert not run("import_images", "study", option, write("new.csv", text)).error

    return relabel


@pytest.fixture
def compared(admin_client, url):
    def compared(first, second, section):
        return admin_client.get(url("compare"), {"run": [first.pk, second.pk], "section": section})

    return compared


@pytest.fixture
def cards(admin_client, url):
    def cards(run, view=ATTENDED):
        page = admin_client.get(url("queries", run.pk), view)
        return page, [card for side in page.context["sides"].values() for card in side]

    return cards


def test_random_does_not_improve_when_the_labels_change(study, finish, relabel, compared):
    settings = {"methods": ["random"], "queries": ["keywords", "categories"]}
    first = finish(**settings)
    rows = "".join(f"{name},{name.replace('-', ';')};paint\n" for name in NAMES[:15])
    relabel("--keywords", f"image,keywords\n{rows}")
    second = finish(**settings)

    page = compared(first, second, "keywords")
    assert "not comparable here: the keywords of 15 photos differ" in page.text
    (row,) = page.context["comparison"].changes
    assert (row.second.value > row.first.value, row.difference) == (True, None)
    assert not any(part in page.text for part in (">Change<", "beyond noise", 'class="chart"'))

    page = compared(first, second, "categories")
    assert "not comparable" not in page.text
    assert page.context["comparison"].changes[0].difference.value == 0


def test_runs_on_other_photos_are_not_comparable(study, finish, compared):
    first = finish()
    deletion = bin_photos(study, study.images.filter(name__startswith=NAMES[0]))
    assert "they rank different photos" in compared(first, finish(), "attended").text
    restore_photos(deletion)
    assert "not comparable" not in compared(first, finish(seed=1), "attended").text


def test_runs_on_moved_boxes_are_not_comparable(study, finish, relabel, compared):
    first = finish(queries=["boxes"], images=2)
    relabel("--objects", colour_study.OBJECTS.replace("100,0,100,100", "100,0,100,10"))
    second = finish(queries=["boxes"], images=2)
    assert "the object boxes differ" in compared(first, second, "boxes").text


def test_a_query_that_wants_another_class_is_not_paired(study, finish, compared, run, write):
    first = finish()
    swapped = colour_study.viewings(viewers=(OTHER_VIEWER, VIEWER))
    assert not run("import_gaze", "study", "--replace", write("g.csv", swapped)).error
    second = finish()
    assert "the right answers to 40 queries differ" in compared(first, second, "attended").text
    assert "not comparable" not in compared(first, second, "keywords").text


def test_every_export_says_that_a_run_is_out_of_date(
    study, finish, relabel, admin_client, url, run, tmp_path, compared
):
    def exports(folder):
        run("evaluate", "study", "--run", stored.pk, "--csv", folder, "--trec", folder)
        files = {file.name: file.read_text("utf-8-sig") for file in folder.iterdir()}
        for wanted in ("summary", "curves", "queries", "qrels", "run"):
            sent = admin_client.get(url("export", stored.pk), {"file": wanted, "method": "default"})
            name = sent.headers["Content-Disposition"].split('"')[1]
            assert sent.getvalue().decode("utf-8-sig").splitlines() == files[name].splitlines()
        return files

    def marks(files):
        tables = (text for name, text in files.items() if name.endswith(".csv"))
        return {row["out_of_date"] for text in tables for row in csv.DictReader(io.StringIO(text))}

    def axes(page):
        charts = [each for key in ("charts", "panels") for each in page.context[key]]
        return {chart.figure["layout"]["xaxis"]["title"]["text"] for chart in charts}

    stored = finish(queries=["keywords"])
    fresh = exports(tmp_path / "fresh")
    assert marks(fresh) == {""}
    assert not any("out-of-date" in name for name in fresh)
    assert axes(admin_client.get(url("run", stored.pk))) == {"Number of results"}

    relabel("--keywords", f"image,category,keywords\n{NAMES[0]},new,new")
    stale = exports(tmp_path / "stale")
    assert marks(stale) == {"keywords;categories"}
    assert all("out-of-date" in name for name in stale)
    trec = {name: text for name, text in stale.items() if not name.endswith(".csv")}
    assert all(fresh[name.replace("-out-of-date", "")] == text for name, text in trec.items())
    warning = f"Number of results (run {stored.pk} is out of date)"
    assert axes(admin_client.get(url("run", stored.pk))) == {warning}


def test_the_chart_of_two_runs_says_that_they_are_out_of_date(study, finish, relabel, compared):
    first, second = finish(), finish(seed=1)
    relabel("--keywords", f"image,keywords\n{NAMES[0]},new")
    chart = compared(first, second, "keywords").context["chart"]
    assert chart.x_title.endswith(f"(runs {first.pk} and {second.pk} are out of date)")


def test_cards_open_their_own_viewer_after_the_gaze_has_changed(study, finish, cards, run, write):
    stored = finish(methods=["default", "random"])
    before = [card.search for card in cards(stored)[1]]
    earlier = colour_study.viewings("gaze", NAMES, ["Abel"])
    assert not run("import_gaze", "study", write("more.csv", earlier)).error

    _, shown = cards(stored)
    assert [card.search for card in shown] == before
    for card in shown:
        assert dict(parse_qsl(card.search)) == {"gaze": f"simulated:{card.query.detail}"}
    _, pooled = cards(stored, {"measure": "map", "against": "random"})
    assert {dict(parse_qsl(card.search))["gaze"] for card in pooled} == {"simulated:"}

    gone = shown[0].query.detail
    set_excluded(study.gaze_sessions.get(name="g.csv"), gone, True)
    page, shown = cards(stored)
    assert [card.search is None for card in shown] == [c.query.detail == gone for c in shown]
    assert "no longer in use" in page.text


def test_cards_tell_apart_viewings_that_read_alike(study, finish, cards, run, write):
    rows = "".join(f'{name},"A, b",,30,50,900\n{name},A,b,130,50,900\n' for name in NAMES)
    header = "image,viewer,task,x,y,duration_ms\n"
    assert not run("import_gaze", "study", write("alike.csv", header + rows)).error
    stored = finish()
    _, shown = cards(stored)
    assert shown
    for card in shown:
        left = card.name.startswith(card.query.wanted[0])
        own = {"gaze": "gaze:A, b"} if left else {"gaze": "gaze:A", "task": "b"}
        assert dict(parse_qsl(card.search)) == own


def test_a_card_does_not_fall_back_on_a_viewer_with_a_like_name(study, finish, cards, run, write):
    twins = colour_study.viewings("gaze", viewers=("Ann", "Ann (2)"))
    assert not run("import_gaze", "study", write("twins.csv", twins)).error
    stored = finish()
    set_excluded(study.gaze_sessions.get(name="twins.csv"), "Ann (2)", True)
    opened = {card.query.detail: card.search for card in cards(stored)[1]}
    assert opened == {"Ann": "gaze=gaze%3AAnn&task=", "Ann (2)": None}


@pytest.mark.parametrize("column", ["trial", "task"])
def test_a_card_opens_the_one_viewing_that_was_scored(
    study, finish, cards, run, write, admin_client, column
):
    rows = "".join(f"{name},Ann,,30,50,900\n{name},Ann,2,130,50,900\n" for name in NAMES)
    rows += "".join(f"{name},Bo,,30,50,900\n" for name in NAMES[:1])
    header = f"image,viewer,{column},x,y,duration_ms\n"
    assert not run("import_gaze", "study", write("twice.csv", header + rows)).error
    _, shown = cards(finish())
    assert any("viewing=" in card.search for card in shown)
    for card in shown:
        page = reverse("retrieval:image", args=[study.pk, card.image.pk])
        assert "from 1 fixation." in admin_client.get(f"{page}?{card.search}").text

    first = study.images.get(name__startswith=NAMES[0])
    page = reverse("retrieval:image", args=[study.pk, first.pk])
    viewing = first.viewings.filter(viewer="Ann").first().pk
    for viewer, words in (("Ann", "Ann (in one of 2 viewings) looked"), ("Bo", "Bo looked")):
        assert words in admin_client.get(page, {"gaze": f"gaze:{viewer}", "viewing": viewing}).text


def test_cards_survive_binned_photos(study, finish, cards, admin_client):
    def pictures(page):
        return set(re.findall(r'"(/[^"]+/thumbnail\.jpg)"', page.text))

    stored = finish()
    _, before = cards(stored)
    gone = {before[0].name, before[0].strips[0].tiles[0].name}
    bin_photos(study, study.images.filter(name__in=gone))

    page, after = cards(stored)
    assert [card.name for card in after] == [card.name for card in before]
    assert (after[0].image, after[0].search) == (None, None)
    assert "Deleted" in page.text
    assert {admin_client.get(address).status_code for address in pictures(page)} == {200}


def test_cards_find_a_photo_that_was_deleted_and_added_again(study, finish, cards, run, tmp_path):
    stored = finish(source="none", queries=["keywords"], methods=["random", "whole-image"])
    view = {"measure": "map", "method": "random"}
    name = cards(stored, view)[1][0].name
    bin_photos(study, study.images.filter(name=name))
    assert not run("import_images", "study", tmp_path / "study").error
    assert cards(stored, view)[1][0].image == study.images.get(name=name)
