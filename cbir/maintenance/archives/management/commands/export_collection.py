from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.template.defaultfilters import filesizeformat

from cbir.common.command import LookalikeCommand
from cbir.lib.errors import UserError
from cbir.library.names import find_collection
from cbir.maintenance.archives.exporter import export_to, file_name_for
from cbir.maintenance.archives.state import on_terminal


class Command(LookalikeCommand):
    help = "Write one collection, with its labels and gaze, into an archive of plain files."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="COLLECTION")
        parser.add_argument("place", metavar="PATH", help="a file, or a folder to put one in")
        parser.add_argument("--replace", action="store_true", help="overwrite the file")

    def handle(self, *, name: str, place: str, replace: bool, **_: Any) -> None:
        collection, path = find_collection(name), Path(place).expanduser()
        if path.is_dir():
            path /= file_name_for(collection)
        elif place.endswith(("/", "\\")):
            raise UserError(f"There is no folder {path}.")
        if path.exists() and not (replace and path.is_file()):
            raise UserError(f"{path} exists. Choose another name, or give --replace.")
        for note in export_to(path, collection, on_terminal):
            self.say(note)
        self.say(
            f"Exported {collection}, in {filesizeformat(path.stat().st_size)}. It holds any gaze "
            "under its viewers' names, and is not encrypted."
        )
        self.stdout.write(str(path))
