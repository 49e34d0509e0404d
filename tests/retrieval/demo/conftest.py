import pytest

from tests.mirror import serving


@pytest.fixture
def osie(shared_data):
    return shared_data / "osie"


@pytest.fixture(autouse=True)
def mirror(osie, settings, monkeypatch):
    """The default source of every test here, so that none can reach the real one."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("retrieval.demo.download.PAUSES", (0, 0))
    with serving(osie) as server:
        settings.DEMO_SOURCE = server.url
        yield server


@pytest.fixture
def copy_of_osie(osie, write, tmp_path):
    """Its first two photos and the gaze, in these subfolders."""

    def copy(photos="images", gaze="."):
        for name in ("1001.jpg", "1002.jpg"):
            write(f"copy/{photos}/{name}", (osie / "images" / name).read_bytes())
        write(f"copy/{gaze}/fixations.mat", (osie / "fixations.mat").read_bytes())
        return tmp_path / "copy"

    return copy
