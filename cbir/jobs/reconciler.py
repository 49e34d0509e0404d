"""Keeps what is derived from each collection in step with it, by watching its revision."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, Generic, TypeVar

from cbir.jobs.models import unfinished_jobs

T = TypeVar("T", bound=Any)
"""A row with a `pk` and a `revision`. Collections are in an app above this one."""


@dataclass
class Reconciler(Generic[T]):
    """A chore that looks at each row once after each change, and at all of them when it is new."""

    rows: Callable[[], Iterable[T]]
    reconcile: Callable[[T], object]
    """Finds the work that is due, and usually queues it. Its result is true if there was any."""
    depends_on: Callable[[T], object] = lambda _: None
    """What else, besides the revision, calls for another look when it changes."""
    all_depend_on: Callable[[], object] = lambda: None
    """The same, for what no row has of its own. It is read once a sweep."""
    waits_for: Callable[[T], Iterable[str]] = lambda _: ()
    """The subjects whose jobs must end first."""
    rest_seconds: float = 0
    """How long a row is left alone after work was found for it."""
    _seen: dict[int, object] = field(default_factory=dict, init=False)
    _rests_until: dict[int, float] = field(default_factory=dict, init=False)

    def __call__(self) -> list[T]:
        """Returns the rows that had work due."""
        due, rows = [], list(self.rows())
        shared = self.all_depend_on() if rows else None
        for row in rows:
            state = row.revision, self.depends_on(row), shared
            if self._seen.get(row.pk) == state or monotonic() < self._rests_until.get(row.pk, 0):
                continue
            if any(map(unfinished_jobs, self.waits_for(row))):
                continue
            if self.reconcile(row):
                due.append(row)
                self._rests_until[row.pk] = monotonic() + self.rest_seconds
            self._seen[row.pk] = state
        return due

    def look_again(self, row: T) -> None:
        self._seen.pop(row.pk, None)
