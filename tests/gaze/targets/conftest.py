import pytest

from tests.gaze.planted import searching_csv, target_boxes_csv


@pytest.fixture
def searched(pairs, run, write):
    """`pairs`, with simulated gaze on three photos and each task's target box."""
    assert not run("import_gaze", "pairs", write("gaze.csv", searching_csv())).error
    assert not run("import_images", "pairs", "--objects", write("o.csv", target_boxes_csv())).error
    return pairs
