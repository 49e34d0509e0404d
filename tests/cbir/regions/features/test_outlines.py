import numpy as np

from cbir.lib.geometry import Size
from cbir.regions.features.outlines import bounds, inner_point, outline

SIZE = Size(800, 400)


def test_bounds_and_outline_are_in_image_pixels():
    cells = np.zeros((8, 16), bool)
    cells[2:5, 10:16] = True
    assert bounds(cells, SIZE) == (500, 100, 300, 150)
    (polygon,) = outline(cells, SIZE)
    np.testing.assert_allclose([polygon.min(0), polygon.max(0)], [[500, 100], [800, 250]], atol=3)


def test_a_ring_has_a_hole_and_its_point_is_not_in_it():
    cells = np.ones((8, 16), bool)
    cells[2:6, 4:12] = False
    x, y = inner_point(cells, SIZE)
    assert cells[int(y / 50), int(x / 50)]
    assert len(outline(cells, SIZE)) == 2


def test_a_single_patch_is_not_smoothed_away():
    cells = np.zeros((16, 16), bool)
    cells[5, 5] = True
    assert len(outline(cells, SIZE)) == 1
