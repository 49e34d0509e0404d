import json

import numpy as np
import pytest
from PIL import Image

from gaze.analysis.targets import chains
from gaze.targets.relevance import model_of
from tests.gaze.planted import as_csv, scattered_centres, searching_csv, simulated_looks
from tests.photos import LEFT, RIGHT, write_pairs


@pytest.fixture
def gaze_file(write):
    rng = np.random.default_rng(0)
    centres = scattered_centres(rng, 4)
    looks = simulated_looks(rng, centres, {"x": [0.9, 0.9, 0.1, 0.1], "y": [0.1, 0.1, 0.9, 0.9]})
    text = as_csv({"a.jpg": looks, "scarce.jpg": looks[:1]}) + "\na.jpg,x0,x,5000,10,200"
    return write("gaze.csv", text), centres


@pytest.mark.sqlite_only
def test_a_file_with_no_images_is_fitted(run, gaze_file):
    arguments = "--fixations", gaze_file[0], "--size", "1024x768", "--regions", 4, "--json"
    result = run("fit_targets", *arguments)
    found = json.loads(result.out)
    means = np.array([target["mean"] for target in found["a.jpg"]["targets"]])
    assert np.linalg.norm(gaze_file[1][:, None] - means, axis=2).min(axis=1).max() < 25
    assert found["scarce.jpg"]["targets"] == []
    assert "Too little gaze" in found["scarce.jpg"]["message"]
    assert "outside 1024 x 768 pixels" in result.err
    assert run("fit_targets", *arguments).out == result.out


@pytest.mark.sqlite_only
def test_a_file_is_compared(run, gaze_file):
    result = run("compare_targets", "--fixations", gaze_file[0], "--size", "1024 X 768")
    assert "GMM, alpha 100" in result.out
    assert "Tasks visit different targets" in result.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--size 1024x768"),
        (["--size", "0x5"], "--size 1024x768"),
        (["--size", "8x6"], "Too little gaze"),
        (["--size", "800x600", "--regions", "0"], "from 1 to 50"),
        (["--size", "800x600", "--prior", "mu=1"], "one of: size"),
        (["--size", "800x600", "--prior", "nu=nan"], "nu: "),
        (["--size", "800x600", "--source", "pointer"], "has no pointer data"),
        (["--size", "800x600", "pairs"], "either a COLLECTION or"),
    ],
)
def test_bad_arguments_are_named(run, gaze_file, arguments, message):
    assert message in run("fit_targets", "--fixations", gaze_file[0], *arguments).error


def test_a_collection_gives_what_its_file_gives_and_keeps_its_settings(searched, run, tmp_path):
    flags = "--regions", 3, "--seed", 5, "--prior", "size=40", "--json"
    stored = json.loads(run("fit_targets", "pairs", *flags).out)
    file = "--fixations", tmp_path / "gaze.csv", "--size", "200x100"
    for name, fit in json.loads(run("fit_targets", *file, *flags).out).items():
        assert fit.items() <= stored[name].items()
    means = sorted(target["mean"] for target in stored["red-blue.png"]["targets"])
    assert np.allclose(means, [LEFT, (100, 15), RIGHT], atol=3)

    again = run("fit_targets", "pairs", "--json")
    assert json.loads(again.out) == stored
    assert "regions 3, seed 5, size 40" in again.err
    assert json.loads(run("fit_targets", "pairs", "--defaults", "--json").out) != stored


def test_sources_are_not_pooled(searched, run, write):
    lines = searching_csv(range(20, 26)).splitlines()
    pointer = "\n".join([lines[0] + ",source", *(line + ",pointer" for line in lines[1:])])
    run("import_gaze", "pairs", write("pointer.csv", pointer))
    for flags, source, viewings in ([], "gaze", 12), (["--source", "pointer"], "pointer", 6):
        fit = json.loads(run("fit_targets", "pairs", "--json", *flags).out)["red-blue.png"]
        assert (fit["source"], sum(fit["viewings"].values())) == (source, viewings)


def test_a_model_is_trained_from_boxes_and_used_elsewhere(searched, run, tmp_path, write):
    run("import_images", "other", write_pairs(tmp_path / "other"))
    other = type(searched).objects.get(name="other")
    assert "no relevance model" in run("train_relevance", "other", "--use", "pairs").error
    result = run("train_relevance", "pairs", "--json")
    first = json.loads(result.out)["rows"][0]
    assert first["scores"]["Predictor"]["value"] == 1 > first["scores"]["Most fixated"]["value"]
    assert first["derived_onsets"] == 36

    assert "trained on the gaze of pairs" in run("train_relevance", "other", "--use", "pairs").err
    assert model_of(other) == model_of(searched)
    broken = write("model.json", model_of(other).model_dump_json().replace("visits", "x"))
    assert "one for each of the 65" in run("train_relevance", "other", "--use", broken).error


