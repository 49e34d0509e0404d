import numpy as np
import pytest

from cbir.lib.geometry import Size
from cbir.regions.features.regions import Regions
from gaze.analysis.prediction import Example, check, dwell_map, fit, map_importance, predict


def examples(dwell_of, count=32):
    """Four upright stripes of unequal width, in any order. `dwell_of` gets each cell's kind."""
    random, made = np.random.default_rng(0), []
    for number in range(count):
        widths = random.permutation([1, 1, 2, 8])
        mask = np.tile(np.repeat(np.arange(4), widths), (6 + number % 3, 1)).astype(np.uint8)
        kinds = random.permutation(4)
        vectors = np.eye(4, dtype=np.float32)[kinds]
        dwell = dwell_of(kinds[mask], random)
        made.append(Example(Regions(mask, vectors, vectors[0]), vectors[mask], dwell / dwell.sum()))
    return made


def test_it_recovers_how_much_each_kind_of_thing_draws_the_eye():
    *taught, unseen = examples(lambda kinds, _: np.array([8.0, 2, 1, 1])[kinds])
    assert predict(fit(taught), unseen.regions) == pytest.approx(unseen.dwell, rel=0.1)
    result = check(taught)
    assert result.passed
    assert result.predicted > 0.95 > max(result.equal, result.by_area)


def test_it_learns_a_favoured_place():
    def towards_the_top(kinds, _):
        return np.ones(kinds.shape) * 0.5 ** np.arange(len(kinds))[:, None]

    *taught, unseen = examples(towards_the_top)
    by_row = predict(fit(taught), unseen.regions).sum(axis=1)
    assert (np.diff(by_row) < 0).all()
    assert by_row[0] == pytest.approx(0.5, abs=0.08)


def test_aimless_gaze_fails_the_check_though_it_beats_equal_weights():
    result = check(examples(lambda kinds, random: random.exponential(size=kinds.shape)))
    assert result.predicted > result.equal + 0.2
    assert not result.passed


def test_gaze_that_visits_every_region_alike_fails_the_check():
    result = check(examples(lambda kinds, _: 1 / np.bincount(kinds.ravel())[kinds]))
    assert result.equal == pytest.approx(1)
    assert not result.passed


def test_the_check_is_not_fooled_by_learning_photos_by_heart():
    random, mask = np.random.default_rng(0), np.arange(16, dtype=np.uint8).reshape(4, 4)
    made = []
    for vectors in random.normal(size=(24, 16, 384)) / 384**0.5:
        dwell = random.dirichlet(np.ones(16)).reshape(4, 4)
        made.append(Example(Regions(mask, vectors, vectors[0]), vectors[mask], dwell))
    weights = fit(made)
    own = np.mean([np.minimum(predict(weights, e.regions), e.dwell).sum() for e in made])
    result = check(made)
    assert own > result.equal + 0.05
    assert not result.passed


def test_dwell_lands_on_its_cell_and_carries_over_to_a_finer_mask():
    fixations = np.array([[390.0, 10, 300], [10, 90, 100]])
    dwell = dwell_map(fixations, Size(400, 100), (2, 4))
    assert dwell.tolist() == [[0, 0, 0, 0.75], [0.25, 0, 0, 0]]
    quarters = np.kron([[0, 1], [2, 3]], np.ones((5, 8))).astype(np.uint8)
    assert map_importance(quarters, dwell) == pytest.approx([0, 0.75, 0.25, 0])
