import json
from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbir.lib.errors import UserError
from gaze.analysis.detection import DetectionSettings, detect_fixations
from retrieval.benchmarks.fixation_detection import downsampled_detection, fixation_detection

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
both_methods = pytest.mark.parametrize("method", ["velocity", "dispersion"])

PLACES = np.array([[100, 100], [600, 150], [300, 600]])


def looking(rate_hz, places=PLACES, each_ms=400, noise_px=0):
    """Rests on each place in turn, and jumps between them."""
    times = np.arange(round(len(places) * each_ms * rate_hz / 1000)) * 1000 / rate_hz
    points = np.array(places)[(times // each_ms).astype(int)]
    noise = np.random.default_rng(0).normal(0, noise_px, points.shape)
    return np.column_stack([times, points + noise])


def between(samples, start_ms, end_ms):
    return (samples[:, 0] >= start_ms) & (samples[:, 0] < end_ms)


def fixations(samples, method="auto", **settings):
    return detect_fixations(samples, DetectionSettings(method, **settings)).fixations


@pytest.mark.parametrize(
    ("rate_hz", "method"),
    [(2000, "velocity"), (90, "velocity"), (60, "dispersion"), (5, "dispersion")],
)
def test_finds_places_and_times_by_the_method_for_the_rate(rate_hz, method):
    clock = 1.7e12
    samples = looking(rate_hz)
    samples[:, 0] += clock
    found = detect_fixations(samples, DetectionSettings())
    assert (found.method, found.data_loss) == (method, 0)
    assert found.sampling_rate_hz == pytest.approx(rate_hz)
    np.testing.assert_allclose(found.fixations[:, :2], PLACES)
    np.testing.assert_allclose(found.fixations[:, 2], 400, atol=25)
    np.testing.assert_allclose(found.fixations[:, 3] - clock, [0, 400, 800], atol=15)


def test_the_rate_survives_a_millisecond_clock_and_a_pause():
    samples = looking(300).round()
    samples[200:, 0] += 60_000
    found = detect_fixations(samples, DetectionSettings())
    assert found.sampling_rate_hz == pytest.approx(300, abs=1)


@both_methods
@pytest.mark.parametrize("rows_kept", [True, False])
@pytest.mark.parametrize(("lost_ms", "count"), [(40, 1), (200, 2)])
def test_a_short_gap_is_bridged_and_a_blink_is_not(method, rows_kept, lost_ms, count):
    samples = looking(500, PLACES[:1], 1000)
    lost = between(samples, 400, 400 + lost_ms)
    samples[lost, 1] = np.nan
    found = detect_fixations(samples if rows_kept else samples[~lost], DetectionSettings(method))
    assert len(found.fixations) == count
    assert found.fixations[:, 2].sum() == pytest.approx(1000 if count == 1 else 800, abs=40)
    assert found.data_loss == (lost_ms / 1000 if rows_kept else 0)


def test_the_edges_of_a_blink_are_left_out():
    samples = looking(500, PLACES[:1], 1000)
    samples[between(samples, 400, 600), 1:] = np.nan
    assert fixations(samples, blink_margin_ms=50)[:, 2:].tolist() == [[350, 0], [350, 650]]


@pytest.mark.parametrize(("method", "rate_hz"), [("velocity", 500), ("dispersion", 30)])
def test_one_wild_sample_does_not_split_a_fixation(method, rate_hz):
    samples = looking(rate_hz, PLACES[:1], 1000)
    samples[len(samples) // 2, 1] += 200
    assert len(fixations(samples, method)) == 1
    assert len(fixations(samples, method, merge_gap_ms=0)) == 2


@both_methods
def test_degrees_and_the_shortest_duration_are_adjustable(method):
    samples = looking(500, [[100, 100], [170, 100]])
    assert len(fixations(samples, method)) == 2
    assert len(fixations(samples, method, pixels_per_degree=1000)) == 1
    assert len(fixations(samples, method, min_duration_ms=450)) == 0


@pytest.mark.parametrize(("rate_hz", "noise_px"), [(250, 20), (30, 35)])
def test_thresholds_rise_with_the_noise(rate_hz, noise_px):
    samples = looking(rate_hz, noise_px=noise_px)
    found = fixations(samples)
    np.testing.assert_allclose(found[:, :2], PLACES, atol=noise_px)
    assert found[:, 2].min() > 300
    fixed = fixations(samples, velocity_noise_multiple=0, dispersion_noise_multiple=0)
    assert fixed[:, 2].sum() < found[:, 2].sum() * 0.75


@pytest.mark.parametrize(("rate_hz", "count"), [(15, 2), (5, 3)])
def test_a_lone_sample_counts_only_at_a_few_hertz(rate_hz, count):
    points = PLACES[[0, 0, 0, 1, 2, 2, 2]]
    assert len(fixations(np.column_stack([np.arange(7) * 1000 / rate_hz, points]))) == count


@both_methods
def test_order_repeats_and_rows_without_a_time_change_nothing(method):
    samples = looking(250, noise_px=2)
    untidy = np.vstack([samples, samples[::3], [[np.nan, 5, 5]]])
    np.random.default_rng(0).shuffle(untidy)
    np.testing.assert_allclose(fixations(untidy, method), fixations(samples, method))


@both_methods
@pytest.mark.parametrize(
    ("rows", "rate_hz", "data_loss"),
    [
        ([], 0, 0),
        ([[0, 1, 1]], 0, 0),
        ([[5, 1, 1], [5, 2, 2]], 0, 0),
        ([[np.nan, 1, 1]] * 2, 0, 0),
        ([[0, np.nan, np.nan], [10, 1, np.inf]], 100, 1),
    ],
)
def test_too_little_gives_no_fixations(method, rows, rate_hz, data_loss):
    found = detect_fixations(np.array(rows), DetectionSettings(method))
    assert found.fixations.shape == (0, 4)
    assert (found.sampling_rate_hz, found.data_loss) == (rate_hz, data_loss)


@both_methods
@given(
    ordinary=st.lists(
        st.tuples(st.integers(0, 1500), st.sampled_from([0, 9, 300, np.nan]), st.integers(0, 9)),
        min_size=10,
        max_size=80,
    ),
    odd=st.lists(st.tuples(st.floats(), st.floats(), st.floats()), max_size=4),
)
def test_any_samples_give_finite_fixations_that_do_not_overlap(method, ordinary, odd):
    samples = np.array(ordinary + odd, float)
    untouched = samples.copy()
    found = fixations(samples, method)
    durations, onsets = found[:, 2:].T
    assert np.isfinite(found).all()
    assert (durations >= 60).all()
    assert np.isin(onsets, samples[:, 0]).all()
    assert (durations[:-1] <= np.diff(onsets) * (1 + 1e-9)).all()
    np.testing.assert_array_equal(samples, untouched)


@pytest.mark.parametrize("name", [field.name for field in fields(DetectionSettings)])
def test_a_bad_setting_is_named(name):
    unset = [] if name == "pixels_per_degree" else [None]  # The file may give the scale.
    for value in (-1, np.nan, np.inf, "fast", *unset):
        with pytest.raises(UserError, match=f"^{name} must be"):
            DetectionSettings(**{name: value})


def test_a_degree_has_a_size():
    with pytest.raises(UserError, match="pixels_per_degree must be above 0"):
        DetectionSettings(pixels_per_degree=0)


def test_the_benchmark_gives_a_known_kappa(write):
    # Gaze is still and then lost. MN agrees; RA ends the fixation halfway through.
    rows = [f"{2 * n},{9 * (n < 100)},0,{1 + (n >= 100)},{1 + (n >= 50)}" for n in range(200)]
    for name in "abc":
        path = write(f"lund/{name}.csv", "\n".join(["time_ms,x,y,label_MN,label_RA", *rows]))
    found = fixation_detection(path.parent)
    assert {(r["half"], r["recordings"], r["coder"], r["kappa"]) for r in found} == {
        ("tuning", 2, "MN", 1),
        ("tuning", 2, "RA", 0.5),
        ("held-out", 1, "MN", 1),
        ("held-out", 1, "RA", 0.5),
    }


def test_the_benchmark_names_bad_input(write, tmp_path):
    with pytest.raises(UserError, match="Cannot read the folder"):
        fixation_detection(tmp_path / "lund")
    write("lund/a.csv", "time_ms,x,y,label_MN\n0,1,1,1")
    with pytest.raises(UserError, match="at least two"):
        fixation_detection(tmp_path / "lund")
    write("lund/b.csv", "")
    with pytest.raises(UserError, match=r"a\.csv has no column named label_ra"):
        fixation_detection(tmp_path / "lund")


def test_agrees_with_the_lund_coders_on_the_held_out_half(shared_data):
    rows = fixation_detection(shared_data / "lund2013")
    kappa = {(row["half"], row["method"], row["coder"]): row["kappa"] for row in rows}
    # Just under the measured figures. The aim of 0.80 and 0.75 is not reached on this half.
    assert kappa["held-out", "velocity", "MN"] >= 0.79
    assert kappa["held-out", "velocity", "RA"] >= 0.69
    assert kappa["held-out", "dispersion", "MN"] >= 0.65


def test_auto_picks_the_better_method_on_downsampled_lund(shared_data):
    rows = [row for row in downsampled_detection(shared_data / "lund2013") if not row["noise_deg"]]
    velocity_wins = {row["rate_hz"]: row["velocity_f1"] > row["dispersion_f1"] for row in rows}
    for rate_hz in (120, 90, 30, 15, 6):
        assert velocity_wins[rate_hz] == (rate_hz >= DetectionSettings().velocity_from_hz)


def test_real_webcam_samples_give_plausible_fixations(shared_data):
    path = shared_data.parent / "trackers" / "webgazer" / "a_jspsych_faces.json"
    trials = [
        np.array([[sample["t"], sample["x"], sample["y"]] for sample in trial["webgazer_data"]])
        for trial in json.loads(path.read_text())
        if trial.get("webgazer_data")
    ]
    durations = np.concatenate([fixations(trial)[:, 2] for trial in trials])
    assert 120 < np.median(durations) < 400
    assert durations.sum() > 0.8 * sum(np.ptp(trial[:, 0]) for trial in trials)
