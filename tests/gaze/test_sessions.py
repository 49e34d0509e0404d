import io

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from cbir.jobs.tasks import work
from gaze.jobs import hand_to_worker
from gaze.models import Draft, Fixation, GazeSession, Viewing
from gaze.sessions import erase_viewer
from gaze.viewings import gaze_on
from tests.gaze.formats import made_up
from tests.stored import stored_files

PLAIN = "Study\r\nimage,viewer,x,y,duration_ms,note\r\n"
ANNS = 'red-blue.png,ann,5,5,5,"two\r\nlines"\r\n'
BOBS = 'red-blue.png, bob,6,6,6,"José, again"\r\n'


def fixations_of_others():
    rows = Fixation.objects.exclude(viewing__viewer="ann").order_by("pk")
    return list(rows.values_list("viewing__viewer", "x", "y", "duration_ms"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_the_other_rows_stay_byte_for_byte(pairs, run, write, encoding):
    run("import_gaze", "pairs", write("g.csv", (PLAIN + ANNS + BOBS + ANNS).encode(encoding)))
    erase_viewer(pairs, "ann")
    work()
    assert stored_files("gaze") == {"g.csv": (PLAIN + BOBS).encode(encoding)}


@pytest.mark.parametrize(
    ("files", "flags"),
    [
        ({"a.tsv": made_up.PRO_LAB}, ["--offset=ann=1,1"]),
        ({"a.json": made_up.JSPSYCH}, []),
        ({"r.txt": made_up.REPORT.replace("s1", "ann")}, ["--rectangle=0,0,200,100"]),
        (
            {"fixations.csv": made_up.NEON, "sections.csv": made_up.NEON_SECTIONS},
            ["--image=red-blue"],
        ),
        (
            {"u.csv": made_up.UNKNOWN},
            [f"--column={c}" for c in ("x=GX", "y=GY", "time=T", "viewer=Who", "stimulus=Pic")]
            + ["--frame=image", "--time-unit=s"],
        ),
    ],
    ids=["pro lab", "jspsych", "report", "neon", "mapped"],
)
def test_erasing_leaves_no_trace_and_others_lose_nothing(
    pairs, run, write, admin_client, files, flags
):
    run("import_gaze", "pairs", *(write(name, text) for name, text in files.items()), *flags)
    before = fixations_of_others()
    assert before
    assert Viewing.objects.filter(viewer="ann").exists()
    page = f"/collections/{pairs.pk}/gaze/{GazeSession.objects.get().pk}/"

    admin_client.post(f"{page}change/", {"action": "erase", "viewer": "ann"})
    assert not Viewing.objects.filter(viewer="ann").exists()
    assert admin_client.get(f"{page}original/0/").status_code == 404
    work()

    assert admin_client.get(f"{page}original/0/").status_code == 200
    assert stored_files("gaze").keys() == files.keys()
    assert not any(b"ann" in content for content in stored_files("gaze").values())
    assert "ann" not in str(GazeSession.objects.values().get())
    assert fixations_of_others() == before

    # The copy is as good as the original: placing it again gives the others the same gaze.
    admin_client.post(f"{page}change/", {"action": "place"})
    work()
    hand_to_worker(Draft.objects.get(), Draft.State.SAVING)
    work()
    assert Draft.objects.get().state == "saved"
    assert fixations_of_others() == before


def test_erasing_from_a_workbook(pairs, run, write):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["image", "viewer", "x", "y", "duration_ms"])
    people = book.create_sheet("people")
    for name in ("ann", "bob"):
        book.active.append(["red-blue.png", name, 5, 5, 5])
        people.append([name, 33])
    book.save(file)
    run("import_gaze", "pairs", write("g.xlsx", file.getvalue()))
    erase_viewer(pairs, "ann")
    work()
    gaze, people = openpyxl.load_workbook(io.BytesIO(stored_files("gaze")["g.xlsx"])).worksheets
    assert list(gaze.values)[1:] == [("red-blue.png", "bob", 5, 5, 5)]
    assert list(people.values) == [("bob", 33)]


def test_a_file_of_one_viewer_goes_whole_with_unsaved_uploads(pairs, run, write, admin_client):
    run("import_gaze", "pairs", write("ann.asc", made_up.ASC), "--fit=fill")
    upload = SimpleUploadedFile("again.csv", (PLAIN + ANNS).encode())
    admin_client.post(f"/collections/{pairs.pk}/gaze/upload/", {"files": upload})
    assert erase_viewer(pairs, "ann") == 1
    assert not GazeSession.objects.exists()
    assert stored_files("gaze") == stored_files("drafts") == {}


def test_a_poor_recording_is_flagged_and_stays_excluded(pairs, run, write, admin_client):
    path = write("a.tsv", made_up.PRO_LAB)
    run("import_gaze", "pairs", path)
    page = f"/collections/{pairs.pk}/gaze/{GazeSession.objects.get().pk}/"
    rows = admin_client.get(page).context["rows"]
    assert [(r.record.viewer, r.fixations, r.is_poor) for r in rows] == [
        ("007", 1, False),
        ("ann", 2, True),
    ]

    image = pairs.images.get(name="red-blue.png")
    admin_client.post(f"{page}change/", {"action": "exclude", "viewer": "ann"})
    run("import_gaze", "pairs", path, "--replace")
    assert gaze_on(image).viewers == ["007"]
    assert "excluded" in run("search", "pairs", "red-blue.png", "--viewer=ann").error
    admin_client.post(f"{page}change/", {"action": "include", "viewer": "ann"})
    assert gaze_on(image).viewers == ["007", "ann"]


def test_erasing_reads_an_earlier_session_as_it_was_read(pairs, run, write):
    text = "image,viewer,x,y,duration_ms,who\nred-blue.png,ann,5,5,5,a\nred-blue.png,bob,6,6,6,b\n"
    run("import_gaze", "pairs", write("g.csv", text))
    GazeSession.objects.update(reader_version=0, choices={"reading": {"viewer_column": "who"}})
    erase_viewer(pairs, "ann")
    work()
    assert b"ann" not in stored_files("gaze")["g.csv"]
