import pytest

from tests.gaze.studies.people import create_study


@pytest.fixture
def new_study(pairs, admin_client):
    return lambda **fields: create_study(admin_client, pairs, **fields)


@pytest.fixture
def study(new_study):
    return new_study()
