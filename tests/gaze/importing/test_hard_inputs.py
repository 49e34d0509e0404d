"""The made-up files of ../shared/hard-inputs, against the values that come with them."""

import json
from pathlib import Path

import pytest

from gaze.models import Fixation, GazeSession, ViewerRecord

FILES = [
    *("onsets-restart", "fraction-samples", "two-image-variables", "side-by-side", "draw-list"),
    *("opensesame", "V1_repeat_fixations", "pygaze-tobii", "smi-slow-loss", "studio-no-media"),
    *("jatos", "bids-durations-in-ms", "bids-with-sound", "bids-start-on-tracker-clock"),
]


@pytest.mark.sqlite_only
@pytest.mark.parametrize("name", FILES)
def test_it_is_stored_right(shared_data, run, name):
    folder = shared_data.parent / "hard-inputs"
    cases = json.loads((folder / "cases.json").read_text())
    (case,) = [case for case in cases if Path(case["files"][0]).parts[0].startswith(name)]
    run("import_images", "hard", folder / "photos", "--no-wait")
    result = run("import_gaze", "hard", *(folder / f for f in case["files"]), *case["flags"])
    assert not result.error, result.err

    records = ViewerRecord.objects.all()
    assert len(records) == case.get("viewers", 1)
    if "data_loss" in case:
        assert records[0].data_loss == pytest.approx(case["data_loss"], abs=0.02)
    if case["fixations"] is None:
        return
    columns = "viewing__image__name", "x", "y", "duration_ms", "onset_ms"
    stored = Fixation.objects.order_by("viewing__image__name", "pk").values_list(*columns)
    is_detected = "were detected" in " ".join(GazeSession.objects.get().notes)
    assert len(stored) == len(case["fixations"])
    for found, (image, x, y, duration, onset) in zip(stored, case["fixations"], strict=True):
        assert found[0] == image
        assert found[1:3] == pytest.approx((x, y), abs=6 if is_detected else 0.5)
        assert found[3] == pytest.approx(duration, rel=0.2 if is_detected else 1e-6)
        assert onset is None or found[4] == onset
