from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from cbir.common.command import LookalikeCommand
from cbir.jobs.models import failure_of
from cbir.jobs.runner import run_until_done
from cbir.lib.errors import UserError
from cbir.lib.text_files import read_text
from cbir.lib.wording import count_of
from cbir.library.names import find_collection
from cbir.regions.encoders.siglip import TEXT_MODEL
from cbir.regions.foreground import finish_text_indexing
from cbir.regions.indexing import text_is_on
from cbir.words import keywords, vocabulary
from cbir.words.jobs import (
    labelling_subject,
    queue_encoding,
    remove_labels,
    set_words,
    start_labelling,
)


class Command(LookalikeCommand):
    help = "Give a collection's photos model-labelled keywords from its vocabulary."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="COLLECTION")
        how = parser.add_mutually_exclusive_group()
        how.add_argument(
            "--vocabulary", metavar="FILE", type=Path, help="words to use from now on, one a line"
        )
        how.add_argument("--words", action="store_true", help="only print the vocabulary")
        how.add_argument("--remove", action="store_true", help="remove the keywords that it gave")

    def handle(self, *, name: str, words: bool, remove: bool, **options: Any) -> None:
        collection = find_collection(name)
        if words:
            self.stdout.write("\n".join(vocabulary.words_of(collection)))
            return
        if remove:
            removed = remove_labels(collection)
            self.stdout.write(f"Removed {count_of(removed, 'model-labelled keyword')}.")
            return
        if text_is_on(collection):
            if file := options["vocabulary"]:
                set_words(collection, vocabulary.read_words(read_text(file, 2**20)))
            if collection.terms.filter(vector=None).exists():
                TEXT_MODEL.prepare()
                run_until_done(queue_encoding(collection), "Reading the vocabulary", "word")
            finish_text_indexing(collection)
        run_until_done([start_labelling(collection)], "Labelling", "image")
        if cause := failure_of(labelling_subject(collection)):
            raise UserError(f"Labelling failed: {cause}")
        self.stdout.write(f"{collection}: {keywords.describe_labels(collection)}")
