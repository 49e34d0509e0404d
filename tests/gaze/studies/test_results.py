import csv
import io
import json

import pytest

from gaze.models import Fixation, GazeSession, Viewing
from gaze.studies.models import Participant, Study, Trial
from gaze.viewings import gaze_on
from tests.gaze.studies.people import Person


def rows_of(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def study_page(study):
    return f"/collections/{study.collection_id}/studies/{study.pk}/"


def session_page(study):
    return f"/collections/{study.collection_id}/gaze/{GazeSession.objects.get().pk}/"


@pytest.fixture
def image(pairs):
    return pairs.images.get(name="red-blue.png")


@pytest.mark.parametrize("mode", ["click", "move"])
def test_a_search_follows_what_was_uncovered(new_study, image, run, mode):
    study = new_study(mode=mode, images=[image.pk])
    for x, expected in ((50, "green-red.png"), (150, "blue-yellow.png")):
        person = Person(study).join()
        person.send(1, [[0, x, 50, "mouse"]])
        task = person.participant.task
        answer = json.loads(run("search", "pairs", image.name, "--task", task, "--json").out)
        assert answer["results"][0]["image"] == expected
        assert answer["attention"]["source"] == "pointer"


def test_pages_and_exports_call_it_pointer_data(new_study, image, admin_client):
    study = new_study(images=[image.pk], tasks="=1+1 <b>")
    viewer = Person(study).join().finish().participant.viewer
    session = admin_client.get(session_page(study)).text
    assert "Pointer data, not gaze" in session
    assert not any(words in session for words in ("Fixations", "people looked", "Place again"))
    looking = f"/collections/{study.collection_id}/images/{image.pk}/gaze/"
    assert f"Pointer data of {viewer}" in admin_client.get(looking).text
    assert "=1+1 &lt;b&gt;" in admin_client.get(study_page(study)).text

    points = rows_of(admin_client.get(f"{study_page(study)}points.csv"))
    assert points == rows_of(admin_client.get(f"{looking}fixations.csv"))
    assert [list(row.values())[:9] for row in points] == [
        [image.name, viewer, "'=1+1 <b>", "1", "pointer", "50", "40", "100", "300"],
        [image.name, viewer, "'=1+1 <b>", "1", "pointer", "80.5", "60", "400", "600"],
    ]


def test_raw_traces_keep_what_the_points_leave_out(new_study, admin_client):
    study = new_study(mode="move")
    Person(study).join().send(1, [[0, 1, 2, "pen"], [9, 90, 2, "pen"], [500, None, None, "pen"]])
    rows = rows_of(admin_client.get(f"{study_page(study)}traces.csv"))
    samples = [(row["time_ms"], row["bubble_x"], row["device"]) for row in rows]
    assert samples == [("0", "1", "pen"), ("9", "90", "pen"), ("500", "", "pen")]
    assert Fixation.objects.get().x == 90


def test_importing_the_points_again_adds_nothing(study, admin_client, run, write):
    Person(study).join().finish()
    path = write("points.csv", admin_client.get(f"{study_page(study)}points.csv").content)
    assert not run("import_gaze", "pairs", path).error
    assert Viewing.objects.count() == 4


def test_exclusion_covers_trials_that_come_later(study, image, admin_client):
    person = Person(study).join()
    person.send(1)
    change, viewer = f"{session_page(study)}change/", person.participant.viewer
    admin_client.post(change, {"action": "exclude", "viewer": viewer})
    person.finish()
    assert gaze_on(image) is None
    assert not rows_of(admin_client.get(f"{study_page(study)}points.csv"))
    admin_client.post(change, {"action": "include", "viewer": viewer})
    assert gaze_on(image).viewers == [viewer]


@pytest.mark.parametrize("by", ["editor", "participant"])
def test_erasing_removes_the_raw_traces_too(study, admin_client, by):
    people = [Person(study).join().finish(), Person(study).join()]
    people[1].send(1)
    while people:
        person = people.pop()
        viewer = person.participant.viewer
        if by == "editor":
            admin_client.post(
                f"{session_page(study)}change/", {"action": "erase", "viewer": viewer}
            )
        else:
            assert "withdrawn" in person.post(f"{study.path}leave/", {"erase": viewer}).text
        assert person.send(2).status_code == 409
        assert Participant.objects.count() == len(people)
        assert Trial.objects.count() == Viewing.objects.count() == 4 * len(people)
        assert viewer not in str(GazeSession.objects.values())
    assert Person(study).join().finish().participant.viewer.endswith("-003")


def test_deleting_the_session_removes_its_traces_and_leaves_the_study(study, admin_client):
    Person(study).join().finish()
    admin_client.post(f"{session_page(study)}change/", {"action": "delete"})
    assert Trial.objects.count() == Viewing.objects.count() == 0
    person = Person(study).join()
    assert person.get(f"{study.path}1/photo.jpg").status_code == 200
    person.finish()
    assert GazeSession.objects.get().viewings.count() == 4


def test_deleting_a_study_removes_its_link_and_data(study, admin_client):
    person = Person(study).join().finish()
    admin_client.post(f"{study_page(study)}change/", {"action": "delete"})
    assert not any(model.objects.exists() for model in (Study, GazeSession, Trial, Viewing))
    assert person.get(study.path).status_code == 404
