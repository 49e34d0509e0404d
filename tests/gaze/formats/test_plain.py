import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbir.lib.csv_text import csv_text
from cbir.lib.errors import UserError
from gaze.formats.readers import read_gaze
from gaze.formats.recording import LeftOut

CLEAN = """image,viewer,task,x,y,duration_ms
café.jpg,007,find,1012.5,20.25,300
café.jpg,007,find,30,40.125,1250
b.jpg,NA,,5,6,70
"""
GERMAN = CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25").replace(".1", ",1")
SAVED_AS = {
    "clean": CLEAN,
    "excel utf-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "excel ansi": CLEAN.encode("cp1252"),
    "excel unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "no-break spaces": CLEAN.replace("find", "find\N{NO-BREAK SPACE}"),
    "decimal commas": GERMAN,
    "decimal commas and thousands": GERMAN.replace("1012", "1.012").replace("1250", "1.250"),
    "quoted thousands": CLEAN.replace("1250", '"1,250"'),
    "title and empty rows": "sep=,\nStudy 4, day 1\n\n" + CLEAN.replace("\nb.", "\n,,,,,\n\nb."),
    "typed header": CLEAN.replace("image,viewer", "Image, VIEWER ").replace("_ms", " (ms)"),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "joined files": CLEAN.replace("\nb.", "\nimage,viewer,task,x,y,duration_ms\nb."),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(write, content):
    viewings = read_gaze(write("gaze.csv", content)).trials
    assert [
        (
            v.heading.stimuli[0].name,
            v.heading.viewer,
            v.heading.task,
            v.heading.source,
            v.fixations[:, :3].tolist(),
        )
        for v in viewings
    ] == [
        ("café.jpg", "007", "find", "gaze", [[1012.5, 20.25, 300], [30, 40.125, 1250]]),
        ("b.jpg", "NA", "", "gaze", [[5, 6, 70]]),
    ]


HEADER = "image,viewer,x,y,duration_ms\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("image,viewer,x,y\na,V,1,2\n", "no column named duration_ms"),
        ("", "is empty"),
        (HEADER, "no rows"),
        (HEADER + "a,V,1,2,3\na,V,left,2,3\n", "line 3: x is 'left'"),
        (HEADER + "a,V,inf,2,3\n", "line 2: x is 'inf'"),
        (HEADER + "a,V,1,2,-3\n", "line 2: duration_ms"),
        (HEADER + "a,V,1,2\n", "line 2: duration_ms"),
        (HEADER + "a,,1,2,3\n", "line 2: viewer is empty"),
        (HEADER + "a,V,1,5,2,5,300\n", "line 2: the header has 5 cells and this row has 7"),
        (HEADER + 'a,V,1,2,"1,250"\n', "line 2: duration_ms is '1,250', which could be"),
        (HEADER + 'a,"V,1,2,3\na,V,1,2,3\n', "line 2: check its double quotes"),
        ("x," + HEADER + "1,a,V,1,2,3\n", "two columns named x"),
        ("source," + HEADER + "hunch,a,V,1,2,3\n", "source is 'hunch'"),
        (b"PK\x03\x04\x00\x00\x81\x8d" * 9, "not a whole xlsx"),
        (b"\x00\x81\x8d" * 9, "not a text file"),
    ],
)
def test_a_refusal_names_the_cause(write, content, message):
    with pytest.raises(UserError, match=message):
        read_gaze(write("gaze.csv", content))


def test_trials_and_sources_are_separate_viewings_in_onset_order(write):
    rows = ["1,,a,V,9,9,5,400", "1,gaze,a,V,1,1,5,0", "2,,a,V,2,2,5,", "2,Mouse,a,V,3,3,5,"]
    text = "\n".join(
        ["trial,source,image,viewer,x,y,duration_ms,onset_ms", *rows, "2,,a,V,NaN,,5,"]
    )
    recording = read_gaze(write("gaze.csv", text))
    assert [
        (v.heading.trial, v.heading.source, v.fixations[:, 0].tolist()) for v in recording.trials
    ] == [
        ("1", "gaze", [1, 9]),
        ("2", "gaze", [2]),
        ("2", "pointer", [3]),
    ]
    assert recording.left_out == {LeftOut.NO_POSITION: 1}


@given(st.integers(0, len(CLEAN)), st.integers(0, 5), st.text(',;"\r\n.-+e1 \0٣²', max_size=5))
def test_an_edited_file_is_read_or_refused(write, start, length, typed):
    try:
        recording = read_gaze(write("gaze.csv", CLEAN[:start] + typed + CLEAN[start + length :]))
    except UserError:
        return
    assert all(np.isfinite(viewing.fixations[:, :3]).all() for viewing in recording.trials)


@pytest.mark.parametrize(("name", "count"), [("osie", 98_321), ("interiors", 39_933)])
def test_real_files_keep_every_fixation(shared_data, name, count):
    recording = read_gaze(shared_data / name / "fixations.csv")
    assert sum(len(viewing.fixations) for viewing in recording.trials) == count


def test_a_workbook_reads_as_the_csv_does(write, tmp_path):
    book = openpyxl.Workbook()
    header, *rows = (line.split(",") for line in CLEAN.splitlines())
    for row in [["Study 4"], [], header, *([*row[:3], *map(float, row[3:])] for row in rows)]:
        book.active.append(row)
    book.save(tmp_path / "gaze.xlsx")
    trials = [read_gaze(path).trials for path in (tmp_path / "gaze.xlsx", write("a.csv", CLEAN))]
    for in_book, in_csv in zip(*trials, strict=True):
        assert in_book.heading == in_csv.heading
        np.testing.assert_array_equal(in_book.fixations, in_csv.fixations)


def test_exported_names_come_back_as_they_were(write):
    text = csv_text(HEADER.strip().split(","), [["a.jpg", "=cmd;-1", -5, 2, 3]])
    (trial,) = read_gaze(write("gaze.csv", text)).trials
    assert (trial.heading.viewer, trial.fixations[0, 0]) == ("=cmd;-1", -5)
