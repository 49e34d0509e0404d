import onnxruntime
import pytest

from cbir.regions.encoders.dinov2 import IMAGE_MODEL
from cbir.regions.features import sessions


@pytest.mark.parametrize(("build", "first"), [("onnxruntime_gpu", "CUDA"), ("other", "CPU")])
def test_a_gpu_is_asked_for_where_its_build_is_installed(
    build, first, tmp_path, write, monkeypatch
):
    write(f"{build}-1.0.dist-info/METADATA", f"Name: {build}\nVersion: 1.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sessions, "has_gpu_build", sessions.has_gpu_build.__wrapped__)
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *_, providers: providers)
    providers = sessions.open_session(tmp_path, 1)
    assert (providers[0], providers[-1]) == (f"{first}ExecutionProvider", "CPUExecutionProvider")
    assert IMAGE_MODEL.folder().name.endswith("-gpu") == (first == "CUDA")
