import pytest
from django.core.files.storage import default_storage

from cbir.jobs.models import Job
from cbir.jobs.tasks import work
from cbir.server.chores import shared_chores
from gaze import sessions
from retrieval.prediction import training, training_set
from retrieval.prediction.jobs import LEARNING, REST_SECONDS
from retrieval.prediction.models import Patches, Predictor
from tests.retrieval.prediction.scenes import UNVIEWED, favourite


def test_it_learns_from_one_real_source_and_not_from_excluded_viewings(look, ask, run):
    look("robot", "blue", "simulated")
    look("model", "blue", "predicted")
    look("V1", "red", scenes=range(23))
    assert "on 24 indexed images, and has it on 23" in run("train_attention", "scenes").error

    def learned():
        answer = ask()
        return answer["attention"]["learned_from"], favourite(answer, UNVIEWED)

    look("P1", "blue", "pointer")
    assert learned() == ("pointer", "blue")
    assert "the pointer data on 32 images" in run("train_attention", "scenes").out
    session = look("V2", "red")
    assert learned() == ("gaze", "red")
    assert Predictor.objects.get().viewers == ["V1", "V2"]
    sessions.set_excluded(session, "V2", True)
    assert learned() == ("pointer", "blue")


def test_the_sweep_learns_again_after_a_rest_and_encodes_nothing_twice(look, encoder, monkeypatch):
    [relearner] = [
        chore for chore in shared_chores() if getattr(chore, "rest_seconds", 0) == REST_SECONDS
    ]

    def viewers_at(seconds):
        monkeypatch.setattr("cbir.jobs.reconciler.monotonic", lambda: seconds)
        relearner()
        work()
        return [predictor.viewers for predictor in Predictor.objects.all()]

    assert viewers_at(0) == []
    look("V1", "red")
    assert viewers_at(2) == [["V1"]]
    encoded = encoder.calls
    look("V2", "red")
    assert viewers_at(30) == [["V1"]]
    assert viewers_at(62) == [["V1", "V2"]]
    look("P1", "red", "pointer")
    assert viewers_at(200) == [["V1", "V2"]]
    assert Job.objects.filter(kind=LEARNING.name).count() == 2
    assert encoder.calls == encoded


def test_erased_or_deleted_gaze_takes_the_predictor_with_it(scenes, look, run, monkeypatch):
    sessions_of = {viewer: look(viewer, "red") for viewer in ("V1", "V2", "V3")}
    look("P1", "blue", "pointer", scenes=[0])
    run("train_attention", "scenes")
    sessions.erase_viewer(scenes, "P1")
    assert Predictor.objects.exists()
    sessions.erase_viewer(scenes, "V1")
    assert not Predictor.objects.exists()

    with monkeypatch.context() as during_learning:
        fit = training.fit
        during_learning.setattr(
            training, "fit", lambda each: (sessions.erase_viewer(scenes, "V2"), fit(each))[1]
        )
        training.learn(scenes)
    assert not Predictor.objects.exists()

    run("train_attention", "scenes")
    assert Predictor.objects.get().viewers == ["V3"]
    sessions.delete_session(sessions_of["V3"])
    assert not Predictor.objects.exists()
    assert "has it on 0" in run("train_attention", "scenes").error
    assert not Patches.objects.exists()


def test_much_gaze_is_sampled_and_a_lost_file_is_passed_over(scenes, look, run, monkeypatch):
    monkeypatch.setattr(training_set, "MAX_IMAGES", 26)
    monkeypatch.setattr(training_set, "MAX_VIEWINGS", 2)
    for viewer, colour in (("V1", "red"), ("V2", "blue"), ("V3", None)):
        look(viewer, colour)
    training_data = training_set.training_set_due(scenes)
    assert [len(ids) for ids in training_data.viewings.values()] == [2] * 26
    default_storage.delete(scenes.images.get(pk=min(training_data.viewings)).original.file.name)
    assert "on 25 images" in run("train_attention", "scenes").out
    assert Patches.objects.count() == 25


@pytest.mark.usefixtures("scenes")
def test_a_file_with_two_names_is_learned_from_once(look, run, tmp_path, write):
    run("import_images", "scenes", write("99.png", (tmp_path / "scenes/0.png").read_bytes()))
    assert look("V1", "red", scenes=[*range(30), 99]).viewings.count() == 31
    assert "on 30 images" in run("train_attention", "scenes").out
