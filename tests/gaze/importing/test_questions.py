"""What an import asks rather than stores, and what each answer does."""

import gzip
import json

import pytest
from django.urls import reverse

from cbir.jobs.tasks import work
from gaze.models import GazeSession, ViewerRecord, Viewing
from gaze.sessions import erase_viewer, set_excluded
from tests.gaze.formats import made_up
from tests.gaze.formats.made_up import table
from tests.gaze.stored_rows import stored
from tests.photos import zipped
from tests.stored import stored_files

PLAIN = "image,viewer,x,y,duration_ms,onset_ms\n"
MAPPED = [f"--column={c}" for c in ("x=x", "y=y", "time=t", "viewer=who", "stimulus=pic")]


def plain(*rows):
    return PLAIN + "".join(f"red-blue.png,{row}\n" for row in rows)


def asc(*lines, screen="199 99"):
    start = f"MSG|1 DISPLAY_COORDS 0 0 {screen}", "START|1000|LEFT"
    return table(*start, "MSG|1000 !V IMGLOAD FILL red-blue.png", *lines, "END|2000")


def fix(start, x=50, duration=200):
    return f"EFIX L {start}|0|{duration}|{x}|50|900"


IN_DEGREES = "who,pic,t,x,y\n" + "".join(
    f"ann,red-blue.png,{t},{2 + 8 * (t > 400)},5\n" for t in range(0, 900, 20)
)
DOUBTFUL = {
    "overlap": (plain("ann,5,5,300,0", "ann,9,9,300,100"), []),
    "dwell": (asc(fix(1100, duration=8000)), []),
    "one-fixation": (IN_DEGREES, [*MAPPED, "--frame=image"]),
    "off-screen": (asc(fix(1100), fix(1400, 900), fix(1700, 1200)), []),
    "shape": (asc(fix(1100), screen="199 199"), []),
    "viewers": (plain("P-01,5,5,300,0", "p01,9,9,300,0"), []),
}


@pytest.mark.parametrize("check", DOUBTFUL)
def test_what_looks_wrong_is_stored_only_once_accepted(add, check):
    text, flags = DOUBTFUL[check]
    others = [f"--accept={other}" for other in DOUBTFUL if other != check]
    assert f"accept '{check}'" in add(text, *flags, *others).err
    assert not GazeSession.objects.exists()
    assert not add(text, *flags, f"--accept={check}").error
    assert stored("viewer")


def test_the_medias_own_size_settles_a_stretch(add):
    def with_original(size):
        header, *rows = made_up.PRO_LAB.replace("400\t200", "400\t400").splitlines()
        header += "\tOriginal Media width\tOriginal Media height"
        return "\n".join([header, *(f"{row}\t{size}" for row in rows)])

    assert "is 200x100, but the file has it as 640x480" in add(with_original("640\t480")).err
    assert not add(with_original("1000\t500")).error


def test_every_fixation_is_in_the_sum(add):
    result = add(made_up.ASC, "--to-ms=9000", name="s1.asc")
    assert "does not say where the image was" in result.err
    result = add(made_up.ASC, "--ignore=green-red.png", "--eye=left", name="s1.asc")
    assert (
        "6 fixations in the file = 1 stored + 5 left out (1 with no position or duration, 2 of the "
        "other eye, 1 on an ignored stimulus, 1 that began before the image appeared)."
    ) in result.out


def test_a_fixation_on_two_images_counts_once(add):
    text = asc("MSG|1200 !V IMGLOAD FILL green-red.png", fix(1100))
    assert "1 stored + 0 left out. 1 stored in two parts" in add(text, "--keep-early").out
    assert stored("duration_ms", "onset_ms") == [(100, 100), (100, 0)]


