import csv
import gzip
import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cbir.lib.errors import UserError
from gaze.formats.readers import read_gaze
from gaze.formats.recording import Frame, ReadOptions
from tests.gaze.formats import made_up

READABLE = [
    "tobii_studio/a_studio2_small_image.tsv",
    "tobii_studio/a2_studio2_large_image.tsv",
    "tobii_studio/d_studio2_fixation_list.tsv",
    "tobii_prolab/a_prolab_food_images.tsv",
    "tobii_prolab/b_prolab_units_in_header.tsv",
    "eyelink_asc/b_mono_imgload_samples.asc",
    "eyelink_asc/c_bino_500hz.asc",
    "eyelink_asc/d_mono_remote_250hz.asc",
    "eyelink_dataviewer/a_fixreport_images_cr.txt",
    "smi/a_begaze_events.txt",
    "gazepoint/a_fixations.csv",
    "gazepoint/a_all_gaze.csv",
    "pupil_core/a_fixations_on_surface.csv",
    "pupil_neon/a_cloud_marker_mapper_fixations.csv",
    "pupil_neon/c_neon_player_surface.csv",
    "bids/a/sub-EP10_ses-01_task-dots_run-01_recording-eye1_physio.tsv.gz",
]


@pytest.fixture
def inspect(run):
    def inspect(path, *flags):
        result = run("inspect_gaze", path, "--json", *flags)
        assert not result.error
        return json.loads(result.out)

    return inspect


@pytest.fixture
def expected(trackers):
    return json.loads((trackers / "expected.json").read_text())["files"]


def rows(found, *keys):
    return [tuple(fixation[key] for key in keys) for fixation in found["fixations"]]


@pytest.mark.parametrize("name", READABLE)
def test_real_exports_agree_with_an_independent_count(inspect, trackers, expected, name):
    found, stated = inspect(trackers / name), expected[name]
    one_eye = stated.get("by_eye", {}).get("L", stated)
    assert len(found["fixations"]) == one_eye["fixation_count"]
    dwell = sum(fixation["duration_ms"] for fixation in found["fixations"])
    assert dwell == pytest.approx(one_eye["fixation_duration_sum_ms"], abs=0.01)
    assert (
        found["in_file"] == len(found["fixations"]) + found["without_position"] + found["other_eye"]
    )
    assert set(found["stimuli"]) == set(stated["stimuli"])
    assert set(stated["participants"]) <= set(found["viewers"])
    if (first := one_eye["first_fixation"])["x"] is not None:
        assert rows(found, "x", "y")[0] == (first["x"], first["y"])
    if "by_stimulus" in stated:
        counts = Counter(fixation["stimulus"] or "(none)" for fixation in found["fixations"])
        assert counts == {key: v["fixation_count"] for key, v in stated["by_stimulus"].items()}


def test_fixations_with_no_position_are_counted_apart(inspect, trackers):
    found = inspect(trackers / "tobii_studio/c_studio3_native_web.tsv")
    assert (len(found["fixations"]), found["without_position"]) == (34, 40)


def test_the_other_eye_can_be_chosen(inspect, trackers):
    assert len(inspect(trackers / "eyelink_asc/c_bino_500hz.asc", "--eye=right")["fixations"]) == 9


@pytest.mark.parametrize(
    ("name", "viewer", "rate", "loss"),
    [
        ("webgazer/a_jspsych_faces.json", "subject01", 29, 0),
        ("webgazer/b_jspsych_antisaccade.csv", "P01", 6.5, 0),
        ("bids/b/satf_search_recording-eye1_physio.tsv.gz", "", 500, 102 / 30_000),
        ("eyelink_asc/b_mono_imgload_samples.asc", "b_mono_imgload_samples", 500, 69 / 297),
        ("tobii_studio/a2_studio2_large_image.tsv", "a2_studio2_large_image", 50, None),
    ],
)
def test_sampling_rate_and_data_loss(trackers, name, viewer, rate, loss):
    quality = read_gaze(trackers / name).quality[viewer]
    assert quality.sampling_rate_hz == pytest.approx(rate, rel=0.1)
    assert loss is None or quality.data_loss == pytest.approx(loss)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("tobii_prolab/c_prolab_glasses.xlsx", "scene camera.*snapshot"),
        ("smi/c_begaze_rawdata_resaved.csv", "scene camera.*reference view"),
        ("pupil_core/b_fixations_world_camera.csv", "scene camera.*surface"),
        ("smi/b_idf_samples.txt", "no usable gaze"),
    ],
)
def test_real_exports_that_cannot_be_placed_are_refused(trackers, name, cause):
    with pytest.raises(UserError, match=cause):
        read_gaze(trackers / name)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"SR_RESEARCH_COMBFILE\n\0\1", "edf2asc"),
        (made_up.ASC.replace("\tGAZE", "\tHREF").partition("MSG\t2950")[0], "head-referenced"),
        (made_up.NEON.replace("detected in reference image", "z"), "scene camera"),
        (made_up.UNKNOWN, r"no column named image.*Map its columns \(Who, Pic"),
        (made_up.REPORT.replace("\t150\t60", "\tleft\t60"), "line 5: CURRENT_FIX_X is 'left'"),
        (gzip.compress(made_up.ASC_SAMPLES.encode())[:200], "cut short"),
    ],
    ids=["edf", "href", "raw neon", "unknown", "bad cell", "cut"],
)
def test_a_refusal_names_the_cause(write, content, cause):
    with pytest.raises(UserError, match=cause):
        read_gaze(write("export", content))


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.tsv").open("wb") as file:
        file.truncate(8 * 2**30 + 1)
    with pytest.raises(UserError, match="over the limit of 8 GB"):
        read_gaze(tmp_path / "huge.tsv")


