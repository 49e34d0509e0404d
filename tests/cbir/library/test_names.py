import pytest

from cbir.lib.errors import UserError
from cbir.library.models import Collection, Original
from cbir.library.names import ImageNames, find_image


@pytest.fixture
def collection(db):
    collection = Collection.objects.create(name="c")
    original = Original.objects.create(digest="0", byte_count=1, width=1, height=1)
    for name in ("2023/a.jpg", "2024/a.jpg", "2024/Café.JPG", "top.jpg", "9\u202fAM.png"):
        collection.images.create(name=name, original=original)
    return collection


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("2023/a.jpg", "2023/a.jpg"),
        ("2024\\a.jpg", "2024/a.jpg"),
        ("cafe\u0301.jpg", "2024/Café.JPG"),
        ("top", "top.jpg"),
        ("9 AM.png", "9\u202fAM.png"),
    ],
)
def test_a_name_that_fits_one_image_finds_it(collection, typed, name):
    assert find_image(collection, typed).name == name


@pytest.mark.parametrize(
    ("typed", "message"),
    [("a.jpg", "could be 2023/a.jpg, 2024/a.jpg"), ("2025/a.jpg", "no image"), ("op", "no image")],
)
def test_other_names_are_not_guessed(collection, typed, message):
    with pytest.raises(UserError, match=message):
        find_image(collection, typed)


def test_a_folder_that_the_collection_lacks_is_dropped_with_a_note(collection):
    names = ImageNames(collection)
    assert names.find("C:\\stimuli\\top.jpg") == find_image(collection, "top.jpg").pk
    assert "top.jpg to top.jpg" in names.notes()[0]
    with pytest.raises(UserError, match="no image"):
        find_image(collection, "stimuli/top.jpg")


def test_a_name_that_two_files_had_must_be_exact(collection):
    collection.images.create(name="top (2).jpg", original=Original.objects.get())
    assert ImageNames(collection).find("top.jpg") == collection.images.get(name="top.jpg").pk
    with pytest.raises(UserError, match="could be top"):
        ImageNames(collection).find("trip2/top.jpg")
