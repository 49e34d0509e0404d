import json
import os
import shutil
import signal
import socket
import sys
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tests.end_to_end.lab import PROJECT, migrate, processes_of, wait_until
from tests.photos import noise_jpeg, write_pairs

SAMPLE = 24


@pytest.fixture
def lab(new_lab):
    """With two workers, and no sample until `serve` adds it."""
    return new_lab.as_after(migrate)


@pytest.mark.parametrize("broker", ["embedded", "redis"])
def test_workers_index_and_ctrl_c_stops_everything(new_lab, broker, request):
    lab = new_lab
    if broker == "redis":
        lab.env["LOOKALIKE_BROKER_URL"] = request.getfixturevalue("redis_url")
    server = lab.serve("--images", write_pairs(lab.folder / "My Photos"))

    # No command helps here: only Celery workers, woken through the broker, can do this.
    wait_until(lambda: lab.described("histograms") == SAMPLE + 4)
    assert (lab.data / "broker.sqlite3").exists() == (broker == "embedded")
    answer = json.loads(lab.run("search", "My Photos", "red-blue.png", "--json").stdout)
    assert len(answer["results"]) == 3

    os.killpg(server.pid, signal.SIGINT)
    assert server.wait(30) == 0
    wait_until(lambda: not processes_of(server))
    assert server.stdout.read() == ""
    assert "Traceback" not in lab.log.read_text()


def test_the_server_catches_up_when_the_model_arrives(lab, weights):
    lab.serve()
    wait_until(lambda: lab.described("histograms") == SAMPLE)
    assert lab.described("dinov2") == 0
    assert "The image model is not ready: it could not be downloaded" in lab.log.read_text()

    (lab.folder / "models").mkdir(exist_ok=True)
    shutil.copy(weights, lab.folder / "models")
    wait_until(lambda: lab.described("dinov2") == SAMPLE)
    answer = json.loads(lab.run("search", "sample", "motorcycle.jpg", "--json").stdout)
    assert (answer["method"], answer["notices"]) == ("regions-dinov2", [])
    assert answer["results"][0]["image"].startswith("motorcycle")


def test_killed_workers_are_replaced_and_none_outlives_the_server(lab, write):
    files = [write(f"in/{seed}.jpg", noise_jpeg(seed)) for seed in range(60)]
    lab.run("import_images", "noise", *files, "--no-wait")
    server = lab.serve()
    wait_until(lambda: lab.sql("SELECT 1 FROM jobs_batch WHERE state = 'running'"))
    for pid, command in processes_of(server).items():
        if "spawn_main" in command:
            os.kill(pid, signal.SIGKILL)
    lab.sql("UPDATE jobs_batch SET lease_until = '2000-01-01' WHERE state = 'running'")

    wait_until(lambda: lab.described("histograms") == SAMPLE + 60)
    assert "A worker stopped" in lab.log.read_text()
    server.kill()
    wait_until(lambda: not processes_of(server))


def test_a_command_does_its_own_work_when_redis_is_down(lab):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        lab.env["LOOKALIKE_BROKER_URL"] = f"redis://127.0.0.1:{closed.getsockname()[1]}"
        lab.run("import_images", "pairs", write_pairs(lab.folder / "in"))
    assert lab.described("histograms") == 4


def test_start_up_problems_are_one_line_each(lab):
    taken = urlsplit(lab.serve().link).port
    assert "Choose another with --port" in lab.run("serve", "--port", taken, check=False).stderr
    lab.env["LOOKALIKE_WORKERS"] = "many"
    refused = lab.run("serve", check=False)
    assert refused.returncode == 1
    assert refused.stderr == "LOOKALIKE_WORKERS must be a whole number from 1 up, not 'many'.\n"


def connect_browsers(server, count, stack):
    """Each connection asks for a file, and stays open."""
    address = urlsplit(server.link).netloc
    connections = [
        stack.enter_context(closing(HTTPConnection(address, timeout=30))) for _ in range(count)
    ]
    assert all(map(is_served, connections))
    return connections


def is_served(connection):
    connection.request("GET", "/static/admin/img/icon-yes.svg")
    response = connection.getresponse()
    return response.read() and response.status == 200


def test_150_browsers_keep_three_connections_each(lab):
    lab.command = ["prlimit", "--nofile=256:4096", *lab.command]  # As macOS starts a process.
    with ExitStack() as stack:
        connections = connect_browsers(lab.serve("--no-workers"), 450, stack)
        assert all(map(is_served, connections))


def test_idle_connections_make_way_at_the_limit(lab):
    lab.command = ["prlimit", "--nofile=200", *lab.command]
    with ExitStack() as stack:
        connections = connect_browsers(lab.serve("--no-workers"), 100, stack)
        assert connections[0].sock.recv(1) == b""
        assert all(map(is_served, connections[-20:]))


def test_the_data_folder_may_have_the_signs_of_a_url_in_its_path(lab):
    lab.data = lab.data.rename(lab.folder / "what? 100%20 #1;2")
    lab.env["LOOKALIKE_DATA"] = str(lab.data)
    lab.serve()
    wait_until(lambda: lab.described("histograms") == SAMPLE)
    assert "broker" not in lab.log.read_text()
    assert set(lab.folder.iterdir()) <= {lab.data, lab.log, lab.folder / "models"}


def test_compiled_code_is_cached_in_the_data_folder_if_nowhere_else(lab):
    # A file in a folder's place stops even root from writing there.
    install, skipped = lab.folder / "install", shutil.ignore_patterns("__pycache__")
    for package in ("cbir", "gaze", "retrieval"):
        shutil.copytree(PROJECT / package, install / package, ignore=skipped)
    for folder in ("gaze/analysis/targets", "retrieval/index"):
        (install / folder / "__pycache__").touch()
    lab.command = [sys.executable, shutil.copy(PROJECT / "manage.py", install)]
    lab.env = {name: value for name, value in lab.env.items() if not name.startswith("NUMBA_")}
    lab.env |= {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    code = "import retrieval.index.kernels, gaze.analysis.targets.chains as c, numpy; "
    lab.run("shell", "-c", code + "c._apart(numpy.eye(2), 0, 1)")
    assert list((lab.data / "cache" / "numba").rglob("*.nbi"))
