"""Turns the publisher's weights into the folder that `Encoder` opens."""

import logging
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnxruntime.quantization import quantize_dynamic
from safetensors.numpy import load_file
from skimage import data

from cbir.lib.durable_files import replace_durably
from cbir.regions.features.encoder import GRAPH_FILE, POSITIONS_FILE, Encoder
from cbir.regions.features.sessions import has_gpu_build
from cbir.regions.features.vit_graph import PATCH_PROJECTION, build_graph, position_grid

MIN_AGREEMENT = 0.98
"""Mean cosine between int8 and float32 patch vectors. A sound int8 graph gives about 0.99."""


def build_encoder(weights_file: Path, folder: Path, least_agreement: float = MIN_AGREEMENT) -> str:
    """Create `folder` whole or not at all. Returns "int8", or "float32" where int8 is unsound.

    Int8 kernels differ between processors and can saturate, so the two are compared on this one.
    """
    weights = load_file(weights_file)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        exact, quantised = Path(scratch, "float32"), Path(scratch, "int8")
        for candidate in (exact, quantised):
            candidate.mkdir()
            np.save(candidate / POSITIONS_FILE, position_grid(weights))
        onnx.save(build_graph(weights), exact / GRAPH_FILE)
        chosen = exact
        if not has_gpu_build():
            _quantise(exact / GRAPH_FILE, quantised / GRAPH_FILE)
            chosen = quantised if _agreement(exact, quantised) >= least_agreement else exact
        replace_durably(chosen, folder)
    return chosen.name


def _quantise(source: Path, target: Path) -> None:
    def not_preprocessing_advice(record: logging.LogRecord) -> bool:
        return "pre-processing" not in record.getMessage()

    logging.root.addFilter(not_preprocessing_advice)
    usual = onnx.shape_inference.infer_shapes_path
    onnx.shape_inference.infer_shapes_path = _infer_shapes  # type: ignore[assignment]
    try:
        quantize_dynamic(
            source,
            target,
            op_types_to_quantize=["MatMul"],
            nodes_to_exclude=[PATCH_PROJECTION],
            per_channel=True,
            reduce_range=True,  # Seven-bit weights leave room in the sums without VNNI.
        )
    finally:
        onnx.shape_inference.infer_shapes_path = usual
        logging.root.removeFilter(not_preprocessing_advice)


def _infer_shapes(source: str, target: str) -> None:
    """On Windows, ONNX's own writes nothing to a path that is not ASCII, as a home may be."""
    model = onnx.load(source, load_external_data=False)
    Path(target).write_bytes(onnx.shape_inference.infer_shapes(model).SerializeToString())


def _agreement(first: Path, second: Path) -> float:
    one, other = Encoder(first), Encoder(second)
    photos = data.astronaut(), data.coffee(), data.chelsea()
    cosines = [(one.encode(p).patches * other.encode(p).patches).sum(axis=-1) for p in photos]
    return float(np.mean([cosine.mean() for cosine in cosines]))
