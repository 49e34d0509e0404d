"""Runs SigLIP 2's graphs: parts of a photo, and words, as unit vectors of one space."""

import string
import unicodedata
from pathlib import Path

import numpy as np
from PIL import Image

from cbir.lib.geometry import Box, Floats
from cbir.regions.features.regions import Pixels, unit_length
from cbir.regions.features.sessions import open_session

WIDTH = 768
GRID = 14
PATCH_SIDE = 16
TOKENS = 64

IMAGE_GRAPH_FILE = "image.onnx"
TEXT_GRAPH_FILE = "text.onnx"
TOKENIZER_FILE = "tokenizer.model"
TABLE_FILE = "tokens.float16"
TABLE_TYPE = np.dtype("<f2")

_PAD, _END = 0, 1
_MAX_CHARACTERS = TOKENS * 32
"""More than the tokens can hold, so a book is cut before it is tokenised."""


class ImageEncoder:
    """Safe to share between threads. `folder` is made by `build_encoders`."""

    def __init__(self, folder: Path, threads: int = 1) -> None:
        self._session = open_session(folder / IMAGE_GRAPH_FILE, threads)

    def encode(self, pixels: Pixels, masks: Floats, window: Box | None = None) -> Floats:
        """(m, 768) from one pass. `masks` (m, 14, 14) is the share of each patch in each part."""
        image = model_input(pixels, window)
        patches = image.reshape(GRID, PATCH_SIDE, GRID, PATCH_SIDE, 3).transpose(0, 2, 4, 1, 3)
        with np.errstate(divide="ignore"):
            log_masks = np.log(masks).reshape(-1, GRID**2).astype(np.float32)
        inputs = {"patches": patches.reshape(GRID**2, -1), "log_masks": log_masks}
        return unit_length(self._session.run(None, inputs)[0])


class TextEncoder:
    """Safe to share between threads. Only the rows of the words in hand are read from the table."""

    def __init__(self, folder: Path, threads: int = 1) -> None:
        # The same tokens as the publisher's tokenizer.json gives, in a seventh of the memory.
        from sentencepiece import SentencePieceProcessor

        self._tokenizer = SentencePieceProcessor(model_proto=(folder / TOKENIZER_FILE).read_bytes())
        self._session = open_session(folder / TEXT_GRAPH_FILE, threads)
        self._table = folder / TABLE_FILE

    def encode(self, words: str) -> Floats:
        """(768,) for bare words, in any language. Those past the first 50 or so are not read.

        No prompt is added: "a photo of a ..." found objects less well, and suits English alone.
        """
        tokens = np.stack(self._embeddings(self.token_ids(plain_words(words))), dtype=np.float32)
        return unit_length(self._session.run(None, {"tokens": tokens})[0][0])

    def token_ids(self, sentence: str) -> list[int]:
        ids = [*self._tokenizer.encode(sentence)[: TOKENS - 1], _END]
        return ids + [_PAD] * (TOKENS - len(ids))

    def _embeddings(self, ids: list[int]) -> list[Floats]:
        size, rows = WIDTH * TABLE_TYPE.itemsize, {}
        with self._table.open("rb") as table:
            for token in set(ids):
                table.seek(token * size)
                rows[token] = np.frombuffer(table.read(size), TABLE_TYPE, WIDTH)
        return [rows[token] for token in ids]


_NARROW = {ord(each) + 0xFEE0: each for each in string.ascii_letters + string.digits}
"""From the full-width forms that East Asian keyboards type, which the model hardly knows."""


def plain_words(text: str) -> str:
    """In lower case, as the model was trained, and without what cannot be seen."""
    spaced = " ".join(text.split())[:_MAX_CHARACTERS]
    visible = "".join(each for each in spaced if unicodedata.category(each) not in ("Cc", "Cs"))
    return unicodedata.normalize("NFC", visible.translate(_NARROW)).lower().strip(" \ufeff\u200b.")


def model_input(pixels: Pixels, window: Box | None = None) -> Floats:
    """(224, 224, 3) from -1 to 1. The model was trained on photos squeezed into a square."""
    image = Image.fromarray(pixels)
    x, y, width, height = window or Box(0, 0, *image.size)
    corners = x, y, min(x + width, image.width), min(y + height, image.height)
    resized = image.resize((GRID * PATCH_SIDE,) * 2, Image.Resampling.BILINEAR, corners)
    return np.asarray(resized, np.float32) / 127.5 - 1
