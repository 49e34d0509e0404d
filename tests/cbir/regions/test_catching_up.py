import threading

import pytest

from cbir.regions import backfill
from cbir.regions.encoder_process import build_apart


@pytest.mark.parametrize("is_running", [True, False])
def test_a_failed_set_up_is_one_line_or_none_if_the_server_is_stopping(
    monkeypatch, caplog, is_running
):
    def fail(**_):
        raise FileNotFoundError("model.onnx")

    released = threading.Event()
    main = threading.Thread(target=released.wait if is_running else None)
    main.start()
    monkeypatch.setattr(backfill, "prepare_encoder", fail)
    monkeypatch.setattr(backfill, "EXIT_SECONDS", 0 if is_running else None)
    monkeypatch.setattr(threading, "main_thread", lambda: main)
    try:
        backfill._prepare_in_background()
    finally:
        released.set()
    said = ["The image model could not be set up. FileNotFoundError: model.onnx"]
    assert caplog.messages == said * is_running


@pytest.mark.slow
def test_a_build_in_another_process_gives_its_cause(tmp_path):
    with pytest.raises(ChildProcessError, match="missing"):
        build_apart(tmp_path / "missing.safetensors", tmp_path / "encoder")
