"""The words that a collection's photos and gaze targets may be given, and their vectors."""

import re
import unicodedata
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np
from django.db import transaction

from cbir.jobs import claims
from cbir.jobs.models import Job, failure_of, unfinished_jobs
from cbir.jobs.tasks import enqueue
from cbir.lib.errors import UserError
from cbir.lib.geometry import Floats
from cbir.library.labels.tables import plain_word
from cbir.library.models import LABEL_LENGTH, Collection
from cbir.regions.features.siglip.encoders import plain_words
from cbir.regions.text_indexing import text_is_on
from cbir.regions.text_model import encode_words, prepare_text_model, text_model_is_ready
from cbir.words.models import Term

JOB_KIND = "vocabulary"
BATCH_SIZE = 50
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


@transaction.atomic
def set_words(collection: Collection, words: list[str]) -> None:
    """Keywords that were given from the old ones stay until the collection is labelled again."""
    collection.mark_changed()
    collection.terms.exclude(word__in=words).delete()
    terms = (Term(collection=collection, word=word) for word in words)
    Term.objects.bulk_create(terms, ignore_conflicts=True)
    queue_encoding(collection)


def vocabulary_subject(collection: Collection) -> str:
    return f"vocabulary:{collection.pk}"


@transaction.atomic
def queue_encoding(collection: Collection) -> list[Job]:
    """Not before the model is here, or every worker would wait for its download."""
    subject = vocabulary_subject(collection)
    claims.cancel(subject)
    unread = list(collection.terms.filter(vector=None).values_list("pk", flat=True))
    if unread and text_is_on(collection) and text_model_is_ready():
        enqueue(JOB_KIND, subject, unread, BATCH_SIZE, collection.job_subject)
    return unfinished_jobs(subject)


def on_sweep(**_: Any) -> None:
    unread = Term.objects.filter(vector=None).values("collection")
    for collection in Collection.objects.filter(pk__in=unread, text_search__isnull=False):
        subject = vocabulary_subject(collection)
        if text_model_is_ready() and not unfinished_jobs(subject) and not failure_of(subject):
            queue_encoding(collection)


def encode_terms(term_ids: list[int]) -> None:
    unread = Term.objects.filter(
        pk__in=term_ids, vector=None, collection__text_search__isnull=False
    )
    for term in unread:
        prepare_text_model()
        vector = encode_words(term.word).astype("<f4").tobytes()
        Term.objects.filter(pk=term.pk).update(vector=vector)


def vocabulary_of(collection: Collection) -> Vocabulary | None:
    """None until every word is encoded: the best of some of them would mislead. Loads no model."""
    stored = list(collection.terms.order_by("word").values_list("word", "vector"))
    vectors = [np.frombuffer(vector, "<f4") for _, vector in stored if vector]
    if not stored or len(vectors) < len(stored):
        return None
    return Vocabulary([word for word, _ in stored], np.stack(vectors))
