import json

import pytest
from django.urls import reverse

from cbir.regions.encoders.dinov2 import IMAGE_MODEL
from gaze import sessions
from retrieval.prediction.models import Predictor
from tests.retrieval.prediction.scenes import UNVIEWED, favourite, write_scene

PREDICTED = {"kind": "predicted", "source": "predicted", "learned_from": "gaze", "images": 32}


def test_a_photo_with_no_gaze_is_searched_by_prediction_and_says_so(
    scenes, look, ask, run, encoder, tmp_path, admin_client
):
    look("V1", "red")
    assert ask(image="0.png")["attention"]["source"] == "gaze"
    assert not Predictor.objects.exists(), "a search by real gaze waits for no learning"

    answer = ask()
    assert (answer["attention"], favourite(answer, UNVIEWED)) == (PREDICTED, "red")
    encoded = encoder.calls
    assert favourite(ask("--method", "regions-histogram"), UNVIEWED) == "red"
    assert "predicted attention" in run("search", "scenes", f"{UNVIEWED}.png").err
    image = scenes.images.get(name=f"{UNVIEWED}.png")
    page = admin_client.get(reverse("retrieval:image", args=[scenes.pk, image.pk]))
    assert "predicted attention, learned from the gaze on 32 photos" in page.text
    assert encoder.calls == encoded

    answer = ask(image=write_scene(tmp_path / "elsewhere", 77))
    assert (answer["attention"], favourite(answer, 77)) == (PREDICTED, "red")
    assert encoder.calls == encoded + 1


def test_what_a_query_gives_or_names_comes_before_a_prediction(look, ask):
    look("V1", "red")
    look("model", "blue", "predicted", scenes=[1])
    session = look("V2", "blue", scenes=[UNVIEWED])
    sessions.set_excluded(session, "V2", True)
    answer = ask()
    assert answer["attention"] == PREDICTED
    assert "excluded" in answer["notices"][0]

    assert ask("--no-gaze")["attention"] == {"kind": "none"}
    assert ask("--point", "4,4")["attention"] == {"kind": "points"}
    for baseline in ("whole-image", "ren2015"):
        assert ask("--method", baseline)["attention"] == {"kind": "none"}
    assert ask("--method", "ren2015", "--source", "predicted")["attention"] == PREDICTED
    assert ask("--source", "predicted", image="0.png")["attention"] == PREDICTED
    stored = ask("--source", "predicted", image="1.png")
    assert (stored["attention"]["viewers"], favourite(stored, 1)) == (["model"], "blue")


def test_a_prediction_that_fails_its_check_is_not_used(look, ask, run):
    look("V1", None)
    assert json.loads(run("train_attention", "scenes", "--json").out)["used"] is False
    assert ask() == ask("--no-gaze")
    assert "not clearly better" in run("search", "scenes", "0.png", "--source", "predicted").error


def test_without_the_image_model_search_goes_on(look, ask, run, tmp_path):
    look("V1", "red")
    ask()
    IMAGE_MODEL.folder().rmdir()
    assert ask()["attention"] == PREDICTED
    file = write_scene(tmp_path / "elsewhere", 77)
    assert ask(image=file)["attention"] == {"kind": "none"}
    assert "image model" in run("search", "scenes", file, "--source", "predicted").error
    look("V2", "blue")
    assert ask()["attention"] == {"kind": "none"}
    assert "image model" in run("train_attention", "scenes").error


@pytest.mark.usefixtures("model")
@pytest.mark.sqlite_only
def test_real_gaze_on_a_few_dozen_photos_teaches_the_real_model(run, shared_data, write):
    osie = shared_data / "osie"
    photos = sorted((osie / "images").iterdir())[:24]
    header, *rows = (osie / "fixations.csv").read_text().splitlines()
    theirs = [row for row in rows if row.startswith(tuple(photo.name for photo in photos))]
    run("import_images", "osie", *photos)
    run("import_gaze", "osie", write("gaze.csv", "\n".join([header, *theirs])))
    learned = json.loads(run("train_attention", "osie", "--json").out)
    assert learned["used"]
    assert learned["overlap"]["predicted"] > learned["overlap"]["equal"] + 0.2