@pytest.mark.sqlite_only
def test_a_real_report_read_by_a_mapping_keeps_every_row(trackers, run):
    columns = ["x=CURRENT_FIX_X", "y=CURRENT_FIX_Y", "time=CURRENT_FIX_START", "stimulus=imagetest"]
    columns += ["duration=CURRENT_FIX_DURATION", "viewer=RECORDING_SESSION_LABEL"]
    path = trackers / "eyelink_dataviewer/a_fixreport_images_cr.txt"
    flags = [*(f"--column={column}" for column in columns), "--frame=screen"]
    mapped, known = (json.loads(run("inspect_gaze", path, "--json", *f).out) for f in (flags, []))
    assert (mapped["format"], len(mapped["fixations"])) == ("mapped", 9194)
    for fixation in (*mapped["fixations"], *known["fixations"]):
        del fixation["trial"]
    assert mapped["fixations"] == known["fixations"]


def test_a_corrected_file_asks_and_then_replaces(add):
    add(plain("ann,5,5,300,0", "bob,6,6,300,0"), name="first.csv")
    set_excluded(GazeSession.objects.get(), "ann", True)
    for corrected in ("ann,7,5,300,0", "ann,5,5,300,40"):
        text = plain(corrected, "bob,6,6,300,0")
        assert "1 viewing of the same viewer" in add(text, name="second.csv").err
    assert (
        "1 viewing added, with 1 fixation; 1 already there; 1 replaced"
        in add(text, "--replace", name="second.csv").out
    )
    assert stored("viewer", "onset_ms", "excluded") == [("bob", 0, False), ("ann", 40, True)]


def test_two_spellings_become_one_viewer_who_can_be_erased(add, pairs):
    text = plain("Ann,5,5,300,0", "bob,6,6,300,0") + "green-red.png,ann.,9,9,300,0\n"
    assert "'Ann' and 'ann.' differ only in case" in add(text).err
    assert "No file has a viewer named 'anne'" in add(text, "--rename-viewer=anne=Ann").error
    add(text, "--rename-viewer=ann.=Ann")
    assert sorted(stored("viewer")) == [("Ann",), ("Ann",), ("bob",)]
    assert "'BOB' and 'bob'" in add(plain("BOB,1,2,300,0"), name="later").err
    erase_viewer(pairs, "Ann")
    work()
    assert stored_files("gaze") == {"export": plain("bob,6,6,300,0").encode()}
    assert "nn" not in str([GazeSession.objects.values().get()["choices"]])


def test_numbered_viewers_are_not_taken_for_each_other(add):
    assert not add(plain(*(f"{name},5,5,300,0" for name in ("1-11", "11-1", "7", "007")))).error


def test_files_of_one_name_are_not_taken_for_one_person(add):
    other = asc(fix(1100, 60)).replace("red-blue", "green-red")
    files = {"p1/data.asc": asc(fix(1100)), "p2/data.asc": other}
    assert "Several files would be the viewer 'data'" in add(zipped(files), name="a.zip").err
    assert not GazeSession.objects.exists()
    add(zipped(files), "--viewer-from-name=1", name="a.zip")
    assert stored("viewer") == [("p1",), ("p2",)]


def test_an_unmapped_column_of_people_is_noticed(add):
    text = "Subject,pic,x,y,d\n1,red-blue,5,5,200\n2,green-red,5,5,200\n"
    flags = [f"--column={c}" for c in ("x=x", "y=y", "duration=d", "stimulus=pic")]
    assert "the column Subject has 1, 2" in add(text, *flags, "--frame=image", "--viewer=V").err
    add(text, *flags, "--frame=image", "--viewer-column=Subject")
    assert stored("viewer") == [("1",), ("2",)]


def test_runs_that_name_nobody_stay_apart_through_erasures(add, pairs):
    runs = [made_up.jspsych_run(name)[::2] for name in "abc"]
    add("\n".join(map(json.dumps, runs)), name="jatos.txt")
    viewers = list(ViewerRecord.objects.order_by("pk").values_list("viewer", flat=True))
    assert len(viewers) == 3
    for viewer in viewers[:2]:
        erase_viewer(pairs, viewer)
        work()
    assert json.loads(stored_files("gaze")["jatos.txt"]) == runs[2]