def test_pages_of_images_are_labelled_by_a_file_of_relevant_images(pairs, run, write):
    rows, rng = ["image,viewer,trial,x,y,onset_ms,duration_ms"], np.random.default_rng(0)
    for trial, page in enumerate([("red-blue", "green-red"), ("blue-yellow", "yellow-white")]):
        for viewer in range(10):
            for step, place in enumerate(rng.permutation([0, 0, 1, 1, 1])):
                x, y = rng.normal(LEFT if step % 2 else RIGHT, 4)
                duration = rng.uniform(100, 200) + 400 * (place == 0)
                rows.append(f"{page[place]},V{viewer},{trial},{x},{y},{step * 700},{duration}")
    run("import_gaze", "pairs", write("pages.csv", "\n".join(rows)))
    assert "no labels to learn from" in run("train_relevance", "pairs").error

    marks = write("marks.csv", "Image;Relevant\nred-blue;Yes\ngreen-red;0\nblue-yellow;1\nnew;1")
    result = run("train_relevance", "pairs", "--relevant", marks, "--json")
    assert "Marked 2 images as relevant. Not in the collection: new." in result.err
    study = json.loads(result.out)
    assert [row["title"] for row in study["rows"]] == ["K = 10", "K = 15", "Whole images"]
    assert all(row["scores"]["Predictor"]["value"] > 0.9 for row in study["rows"])
    assert [model["unit"] for model in study["models"]] == ["targets", "images"]

    unclear = write("unclear.csv", "image,relevant\ngreen-red,1\nred-blue,maybe")
    assert "line 3" in run("train_relevance", "pairs", "--relevant", unclear).error
    assert pairs.images.filter(relevant_to__isnull=False).count() == 2


@pytest.mark.sqlite_only
def test_the_predictor_reaches_82_percent_on_real_searches(run, shared_data, write):
    folder, names = shared_data / "interiors", set()
    for path in sorted((folder / "images").iterdir())[::6]:
        names.add(write(f"some/{path.name}", path.read_bytes()).parent)
    run("import_images", "rooms", *names, "--objects", folder / "objects.csv", "--no-wait")
    run("import_gaze", "rooms", folder / "fixations.csv")
    run("fit_targets", "rooms", "--sweeps", 200, "--chains", 2)
    for row in json.loads(run("train_relevance", "rooms", "--json").out)["rows"]:
        assert row["scores"]["Predictor"]["value"] > 0.82 > 2 * row["scores"]["Random"]["value"]


@pytest.mark.parametrize(
    ("viewers", "verdict"), [(4, "too little to tell"), (12, "Tasks visit different targets")]
)
@pytest.mark.sqlite_only
def test_too_few_viewers_are_not_taken_for_no_task_difference(run, write, viewers, verdict):
    rng = np.random.default_rng(0)
    rows = [
        f"a,V{viewer},{'xy'[viewer % 2]},{x},{y},200"
        for viewer in range(viewers)
        for x, y in rng.normal(RIGHT if viewer % 2 else LEFT, 3, (5, 2))
    ]
    file = write("few.csv", "\n".join(["image,viewer,task,x,y,duration_ms", *rows]))
    assert verdict in run("compare_targets", "--fixations", file, "--size", "200x100").out


@pytest.mark.sqlite_only
def test_a_few_images_shown_one_by_one_train_a_model_of_whole_images_alone(run, write, tmp_path):
    rows, rng = ["image,viewer,x,y,duration_ms"], np.random.default_rng(0)
    (tmp_path / "few").mkdir()
    for image in range(10):
        Image.new("RGB", (200, 100), (20 * image, 0, 0)).save(tmp_path / "few" / f"{image}.png")
        durations = rng.uniform(100, 200, 12) + 400 * (image % 2)
        rows += [f"{image}.png,V{viewer},50,50,{ms}" for viewer, ms in enumerate(durations)]
    run("import_images", "few", tmp_path / "few", "--no-wait")
    run("import_gaze", "few", write("gaze.csv", "\n".join(rows)))
    marks = write("marks.csv", "image\n1\n3\n5\n7\n9")
    result = run("train_relevance", "few", "--relevant", marks)
    assert "Whole images  100.0%" in result.out
    assert "few now uses, for images, the model trained on" in result.err
    assert "Too few cases to learn about targets" in result.out


def test_fits_to_doubt_are_named(run, write, monkeypatch):
    file = "--fixations", write("g.csv", searching_csv().replace("V3,left", "V3,Left"))
    for r_hat in 1.0, 1.5:
        monkeypatch.setattr(chains, "split_r_hat", lambda _, r_hat=r_hat: r_hat)
        said = run("fit_targets", *file, "--size", "200x100", "--sweeps", 100).err
        assert ("chains do not agree" in said) == (r_hat > 1.1)
        assert "look alike: “Left”, “left”." in said
