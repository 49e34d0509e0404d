"""The runs that would go with a collection, for the page that deletes it."""

from typing import Any

from cbir.lib.wording import count_of
from cbir.library.models import Collection


def runs_in(collection: Collection, **_: Any) -> list[str]:
    runs = collection.runs.count()
    return [count_of(runs, "evaluation run")] if runs else []