def test_several_images_at_once_need_their_places(add):
    record = made_up.jspsych_run("ann")[2] | {"webgazer_targets": {}}
    text, screen = json.dumps([record]), ["--fit=fill", "--screen=800x400"]
    assert "shows several images at once" in add(text, *screen).err
    add(text, *screen, "--ignore=green-red.png")
    assert set(stored("image__name")) == {("red-blue.png",)}


def test_shifted_onsets_are_never_exported_as_recorded(add, pairs, admin_client):
    rows = [("red-blue", 5000), ("red-blue", 5400), ("green-red", 9000), ("red-blue", 20_000)]
    text = "who,pic,t,x,y,d\n" + "".join(f"ann,{name},{t},50,50,{t // 100}\n" for name, t in rows)
    add(text, *MAPPED, "--column=duration=d", "--frame=image")
    Viewing.objects.update(trial="")
    columns = "image__name", "onset_ms", "is_shifted", "trial"
    before = [row for row in stored(*columns) if row[0] == "red-blue.png"]
    assert [row[1:3] for row in before] == [(0, True), (400, True), (0, True)]

    ids = [pairs.pk, pairs.images.get(name="red-blue.png").pk]
    measures = admin_client.get(reverse("gaze:measures", args=ids), {"areas": "regions"}).text
    assert "counted from the first fixation" in measures
    assert "recorded" not in measures
    exported = gzip.compress(admin_client.get(reverse("gaze:fixations", args=ids)).content)
    assert "0 viewings added" in add(exported, name="again.csv.gz").out
    GazeSession.objects.all().delete()
    add(exported, name="again.csv.gz")
    assert (stored(*columns), Viewing.objects.count()) == (before, 2)


def test_the_user_can_say_which_clock_it_is(add):
    text = "who,pic,t,x,y,d\nann,red-blue,2500,50,50,200\n"
    flags = [*MAPPED, "--column=duration=d", "--frame=image"]
    add(text, *flags)
    assert stored("onset_ms", "is_shifted") == [(0, True)]
    add(text, *flags, "--clock=trial", "--replace")
    assert stored("onset_ms", "is_shifted") == [(2500, False)]


def test_a_correction_is_noticed_though_its_trials_are_numbered_anew(add):
    trial = asc(fix(1100), fix(1400, duration=250))
    add(trial.replace("red-blue", "green-red") + trial, name="p1.asc")
    corrected = trial.replace("\t50\t50", "\t55\t50")
    assert "1 viewing of the same viewer" in add(corrected, "--viewer=p1").err
    add(corrected, "--viewer=p1", "--replace")
    assert stored("image__name", "x")[::2] == [("green-red.png", 50), ("red-blue.png", 55)]


def test_placing_a_second_look_afresh_spares_the_first(add):
    add(plain("ann,5,5,300,0"), name="day1")
    add(plain("ann,9,9,200,0"), "--keep-both", name="day2")
    add(plain("ann,9,9,200,0"), "--replace", "--offset=1,0", name="day2")
    assert stored("x") == [(5,), (10,)]


def test_a_viewing_that_a_file_repeats_counts_once(add):
    run = json.dumps(made_up.jspsych_run("ann"))
    assert "2 stored + 2 left out (2 listed twice)" in add(f"{run}\n{run}").out


def test_one_eye_after_the_other_is_not_a_second_showing(add):
    rows = (f"ann,red-blue,{t + eye},{50 + eye},50,200\n" for eye in (0, 2) for t in (100, 400))
    text = "who,pic,t,x,y,d\n" + "".join(rows)
    assert "once for each eye" in add(text, *MAPPED, "--column=duration=d", "--frame=image").err


def test_a_mistyped_mapping_does_not_fall_to_a_reader(add):
    flags = [f"--column={c}" for c in ("x=x", "y=y", "duration=dur")]
    assert "No file has all of the mapped" in add(plain("ann,5,5,9,0"), *flags, "--frame=image").err
