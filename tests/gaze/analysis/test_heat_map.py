import numpy as np
import pytest

from cbir.lib.geometry import Size
from gaze.analysis.heat_map import heat_colours, heat_map

SIZE = Size(960, 480)


def test_heat_is_a_bell_around_the_fixation():
    heat = heat_map(np.array([[722.0, 122, 300]]), SIZE)
    assert heat.shape == (120, 240)
    assert np.unravel_index(heat.argmax(), heat.shape) == (30, 180)
    # One standard deviation is 24 pixels, or 6 cells, both across and down.
    assert [heat[36, 180], heat[30, 174]] == pytest.approx([heat.max() * np.exp(-0.5)] * 2)


def test_weight_follows_duration_even_in_a_corner():
    heat = heat_map(np.array([[0.0, 0, 300], [700, 240, 100]]), SIZE)
    assert [heat[:, :120].sum(), heat[:, 120:].sum()] == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize("fixations", [np.empty((0, 3)), np.array([[5.0, 5, 0]])])
def test_no_dwell_leaves_the_photo_clear(fixations):
    heat = heat_map(fixations, SIZE)
    assert not heat.any()
    assert not heat_colours(heat, heat.max())[..., 3].any()
