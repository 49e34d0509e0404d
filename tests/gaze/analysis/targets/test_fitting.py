import numpy as np
import pytest

from cbir.lib.errors import UserError
from cbir.lib.geometry import Size
from gaze.analysis.targets.assignment import Assigner
from gaze.analysis.targets.chains import split_r_hat
from gaze.analysis.targets.fit import Fit
from gaze.analysis.targets.fitting import fit_targets
from gaze.analysis.targets.settings import FitSettings
from gaze.analysis.targets.viewing_data import TooLittleGaze, ViewingData
from tests.gaze.planted import SIZE, scattered_centres, simulated_fixations, simulated_looks

VISITING = {"buyer": [0.9, 0.9, 0.1, 0.1, 0.6, 0.6], "burglar": [0.1, 0.1, 0.9, 0.9, 0.6, 0.6]}


def planted(seed, viewers=15):
    rng = np.random.default_rng(seed)
    centres = scattered_centres(rng, 6)
    return centres, simulated_looks(rng, centres, VISITING, viewers)


def nearest(fit, centres):
    distances = np.linalg.norm(centres[:, None] - [t.mean for t in fit.targets], axis=2)
    return distances.argmin(axis=1), distances.min(axis=1)


@pytest.mark.parametrize("seed", range(20))
def test_planted_targets_and_task_differences_are_recovered(seed):
    centres, looks = planted(seed)
    fit = fit_targets(looks, SIZE, FitSettings(regions=6, seed=seed))
    found, misses = nearest(fit, centres)
    assert len(set(found)) == 6
    assert misses.max() < 30
    lead = (fit.visit_shares("buyer") - fit.visit_shares("burglar"))[found]
    assert (lead[:2] > 0.3).all()
    assert (lead[2:4] < -0.3).all()
    assert fit.convergence.is_good


def test_the_uncertainty_covers_the_truth():
    covered = []
    for seed in range(10):
        centres, looks = planted(seed)
        fit = fit_targets(looks, SIZE, FitSettings(regions=6))
        for index, found in enumerate(nearest(fit, centres)[0]):
            target = fit.targets[found]
            assert max(target.mean_sd) < 20
            covered += list(abs(centres[index] - target.mean) < 2 * np.array(target.mean_sd))
            for task, visiting in VISITING.items():
                low, high = target.tasks[task].weight_interval
                covered.append(low < visiting[index] < high)
    assert np.mean(covered) > 0.9


@pytest.mark.parametrize("seed", range(5))
def test_spare_regions_put_no_target_where_nobody_looked(seed):
    centres, looks = planted(seed)
    fit = fit_targets(looks, SIZE)
    assert fit.regions == 10
    assert nearest(fit, centres)[1].max() < 40
    means = np.array([target.mean for target in fit.targets])
    assert np.linalg.norm(means[:, None] - centres, axis=2).min(axis=1).max() < 80


def test_a_fit_repeats_exactly_in_any_order_and_survives_json():
    looks = planted(0)[1]
    fit = fit_targets(looks, SIZE)
    assert fit_targets(looks[::-1], SIZE) == fit == Fit.model_validate_json(fit.model_dump_json())
    assert fit_targets(looks, SIZE, FitSettings(seed=1)).targets != fit.targets
    assert fit_targets(looks[1:], SIZE).data_digest != fit.data_digest


def test_the_prior_scales_with_the_image():
    looks, settings = planted(0)[1], FitSettings(regions=6)
    larger = [ViewingData(look.viewer, look.task, look.fixations * 4) for look in looks]
    small, large = (
        fit_targets(looks, SIZE, settings),
        fit_targets(larger, Size(4096, 3072), settings),
    )
    for one, other in zip(small.targets, large.targets, strict=True):
        assert np.allclose(other.ellipse[:4], np.multiply(one.ellipse[:4], 4), atol=0.01)


def test_a_prior_can_be_changed():
    looks = planted(0)[1]
    tight = FitSettings(regions=6).changed({"size": "20", "nu": "5000"})
    for target in fit_targets(looks, SIZE, tight).targets:
        assert np.sqrt(np.diag(target.covariance)) == pytest.approx(20, rel=0.1)
    for bad, named in ({"nu": "1"}, "nu"), ({"regions": "0"}, "1 to 50"), ({"seed": "x"}, "seed"):
        with pytest.raises(UserError, match=named):
            tight.changed(bad)


def test_held_out_viewings_mostly_choose_the_planted_number_and_never_fewer():
    chosen = []
    for rng in map(np.random.default_rng, range(5)):
        looks = simulated_looks(rng, scattered_centres(rng, 4), {"": 0.7}, 20)
        chosen.append(fit_targets(looks, SIZE, FitSettings(regions="auto")).regions)
    assert min(chosen) == np.median(chosen) == 4


def test_scarce_gaze_gets_fewer_regions_or_a_message():
    points = np.random.default_rng(0).uniform(0, 700, (3, 7, 2))
    looks = [ViewingData(str(viewer), "", rows) for viewer, rows in enumerate(points)]
    assert fit_targets(looks, SIZE).regions == 4
    with pytest.raises(TooLittleGaze, match="7 fixations in 1 viewing"):
        fit_targets(looks[:1], SIZE)
    with pytest.raises(TooLittleGaze, match="It takes 30"):
        fit_targets(looks, SIZE, FitSettings(regions=30))


@pytest.mark.parametrize("regions", [None, 1, "auto"])
def test_fixations_on_one_pixel_give_a_target_there(regions):
    looks = [ViewingData(viewer, "", np.full((8, 2), 300.0)) for viewer in "abc"]
    fit = fit_targets(looks, SIZE, FitSettings(regions=regions))
    assert fit.targets[0].mean == pytest.approx((300, 300), abs=6)


@pytest.mark.parametrize("task", ["buyer", "a task that the fit never saw"])
def test_a_new_viewer_is_assigned_without_a_refit(task):
    centres, looks = planted(1)
    fit = fit_targets(looks, SIZE, FitSettings(regions=6))
    points, truth = simulated_fixations(np.random.default_rng(9), centres, 0.9)
    assigned = Assigner(fit).targets_of(ViewingData("new", task, points))
    assert (assigned == nearest(fit, centres)[0][truth]).all()


def test_r_hat_tells_chains_that_disagree():
    traces = np.random.default_rng(0).normal(size=(4, 50))
    assert split_r_hat(traces) < 1.05
    assert split_r_hat(traces + np.array([[0], [0], [0], [3]])) > 1.3
    assert split_r_hat(traces + np.linspace(0, 5, 50)) > 1.3
