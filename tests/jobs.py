"""Jobs and chores, without a server."""

from dataclasses import replace

from cbir.jobs import tasks
from cbir.jobs.kinds import KINDS, kind_named
from cbir.server.chores import shared_chores


def set_handler(monkeypatch, name, handler):
    monkeypatch.setitem(KINDS, name, replace(kind_named(name), handler=handler))


def enqueue_as(name, subject, items, batch_size, *more, **options):
    """By the stored name, which may be one that no app declares."""
    kind = replace(kind_named(name), batch_size=batch_size)
    return tasks.enqueue(kind, subject, items, *more, **options)


def run_shared_chores():
    """As a leader that has just started does, but their errors are raised."""
    for chore in shared_chores():
        chore()
