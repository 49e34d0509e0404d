from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from cbir.jobs import claims, heartbeat, tasks
from cbir.jobs.models import Heartbeat, Job, failure_of, unfinished_jobs
from cbir.library.models import Collection, Role
from cbir.regions.jobs import INDEXING, indexing_reconciler
from gaze.erasure.jobs import ERASING
from retrieval.evaluation.jobs import start_run
from retrieval.evaluation.plan import plan_for
from retrieval.evaluation.run_settings import RunSettings
from tests.cbir.library.test_access import signed_in
from tests.jobs import set_handler
from tests.photos import write_pairs


@pytest.fixture
def waiting(run, tmp_path):
    """A collection of four photos whose indexing has not begun, with its editor's page."""
    run("import_images", "pairs", write_pairs(tmp_path / "pairs"), "--no-wait")
    collection = Collection.objects.get()
    editor = signed_in("editor", collection, Role.EDITOR)
    return collection, editor, reverse("library:jobs", args=[collection.pk])


def standing(client, url):
    row, _ = client.get(url).context["rows"][0]
    return row.word, row.done, row.total


def test_a_failure_shows_its_cause_and_is_mended_by_a_retry(waiting, monkeypatch):
    _, editor, url = waiting
    assert standing(editor, url) == ("Waiting", 0, 4)

    def fail(_):
        raise OSError("<no> room")

    with monkeypatch.context() as patch:
        set_handler(patch, INDEXING.name, fail)
        tasks.work()
    assert standing(editor, url) == ("Failed", 0, 4)
    assert "4 photos not done: OSError: &lt;no&gt; room" in editor.get(url).text
    editor.post(url, {"retry": Job.objects.get().pk})
    tasks.work()
    assert standing(editor, url) == ("Done", 4, 4)


def test_the_sweep_leaves_cancelled_indexing_alone_and_a_command_takes_it_up(waiting, run):
    collection, editor, url = waiting
    editor.post(url, {"cancel": Job.objects.get().pk})
    indexing_reconciler()()
    tasks.work()
    assert standing(editor, url) == ("Cancelled", 0, 4)
    assert "cancelled" in failure_of(collection.job_subject)
    status = reverse("regions:status", args=[collection.pk])
    assert "cancelled with 4 photos to go" in editor.get(status).text

    assert "green-red" in run("search", "pairs", "red-blue.png").out
    assert "cancelled" not in editor.get(status).text


def test_an_erasure_cannot_be_cancelled_nor_an_unwanted_job_retried(waiting):
    collection, editor, url = waiting
    job = tasks.enqueue(ERASING, "erasure", [1], collection.job_subject)
    assert "cannot be cancelled" in editor.post(url, {"cancel": job.pk}, follow=True).text
    assert unfinished_jobs("erasure") == [job]
    claims.cancel("erasure")
    assert "nothing to try again" in editor.post(url, {"retry": job.pk}, follow=True).text


def test_jobs_are_changed_only_by_their_collections_editors_and_admins(waiting, admin_client):
    collection, editor, url = waiting
    cancel = {"cancel": Job.objects.get().pk}
    viewer = signed_in("viewer", collection, Role.VIEWER)
    assert "Cancel" not in viewer.get(url).text
    assert viewer.post(url, cancel).status_code == 403
    other = Collection.objects.create(name="other")
    owner, others = signed_in("o", other, Role.OWNER), reverse("library:jobs", args=[other.pk])
    assert not owner.get(others).context["rows"]
    for wrong in (cancel, {}, {"retry": "9" * 40}):
        assert owner.post(others, wrong).status_code == 404
    assert editor.get("/jobs/").status_code == editor.post("/jobs/", cancel).status_code == 403
    assert ">pairs</a>" in admin_client.get("/jobs/").text
    assert standing(admin_client, "/jobs/") == ("Waiting", 0, 4)
    admin_client.post("/jobs/", cancel)
    assert standing(admin_client, "/jobs/") == ("Cancelled", 0, 4)


def test_a_worker_counts_as_alive_only_while_it_beats(admin_client):
    heartbeat.beat()
    assert "1 worker is alive" in admin_client.get("/jobs/").text
    Heartbeat.objects.update(at=timezone.now() - timedelta(minutes=1))
    assert "No worker is alive" in admin_client.get("/jobs/").text


def test_a_cancelled_evaluation_shows_no_figures_until_it_is_retried(pairs, run, write):
    keywords = write("k.csv", "image,keywords\nred-blue,red\ngreen-red,red")
    run("import_images", "pairs", "--keywords", keywords)
    start_run(plan_for(pairs, RunSettings()))
    editor, url = signed_in("editor", pairs, Role.EDITOR), reverse("library:jobs", args=[pairs.pk])
    job = editor.get(url).context["rows"][0][0].job
    editor.post(url, {"cancel": job.pk})
    assert "cancelled" in pairs.runs.get().problem
    editor.post(url, {"retry": job.pk})
    tasks.work()
    assert not pairs.runs.get().problem
    assert pairs.runs.get().outcomes.exists()