def test_a_column_that_is_not_there_is_refused(write):
    for text in (made_up.ASC, made_up.PRO_LAB, made_up.JSPSYCH, made_up.PUPIL_CORE):
        with pytest.raises(UserError, match="named 'nope'"):
            read_gaze(write("export", text), ReadOptions(task_column="nope"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_pro_lab_counts_each_fixation_once(inspect, write, encoding, ending):
    path = write("a.xls", made_up.PRO_LAB.replace("\n", ending).encode(encoding))
    assert rows(
        inspect(path, "--task-event=TASK"), "viewer", "stimulus", "task", "x", "onset_ms"
    ) == [
        ("ann", "cross.png", None, 300, 0),
        ("ann", "red-blue.png", "warm", 200, 100),
        ("ann", "red-blue.png", "warm", 20, 400),
        ("ann", "red-blue.png", "warm", 400, 500),
        ("007", "red-blue.png", None, 460, 0),
    ]


def test_asc_follows_offsets_variables_and_the_eye_that_is_there(inspect, write):
    found = inspect(write("s1.asc", made_up.ASC), "--task-column=goal", "--eye=left")
    assert rows(found, "viewer", "stimulus", "task", "x", "onset_ms") == [
        ("s1", "my images/red-blue.png", "warm", 960, -100),
        ("s1", "my images/red-blue.png", "warm", 910, 150),
        ("s1", "green-red.png", None, 700, 100),
    ]
    assert found["without_position"] == 1


@pytest.mark.parametrize("name", ["ASC_SAMPLES", "STUDIO_SAMPLES", "SMI_SAMPLES", "SMI_TABLE"])
def test_samples_become_fixations(inspect, write, name):
    found = rows(inspect(write("export", made_up.ALL[name])), "x", "y", "duration_ms")
    np.testing.assert_allclose(found, [(100, 200, 400), (600, 300, 400)], rtol=0.06)


def test_a_report_with_no_trial_column(inspect, write):
    assert rows(inspect(write("r.xls", made_up.REPORT)), "viewer", "trial", "stimulus", "x") == [
        ("s1", "1", "red-blue.png", 50.5),
        ("s1", "2", "red-blue.png", 150),
        ("s2", "1", "green-red.png", 150),
    ]


def test_the_reference_image_mapper_and_its_sections(inspect, write):
    write("sections.csv", made_up.NEON_SECTIONS)
    found = inspect(write("fixations.csv", made_up.NEON))
    assert found["frame"] == Frame.IMAGE
    assert rows(found, "viewer", "x", "onset_ms") == [("ann", 50, None), ("bob", 150, None)]


def test_gazepoint_takes_the_last_valid_row(inspect, write):
    found = inspect(write("User 1_all_gaze.csv", made_up.GAZEPOINT))
    assert rows(found, "viewer", "x", "duration_ms") == [
        ("User 1", 0.25, 200),
        ("User 1", 0.75, 300),
    ]


def test_jspsych_as_json_or_csv(inspect, write, tmp_path):
    records = json.loads(made_up.JSPSYCH)
    with (tmp_path / "b.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list({key: 0 for record in records for key in record}))
        writer.writeheader()
        for record in records:
            writer.writerow(
                {k: v if isinstance(v, str) else json.dumps(v) for k, v in record.items()}
            )
    for path in (write("a.json", made_up.JSPSYCH), tmp_path / "b.csv"):
        assert rows(inspect(path), "viewer", "stimulus") == [
            (viewer, image)
            for viewer in ("ann", "bob")
            for image in ("red-blue.png", "green-red.png")
        ]


def test_bids_inherits_sidecars_and_counts_one_eye(inspect, write, run):
    write("dataset_description.json", "{}")
    columns = ["timestamp", "x_coordinate", "y_coordinate"]
    write("task-look_physio.json", json.dumps({"Columns": columns, "SamplingFrequency": 250}))
    write("task-other_physio.json", json.dumps({"Columns": []}))
    events = made_up.table("onset|duration|stim_file", "0|0.4|a.png", "0.4|n/a|b.png")
    write("sub-07/sub-07_task-look_events.tsv", events)
    samples = made_up.table(
        *(f"{t + 5000}|{x}|{y}" for t, x, y in made_up.two_looks(4)), "5800|.|."
    )
    first, second = (
        write(
            f"sub-07/sub-07_task-look_recording-eye{n}_physio.tsv.gz",
            gzip.compress(samples.encode()),
        )
        for n in (1, 2)
    )
    assert rows(inspect(first), "viewer", "task", "stimulus") == [
        ("07", "look", "a.png"),
        ("07", "look", "b.png"),
    ]
    assert "each look should count once" in run("inspect_gaze", second).error


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 30), st.text('\t,;"\n .-e09{[<:', max_size=4)),
        max_size=4,
    ),
    st.booleans(),
)
@pytest.mark.parametrize("name", made_up.ALL)
def test_an_edited_export_is_read_or_refused(write, name, edits, near_the_top):
    text = made_up.ALL[name]
    for where, length, typed in edits:
        start = int(where * (min(len(text), 400) if near_the_top else len(text)))
        text = text[:start] + typed + text[start + length :]
    try:
        recording = read_gaze(write("export", text))
    except UserError:
        return
    for trial in recording.trials:
        assert np.isfinite(trial.fixations[:, :3]).all()
        assert (trial.fixations[:, 2] >= 0).all()
    in_trials = {number for trial in recording.trials for number in trial.numbers}
    assert len(in_trials) + sum(recording.left_out.values()) == recording.fixation_count


