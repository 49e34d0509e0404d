from types import SimpleNamespace

import pytest

from cbir.jobs import claims
from cbir.jobs.reconciler import Reconciler
from tests.jobs import enqueue_as


@pytest.fixture
def rows():
    return [SimpleNamespace(pk=pk, revision=0, setting="") for pk in (1, 2)]


def due(reconciler):
    return [row.pk for row in reconciler()]


def test_it_looks_once_after_each_change(rows):
    reconciler = Reconciler(lambda: rows, bool, depends_on=lambda row: row.setting)
    assert (due(reconciler), due(reconciler)) == ([1, 2], [])
    rows[1].revision += 1
    assert (due(reconciler), due(reconciler)) == ([2], [])
    rows[0].setting = "other"
    assert (due(reconciler), due(reconciler)) == ([1], [])
    reconciler.look_again(rows[1])
    assert due(reconciler) == [2]


@pytest.mark.django_db
def test_a_change_waits_for_the_jobs_under_way(rows):
    reconciler = Reconciler(lambda: rows, bool, waits_for=lambda row: [f"row:{row.pk}"])
    enqueue_as("test", "row:1", [1], 1)
    assert due(reconciler) == [2]
    claims.finish(claims.claim_next())
    assert due(reconciler) == [1]


def test_only_a_row_that_had_work_rests(rows, monkeypatch):
    looked = []

    def reconcile(row):
        looked.append(row.pk)
        return row.pk == 1

    reconciler = Reconciler(lambda: rows, reconcile, rest_seconds=60)
    for seconds, revision in ((0, 0), (59, 1), (60, 1)):
        monkeypatch.setattr("cbir.jobs.reconciler.monotonic", lambda now=seconds: now)
        for row in rows:
            row.revision = revision
        reconciler()
    assert looked == [1, 2, 2, 1]


def test_a_look_that_fails_is_tried_again(rows):
    reconciler = Reconciler(lambda: rows, lambda row: 1 / len(row.setting))
    with pytest.raises(ZeroDivisionError):
        reconciler()
    rows[0].setting = rows[1].setting = "mended"
    assert due(reconciler) == [1, 2]
