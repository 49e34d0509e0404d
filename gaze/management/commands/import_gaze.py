import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from cbir.errors import UserError
from cbir.library.models import Collection
from cbir.library.names import clean_name, find_collection
from cbir.wording import count_of, some_of
from gaze.formats.bundle import GazeFile
from gaze.importing.choices import EVERYONE, Choices, Part, read_trial_table
from gaze.importing.choices_form import numbers_in, rectangle_in
from gaze.importing.mappings import save_mapping, saved_mappings
from gaze.importing.planning import UNNAMED, Plan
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
            has_gaze = any(file.recording for file in files)
            if options["viewer"]:
                choices.viewers = {file.name: clean_name(options["viewer"]) for file in files}
            require_used(Plan(collection, files, choices), options)
            for file in files:
                try:
                    if file.problem and file.is_from_zip and has_gaze:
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
        if plan.unmatched:
            self.say(
                f"Left out the gaze on {count_of(len(plan.unmatched), 'image')} not in "
                f"{collection}: {some_of(plan.unmatched)}. To add it, import or match them, and "
                "then import this file again."
            )
        if plan.questions:
            raise UserError(f"{' '.join(plan.questions[:3])} (--help lists the flags.)")
        unnamed = plan.stimuli.get(UNNAMED)
        left_out = {
            "with no position": file.recording.without_position,
            "with no stimulus": unnamed.fixations if unnamed and not unnamed.parts else 0,
            "that began before the image appeared": plan.files[0].early,
            "off the image": sum(planned.viewing.off_image for planned in plan.viewings),
        }
        for note in [*file.recording.notes, *plan.names.notes()]:
            self.say(note)
        for why, count in left_out.items():
            if count:
                self.say(f"Left out {count_of(count, 'fixation')} {why}.")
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


def require_used(plan: Plan, options: dict[str, Any]) -> None:
    """A mistyped name would otherwise change nothing, and say nothing."""
    if not plan.stimuli:
        return
    viewers = {name for file in plan.files for name in file.viewer_names.values()}
    for kind, given, known in (
        ("stimulus", set(plan.choices.images), set(plan.stimuli)),
        ("viewer", set(plan.choices.offsets) - {EVERYONE}, viewers),
    ):
        for name in sorted(given - known):
            has = some_of(sorted(known - {""}), 10) or "none"
            raise UserError(f"No file has a {kind} named {name!r}. They have: {has}.")
    if options["viewer"] and clean_name(options["viewer"]) not in viewers:
        raise UserError("--viewer is for a file of one viewer, and these name several.")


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
