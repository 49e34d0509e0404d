import pytest
from django.db import connection

from tests.gaze.planted import searching_csv


@pytest.fixture
def viewed(pairs, run, write):
    """`pairs`, with two viewers' simulated gaze on its first photo."""
    gaze = write("gaze.csv", searching_csv(range(2), ["red-blue"]))
    assert not run("import_gaze", "pairs", gaze).error
    return pairs


@pytest.fixture
def use_database(transactional_db):
    """Turns Django to another SQLite file until the test ends."""
    usual = connection.settings_dict["NAME"]

    def use(path):
        connection.close()
        connection.settings_dict["NAME"] = str(path)

    yield use
    use(usual)
