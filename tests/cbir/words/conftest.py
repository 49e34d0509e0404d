import pytest
from PIL import Image
from skimage import data

from cbir.library.models import Collection


@pytest.fixture
def photo(tmp_path):
    """Writes one of scikit-image's photos."""

    def photo(name):
        Image.fromarray(getattr(data, name)()).save(tmp_path / f"{name}.jpg")
        return tmp_path / f"{name}.jpg"

    return photo


@pytest.fixture(autouse=True)
def _few_default_words(monkeypatch):
    words = ["bicycle", "cat", "cup of coffee", "rocket"]
    monkeypatch.setattr("cbir.words.vocabulary.default_words", lambda: words)


@pytest.fixture
def things(text_model, run, photo):
    """A cat and a cup, with search with words still off."""
    assert not run("import_images", "things", photo("chelsea"), photo("coffee")).error
    return Collection.objects.get(name="things")


@pytest.fixture
def worded(things, run):
    assert not run("enable_text", "things").error
    return things
