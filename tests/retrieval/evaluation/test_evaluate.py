import csv
import json
import re
from statistics import fmean

import pytest
import pytrec_eval

from retrieval.evaluation.estimates import Estimate
from retrieval.evaluation.models import Run
from retrieval.evaluation.results import Results
from tests import colour_study
from tests.colour_study import NAMES, VIEWER

OF_OBJECTS = "--least-photos", 3
QUICK = "--methods", "default,random", "--queries", "keywords"


def value(section, method, measure):
    return section["rows"][method]["measures"][measure]["value"]


def test_a_run_finds_the_planted_gain_and_names_its_source(study, evaluate, run):
    report = evaluate(*OF_OBJECTS)

    sizes = {name: section["queries"] for name, section in report["sections"].items()}
    assert sizes == {"keywords": 20, "categories": 20, "attended": 40, "boxes": 40}
    # Seven other photos hold each colour.
    attended, boxes = report["sections"]["attended"], report["sections"]["boxes"]
    assert value(attended, "default", "precision_at_10") == pytest.approx(0.7)
    assert value(attended, "default", "map") > value(attended, "default.none", "map") + 0.15
    assert value(boxes, "default", "on_object") == 1
    assert value(boxes, "whole-image", "on_object") is None
    # Of the 19 others, one has both colours and twelve have one.
    keywords = report["sections"]["keywords"]
    assert value(keywords, "random", "similarity_at_20") == pytest.approx(7 / 19)
    assert [(g["name"], g["queries"]) for g in keywords["groups"]] == [("cool", 12), ("warm", 8)]

    assert report["run"]["source"] == "simulated"
    assert "with simulated gaze, default (as regions-histogram)" in attended["verdict"]
    assert attended["rows"]["default.swapped"]["label"].endswith("another photo's simulated gaze")

    printed = run("evaluate", "study", "--run", report["run"]["id"]).out
    assert printed.startswith(report["verdict"])
    assert f"{value(attended, 'ren2015', 'map'):.3f}" in printed
    assert re.search(r"S@20 by category .*\ncool +12 +0\.368 ", printed)
    assert "image model is not ready" in printed


def test_a_run_ranks_as_search_does(study, evaluate, run, write):
    evaluate(*OF_OBJECTS, "--images", 3)
    stored, asked, ranked = Run.objects.get(), [], []
    for section in ("keywords", "attended", "boxes"):
        results = Results(stored, section)
        for position, rankings in results.rankings():
            query = results.queries[position]
            attention = {"box": query.box} if query.box else {"viewer": query.detail or None}
            for contender, ranking in zip(results.contenders, rankings, strict=True):
                common = {"image": stored.labels.names[query.photo], "method": contender.method}
                if contender.key == "default.none":
                    asked.append(common | {"fixations": []})
                elif not contender.control and contender.method != "random":
                    asked.append(common | attention | {"source": "simulated"})
                else:
                    continue
                ranked.append([stored.labels.names[photo] for photo in ranking])

    batch = write("batch.jsonl", "\n".join(map(json.dumps, asked)))
    answers = map(
        json.loads, run("search", "study", "--batch", batch, "--top", 99).out.splitlines()
    )

    assert len(asked) == 3 * 7 + 6 * 7 + 6 * 6
    assert ranked == [[result["image"] for result in answer["results"]] for answer in answers]


def test_a_run_repeats_exactly_and_the_seed_moves_only_what_is_random(study, evaluate, settings):
    first = evaluate(*QUICK)
    settings.WORKERS = 1
    again, reseeded = evaluate(*QUICK), evaluate(*QUICK, "--seed", 7)

    assert first["run"]["id"] != again["run"]["id"]
    assert (first["sections"], first["run"]["data"]) == (again["sections"], again["run"]["data"])
    one, other = first["sections"]["keywords"], reseeded["sections"]["keywords"]
    assert value(one, "default", "map") == value(other, "default", "map")
    assert value(one, "random", "map") != value(other, "random", "map")


def test_the_verdict_says_when_a_lead_is_noise(study, evaluate):
    def verdicts(*options):
        common = "--queries", "attended", "--measure", "map", *OF_OBJECTS
        section = evaluate(*common, *options)["sections"]["attended"]
        return section["verdict"], *section["attention_verdicts"]

    clear, of_gaze = verdicts("--methods", "default,random", "--baseline", "random")
    assert "above random, which is beyond noise" in clear
    assert of_gaze.startswith("Simulated gaze helps default")
    few, of_gaze = verdicts("--methods", "default,random", "--images", 4)
    assert "too few query photos" in few
    assert "is not shown to help" in of_gaze
    twins = "default,regions-histogram,random"
    (tied,) = verdicts("--methods", twins, "--no-controls", "--baseline", "random")
    assert tied.endswith("though its lead over regions-histogram is not.")
    assert "nothing to compare" in verdicts("--methods", "random")[0]


def test_a_habit_of_looking_left_is_not_credited_to_gaze(study, evaluate, run, write):
    rows = "".join(f"{name},V,50,50,400\n" for name in NAMES)
    run("import_gaze", "study", write("left.csv", f"image,viewer,x,y,duration_ms\n{rows}"))
    options = "--methods", "default", "--measure", "map", "--queries", "attended", *OF_OBJECTS
    (verdict,) = evaluate(*options)["sections"]["attended"]["attention_verdicts"]
    assert verdict.startswith("Gaze is not shown to help")
    assert verdict.endswith("+0.000 (+0.000 to +0.000) against another photo's gaze.")


