from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")

CHUNK = 2000
"""A database takes only so many values in one query."""


def chunks(items: Iterable[Item], size: int | None = None) -> Iterator[list[Item]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size or CHUNK)):
        yield chunk
