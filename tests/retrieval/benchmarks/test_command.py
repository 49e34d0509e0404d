import json

import pytest

from gaze.formats.recording import Source
from retrieval.benchmarks.search_quality import attended_rows
from retrieval.evaluation.measures import precision, semantic_similarity
from tests.colour_study import NAMES


def test_measures_by_hand():
    assert semantic_similarity({"sky", "sea", "sun"}, {"sky", "car"}) == 2 * 1 / 5
    assert precision([7, 8, 9], {7, 9}, depth=2) == 0.5
    assert precision([7], {7}, depth=10) == 0.1


@pytest.fixture
def benchmark(run):
    def rows(name, collection, *options):
        result = run("benchmark", name, "--collection", collection, "--json", *options)
        assert not result.error
        return json.loads(result.out)["rows"]

    return rows


def test_figures_are_refused_rather_than_measured_on_a_fallback(pairs, run, write):
    run(
        "import_images",
        "pairs",
        "--keywords",
        write("k", "image,keywords\nred-blue,a\ngreen-red,a"),
    )
    assert "would mislead" in run("benchmark", "no-attention", "--collection", "pairs").error


def test_attended_queries_are_derived_from_one_source(study, run, write):
    names = [name for name in NAMES if "red" in name or "blue" in name]
    boxes = "".join(f"{name},cup,0,0,100,100\n" for name in names)
    run("import_images", "study", "--objects", write("o", f"image,label,x,y,width,height\n{boxes}"))
    rows = attended_rows(study, source=Source.SIMULATED)
    assert [(image, label) for image, _, label in rows] == [(f"{n}.png", "cup") for n in names]
    assert attended_rows(study) == []


@pytest.mark.slow
def test_speed_benchmarks_leave_the_collection_as_it_was(model, pairs, benchmark, monkeypatch):
    monkeypatch.setattr("retrieval.benchmarks.scale.indexing.find_spec", lambda name: None)
    revision = pairs.revision
    assert benchmark("index", "pairs", "--images", 3)[0]["images"] == 2
    assert {row["queries"] for row in benchmark("stored-search", "pairs", "--images", 2)} == {2}
    pairs.refresh_from_db()
    assert pairs.revision == revision


@pytest.mark.slow
@pytest.mark.sqlite_only
def test_attention_beats_the_whole_image_on_real_photos(model, shared_data, run, write, benchmark):
    osie = shared_data / "osie"
    photos = sorted((osie / "images").iterdir())[:250]
    labels = "--objects", osie / "objects.csv", "--keywords", osie / "keywords.csv"
    run("import_images", "osie", *photos, *labels, "--model-labelled-keywords")
    run("import_gaze", "osie", osie / "fixations.csv")
    header, *lines = (osie / "attended.csv").read_text().splitlines()
    names = {photo.name for photo in photos}
    queries = write("q.csv", "\n".join([header, *(q for q in lines if q.split(",")[0] in names)]))

    rows = benchmark("attended", "osie", "--queries", queries)
    assert {row["source"] for row in rows} == {"gaze"}
    attended = {row["method"]: row["precision_at_10"] for row in rows}
    assert attended["default"] > attended["whole-image"] + 0.02 > attended["ren2015"] + 0.15

    rows = benchmark("boxes", "osie", "--images", 80)
    boxes = {(row["boxes"], row["method"]): row["precision_at_10"] for row in rows}
    assert boxes["small", "default"] > boxes["small", "whole-image"] + 0.08

    rows = benchmark("no-attention", "osie", "--images", 100)
    assert all(row["model_labelled"] for row in rows)
    similarity = {row["method"]: row["similarity_at_20"] for row in rows}
    assert similarity["default"] > similarity["global-histogram"]


@pytest.mark.slow
@pytest.mark.sqlite_only
def test_thumbs_help_a_simulated_searcher_on_real_photos(model, shared_data, run, benchmark):
    corel = shared_data / "corel5k"
    rows = [line.split(",") for line in (corel / "keywords.csv").read_text().splitlines()[1:]]
    groups = sorted({row[1] for row in rows})[::10]
    by_group = ([row[0] for row in rows if row[1] == group][:40] for group in groups)
    photos = [corel / "images" / name for names in by_group for name in names]
    run("import_images", "corel", *photos, "--keywords", corel / "keywords.csv")
    thumbs = benchmark("feedback", "corel", "--images", 40)[0]
    assert thumbs["gain"] > 0.05
    assert thumbs["precision_at_10"] > thumbs["third_page"]
