"""The time of a whole search of a real collection, with each method in turn."""

import time
from collections import defaultdict
from typing import Any

import numpy as np
from tqdm import tqdm

from cbir.library.models import Collection
from retrieval.benchmarks.search_quality import COMPARED, Row, evenly_spaced
from retrieval.search.pipeline import search
from retrieval.search.query import Query
from retrieval.search.query_image import query_image_named_by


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
            search(collection, query_image_named_by(collection, query), query).as_json()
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
