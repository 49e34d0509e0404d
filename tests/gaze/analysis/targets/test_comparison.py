import numpy as np
import pytest

from gaze.analysis.targets.comparison import compare_on_image, measure, summarise
from gaze.analysis.targets.permutation import permutation_test
from gaze.analysis.targets.settings import FitSettings
from tests.gaze.planted import SIZE, scattered_centres, simulated_looks


def test_spread_and_specificity_are_the_papers():
    visited = np.array([[(4, 1, 0, 0), (4, 3, 2, 0)]])
    measures = measure("", np.array([(30, 15, 5, 0)]), visited)
    assert (measures.smallest, measures.largest, measures.used) == (0, 0.6, 3)
    assert measures.by_rank == [1, 0.75, 0.5]
    assert measures.specificity == pytest.approx(0.75)


def compared(visiting_by_task):
    rng = np.random.default_rng(0)
    looks = {n: simulated_looks(rng, scattered_centres(rng, 4), visiting_by_task, 10) for n in "ab"}
    images = {name: compare_on_image(each, SIZE, FitSettings()) for name, each in looks.items()}
    return summarise(images, looks, 0)


def test_planted_task_differences_show_and_none_show_where_there_are_none():
    different = compared({"x": [0.9, 0.9, 0.1, 0.1], "y": [0.1, 0.1, 0.9, 0.9]})
    same = compared({"x": 0.6, "y": 0.6})
    assert different.task_test.p < 0.01 < 0.05 < same.task_test.p
    assert different.rows[0].specificity.value > same.rows[0].specificity.value + 0.15
    small_alpha, large_alpha = same.rows[-2:]
    assert small_alpha.spread.value > large_alpha.spread.value


def test_one_task_has_a_spread_and_no_test():
    comparison = compared({"": 0.6})
    assert comparison.task_test is None
    assert all(row.specificity is None and row.spread.value > 0 for row in comparison.rows)


@pytest.mark.parametrize("tasks_of", [lambda viewer: "xy"[viewer % 2], lambda viewer: "xy"])
def test_viewers_habits_across_images_are_not_taken_for_task_differences(tasks_of):
    p_values = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        habits = rng.random((12, 4))
        images = {
            image: {
                (f"V{viewer}", task): habit + rng.normal(0, 0.1, 4)
                for viewer, habit in enumerate(habits)
                for task in tasks_of(viewer)
                if image != "c" or viewer < 9
            }
            for image in "abc"
        }
        p_values.append(permutation_test(images, seed).p)
    assert np.mean(np.less(p_values, 0.05)) <= 0.1
    assert 0.4 < np.mean(p_values) < 0.6
