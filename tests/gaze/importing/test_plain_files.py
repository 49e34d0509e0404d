import pytest
from django.core.files.storage import default_storage

from gaze.formats.recording import Source
from gaze.models import Fixation, GazeSession, Viewing
from gaze.sessions import delete_session
from gaze.viewings import gaze_on
from tests.photos import write_pairs
from tests.stored import folders_with_files

GAZE = """image,viewer,task,source,x,y,duration_ms
red-blue.png,ann,left,,50,50,300
red-blue.png,ann,left,,250,50,999
red-blue.png,ann,right,,150,50,100
red-blue.png,bob,left,,40,50,200
red-blue.png,cy,,pointer,160,50,5000
white-red.png,ann,left,,10,10,100
"""


@pytest.fixture
def imported(pairs, run, write):
    return run("import_gaze", "pairs", write("gaze.csv", GAZE))


def test_what_is_left_out_is_counted_and_the_file_is_kept(imported):
    assert "4 viewings added, with 4 fixations" in imported.out
    assert "1 fixation off the image" in imported.err
    assert "1 image not in pairs: white-red.png" in imported.err
    with default_storage.open(GazeSession.objects.get().path) as kept:
        assert kept.read().decode() == GAZE


@pytest.mark.parametrize(
    ("chosen", "source", "durations"),
    [
        ({}, "gaze", [300, 100, 200]),
        ({"viewer": "ann"}, "gaze", [300, 100]),
        ({"task": "left"}, "gaze", [300, 200]),
        ({"viewer": "ann", "task": "right"}, "gaze", [100]),
        ({"viewer": "cy"}, "pointer", [5000]),
        ({"source": Source.POINTER}, "pointer", [5000]),
    ],
)
def test_any_viewer_task_or_crowd_from_one_source(imported, pairs, chosen, source, durations):
    gaze = gaze_on(pairs.images.get(name="red-blue.png"), **chosen)
    assert (gaze.source, gaze.fixations[:, 2].tolist()) == (source, durations)


def test_the_same_gaze_saved_again_adds_nothing(imported, run, write):
    header, *rows = GAZE.replace(",", ";").splitlines()
    again = run("import_gaze", "pairs", write("copy.csv", "\r\n".join([header, *rows[::-1]])))
    assert "0 viewings added" in again.out
    assert (GazeSession.objects.count(), Fixation.objects.count()) == (1, 4)
    assert len(folders_with_files("gaze")) == 1


def test_importing_again_adds_the_gaze_of_images_that_came_later(imported, run, tmp_path):
    run("import_images", "pairs", write_pairs(tmp_path / "later", ["white-red"]))
    assert "1 viewing added" in run("import_gaze", "pairs", tmp_path / "gaze.csv").out
    assert (GazeSession.objects.count(), Viewing.objects.count()) == (1, 5)


def test_a_second_look_is_a_second_viewing(imported, run, write):
    text = "image,viewer,task,x,y,duration_ms\nred-blue.png,bob,left,60,60,150\n"
    path = write("day2.csv", text)
    assert "Replace those if this corrects them" in run("import_gaze", "pairs", path).err
    assert Viewing.objects.filter(viewer="bob").count() == 1
    assert "Kept 1 viewing beside" in run("import_gaze", "pairs", path, "--keep-both").err
    assert Viewing.objects.filter(viewer="bob").count() == 2


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("red-blue.png,V,5,5,5\nred-blue.png,V,x,5,5", "line 3"),
        ("other.png,V,5,5,5", "No stimulus is matched"),
        ("red-blue.png,V,900,500,5", "No fixation lands on its image"),
        ("red-blue.png,V,0.2,0.5,200\nred-blue.png,V,0.7,0.4,200", "image pixels"),
        ("red-blue.png,V,20,50,0.31\nred-blue.png,V,70,40,0.25", "look like seconds"),
        ("main/red-blue.png,V,5,5,5\npractice/red-blue.png,V,5,5,5", "different folders"),
    ],
)
def test_a_bad_file_stores_nothing_and_the_next_goes_on(pairs, run, write, rows, message):
    bad = write("bad.csv", "image,viewer,x,y,duration_ms\n" + rows)
    result = run("import_gaze", "pairs", bad, write("good.csv", GAZE))
    assert message in result.err
    assert result.error == "Nothing was stored from bad.csv."
    assert [session.name for session in GazeSession.objects.all()] == ["good.csv"]


def test_deleting_a_session_takes_its_fixations_and_file(imported, pairs, admin_client):
    session = GazeSession.objects.get()
    assert "gaze.csv" in admin_client.get(f"/collections/{pairs.pk}/gaze/").text
    admin_client.post(f"/collections/{pairs.pk}/gaze/{session.pk}/change/", {"action": "delete"})
    assert not Fixation.objects.exists()
    assert not default_storage.exists(session.path)


def test_gaze_that_two_files_hold_outlives_the_first(imported, run, write):
    run("import_gaze", "pairs", write("all.csv", GAZE + "green-red.png,dee,,,5,5,5"))
    assert Fixation.objects.count() == 5
    delete_session(GazeSession.objects.get(name="gaze.csv"))
    assert Fixation.objects.count() == 5
    delete_session(GazeSession.objects.get())
    assert Fixation.objects.count() == 0
