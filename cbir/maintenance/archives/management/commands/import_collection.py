from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from cbir.common.command import LookalikeCommand
from cbir.jobs.runner import run_until_done
from cbir.lib.errors import UserError
from cbir.library.models import Collection
from cbir.library.views.manage import NameForm
from cbir.maintenance.archives.importer import import_archive, refusal, summary_of
from cbir.maintenance.archives.reader import Reader
from cbir.maintenance.archives.state import on_terminal
from cbir.regions.encoders.siglip import TEXT_MODEL
from cbir.regions.foreground import finish_indexing
from cbir.regions.indexing import text_is_on
from cbir.regions.model_store import ModelUnavailable
from cbir.words.jobs import queue_encoding


class Command(LookalikeCommand):
    help = "Make a new collection from an archive that export_collection wrote."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", metavar="FILE", type=Path)
        parser.add_argument("--name", help="default: the name in the archive")
        parser.add_argument(
            "--reindex",
            action="store_true",
            help="describe the photos afresh; for an archive from someone you do not trust",
        )

    def handle(self, *, path: Path, name: str | None, reindex: bool, **_: Any) -> None:
        try:
            with path.expanduser().open("rb") as file:
                reader = Reader(file)
                name = free_name(reader.manifest.name if name is None else name)
                state = import_archive(reader, name, on_terminal, trusted=not reindex)
        except (UserError, OSError) as error:
            raise UserError(refusal(str(path), error)) from error
        for note in state.notes:
            self.say(note)
        finish_indexing(state.collection, self.say, wait=True)
        if text_is_on(state.collection):
            self._finish_words(state.collection)
        self.stdout.write(summary_of(state))

    def _finish_words(self, collection: Collection) -> None:
        """Even if every photo came described, since a box or a phrase is encoded here."""
        try:
            TEXT_MODEL.prepare()
        except ModelUnavailable as problem:
            self.say(f"Until the text model is here, some results will differ. {problem}")
        if jobs := queue_encoding(collection):
            run_until_done(jobs, "Reading the vocabulary", "word")


def free_name(given: str) -> str:
    form = NameForm({"name": given})
    if not form.is_valid():
        raise UserError("the name must be one line of 1 to 200 characters; give one with --name")
    name = form.cleaned_data["name"]
    if Collection.objects.filter(name=name).exists():
        raise UserError(f"there is already a collection named {name}; give another with --name")
    return name
