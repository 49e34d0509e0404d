import json

import pytest

from cbir.library.models import Collection
from cbir.regions import encoder_store
from cbir.regions.features import histograms
from tests.retrieval.prediction.scenes import UNVIEWED, ColourEncoder, gaze_csv, write_scene

_counted = {}


def count_regions_once(pixels, count_regions=histograms.count_regions):
    """Every test imports the same scenes, and their histograms are most of its time."""
    if pixels.tobytes() not in _counted:
        _counted[pixels.tobytes()] = count_regions(pixels)
    return _counted[pixels.tobytes()]


@pytest.fixture
def encoder(monkeypatch):
    stand_in = ColourEncoder()
    encoder_store.encoder_folder().mkdir(parents=True)
    monkeypatch.setattr(encoder_store, "_load", lambda *_: stand_in)
    return stand_in


@pytest.fixture
def scenes(run, tmp_path, encoder, monkeypatch):
    monkeypatch.setattr(histograms, "count_regions", count_regions_once)
    for number in range(UNVIEWED + 1):
        write_scene(tmp_path / "scenes", number)
    assert not run("import_images", "scenes", tmp_path / "scenes").error
    return Collection.objects.get()


@pytest.fixture
def look(scenes, run, write):
    def look(viewer, *what, **more):
        file = write(f"{viewer}.csv", gaze_csv(viewer, *what, **more))
        assert not run("import_gaze", "scenes", file).error
        return scenes.gaze_sessions.latest("pk")

    return look


@pytest.fixture
def ask(scenes, run):
    def ask(*flags, image=f"{UNVIEWED}.png"):
        done = run("search", "scenes", image, "--json", *flags)
        assert not done.error
        return json.loads(done.out)

    return ask
