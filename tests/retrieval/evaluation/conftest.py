import json

import pytest
from django.urls import reverse

from cbir.jobs import tasks
from retrieval.evaluation.models import Run

FORM = {
    "methods": ["default", "whole-image"],
    "queries": ["keywords", "attended"],
    "controls": "on",
    "boxes": 500,
    "least_photos": 3,
    "seed": 0,
}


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
