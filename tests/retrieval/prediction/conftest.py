import json

import pytest

from cbir.library.models import Collection
from tests.retrieval.prediction.scenes import UNVIEWED, gaze_csv, write_scene


@pytest.fixture
def scenes(run, tmp_path, encoder):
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
