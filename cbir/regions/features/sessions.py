"""Opens an ONNX graph: on a GPU where ONNX Runtime's GPU build is installed, else the processor."""

from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any


@cache
def has_gpu_build() -> bool:
    return any(distributions(name="onnxruntime-gpu"))


def folder_name(model: str) -> str:
    """A GPU has no kernels for the int8 graphs, so its float32 ones are built beside them."""
    return f"{model}-gpu" if has_gpu_build() else model


def open_session(graph: Path, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    providers = ["CPUExecutionProvider"]
    if has_gpu_build():
        onnxruntime.preload_dlls()  # CUDA's libraries, if pip installed them.
        providers.insert(0, "CUDAExecutionProvider")
    return onnxruntime.InferenceSession(graph, options, providers=providers)
