import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from cbir.errors import UserError
from cbir.library.models import Collection
from cbir.library.names import clean_name, find_collection
from cbir.wording import count_of, some_of
from gaze.formats.bundle import GazeFile
from gaze.importing import checking
from gaze.importing.choices import Choices, Part, read_trial_table
from gaze.importing.choices_form import numbers_in, rectangle_in
from gaze.importing.mappings import save_mapping, saved_mappings
from gaze.importing.planning import Plan
from gaze.importing.storing import store
from gaze.management.gaze_command import GazeCommand


class Command(GazeCommand):
    help = "Add gaze to a collection's images, from trackers' exports, ZIPs or the plain CSV."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("name", metavar="COLLECTION")
        add("paths", metavar="FILE", nargs="+", type=Path)
        add("--dry-run", action="store_true", help="say what would be stored")
        add("--replace", action="store_true", help="place afresh a file that was imported before")
        add("--save-mapping", metavar="NAME", help="remember --column, --frame and --time-unit")
        add = parser.add_argument_group("viewers and tasks").add_argument
        add("--viewer", metavar="NAME", help="for a file of one viewer")
        add("--viewer-from-name", metavar="N", help="part N of the file's name is the viewer")
        add("--task", metavar="NAME", help="for trials that have none")
        add("--task-from-name", metavar="N", help="part N of the file's name is the task")
        add("--trials", metavar="FILE", type=Path, help="task by viewer, trial or stimulus")
        add = parser.add_argument_group("placement").add_argument
        add("--image", metavar="[STIMULUS=]IMAGE[@X,Y,W,H]", action="append", help="match by hand")
        add("--ignore", metavar="STIMULUS", action="append")
        add("--screen", metavar="WxH")
        add("--fit", help="fit, fill or centred")
        add("--rectangle", metavar="X,Y,W,H", help="where the image was on the screen")
        add("--offset", metavar="[VIEWER=]DX,DY", action="append", help="in the file's units")
        add("--from-ms", metavar="MS")
        add("--to-ms", metavar="MS")
        add("--keep-early", action="store_true", help="keep a fixation that began before the image")
        self.add_reading_arguments(parser)

    def handle(self, *, name: str, paths: list[Path], **options: Any) -> None:
        collection = find_collection(name)
        choices = with_matches(self.choices_from(options), options)
        refused = []
        with tempfile.TemporaryDirectory() as scratch:
            files = self.read(paths, scratch, choices, saved_mappings(collection))
            checking.plan_as_chosen(collection, files, choices, options["viewer"])
            for file in files:
                try:
                    if checking.is_passed_over(file, files):
                        self.say(f"Passed over: {file.problem}")
                    else:
                        self.import_file(collection, file, choices, options)
                except UserError as error:
                    self.say(str(error))
                    refused.append(file.name)
        if refused:
            raise UserError(f"Nothing was stored from {some_of(refused)}.")
        if options["save_mapping"] and not options["dry_run"]:
            save_mapping(collection, options["save_mapping"], choices.reading.mapping)

    def import_file(
        self, collection: Collection, file: GazeFile, choices: Choices, options: dict[str, Any]
    ) -> None:
        if file.recording is None:
            raise UserError(file.problem)
        plan = Plan(collection, [file], choices)
        for note in checking.unmatched_notes(collection, plan):
            self.say(note)
        if plan.questions:
            raise UserError(f"{' '.join(plan.questions[:3])} (--help lists the flags.)")
        for note in checking.reading_notes(plan):
            self.say(note)
        if options["dry_run"]:
            for shown in plan.stimuli.values():
                images = ", ".join(part.image for part in shown.parts) or "no image"
                counts = f"{shown.on_image:,} of {count_of(shown.fixations, 'fixation')}"
                self.stdout.write(f"{file.name}: {shown.name or '(unnamed)'} -> {images}, {counts}")
            return
        (stored,) = store(collection, plan, replace=options["replace"])
        if stored.repeats:
            self.say(
                f"Kept {count_of(stored.repeats, 'viewing')} beside an earlier one of the same "
                "viewer, image, task and trial. If this file corrects an earlier one, delete the "
                "earlier session on the collection's Gaze page and import this one again."
            )
        if stored.already_there and not options["replace"]:
            self.say("Viewings that were already there keep their placement, unless you --replace.")
        self.stdout.write(str(stored))


def with_matches(choices: Choices, options: dict[str, Any]) -> Choices:
    for match in map(clean_name, options["image"] or []):
        stimulus, _, image = match.rpartition("=")
        name, at, place = image.rpartition("@")
        part = (
            Part(image=name, rectangle=rectangle_in(place))
            if at and "," in place
            else Part(image=image)
        )
        choices.images.setdefault(stimulus, []).append(part)
    for stimulus in options["ignore"] or []:
        choices.images[clean_name(stimulus)] = []
    for offset in options["offset"] or []:
        viewer, _, numbers = offset.rpartition("=")
        across, down = numbers_in(numbers, "12,-8")
        choices.offsets[clean_name(viewer)] = across, down
    if options["trials"]:
        choices.trial_table = read_trial_table(options["trials"])
    return choices