def test_unlabelled_photos_are_counted_and_model_labels_are_marked(
    unlabelled, evaluate, run, write, tmp_path
):
    nothing = evaluate()
    assert (nothing["run"], nothing["sections"]) == (None, {})
    assert "needs keywords" in run("evaluate", "study").out

    rows = "image,keywords\nred-blue, Sea  Side\nblue-red,sea side\nred-green,SEA SIDE\nred-white,x"
    run("import_images", "study", "--keywords", write("k.csv", rows), "--model-labelled-keywords")
    section = evaluate(*QUICK, "--csv", tmp_path / "out")["sections"]["keywords"]

    assert section["left_out"] == {"unlabelled": 16, "unviewed": 0, "unmatched": 1}
    assert value(section, "random", "similarity_at_20") == pytest.approx((3 * 2 / 3 + 0) / 4)
    assert value(section, "random", "precision_at_10") == pytest.approx(0.2)
    assert section["model_labelled"]
    assert section["verdict"].startswith("By model-labelled keywords")
    files = sorted((tmp_path / "out").iterdir())
    assert len(files) == 3
    for file in files:
        assert "model-labelled" in file.name
        rows = csv.DictReader(file.read_text("utf-8-sig").splitlines())
        assert {row["model_labelled"] for row in rows} == {"true"}


def test_sources_are_never_pooled(study, evaluate, run, write):
    options = "--methods", "default", "--no-controls", "--queries", "keywords,attended", *OF_OBJECTS
    before = evaluate(*options)
    run("import_gaze", "study", write("p.csv", colour_study.viewings("pointer", NAMES[:5], ["P"])))

    pointer = evaluate(*options)
    assert pointer["run"]["source"] == "pointer"
    assert "with pointer data" in pointer["verdict"]
    assert [section["queries"] for section in pointer["sections"].values()] == [5, 5]
    assert pointer["sections"]["keywords"]["left_out"]["unviewed"] == 15
    assert evaluate(*options, "--source", "simulated")["sections"] == before["sections"]
    assert list(evaluate(*options, "--source", "none")["sections"]) == ["keywords"]
    assert "has no gaze" in run("evaluate", "study", "--source", "gaze").error


def test_trec_files_give_the_same_figures_and_names_stay_text(
    study, evaluate, run, write, tmp_path
):
    viewer = "=cmd a\N{EM SPACE}b|é"
    run("import_gaze", "study", write("p.csv", colour_study.viewings("pointer", NAMES, [viewer])))
    out = tmp_path / "out"
    options = "--methods", "ren2015", "--queries", "attended", "--trec", out, "--csv", out
    section = evaluate(*options, *OF_OBJECTS)["sections"]["attended"]

    with next(out.glob("*.qrels")).open() as qrels, next(out.glob("*.centre.run")).open() as file:
        names = {"map": "map", "P_10": "precision_at_10", "ndcg_cut_10": "ndcg_at_10"}
        judge = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(qrels), set(names))
        theirs = judge.evaluate(pytrec_eval.parse_run(file))
    assert len(theirs) == section["queries"] == 20
    for their_name, name in names.items():
        mean = fmean(query[their_name] for query in theirs.values())
        assert value(section, "ren2015.centre", name) == pytest.approx(mean, abs=1e-5)
    assert f",'{viewer}," in next(out.glob("*-queries.csv")).read_text("utf-8-sig")


def test_bad_settings_are_named_and_start_nothing(study, run):
    for options, cause in [
        (["--methods", "default,best"], "no 'best'"),
        (["--methods", ""], "at least one"),
        (["--methods", "regions-dinov2"], "cannot answer yet"),
        (["--images", 0], "images"),
        (["--seed", -1], "seed"),
        (["--task", "cook"], "task 'cook'"),
        (["--category", "Hot"], "cool, warm"),
        (["--baseline", VIEWER], "must be in the run"),
        (["--run", 99], "no run 99"),
        (["--run", 1, "--seed", 1], "its own settings"),
    ]:
        assert cause in run("evaluate", "study", *options).error
    assert not Run.objects.exists()


def test_measures_that_a_small_collection_cannot_move_are_named(study, evaluate):
    section = evaluate("--queries", "keywords", "--no-controls")["sections"]["keywords"]
    assert "only 19 photos to rank: S@20, Recall@100." in " ".join(section["notes"])
    rows = section["rows"].values()
    assert len({row["measures"]["similarity_at_20"]["value"] for row in rows}) == 1


def test_a_lead_that_the_pick_of_the_best_explains_is_noise(study, evaluate, monkeypatch):
    monkeypatch.setattr(Estimate, "is_ahead_as_best_of", lambda _, tried: tried < 4)
    options = "--queries", "attended", "--methods", "default,random", "--measure", "map"
    assert "the best of 5 rows is within noise" in evaluate(*options, *OF_OBJECTS)["verdict"]
    assert "beyond noise" in evaluate(*options, *OF_OBJECTS, "--no-controls")["verdict"]
