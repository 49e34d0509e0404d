import tempfile
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

from cbir.lib.errors import UserError
from cbir.lib.wording import count_of, some_of
from cbir.library.names import clean_name, find_collection
from gaze.formats.bundle import GazeFile
from gaze.formats.recording import Check
from gaze.importing import unattended
from gaze.importing.choices import Choices, Part, read_trial_table
from gaze.importing.choices_form import numbers_in, rectangle_in, repeats_from
from gaze.importing.mappings import saved_mappings
from gaze.importing.plan import Plan
from gaze.importing.store import Stored, store
from gaze.management.base import GazeCommand


class Command(GazeCommand):
    help = "Add gaze to a collection's images, from trackers' exports, ZIPs or the plain CSV."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("name", metavar="COLLECTION")
        add("paths", metavar="FILE", nargs="+", type=Path)
        add("--dry-run", action="store_true", help="say what would be stored")
        add("--replace", action="store_true", help="replace viewings that were stored before")
        add("--keep-both", action="store_true", help="keep them, and add these as second looks")
        add("--accept", metavar="CHECK", action="append", help=f"one of: {', '.join(Check)}")
        add("--save-mapping", metavar="NAME", help="remember --column, its frame and its units")
        add = parser.add_argument_group("viewers and tasks").add_argument
        add("--viewer", metavar="NAME", help="for a file of one viewer")
        add("--viewer-from-name", metavar="N", help="part N of the file's name is the viewer")
        add("--rename-viewer", metavar="OLD=NEW", action="append")
        add("--task", metavar="NAME", help="for trials that have none")
        add("--task-from-name", metavar="N", help="part N of the file's name is the task")
        add("--trials", metavar="FILE", type=Path, help="task by viewer, trial or stimulus")
        add = parser.add_argument_group("placement").add_argument
        add("--image", metavar="[STIMULUS=]IMAGE[@X,Y,W,H]", action="append", help="match by hand")
        add("--ignore", metavar="STIMULUS", action="append")
        add("--fit", help="fit, fill or centred")
        add("--rectangle", metavar="X,Y,W,H", help="where the image was on the screen")
        add("--offset", metavar="[VIEWER=]DX,DY", action="append", help="in the file's units")
        add("--from-ms", metavar="MS")
        add("--to-ms", metavar="MS")
        add("--keep-early", action="store_true", help="keep a fixation that began before the image")
        self.add_reading_arguments(parser)

    def handle(self, *, name: str, paths: list[Path], **options: Any) -> None:
        collection = find_collection(name)
        repeats = repeats_from(replace=options["replace"], keep_both=options["keep_both"])
        choices = with_matches(self.choices_from(options | {"repeats": repeats}), options)
        refused = []
        with tempfile.TemporaryDirectory() as scratch:
            files = self.read(paths, scratch, choices, saved_mappings(collection))
            together = unattended.plan_as_chosen(collection, files, choices, options["viewer"])
            for file in files:
                try:
                    if unattended.is_passed_over(file, files):
                        self.say(f"Passed over: {file.problem}")
                    else:
                        self.import_file(file, together, options["dry_run"])
                except UserError as error:
                    self.say(str(error))
                    refused.append(file.name)
        if refused:
            raise UserError(f"Nothing was stored from {some_of(refused)}.")

    def import_file(self, file: GazeFile, together: Plan, is_dry_run: bool) -> None:
        """On its own, so that a refusal stops no other. Some doubts show only beside the others."""
        if file.recording is None:
            raise UserError(file.problem)
        collection, choices = together.collection, together.choices
        if not file.recording.mapping and any(each.recording.mapping for each in together.files):
            reading = replace(choices.reading, mapping=None)  # It is for the others.
            choices = choices.model_copy(update={"mapping_name": "", "reading": reading})
        plan = together if len(together.files) == 1 else Plan(collection, [file], choices)
        beside_others = next(each for each in together.files if each.file is file)
        for note in unattended.unmatched_notes(collection, plan):
            self.say(note)
        if questions := list(dict.fromkeys([*plan.questions, *plan.confirmations(beside_others)])):
            raise UserError(f"{' '.join(questions[:3])} (--help lists the flags.)")
        for note in unattended.reading_notes(plan):
            self.say(note)
        if is_dry_run:
            for shown in plan.stimuli.values():
                images = ", ".join(part.image for part in shown.parts) or "no image"
                counts = f"{shown.on_image:,} of {count_of(shown.fixations, 'fixation')}"
                self.stdout.write(f"{file.name}: {shown.name or '(unnamed)'} -> {images}, {counts}")
            self.stdout.write(f"{file.name}, if it is imported: {beside_others.account}")
            return
        self.report(*store(plan), is_afresh=plan.is_afresh)

    def report(self, stored: Stored, *, is_afresh: bool) -> None:
        if stored.repeats:
            self.say(
                f"Kept {count_of(stored.repeats, 'viewing')} beside an earlier one of the same "
                "viewer, image, task and trial."
            )
        if stored.already_there and not is_afresh:
            self.say("Viewings that were already there keep their placement, unless you --replace.")
        self.stdout.write(f"{stored}\n{stored.name}: {stored.account}")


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
    for pair in options["rename_viewer"] or []:
        old, _, new = map(str.strip, clean_name(pair).partition("="))
        if not (old and new):
            raise UserError("--rename-viewer takes OLD=NEW.")
        choices.renamed[old] = new
    if options["trials"]:
        choices.trial_table = read_trial_table(options["trials"])
    return choices
