import os
import shutil

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from cbir.folders.jobs import queue_due_scans
from cbir.folders.models import ServerFolder
from cbir.jobs.tasks import work
from cbir.library.models import Collection, Image, OutOfReach, Role
from cbir.server.environment import folders_setting
from tests.cbir.library.test_access import signed_in
from tests.photos import noise_jpeg, write_pairs


@pytest.fixture
def collection(transactional_db):
    return Collection.objects.create(name="c")


@pytest.fixture
def allowed(settings, drive):
    settings.IMPORT_FOLDERS = [drive]
    return drive


@pytest.fixture
def start(admin_client, collection):
    def start(path, way="link", **more):
        data = {"path": str(path), "way": way} | more
        return admin_client.post(reverse("folders:start", args=[collection.pk]), data)

    return start


def finish():
    work()
    queue_due_scans()
    work()


def test_only_admins_come_in(linked, allowed, admin_client):
    people = {404: signed_in("outsider"), 302: Client()}
    people[403] = signed_in("owner", linked, Role.OWNER)
    urls = [reverse(n, args=[linked.pk]) for n in ("folders:choose", "folders:start")]
    urls.append(reverse("regions:estimate", args=[linked.pk]))
    urls.append(reverse("folders:folder", args=[linked.pk, ServerFolder.objects.get().pk]))
    data = {"path": allowed, "way": "copy", "forget": ""}
    for url in urls:
        for status, client in people.items():
            assert client.get(url, data).status_code == client.post(url, data).status_code == status
        assert admin_client.get(url, data).status_code == 200
    assert ServerFolder.objects.count() == 1


def test_nothing_is_allowed_by_default(start, drive, admin_client, collection):
    assert "is not in a folder that LOOKALIKE_IMPORT_FOLDERS allows" in start(drive).text
    page = admin_client.get(reverse("folders:choose", args=[collection.pk]), {"path": drive})
    assert "No server folder is allowed" in page.text
    assert "trip" not in page.text


def test_no_path_leads_out(start, allowed, admin_client, collection):
    secret = write_pairs(allowed.with_name("drive-private") / "inner", ["white-green"]).parent
    (allowed / "door").symlink_to(secret)
    for path in (secret, allowed / ".." / secret.name, allowed / "door", "trip", f"{allowed}\0"):
        assert start(path).status_code == 400
        data = {"path": str(path), "way": "link"}
        for name in ("folders:choose", "regions:estimate"):
            page = admin_client.get(reverse(name, args=[collection.pk]), data).text
            assert "inner" not in page
            assert "new photo" not in page
    assert not ServerFolder.objects.exists()

    page = start(allowed / "trip" / "..").url
    admin_client.post(page, {"save": "", "path": secret})
    assert ServerFolder.objects.get().path == str(allowed)


@pytest.mark.parametrize("way", ["link", "copy"])
def test_no_link_in_the_folder_leads_out(start, allowed, admin_client, write, settings, way):
    secret = write("secret/a.jpg", noise_jpeg())
    (allowed / "door").symlink_to(secret.parent)
    (allowed / "window.jpg").symlink_to(secret)
    (allowed / "alias.png").symlink_to(allowed / "red-blue.png")
    settings.MEDIA_ROOT = write("mnt/drive/data/other.jpg", noise_jpeg(1)).parent
    page = start(allowed, way).url
    finish()
    text = admin_client.get(page).text
    assert "6 images added, 0 already there, 0 failed, 2 passed over" in text
    assert text.count("a link that leads out") == 2


def test_a_file_is_not_read_once_it_is_outside(start, allowed, settings, tmp_path):
    start(allowed)
    finish()
    (allowed / "trip").symlink_to((allowed / "trip").rename(tmp_path / "out"))
    with pytest.raises(OutOfReach, match="leads out"):
        Image.objects.get(name="trip/red-white.png").original.open()
    original = Image.objects.get(name="red-blue.png").original
    assert original.open().read()
    settings.IMPORT_FOLDERS = []
    with pytest.raises(OutOfReach):
        original.open()


def test_copied_photos_outlive_their_folder(start, allowed, admin_client):
    page = start(allowed, "copy", exclusions="trip\r\n\r\n*-yellow.png").url
    assert "Listing a server folder" in admin_client.get(page).text
    finish()
    assert "3 images added" in admin_client.get(page).text
    content = (allowed / "red-blue.png").read_bytes()
    shutil.rmtree(allowed)
    assert Image.objects.get(name="red-blue.png").original.open().read() == content


def test_unlinking_keeps_photos_and_linking_again_finds_them(linked, drive, run, admin_client):
    page = reverse("folders:folder", args=[linked.pk, ServerFolder.objects.get().pk])
    admin_client.post(page, {"forget": ""})
    assert "no longer linked" in run("doctor").out
    assert "0 images added, 5 already there" in run("import_images", "c", drive, "--link").out
    (drive / "red-blue.png").rename(drive / "flag.png")
    run("rescan")
    assert Image.objects.get(viewings__isnull=False).name == "flag.png"


def test_the_report_is_text_in_a_fixed_number_of_queries(linked, drive, run, admin_client):
    page = reverse("folders:folder", args=[linked.pk, ServerFolder.objects.get().pk])
    with CaptureQueriesContext(connection) as few:
        admin_client.get(page)
    count = len(few)
    for number in range(120):
        (drive / f"<b>{number}.mp4").touch()
    (drive / "red-blue.png").unlink()
    run("rescan")
    with CaptureQueriesContext(connection) as many:
        text = admin_client.get(page).text
    assert len(many) == count
    assert "&lt;b&gt;0.mp4" in text
    assert "and 20 more" in text


def test_the_setting_takes_full_paths_alone(monkeypatch, tmp_path):
    monkeypatch.setenv("FOLDERS", f"{tmp_path}{os.pathsep} {tmp_path / 'b c'}{os.pathsep}")
    assert folders_setting("FOLDERS") == [tmp_path, tmp_path / "b c"]
    monkeypatch.setenv("FOLDERS", "photos")
    with pytest.raises(ImproperlyConfigured, match="full paths"):
        folders_setting("FOLDERS")
