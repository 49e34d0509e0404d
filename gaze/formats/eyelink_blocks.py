"""The lines of an ASC file, gathered into recording blocks and the trials that they hold.

Scripts send TRIALID before START, after it, several times in one block, or never.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from cbir.regions.features.regions import Size
from gaze.formats.media import IMAGE_NAME, rectangle, screen_size, to_number
from gaze.formats.recording import ReadOptions, Stimulus
from gaze.formats.samples import Tracking
from gaze.formats.timed_trials import Showing

SAME_PAGE_MS = 20
"""Images loaded this close together were shown together."""
SAME_START_MS = 100
"""A TRIALID this soon after START names the whole block."""

_MESSAGE = re.compile(r"MSG\s+(\S+)\s+(?:(-?\d+)\s+)?(.*)")
_IMAGE_LOAD = re.compile(r"!V\s+IMGLOAD\s+(FILL|CENTER|TOP_LEFT)\s+(.+?)((?:\s+-?[\d.]+){0,4})")


@dataclass
class _Trial:
    """Its variables often come after its recording."""

    start: float = -math.inf
    task: str = ""
    loads: list[Showing] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    is_recorded: bool = False

    def show(self, time: float, stimulus: Stimulus | None) -> None:
        """None clears the screen."""
        page: tuple[Stimulus, ...] = ()
        if self.loads and abs(time - self.loads[-1].time) <= SAME_PAGE_MS:
            time, page, _ = self.loads.pop()
        self.loads.append(
            Showing(time, tuple(dict.fromkeys([*page, stimulus])) if stimulus else ())
        )

    def showings(self, end: float, options: ReadOptions) -> list[Showing]:
        task = self.variables.get(options.task_column or "", self.task)
        pages = [load for load in self.loads if load.stimuli]
        if pages and pages[0].time < end and not options.stimulus_column:
            during = [Showing(self.start, ()), *(load for load in self.loads if load.time < end)]
            return [showing._replace(task=task) for showing in during]
        names = [value for value in self.variables.values() if IMAGE_NAME.fullmatch(value)]
        name = self.variables.get(options.stimulus_column or "", "")
        if not options.stimulus_column:
            if pages and "TRIALID" in self.variables:
                # Some scripts name the image once the recording is over.
                return [Showing(self.start, pages[0].stimuli, task)]
            name = names[0] if names else ""
        return [Showing(self.start, (Stimulus(name),) if name else (), task)]


@dataclass
class Block:
    trials: list[_Trial]
    screen: Size | None
    start: float
    eyes: list[str]
    end: float = math.inf
    not_in_pixels: set[str] = field(default_factory=set)
    fixations: dict[str, list[list[float]]] = field(default_factory=lambda: defaultdict(list))

    def dwell(self, eye: str) -> float:
        return sum(row[2] for row in self.fixations.get(eye, []) if not math.isnan(sum(row)))

    def showings(self, options: ReadOptions) -> list[Showing]:
        return [showing for trial in self.trials for showing in trial.showings(self.end, options)]


class BlockReader:
    def __init__(self, options: ReadOptions) -> None:
        self.blocks: list[Block] = []
        self.tracking = Tracking()
        """By eye."""
        self._options = options
        self._trial = _Trial()
        self._screen: Size | None = None
        self._open: Block | None = None
        self._variables_lead = False

    def read(self, line: str) -> None:
        if line[0].isdigit() and self._open:
            for eye, time, x, _ in eye_samples(line, self._open.eyes):
                self.tracking.add(eye, time, math.isnan(x))
        elif message := _MESSAGE.match(line):
            # An offset says how long before the message its event happened.
            self._message(to_number(message[1]) - to_number(message[2] or 0), message[3].strip())
        elif line[0].isupper() and len(words := line.split()) > 1:
            self._event(words[0], words[1:])

    def _event(self, kind: str, words: list[str]) -> None:
        if kind == "START":
            self._start(to_number(words[0]), [w[0] for w in words if w in ("LEFT", "RIGHT")])
        elif kind == "EFIX" and len(words) >= 6:
            if not self.blocks:
                self._start(to_number(words[1]), [words[0]])
            if "EVENTS" not in self.blocks[-1].not_in_pixels:
                row = [to_number(words[i]) for i in (4, 5, 3, 1)]
                self.blocks[-1].fixations[words[0]].append(row)
        elif kind in ("EVENTS", "SAMPLES") and self._open and words[0] != "GAZE":
            self._open.not_in_pixels.add(kind)
        elif kind == "END" and self._open:
            self._open.end, self._open = to_number(words[0]), None
            if self._variables_lead:
                self._next_unnamed_trial()

    def _start(self, time: float, eyes: list[str]) -> None:
        if not self.blocks:
            self._variables_lead = bool(self._trial.variables)
        if self._trial.is_recorded:
            self._next_unnamed_trial()
        self._trial.is_recorded = True
        self._open = Block([self._trial], self._screen, time, eyes)
        self.blocks.append(self._open)

    def _next_unnamed_trial(self) -> None:
        """With no TRIALID each block is a trial, and keeps what was loaded since the last."""
        if "TRIALID" not in self._trial.variables:
            loads = [load for load in self._trial.loads if load.time >= self.blocks[-1].end]
            self._trial = _Trial(task=self._trial.task, loads=loads)

    def _message(self, time: float, text: str) -> None:
        if text.startswith("TRIALID"):
            name = text.removeprefix("TRIALID").strip()
            self._trial = _Trial(time, self._trial.task, variables={"TRIALID": name})
            if self._open and time - self._open.start <= SAME_START_MS:
                self._trial.start, self._open.trials = self._open.start, []
            if self._open:
                self._open.trials.append(self._trial)
        elif text.startswith(("GAZE_COORDS", "DISPLAY_COORDS")):
            self._screen = _screen(text) or self._screen
        elif variable := re.fullmatch(r"!V\s+TRIAL_VAR\s+(\S+)\s+(.*)", text):
            self._trial.variables[variable[1]] = variable[2]
        elif load := _IMAGE_LOAD.fullmatch(text):
            self._trial.show(time, _stimulus(load, self._screen))
        elif re.match(r"!V\s+CLEAR", text):
            self._trial.show(time, None)
        self._trial.task = self._options.task_in(text) or self._trial.task


def eye_samples(line: str, eyes: list[str]) -> Iterator[tuple[str, float, float, float]]:
    """A sample line has the time, and then x, y and pupil size for each eye."""
    words = line.split()
    for eye, x, y in zip(eyes, words[1::3], words[2::3], strict=False):
        yield eye, to_number(words[0]), to_number(x), to_number(y)


def _screen(text: str) -> Size | None:
    corners = [to_number(word) for word in text.replace("=", " ").split()[1:5]]
    if len(corners) < 4:
        return None
    # The far corner should be the last pixel, but many scripts send the size. Screens are even.
    width, height = (length + length % 2 for length in np.subtract(corners[2:], corners[:2]))
    return screen_size(width, height)


def _stimulus(load: re.Match[str], screen: Size | None) -> Stimulus:
    mode, name = load[1], load[2].strip('"')
    numbers = [to_number(word) for word in load[3].split()]
    if mode == "FILL":
        return Stimulus(name, screen and rectangle(0, 0, *screen))
    if len(numbers) == 4:
        x, y, width, height = numbers
        back = 0.5 if mode == "CENTER" else 0
        return Stimulus(name, rectangle(x - back * width, y - back * height, width, height))
    point = (numbers[0], numbers[1]) if len(numbers) >= 2 else None
    if mode == "TOP_LEFT":
        return Stimulus(name, corner=point or (0, 0))
    return Stimulus(name, centre=point or (screen and (screen.width / 2, screen.height / 2)))
