import pytest
from django.core.exceptions import ImproperlyConfigured

from cbir.server.environment import bucket_setting, secret_setting

NAME = "LOOKALIKE_STORAGE_URL"


@pytest.fixture(autouse=True)
def _many_machines(monkeypatch):
    monkeypatch.setenv("LOOKALIKE_DATABASE_URL", "postgresql:///lookalike")
    monkeypatch.setenv("LOOKALIKE_SECRET_KEY", "k" * 64)
    monkeypatch.setenv(NAME, "s3://photos/our/lab/")


def test_a_bucket_may_have_a_folder():
    assert bucket_setting(NAME) == {"bucket_name": "photos", "location": "our/lab"}


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        (NAME, "s3://key:secret@store:9000/photos", "AWS_ENDPOINT_URL"),
        (NAME, "photos", "must start with s3://"),
        ("LOOKALIKE_DATABASE_URL", "", "needs PostgreSQL"),
        ("LOOKALIKE_SECRET_KEY", "", "the same on every machine"),
        ("LOOKALIKE_SECRET_KEY", "short", "50 characters"),
    ],
)
def test_a_wrong_setting_says_what_to_do(monkeypatch, name, value, advice):
    monkeypatch.setenv(name, value)
    with pytest.raises(ImproperlyConfigured, match=advice):
        _ = secret_setting("LOOKALIKE_SECRET_KEY"), bucket_setting(NAME)