@pytest.mark.parametrize("between", ["\t", ";"])
def test_padding_blank_lines_and_a_totals_row_change_nothing(inspect, write, between):
    header, *lines = made_up.REPORT.splitlines()
    untidy = [header, lines[0].replace("\t", " \t "), "   ", *lines[1:], "Total\t9\t9\t9\t9"]
    text = "\n".join(untidy).replace("\t", between)
    assert inspect(write("r", text)) == inspect(write("r", made_up.REPORT))


def asc_of(*lines):
    return made_up.table("MSG|1 DISPLAY_COORDS 0 0 199 99", *lines)


def fix(start, eye="L"):
    return f"EFIX {eye} {start}|{start + 198}|200|50.0|50.0|900"


@pytest.mark.parametrize(
    "lines",
    [
        "START|1000|LEFT, MSG|1002 TRIALID 1, MSG|1005 !V IMGLOAD FILL a.png, A, END|2000, "
        "START|3000|LEFT, MSG|3002 TRIALID 2, MSG|3005 !V IMGLOAD FILL b.png, B, END|4000",
        "START|1000|LEFT, MSG|1002 TRIALID 1, A, END|2000, MSG|2001 !V TRIAL_VAR i a.png, "
        "START|3000|LEFT, MSG|3002 TRIALID 2, B, END|4000, MSG|4001 !V TRIAL_VAR i b.png",
        "START|1000|LEFT, A, END|2000, MSG|2001 !V TRIAL_VAR i a.png, "
        "START|3000|LEFT, B, END|4000, MSG|4001 !V TRIAL_VAR i b.png",
        "MSG|900 !V TRIAL_VAR i a.png, START|1000|LEFT, A, END|2000, "
        "MSG|2900 !V TRIAL_VAR i b.png, START|3000|LEFT, B, END|4000",
        "MSG|900 !V IMGLOAD FILL a.png, START|1000|LEFT, A, END|2000, "
        "MSG|2900 !V IMGLOAD FILL b.png, START|3000|LEFT, B, END|4000",
        "START|100|LEFT, MSG|1000 TRIALID 1, A, MSG|2000 !V TRIAL_VAR i a.png, "
        "MSG|3000 TRIALID 2, B, MSG|4000 !V TRIAL_VAR i b.png, END|4100",
        "MSG|800 !V TRIAL_VAR i a.png, MSG|900 TRIALID 1, START|1000|LEFT, A, END|2000, "
        "MSG|2800 !V TRIAL_VAR i b.png, MSG|2900 TRIALID 2, START|3000|LEFT, B, END|4000",
        "START|1000|LEFT, A, END|2000, MSG|2001 !V IMGLOAD FILL a.png, "
        "START|3000|LEFT, B, END|4000, MSG|4001 !V IMGLOAD FILL b.png",
        "START|1000|LEFT, A, MSG|1990 !V IMGLOAD FILL a.png, END|2000, "
        "START|3000|LEFT, B, MSG|3990 !V IMGLOAD FILL b.png, END|4000",
        "MSG|5 var i None, START|1000|LEFT, A, END|2000, MSG|2900 var i a.png, "
        "START|3000|LEFT, B, END|4000, MSG|4001 var i b.png",
        "MSG|900 image a.png, START|1000|LEFT, A, END|2000, "
        "MSG|2900 image b.png, START|3000|LEFT, B, END|4000",
    ],
    ids=[
        "id after start",
        "with variables",
        "no id",
        "variables first",
        "loads first",
        "one block",
        "variables before the id",
        "loads last",
        "loads as it ends",
        "a logger at set-up",
        "named in a message",
    ],
)
def test_asc_trials_however_the_script_marks_them(inspect, write, lines):
    text = asc_of(*({"A": fix(1200), "B": fix(3200)}.get(line, line) for line in lines.split(", ")))
    names = rows(inspect(write("s.asc", text)), "stimulus")
    assert [name.removeprefix("image ") for (name,) in names] == ["a.png", "b.png"]


