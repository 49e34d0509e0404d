import pytest

from cbir.library.models import Collection
from tests.photos import write_pairs

GAZE = "image,viewer,x,y,duration_ms\nred-blue.png,V,50,50,300"


@pytest.fixture
def drive(tmp_path):
    folder = write_pairs(tmp_path / "mnt" / "drive")
    write_pairs(folder / "trip", ["red-white"])
    return folder


@pytest.fixture
def linked(run, write, drive):
    """red-blue.png has gaze, and it and green-red.png have a keyword."""
    keywords = write("k.csv", "image,keywords\nred-blue.png,flag\ngreen-red.png,traffic")
    assert not run("import_images", "c", drive, "--link", "--keywords", keywords).error
    assert not run("import_gaze", "c", write("g.csv", GAZE)).error
    return Collection.objects.get()
