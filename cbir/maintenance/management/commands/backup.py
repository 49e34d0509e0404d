from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.template.defaultfilters import filesizeformat
from django.utils import timezone

from cbir.common.command import LookalikeCommand
from cbir.folders.server_folders import note_on_linked_folders
from cbir.lib.errors import UserError
from cbir.lib.wording import count_of
from cbir.maintenance.backup import back_up
from cbir.maintenance.data_folder import belies_its_name


class Command(LookalikeCommand):
    help = "Write the database, photos and gaze files into one archive."
    migrates_first = False  # So that it can save the data from before an update.

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("place", metavar="PATH", help="a file, or a folder for a dated one")
        parser.add_argument("--replace", action="store_true", help="overwrite the file")

    def handle(self, *, place: str, replace: bool, **_: Any) -> None:
        path = Path(place).expanduser()
        if path.is_dir():
            path /= f"lookalike-{timezone.now():%Y-%m-%d-%H%M%S}.zip"
        elif place.endswith(("/", "\\")):
            raise UserError(f"There is no folder {path}.")
        files = back_up(path, replace=replace, say=self.say).files
        if changed := sum(belies_its_name(name, entry.sha256) for name, entry in files.items()):
            self.say(
                f"Changed since import, and saved as found: {count_of(changed, 'photo')}. "
                "Keep your older backups, and run `lookalike doctor` for the names."
            )
        self.say(
            f"Backed up the database and {count_of(len(files), 'file')}, in "
            f"{filesizeformat(path.stat().st_size)}. It is not encrypted: keep it private."
        )
        if note := note_on_linked_folders():
            self.say(note)
        self.stdout.write(str(path))
