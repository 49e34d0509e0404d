import pytest
from django.core.files.base import ContentFile

from cbir.library.models import Collection, Original
from tests.gaze.studies.people import create_study
from tests.photos import PAIRS, encoded, halves


@pytest.fixture
def pairs(db):
    """The two-colour photos, not indexed: few tests here search them."""
    collection = Collection.objects.create(name="pairs")
    for name in PAIRS:
        file = ContentFile(encoded(halves(name)), f"{name}.png")
        original = Original.objects.create(
            digest=name, file=file, byte_count=file.size, width=200, height=100
        )
        collection.images.create(name=f"{name}.png", original=original)
    return collection


@pytest.fixture
def new_study(pairs, admin_client):
    return lambda **fields: create_study(admin_client, pairs, **fields)


@pytest.fixture
def study(new_study):
    return new_study()
