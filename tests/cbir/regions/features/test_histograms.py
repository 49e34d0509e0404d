import colorsys
import math

import numpy as np
import pytest

from cbir.lib.geometry import Box
from cbir.regions.features import histograms, packing
from tests.photos import halves


def filled(vector):
    return {int(i): float(vector[i]) for i in np.flatnonzero(vector)}


@pytest.mark.parametrize(
    ("rgb", "hue", "saturation", "value"),
    [
        ((0, 0, 0), 0, 0, 0),
        ((255, 255, 255), 0, 0, 10),
        ((255, 0, 0), 0, 10, 10),
        ((0, 255, 0), 3, 10, 10),  # 120 / 360 * 11 = 3.67
        ((64, 64, 128), 7, 5, 5),  # 240 degrees, half saturated, half bright
        ((255, 0, 1), 10, 10, 10),
    ],
)
def test_colour_bins_by_hand(rgb, hue, saturation, value):
    pixel = np.array([[rgb]], np.uint8)
    assert histograms.colour_bins(pixel)[0, 0] == hue * 121 + saturation * 11 + value


def test_descriptor_of_a_step_by_hand():
    # Black beside grey 40: the two middle columns have a gradient of 20, the third strength.
    pixels = np.zeros((2, 6, 3), np.uint8)
    pixels[:, 3:] = 40
    mask = np.array([[0, 0, 0, 0, 1, 1]] * 2, np.uint8)

    regions = histograms.RegionCounts(mask, histograms.count_bins(pixels, mask)).as_regions()

    assert regions.vectors.shape == (2, 1331 + 41)
    assert filled(regions.vectors[0]) == {0: 0.75, 1: 0.25, 1331: 0.5, 1331 + 3: 0.5}
    assert filled(regions.vectors[1]) == {1: 1, 1331: 1}
    assert filled(regions.whole) == pytest.approx({0: 0.5, 1: 0.5, 1331: 2 / 3, 1334: 1 / 3})


def test_a_horizontal_edge_is_four_orientations_from_a_vertical_one():
    pixels = np.zeros((6, 2, 3), np.uint8)
    pixels[:3] = 255
    assert histograms.edge_bins(pixels)[:, 0].tolist() == [0, 0, 25, 25, 0, 0]


def test_counts_equal_a_naive_loop():
    random = np.random.default_rng(1)
    contrast = np.linspace(0.03, 1, 14)[None, :, None]
    pixels = (random.integers(0, 256, (12, 14, 3)) * contrast).astype(np.uint8)
    mask = random.integers(0, 3, (12, 14)).astype(np.uint8)
    grey = np.pad(np.rint(pixels @ [0.299, 0.587, 0.114]), 1, mode="edge")

    expected = np.zeros((3, 1372), int)
    for y, x in np.ndindex(mask.shape):
        hsv = colorsys.rgb_to_hsv(*(pixels[y, x] / 255))
        h, s, v = (min(int(part * 11 + 1e-9), 10) for part in hsv)
        expected[mask[y, x], h * 121 + s * 11 + v] += 1
        near = grey[y : y + 3, x : x + 3]
        dx = (near[:, 2] - near[:, 0]) @ [1, 2, 1] / 8
        dy = (near[2] - near[0]) @ [1, 2, 1] / 8
        strength = sum(math.hypot(dx, dy) >= floor for floor in (4, 8, 16, 32, 64))
        orientation = round(math.degrees(math.atan2(dy, dx)) / 22.5) % 8
        expected[mask[y, x], 1331 + (orientation * 5 + strength if strength else 0)] += 1

    np.testing.assert_array_equal(histograms.count_bins(pixels, mask), expected)


def test_segments_follow_colour_and_none_is_tiny():
    mask = histograms.count_regions(np.asarray(halves("red-blue"))).mask
    assert mask.shape == (96, 192)
    assert len(np.unique(mask[:, :90])) == len(np.unique(mask[:, 102:])) == 1
    assert mask[0, 0] != mask[0, -1]
    assert np.bincount(mask.ravel()).min() >= 0.015 * mask.size


def test_a_box_has_the_histogram_of_its_own_pixels():
    vector = histograms.describe_box(np.asarray(halves("red-blue")), Box(120, 10, 50, 50))
    assert filled(vector) == pytest.approx({7 * 121 + 9 * 11 + 9: 1, 1331: 1})


def test_stored_counts_come_back_exactly_and_sparsely():
    from skimage import data

    counted = histograms.count_regions(data.coffee())
    packed = packing.pack_counts(counted)
    restored = packing.unpack_counts(packing.unpack_mask(packing.pack_mask(counted.mask)), packed)
    np.testing.assert_array_equal(restored.mask, counted.mask)
    np.testing.assert_array_equal(restored.counts, counted.counts)
    assert len(packed) < counted.counts.nbytes / 2
