import json

import pytest
from django.urls import reverse

from cbir.jobs import tasks
from cbir.library.models import Collection
from retrieval.evaluation.models import Run
from tests import colour_study

FORM = {
    "methods": ["default", "whole-image"],
    "queries": ["keywords", "attended"],
    "controls": "on",
    "boxes": 500,
    "least_photos": 3,
    "seed": 0,
}


@pytest.fixture
def unlabelled(run, tmp_path):
    assert not run("import_images", "study", colour_study.write_photos(tmp_path / "study")).error
    return Collection.objects.get(name="study")


@pytest.fixture
def study(unlabelled, run, write):
    labels = write("k.csv", colour_study.KEYWORDS), write("o.csv", colour_study.OBJECTS)
    assert not run("import_images", "study", "--keywords", labels[0], "--objects", labels[1]).error
    assert not run("import_gaze", "study", write("g.csv", colour_study.viewings())).error
    return unlabelled


@pytest.fixture
def evaluate(run):
    """The command's JSON, with its sections and their rows by name."""

    def evaluate(*options):
        result = run("evaluate", "study", "--json", *options)
        assert not result.error
        report = json.loads(result.out)
        report["sections"] = {
            section["name"]: section | {"rows": {row["method"]: row for row in section["rows"]}}
            for section in report["sections"]
        }
        return report

    return evaluate


@pytest.fixture
def url(unlabelled):
    return lambda name, *ids: reverse(f"evaluation:{name}", args=[unlabelled.pk, *ids])


@pytest.fixture
def finish(admin_client, url):
    def finish(**changes):
        assert admin_client.post(url("start"), FORM | changes).status_code == 302
        tasks.work()
        return Run.objects.latest("pk")

    return finish
