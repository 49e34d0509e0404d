import shutil

from cbir.jobs.tasks import work
from cbir.library.bin.deleted_images import bin_photos, restore_photos
from cbir.library.jobs import start_emptying
from cbir.library.models import Original, deletions


def opens(collection, name):
    with collection.images.get(name=name).original.open() as file:
        return bool(file.read())


def test_a_binned_photo_follows_its_file_and_is_no_news(linked, drive, run):
    deletion = bin_photos(linked, linked.images.filter(name="red-blue.png"))
    (drive / "red-blue.png").rename(drive / "moved.png")
    assert "0 images added, 4 already there, 0 failed." in run("rescan", "--full").out
    restore_photos(deletion)
    assert linked.images.get(viewings__isnull=False).name == "moved.png"
    assert opens(linked, "moved.png")


def test_a_removed_photo_that_is_restored_is_linked_as_before(linked, drive, run):
    (drive / "green-red.png").unlink()
    run("import_images", "c", drive, "--link", "--exclude", "trip")
    assert "Moved 2 photos to the bin." in run("rescan", "--remove-missing").out
    assert "3 already there, 0 failed." in run("rescan").out
    restore_photos(deletions().get())
    assert opens(linked, "trip/red-white.png")
    assert "0 failed, 1 missing, 1 excluded." in run("rescan").out


def test_the_file_of_a_removed_photo_is_new_if_it_returns(linked, drive, run, tmp_path):
    (drive / "green-red.png").rename(tmp_path / "away.png")
    run("rescan", "--remove-missing")
    (tmp_path / "away.png").rename(drive / "green-red.png")
    assert "1 image added, 4 already there, 0 failed." in run("rescan").out
    start_emptying(deletions().get())
    work()
    assert "0 images added, 5 already there" in run("rescan").out
    assert opens(linked, "green-red.png")
    assert linked.server_folders.get().files.count() == 5


def test_a_photo_deleted_for_good_does_not_return_with_its_drive(linked, drive, run, tmp_path):
    start_emptying(bin_photos(linked, linked.images.filter(name="trip/red-white.png")))
    work()
    shutil.move(drive / "trip/red-white.png", tmp_path)
    run("rescan")
    shutil.move(tmp_path / "red-white.png", drive / "trip")
    assert "0 images added, 4 already there, 0 failed." in run("rescan").out
    assert Original.objects.count() == 4
