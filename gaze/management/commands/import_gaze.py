from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from cbir.command import LookalikeCommand
from cbir.errors import UserError
from cbir.library.models import Collection
from cbir.library.names import find_collection
from cbir.wording import count_of, some_of
from gaze.formats.plain import read_plain
from gaze.importing import import_recording


class Command(LookalikeCommand):
    help = "Add gaze to a collection's images, from CSV files: image,viewer,x,y,duration_ms."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="COLLECTION")
        parser.add_argument("paths", metavar="FILE", nargs="+", type=Path)

    def handle(self, *, name: str, paths: list[Path], **_: Any) -> None:
        collection = find_collection(name)
        refused = []
        for path in paths:
            try:
                self.import_file(collection, path)
            except UserError as error:
                self.say(str(error))
                refused.append(path.name)
        if refused:
            raise UserError(f"Nothing was stored from {some_of(refused)}.")

    def import_file(self, collection: Collection, path: Path) -> None:
        recording = read_plain(path)
        report = import_recording(collection, path, recording)
        if recording.ignored_columns:
            self.say(f"Ignored these columns: {some_of(recording.ignored_columns, 20)}.")
        if recording.without_position:
            self.say(f"Left out {count_of(recording.without_position, 'row')} with no x or y.")
        if report.off_image:
            self.say(f"Left out {count_of(report.off_image, 'fixation')} off the image.")
        if report.unknown_images:
            self.say(
                f"Left out the gaze on {count_of(len(report.unknown_images), 'image')} not in "
                f"{collection}: {some_of(report.unknown_images)}. "
                "Import them, then this file again."
            )
        if report.repeats:
            self.say(
                f"Kept {count_of(report.repeats, 'viewing')} beside an earlier one of the same "
                "viewer, image, task and trial. If this file corrects an earlier one, delete both "
                "on the collection's Gaze page and import this one again."
            )
        self.stdout.write(
            f"{path.name}: {count_of(report.viewings, 'viewing')} added, with "
            f"{count_of(report.fixations, 'fixation')}; {report.already_there:,} already there."
        )