def test_asc_clear_ends_an_image_and_a_lost_eye_gives_way(inspect, write):
    both = [fix(start, eye) for start in range(5000, 9000, 200) for eye in "LR"]
    text = asc_of(
        *("START|1000|LEFT|RIGHT", "MSG|1001 !V CLEAR 0 0 0", "MSG|1002 !V IMGLOAD FILL a.png"),
        *(fix(1100, "R"), "MSG|1400 !V CLEAR 0 0 0", fix(1500, "R"), "END|2000"),
        *("START|5000|LEFT|RIGHT", *both, "END|9000"),
    )
    assert rows(inspect(write("s.asc", text)), "stimulus")[:3] == [("a.png",), (None,), (None,)]


def without_columns(source, unwanted, target, between="\t"):
    lines = [line.split(between) for line in source.read_text("utf-8-sig").splitlines()]
    kept = [i for i, name in enumerate(lines[0]) if name not in unwanted]
    target.write_text(
        "\n".join(between.join(row[i] for i in kept if i < len(row)) for row in lines)
    )
    return target


@pytest.mark.parametrize(
    ("name", "unwanted"),
    [
        ("tobii_prolab/a_prolab_food_images.tsv", ["Event", "Event value", "Sensor"]),
        ("tobii_prolab/a_prolab_food_images.tsv", ["Eye movement type"]),
        ("tobii_prolab/a_prolab_food_images.tsv", ["Eye movement type index"]),
        ("tobii_studio/a_studio2_small_image.tsv", ["FixationIndex"]),
        ("tobii_studio/a2_studio2_large_image.tsv", ["FixationIndex"]),
        ("tobii_studio/c_studio3_native_web.tsv", ["GazeEventType"]),
        ("gazepoint/a_fixations.csv", ["FPOGID", "FPOGS"]),
        ("gazepoint/a_all_gaze.csv", ["FPOGID"]),
    ],
)
def test_fewer_columns_give_the_same_fixations(inspect, trackers, tmp_path, name, unwanted):
    between = "," if name.endswith("csv") else "\t"
    fewer = without_columns(trackers / name, unwanted, tmp_path / "fewer", between)
    keys = "trial", "stimulus", "x", "y", "duration_ms"
    assert rows(inspect(fewer), *keys) == rows(inspect(trackers / name), *keys)


def test_the_frame_follows_the_columns_that_are_used(inspect, trackers, tmp_path):
    studio = trackers / "tobii_studio/a_studio2_small_image.tsv"
    samples = without_columns(studio, ["FixationDuration"], tmp_path / "a")
    assert inspect(samples)["frame"] == Frame.SCREEN
    pro_lab = trackers / "tobii_prolab/a_prolab_food_images.tsv"
    fractions = without_columns(pro_lab, ["Fixation point X", "Fixation point Y"], tmp_path / "b")
    assert inspect(fractions)["frame"] == Frame.MEDIA_FRACTION
