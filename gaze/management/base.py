"""What `inspect_gaze` and `import_gaze` share: the flags for reading a file, and its progress."""

from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from cbir.common.command import LookalikeCommand
from cbir.lib.errors import UserError
from gaze.formats.bundle import GazeFile, read_files
from gaze.formats.mapped import ROLES
from gaze.formats.recording import ColumnMapping
from gaze.importing.choices import Choices
from gaze.importing.choices_form import DETECTION_NUMBERS, FRAMES, ChoicesForm


class GazeCommand(LookalikeCommand):
    def add_reading_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument_group("reading").add_argument
        add("--viewer-column", metavar="NAME")
        add("--stimulus-column", metavar="NAME", help="a column, or a trial variable")
        add("--task-column", metavar="NAME", help="a column, or a trial variable")
        add("--task-event", metavar="START", help="events that start with this name the task")
        add("--onset-message", metavar="START", help="the image appears at such a message")
        add("--end-message", metavar="START", help="the image goes at such a message")
        add("--eye", help="left or right")
        add("--screen", metavar="WxH")
        add("--y-axis", help="up or down, for BIDS from the screen's centre")
        add("--detect", metavar="NAME=VALUE", action="append", help="a setting of detection")
        add(
            "--column",
            metavar="ROLE=NAME",
            action="append",
            help=f"or its number; roles: {', '.join(ROLES)}",
        )
        add("--frame", help=f"of mapped x and y: {', '.join(FRAMES)}")
        add("--time-unit", help="of mapped times: ms (default), s or us")
        add("--duration-unit", help="of mapped durations, if it is another")
        add("--clock", help="of mapped times: trial or session (default: as the data shows)")

    def choices_from(self, options: dict[str, Any]) -> Choices:
        data = dict(options)
        for flag, prefix, known in (
            ("detect", "", ["method", *DETECTION_NUMBERS]),
            ("column", "column_", ROLES),
        ):
            for pair in options[flag] or []:
                name, _, value = pair.partition("=")
                if name not in known or not value:
                    raise UserError(f"--{flag} takes NAME=VALUE, for one of: {', '.join(known)}.")
                data[prefix + name] = value
        return ChoicesForm(data).applied_to(Choices())

    def read(
        self,
        paths: Sequence[Path],
        scratch: str,
        choices: Choices,
        mappings: Mapping[str, ColumnMapping],
    ) -> list[GazeFile]:
        with tqdm(desc="Reading", total=1, delay=2, bar_format="{l_bar}{bar}| {remaining}") as bar:
            return read_files(
                paths, Path(scratch), choices.reading, mappings, lambda to: bar.update(to - bar.n)
            )
