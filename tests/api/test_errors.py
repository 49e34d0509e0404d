import subprocess
import sys

import pytest

from tests.api.calling import Caller, error_of, upload


@pytest.fixture
def api(db):
    caller = Caller("user")
    caller.here = f"/api/collections/{caller('post', '/api/collections', {'name': 'own'})['id']}"
    return caller


@pytest.mark.parametrize("path", ["/api/nothing", "/api/collections/x", "/api/bin/"])
def test_an_unknown_path_is_a_json_404_for_anyone(api, path):
    for caller in (api, Caller()):
        for method in ("get", "post"):
            assert "/api/docs" in caller.refused(404, method, path)


def test_a_wrong_method_names_the_right_ones(api):
    response = api.send("put", "/api/collections")
    assert (response.status_code, error_of(response)["code"]) == (405, "wrong_method")
    assert set(response["Allow"].split(", ")) == {"GET", "POST"}


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (b"{name: 1}", "line 1 column 2"),
        (b"\xff\xfe\xfd", "JSON cannot be read"),
        (b"[" * 100_000, "JSON cannot be read"),
        (b'{"name": "a\\u0000"}', "NUL"),
        (b'{"name": "\\ud800"}', "surrogate"),
        (b"", "body: Field required"),
        (b"[]", "valid dictionary"),
        (b'{"name": "a", "nmae": 1}', "nmae"),
        (b'{"name": "a\\nb"}', "one line"),
    ],
    ids=range(9),
)
def test_a_malformed_body_is_named(api, body, said):
    assert said in api.refused(400, "post", "/api/collections", body)


def test_json_from_an_editor_or_a_bare_curl_is_read(api):
    for name, encoding in (("é1", "utf-8-sig"), ("é2", "utf-16")):
        body = f'{{"name": "{name}"}}'.encode(encoding)
        made = api.client.post("/api/collections", body, "application/x-www-form-urlencoded")
        assert made.json()["name"] == name


def test_what_would_be_ignored_is_refused(api):
    photo = {"file": upload("q.jpg", b"x")}
    assert "limit, offset, filter" in api.refused(400, "get", "images?fitler=dog")
    assert "'top'" in api.refused(400, "post", "search?top=3", {"image": "a"})
    assert "'box'" in api.refused(400, "post", "search/upload", form=photo | {"box": "1,1,5,5"})
    as_file = {"files": upload("a.jpg", b"x"), "folder": upload("folder.txt", "trip")}
    assert "as text" in api.refused(400, "post", "images", form=as_file)
    two = {"file": [upload("a.jpg", b"x"), upload("b.jpg", b"x")]}
    assert "once" in api.refused(400, "post", "search/upload", form=two)
    assert "takes JSON" in api.refused(400, "post", "search", form=photo)


def test_limits_and_broken_forms(api, settings):
    assert "2,621,440 bytes" in api.refused(413, "post", "search", b" " * 3_000_000)
    settings.DATA_UPLOAD_MAX_NUMBER_FILES = 2
    many = {"files": [upload(f"{number}.jpg", b"x") for number in range(3)]}
    assert "2 files" in api.refused(413, "post", "images", form=many)
    broken = api.client.generic("POST", f"{api.here}/images", "x", "multipart/form-data")
    assert "boundary" in error_of(broken)["error"]
    assert "limit" in api.refused(400, "get", "images?limit=1001")
    api.refused(404, "get", f"images/{10**30}")


def test_a_crash_has_the_same_shape_and_tells_nothing(api, monkeypatch):
    monkeypatch.setattr("cbir.library.api.jobs.live_workers", lambda: 1 / 0)
    api.client.raise_request_exception = False
    assert "division" not in api.refused(500, "get", "/api/workers")


def test_commands_do_not_import_the_api():
    code = "import sys, cbir.console as c; c._overview(); print('ninja' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
