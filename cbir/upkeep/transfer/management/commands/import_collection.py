from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from cbir.command import LookalikeCommand
from cbir.errors import UserError
from cbir.jobs.running import see_through
from cbir.library.models import Collection
from cbir.library.naming import NameForm
from cbir.regions.finishing import finish_indexing
from cbir.upkeep.transfer.importing import import_archive, refusal, summary_of
from cbir.upkeep.transfer.passage import on_terminal
from cbir.upkeep.transfer.reading import Reader
from cbir.words.vocabulary import queue_encoding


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
                arrival = import_archive(reader, name, on_terminal, trusted=not reindex)
        except (UserError, OSError) as error:
            raise UserError(refusal(str(path), error)) from error
        for note in arrival.notes:
            self.say(note)
        finish_indexing(arrival.collection, self.say, wait=True)
        if jobs := queue_encoding(arrival.collection):
            see_through(jobs, "Reading the vocabulary", "word")
        self.stdout.write(summary_of(arrival))


def free_name(given: str) -> str:
    form = NameForm({"name": given})
    if not form.is_valid():
        raise UserError("the name must be one line of 1 to 200 characters; give one with --name")
    name = form.cleaned_data["name"]
    if Collection.objects.filter(name=name).exists():
        raise UserError(f"there is already a collection named {name}; give another with --name")
    return name
