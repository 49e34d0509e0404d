from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from cbir.common.command import LookalikeCommand
from cbir.folders.jobs import folders_in_use
from cbir.folders.models import ServerFolder
from cbir.folders.relink import relink
from cbir.folders.server_folders import move_folder, remove_missing
from cbir.lib.errors import UserError
from cbir.lib.wording import count_of, some_of
from cbir.library.imports.discovery import real_path
from cbir.library.names import find_collection, find_image
from cbir.regions.foreground import rescan


class Command(LookalikeCommand):
    help = "Pick up what was added, changed or moved in linked folders."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("name", metavar="COLLECTION", nargs="?", help="default: every collection")
        add("--full", action="store_true", help="read each file, whatever its size and time")
        add("--moved", nargs=2, metavar=("OLD", "NEW"), help="a linked folder has a new path")
        add(
            "--remove-missing",
            action="store_true",
            help="then bin the missing and excluded photos that have no gaze",
        )
        add(
            "--relink",
            nargs=2,
            metavar=("OLD", "NEW"),
            help="then move the gaze and labels of a photo whose file has changed to another",
        )
        add("--no-wait", action="store_true", help="leave the indexing to the server's workers")

    def handle(self, *, name: str | None, full: bool, no_wait: bool, **options: Any) -> None:
        linked = folders_in_use().filter(is_linked=True).order_by("collection__name", "path")
        folders = list(linked.filter(collection=find_collection(name)) if name else linked)
        if not folders:
            raise UserError("No folder is linked. Link one with import_images --link.")
        if options["relink"] and not name:
            raise UserError("Name the collection that has the two photos.")
        if options["relink"] and options["remove_missing"]:
            raise UserError("Give --relink before --remove-missing, which might bin the photo.")
        if options["moved"]:
            self.move(folders, *options["moved"])
        unscanned = 0
        for folder in folders:
            reports = rescan(folder.collection, [folder], self.say, wait=not no_wait, full=full)
            unscanned += not reports
            for report in reports:
                self.stdout.write(f"{folder.collection}, {folder}: {report.summary}.")
                if options["remove_missing"]:
                    removed = count_of(remove_missing(folder), "photo")
                    self.stdout.write(f"Moved {removed} to the bin.")
        if unscanned:
            raise UserError(f"{count_of(unscanned, 'folder')} could not be scanned.")
        if options["relink"]:
            photos = (find_image(folders[0].collection, each) for each in options["relink"])
            self.stdout.write(relink(*photos))

    def move(self, folders: list[ServerFolder], old: str, new: str) -> None:
        meant = [each for each in folders if Path(each.path) in (Path(old), real_path(Path(old)))]
        if not meant:
            raise UserError(f"{old} is not linked. These are: {some_of(list(map(str, folders)))}.")
        for folder in meant:
            move_folder(folder, new, by_command=True)
