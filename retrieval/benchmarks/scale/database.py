"""Fills a scratch installation's database with blended images, which have vectors but no files."""

import hashlib
from pathlib import Path

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction
from django.test import Client
from numpy.typing import NDArray
from tqdm import trange

from cbir.accounts.tokens import make_token
from cbir.jobs.runner import run_until_done
from cbir.library.imports.discovery import find_files
from cbir.library.imports.importer import import_files, original_path
from cbir.library.models import Collection, Image, Original
from cbir.regions.descriptions import describe
from cbir.regions.jobs import queue_indexing
from cbir.regions.models import Description, Descriptor
from retrieval.benchmarks.scale.blends import blended
from retrieval.vector_store.compaction import tidy_indexes

NAME = "benchmark"
AT_ONCE = 2000


def fill(
    real: NDArray[np.int8], masks: list[bytes], count: int, queries: Path
) -> tuple[int, dict[str, str], list[tuple[str, int, int]]]:
    """The collection's id, the headers of its admin, and the queries' names and sizes."""
    collection = Collection.objects.create(name=NAME)
    import_files(collection, find_files([queries]))
    run_until_done(queue_indexing(collection), "Indexing the queries", "image")
    asked = list(collection.images.values_list("name", "original__width", "original__height"))
    for start in trange(0, count, AT_ONCE, desc="Storing blends", unit_scale=AT_ONCE):
        _store(collection, start, blended(real, min(AT_ONCE, count - start), start), masks)
    collection.mark_changed()
    tidy_indexes(collection)
    admin, browser = User.objects.create_superuser(NAME), Client()
    browser.force_login(admin)
    cookies = "; ".join(f"{name}={cookie.value}" for name, cookie in browser.cookies.items())
    headers = {"Authorization": f"Bearer {make_token(admin, NAME)}", "Cookie": cookies}
    return collection.pk, headers, asked


@transaction.atomic
def _store(
    collection: Collection, start: int, vectors: NDArray[np.int8], masks: list[bytes]
) -> None:
    numbers = range(start, start + len(vectors))
    digests = [hashlib.sha256(str(number).encode()).hexdigest() for number in numbers]
    # A blank photo's histograms keep the server from trying to make them.
    blank = describe(np.zeros((8, 8, 3), np.uint8), Descriptor.HISTOGRAMS)
    Original.objects.bulk_create(
        Original(digest=digest, file=original_path(digest), byte_count=0, width=800, height=600)
        for digest in digests
    )
    Image.objects.bulk_create(
        Image(collection=collection, original_id=digest, name=f"blends/{number:07}.jpg")
        for number, digest in zip(numbers, digests, strict=True)
    )
    Description.objects.bulk_create(
        Description(original_id=digest, descriptor=descriptor, mask=mask, vectors=packed)
        for number, digest, rows in zip(numbers, digests, vectors, strict=True)
        for descriptor, mask, packed in (
            (Descriptor.LEARNED, masks[number % len(masks)], rows.tobytes()),
            (Descriptor.HISTOGRAMS, blank.mask, blank.vectors),
        )
    )


def queue_photos(folder: Path) -> None:
    collection = Collection.objects.get(name=NAME)
    import_files(collection, find_files([folder]))
    queue_indexing(collection)
