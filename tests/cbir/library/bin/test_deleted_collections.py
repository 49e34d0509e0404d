import io
from dataclasses import replace

import pytest
from django.urls import reverse

from cbir.jobs import tasks
from cbir.jobs.models import unfinished_jobs
from cbir.lib.errors import UserError
from cbir.library import jobs
from cbir.library.bin import deleted_collections
from cbir.library.imports.importer import add_image
from cbir.library.jobs import start_emptying
from cbir.library.models import Collection, Original, Role
from cbir.regions.jobs import indexing_reconciler, queue_indexing
from cbir.regions.models import Description
from gaze.models import Fixation
from gaze.targets.jobs import fitting_reconciler
from retrieval.demo import jobs as demo_jobs
from retrieval.demo.models import Demo
from retrieval.evaluation.jobs import start_run
from retrieval.evaluation.plan import plan_for
from retrieval.evaluation.run_settings import RunSettings
from tests.cbir.library.test_access import NEEDS, routes, signed_in
from tests.photos import noise_jpeg, write_pairs
from tests.stored import stored_files

GAZE = "image,viewer,x,y,duration_ms\nred-blue,V,5,5,200\nred-blue,W,9,9,200"


@pytest.fixture
def owner(pairs, run, write):
    assert not run("import_gaze", "pairs", write("g.csv", GAZE)).error
    return signed_in("owner", pairs, Role.OWNER)


def post(client, route, collection):
    return client.post(reverse(f"library:{route}", args=[collection.pk]), follow=True)


def test_a_binned_collection_is_gone_everywhere_until_it_is_restored(pairs, owner, run, client):
    link = pairs.studies.create(name="study", tasks=["Look"]).path
    before = run("search", "pairs", "red-blue.png", "--json").out
    warning = owner.get(reverse("library:delete", args=[pairs.pk])).text
    for phrase in ("2 viewers: 2 fixations in 1 session", "The study “study”", "4 photos"):
        assert phrase in warning

    post(owner, "delete", pairs)
    ids = {"collection_id": pairs.pk, "image_id": pairs.images.first().pk}
    for name, (method, _) in NEEDS.items():
        if routes()[name].keys() <= ids.keys():
            url = reverse(name, kwargs={key: ids[key] for key in routes()[name]})
            assert getattr(owner, method)(url).status_code == 404, name
    assert "pairs" not in owner.get("/").text
    assert client.get(link).status_code == 404
    assert "no collection named" in run("search", "pairs", "red-blue.png").error
    with pytest.raises(UserError, match="moved to the bin"):
        add_image(pairs, "late.jpg", io.BytesIO(noise_jpeg()))

    assert "pairs is restored" in post(owner, "restore", pairs).text
    assert client.get(link).status_code == 200
    assert run("search", "pairs", "red-blue.png", "--json").out == before != ""


def test_work_rests_while_its_collection_is_in_the_bin(pairs):
    Description.objects.all().delete()
    queue_indexing(pairs)
    deleted_collections.move_to_bin(pairs)
    indexing_reconciler()()
    fitting_reconciler()()
    tasks.work()
    assert not Description.objects.exists()
    deleted_collections.restore(pairs)
    tasks.work()
    assert Description.objects.count() == 4


def test_only_owners_see_restore_and_empty_the_bin(pairs, owner):
    assert post(owner, "empty", pairs).status_code == 404
    post(owner, "delete", pairs)
    for other in (signed_in("editor", pairs, Role.EDITOR), signed_in("outsider")):
        assert "pairs" not in other.get("/bin/").text
        assert [post(other, route, pairs).status_code for route in ("restore", "empty")] == [
            404
        ] * 2
    assert "2 viewers" in owner.get(reverse("library:empty", args=[pairs.pk])).text
    assert not Collection.binned.get().being_emptied


def test_its_name_is_free_meanwhile(pairs, owner):
    post(owner, "delete", pairs)
    owner.post(reverse("library:new"), {"name": "pairs"})
    assert "it is now pairs (2)" in post(owner, "restore", pairs).text
    assert Collection.objects.get(name="pairs (2)").images.count() == 4


def test_emptying_removes_what_nothing_else_uses(
    pairs, owner, run, write, tmp_path, settings, monkeypatch
):
    monkeypatch.setattr(jobs, "EMPTYING", replace(jobs.EMPTYING, batch_size=3))
    run("import_images", "other", write_pairs(tmp_path / "other", ["red-blue"]))
    other = Collection.objects.get(name="other")
    deleted_collections.move_to_bin(other)
    pairs.studies.create(name="study", tasks=["Look"]).images.set(pairs.images.all())
    keywords = write("k.csv", "image,keywords\nred-blue,red\ngreen-red,red")
    run("import_images", "pairs", "--keywords", keywords)
    start_run(plan_for(pairs, RunSettings()))
    assert "1 evaluation run" in deleted_collections.contents_of(pairs)
    post(owner, "delete", pairs)
    assert "Deleting…" in post(owner, "empty", pairs).text
    assert "already being deleted" in post(owner, "restore", pairs).text
    tasks.work()

    assert "The bin is empty" in owner.get("/bin/").text
    assert not Fixation.objects.exists()
    shared = Original.objects.get().digest
    assert (other.images.get().original_id, Description.objects.count()) == (shared, 1)
    assert sorted(stored_files()) == [shared, f"{shared}-480.jpg"]


@pytest.mark.local_files
def test_emptying_that_failed_says_why_and_can_be_finished(pairs, owner, settings, monkeypatch):
    def refuse(self, name):
        raise PermissionError("it is in use")

    post(owner, "delete", pairs)
    post(owner, "empty", pairs)
    with monkeypatch.context() as patch:
        patch.setattr("cbir.library.files.storage.WholeFileStorage.delete", refuse)
        tasks.work()
    assert "it is in use" in owner.get("/bin/").text
    post(owner, "empty", pairs)
    tasks.work()
    assert not Collection.binned.exists()
    assert not [path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()]


def test_the_demo_is_offered_afresh_once_its_collection_is_binned(transactional_db):
    osie = Collection.objects.create(name="osie")
    Demo.objects.create(pk=1, collection=osie, stage=Demo.Stage.STORED)
    deleted_collections.move_to_bin(osie)
    assert not Demo.objects.exists()
    assert demo_jobs.start("http://127.0.0.1:8299/never-called", 1).collection is None
    assert unfinished_jobs("demo")


def test_a_collection_with_no_photos_is_emptied_too(transactional_db):
    bare = Collection.objects.create(name="bare")
    deleted_collections.move_to_bin(bare)
    start_emptying(bare)
    tasks.work()
    assert not Collection.binned.exists()
