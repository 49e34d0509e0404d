"""Benchmarks of time, each beside a peer that runs in turn with it."""

import time
from collections import defaultdict
from collections.abc import Callable
from importlib.util import find_spec
from statistics import fmean
from typing import Any

import numpy as np
from django.db import transaction
from tqdm import tqdm

from cbir.library.models import Collection, Original
from cbir.regions import encoder_store
from cbir.regions.indexing import index_original
from retrieval.evaluation.quality import COMPARED, Row, evenly_spaced
from retrieval.query import Query
from retrieval.search import search
from retrieval.subjects import subject_named_by


def indexing(collection: Collection, limit: int | None) -> list[Row]:
    """Processor time to decode, describe twice, make a thumbnail and store, for each photo."""
    encoder_store.require_encoder()
    images = evenly_spaced(list(collection.images.order_by("name")), limit)
    cases: dict[str, Callable[[Original], object]] = {"Lookalike, all of indexing": _index_again}
    if find_spec("torch") and find_spec("transformers"):
        cases["PyTorch float32, forward pass alone at 224 px"] = _pytorch_forward_pass()
    times = defaultdict(list)
    for image in tqdm([images[0], *images], "Indexing", unit="image", mininterval=1):
        for name, run in cases.items():
            start = time.process_time()
            run(image.original)
            times[name].append(time.process_time() - start)
    return [
        {"case": name, "images": len(images), "processor_ms": 1000 * fmean(seconds[1:])}
        for name, seconds in times.items()
    ]


def stored_search(collection: Collection, limit: int | None) -> list[Row]:
    """Time from a stored photo's name to the answer's JSON, with its pooled gaze or a box."""
    images = evenly_spaced(list(collection.images.order_by("name")), limit)
    times = defaultdict(list)
    for image in tqdm([images[0], *images], "Searching", unit="image", mininterval=1):
        width, height = image.original.width / 3, image.original.height / 3
        cases: dict[str, dict[str, Any]] = {method: {"method": method} for method in COMPARED}
        cases["default, with a box"] = {"box": (width, height, width, height)}
        for name, fields in cases.items():
            start = time.perf_counter()
            query = Query(image=image.name, **fields)
            search(collection, subject_named_by(collection, query), query).as_json()
            times[name].append(1000 * (time.perf_counter() - start))
    return [
        {
            "case": name,
            "queries": len(warm),
            "first_ms": first,
            "median_ms": float(np.median(warm)),
            "p95_ms": float(np.percentile(warm, 95)),
        }
        for name, (first, *warm) in times.items()
    ]


@transaction.atomic
def _index_again(original: Original) -> None:
    original.descriptions.all().delete()
    index_original(original)
    transaction.set_rollback(True)


def _pytorch_forward_pass() -> Callable[[Original], object]:
    import torch
    from transformers import AutoModel

    torch.set_num_threads(1)
    model = AutoModel.from_pretrained(encoder_store.REPOSITORY, revision=encoder_store.REVISION)
    model.requires_grad_(False)
    pixels = torch.rand(1, 3, 224, 224)
    return lambda _: model(pixels)
