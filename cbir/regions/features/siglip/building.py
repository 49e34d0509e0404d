"""Turns the publisher's files into the folder that the two encoders open."""

import shutil
from pathlib import Path

import numpy as np
import onnx
from safetensors import safe_open
from skimage import data

from cbir.lib.durable_files import replace_durably
from cbir.lib.geometry import Floats
from cbir.regions.features.sessions import has_gpu_build
from cbir.regions.features.siglip import encoders
from cbir.regions.features.siglip.graphs import image_graph, text_graph
from cbir.regions.features.siglip.pooling import describe_regions

MIN_AGREEMENT = 0.98
"""Mean cosine between int8 and float32 vectors. Sound int8 graphs give over 0.99."""

_TABLE = "text_model.embeddings.token_embedding.weight"
_TABLE_ROWS_AT_ONCE = 8000


def build_encoders(
    weights_file: Path, tokenizer_file: Path, folder: Path, least_agreement: float = MIN_AGREEMENT
) -> dict[str, float]:
    """Create `folder` whole or not at all. Returns how well int8 agrees, for "image" and "text".

    Int8 kernels differ between processors, so a side that agrees too little here stays float32.
    """
    # A fixed name, so that a build that was killed leaves nothing behind for good.
    scratch = folder.with_name(f"{folder.name}.unfinished")
    scratch.mkdir(exist_ok=True)
    shutil.copyfile(tokenizer_file, scratch / encoders.TOKENIZER_FILE)
    _write_table(weights_file, scratch / encoders.TABLE_FILE)
    agreement = {}
    for side, tower, file, graph, sample in (
        ("image", "vision_model", encoders.IMAGE_GRAPH_FILE, image_graph, _sample_regions),
        ("text", "text_model", encoders.TEXT_GRAPH_FILE, text_graph, _sample_words),
    ):
        weights, vectors = _weights_of(weights_file, tower), []
        for int8 in (False, True):
            _save(graph(weights, int8), scratch / file)
            vectors.append(sample(scratch))
        agreement[side] = float((vectors[0] * vectors[1]).sum(axis=1).mean())
        if has_gpu_build() or not agreement[side] >= least_agreement:
            _save(graph(weights, False), scratch / file)
    replace_durably(scratch, folder)
    return agreement


def _save(model: onnx.ModelProto, target: Path) -> None:
    """With the weights in a file of their own, which is not copied into memory twice."""
    beside = target.with_suffix(".weights")
    beside.unlink(missing_ok=True)
    onnx.save(model, target, save_as_external_data=True, location=beside.name)


def _weights_of(weights_file: Path, tower: str) -> dict[str, Floats]:
    with safe_open(weights_file, "numpy") as stored:
        names = set(stored.keys()) - {_TABLE}
        return {name: stored.get_tensor(name) for name in names if name.startswith(tower)}


def _write_table(weights_file: Path, target: Path) -> None:
    with safe_open(weights_file, "numpy") as stored, target.open("wb") as file:
        table = stored.get_slice(_TABLE)
        for start in range(0, table.get_shape()[0], _TABLE_ROWS_AT_ONCE):
            file.write(table[start : start + _TABLE_ROWS_AT_ONCE].astype(encoders.TABLE_TYPE))


def _sample_regions(folder: Path) -> Floats:
    encoder, tiles = encoders.ImageEncoder(folder), np.arange(16, dtype=np.uint8).reshape(4, 4)
    photos = data.astronaut(), data.coffee(), data.chelsea()
    return np.vstack([describe_regions(photo, tiles, encoder).vectors for photo in photos])


def _sample_words(folder: Path) -> Floats:
    encoder = encoders.TextEncoder(folder)
    phrases = "an astronaut", "a cup of coffee on a red saucer", "eine katze im schnee"
    return np.stack([encoder.encode(words) for words in phrases])
