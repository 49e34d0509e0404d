"""An editor and participants, who use a study over HTTP as a browser would."""

import json

from django.test import Client

CLICKS = [[100, 50, 40, "mouse"], [400, 80.5, 60, "mouse"]]


def design(collection, **fields):
    return {
        "name": "Pilot",
        "tasks": "Find red\nFind blue",
        "consent": "Ask ada@example.org.",
        "mode": "click",
        "bubble_percent": 7,
        "blur_percent": 2,
        "images": list(collection.images.values_list("pk", flat=True)),
    } | fields


def create_study(client, collection, **fields):
    response = client.post(
        f"/collections/{collection.pk}/studies/new/", design(collection, **fields)
    )
    assert response.status_code == 302, response.context["form"].errors
    return collection.studies.latest("pk")


class Person(Client):
    def __init__(self, study, **options):
        super().__init__(**options)
        self.link = study.path

    def join(self):
        self.get(self.link)
        self.participant = self.post(self.link, {"consent": "yes"}, follow=True).context[
            "participant"
        ]
        return self

    @property
    def trial(self):
        return self.get(self.link).context.get("trial")

    def send(self, number, samples=CLICKS, body=None, duration_ms=1000):
        trace = {"duration_ms": duration_ms, "shown_width": 600, "samples": samples}
        url = f"{self.link}{number}/?viewer={self.participant.viewer}"
        return self.post(url, json.dumps(trace) if body is None else body, "application/json")

    def finish(self):
        while trial := self.trial:
            assert self.send(trial.number).status_code == 204
        return self
