import pytest

from cbir.errors import UserError
from cbir.library.models import Collection, Original
from cbir.library.names import find_image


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
        ("C:\\stimuli\\top.jpg", "top.jpg"),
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
