"""Finds where each stored relevance model was trained. Until now only its caption said so."""

import hashlib
import json
from contextlib import suppress
from typing import Any

from django.db import migrations

LABELS = {
    "gaze": "gaze",
    "pointer": "pointer data",
    "predicted": "predicted attention",
    "simulated": "simulated gaze",
}
DAMAGED = (AttributeError, KeyError, StopIteration, TypeError, ValueError)
"""`doctor` names a model that is damaged."""


def digest_of(model: dict[str, Any]) -> str:
    weights = sorted((name, float(weight)) for name, weight in model["weights"].items())
    numbers = [model["unit"], float(model["bias"]), weights]
    return hashlib.sha256(json.dumps(numbers).encode()).hexdigest()


def trace_models(apps: Any, _: Any) -> None:
    trainings = apps.get_model("targets", "Training").objects
    viewings = apps.get_model("gaze", "Viewing")._base_manager
    collections = apps.get_model("library", "Collection")._base_manager

    def record(collection: int, source: str, model: Any, accuracy: float | None = None) -> Any:
        used = viewings.filter(session__collection=collection, source=source)
        return trainings.create(
            collection_id=collection,
            source=source,
            digest=digest_of(model),
            used=sorted(set(used.values_list("fingerprint", flat=True))),
            accuracy=accuracy,
        )

    def by_caption(stored: Any) -> Any:
        """If no collection has that name, it may be this one's earlier name."""
        for source, label in LABELS.items():
            start, found, name = stored.values["trained_on"].partition(f"the {label} of ")
            if found and not start:
                named = collections.filter(name=name).order_by("pk").values_list("pk", flat=True)
                candidates = sorted(named, key=lambda pk: pk != stored.collection_id)
                for pk in candidates or [stored.collection_id]:
                    if viewings.filter(session__collection=pk, source=source).exists():
                        return record(pk, source, stored.values)
        return None

    reports = apps.get_model("targets", "Report").objects.filter(kind="relevance")
    for report in reports.filter(result__isnull=False):
        with suppress(*DAMAGED):
            for model in report.result["models"]:
                is_whole = model["unit"] == "images"
                rows = report.result["rows"]
                row = next(row for row in rows if (row["title"] == "Whole images") == is_whole)
                accuracy = row["scores"]["Predictor"]["value"]
                record(report.collection_id, report.source, model, accuracy)

    for stored in apps.get_model("targets", "StoredModel").objects.order_by("pk"):
        with suppress(*DAMAGED):
            known = trainings.filter(digest=digest_of(stored.values))
            own = known.filter(collection=stored.collection_id).first()
            names_itself = stored.values["trained_on"].endswith(f" of {stored.collection.name}")
            other = None if names_itself else known.order_by("pk").first()
            stored.training = own or other or by_caption(stored)
            stored.save(update_fields=["training"])


class Migration(migrations.Migration):
    dependencies = [("targets", "0003_trainings"), ("gaze", "0003_reader_version")]

    operations = [migrations.RunPython(trace_models, migrations.RunPython.noop)]
