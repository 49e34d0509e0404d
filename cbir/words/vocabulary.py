"""The words that a collection's photos and gaze targets may be given, and their vectors."""

import re
import unicodedata
from dataclasses import dataclass
from importlib.resources import files

import numpy as np

from cbir.lib.errors import UserError
from cbir.lib.geometry import Floats
from cbir.library.labels.tables import plain_word
from cbir.library.models import LABEL_LENGTH, Collection
from cbir.regions.features.siglip.encoders import plain_words

MAX_WORDS = 2000


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]
    vectors: Floats
    """(words, 768)"""


def read_words(text: str) -> list[str]:
    """One a line, or with commas, semicolons or tabs between. Each is kept once."""
    parts = re.split("[,;\t\uff0c\uff1b\u3001]", ",".join(text.splitlines()))
    words = sorted({_tidy(part) for part in parts} - {""})
    if not words:
        raise UserError("The vocabulary needs at least one word.")
    if len(words) > MAX_WORDS:
        raise UserError(f"That is {len(words):,} words, and the most is {MAX_WORDS:,}.")
    if len(longest := max(words, key=len)) > LABEL_LENGTH:
        raise UserError(
            f"“{longest[:40]}…” is over {LABEL_LENGTH} characters. Put each word on its own line."
        )
    return words


def _tidy(part: str) -> str:
    """As keywords are kept, and without the quotes of a spreadsheet."""
    word = plain_word(unicodedata.normalize("NFC", part).replace("\0", "")).strip(' "\ufeff\u200b')
    return word if plain_words(word) else ""


def words_of(collection: Collection) -> list[str]:
    return list(collection.terms.order_by("word").values_list("word", flat=True))


def default_words() -> list[str]:
    return read_words(files("cbir.words").joinpath("default_vocabulary.txt").read_text("utf-8"))


def vocabulary_of(collection: Collection) -> Vocabulary | None:
    """None until every word is encoded: the best of some of them would mislead. Loads no model."""
    stored = list(collection.terms.order_by("word").values_list("word", "vector"))
    vectors = [np.frombuffer(vector, "<f4") for _, vector in stored if vector]
    if not stored or len(vectors) < len(stored):
        return None
    return Vocabulary([word for word, _ in stored], np.stack(vectors))
