import numpy as np
import pytest


@pytest.fixture(scope="session")
def images():
    """(4000, 17, 64) int8: regions and wholes are noisy copies of 150 things."""
    random = np.random.default_rng(0)
    things = random.normal(size=(150, 64))
    rows = things[random.integers(150, size=(4000, 17))] + random.normal(0, 0.6, (4000, 17, 64))
    return np.rint(rows * 127 / np.abs(rows).max(axis=2, keepdims=True)).astype(np.int8)
