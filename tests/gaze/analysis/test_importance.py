import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbir.lib.geometry import Box, Size
from gaze.analysis.importance import box_importance, chosen_importance, dwell_importance

MASK = np.array([[0, 0, 1], [2, 2, 1]], np.uint8)
SIZE = Size(300, 100)
FIXATIONS = np.array([[10, 10, 300], [199.9, 49.9, 100], [200, 0, 350], [0, 50, 250]], float)


def test_importance_is_the_share_of_dwell():
    assert dwell_importance(MASK, SIZE, FIXATIONS) == pytest.approx([0.4, 0.35, 0.25])


def test_the_printed_rule_needs_more_than_250_ms():
    assert dwell_importance(MASK, SIZE, FIXATIONS, 250) == pytest.approx([6 / 13, 7 / 13, 0])
    assert dwell_importance(MASK, SIZE, FIXATIONS, 350).tolist() == [0, 0, 0]


def test_fixations_off_the_image_are_not_clamped():
    outside = np.array([[-0.1, 10, 900], [300, 10, 900], [10, 100, 900], [250, 10, 1]])
    assert dwell_importance(MASK, SIZE, outside).tolist() == [0, 1, 0]


def test_a_box_weighs_regions_by_its_area_on_them():
    assert box_importance(MASK, SIZE, Box(150, 25, 100, 50)) == pytest.approx([0.25, 0.5, 0.25])


def test_a_region_clicked_twice_counts_once():
    points = np.array([[10, 10], [150, 10], [250, 90]], float)
    assert chosen_importance(MASK, SIZE, points).tolist() == [0.5, 0.5, 0]


@given(
    st.lists(st.tuples(st.integers(-50, 350), st.integers(-20, 120), st.integers(0, 600))),
    st.sampled_from([0, 250]),
)
def test_equals_a_naive_loop(fixations, threshold):
    dwell = [0, 0, 0]
    for x, y, duration in fixations:
        if 0 <= x < 300 and 0 <= y < 100 and duration > threshold:
            dwell[MASK[y // 50][x // 100]] += duration
    expected = [d / sum(dwell) if d else 0 for d in dwell]
    rows = np.array(fixations, float).reshape(-1, 3)
    assert dwell_importance(MASK, SIZE, rows, threshold) == pytest.approx(expected)
