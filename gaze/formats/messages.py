"""What an experiment's script told the tracker: its trials, their variables, and what they showed.

EyeLink's Data Viewer and OpenSesame have conventions for this, which scripts use with any tracker.
They send TRIALID before the recording starts, after it, several times in one recording, or never.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from cbir.regions.features.regions import Box
from gaze.formats.gathering import Gathering
from gaze.formats.media import rectangle, to_number
from gaze.formats.recording import Stimulus
from gaze.formats.stimulus_names import MEDIA_NAME, image_variables, is_image
from gaze.formats.timed_trials import SAME_PAGE_MS, Load, Showing, pages

SAME_START_MS = 100
"""A message this soon after a start is part of that start."""

_VARIABLE = re.compile(r"(?:(?:!V\s+)?TRIAL_VAR|var)\s+(\S+)\s+(.*)")
_LIST = re.compile(r"(?:!V\s+)?TRIAL_VAR_(LABELS|DATA)\s+(.*)")
_IMAGE_LOAD = re.compile(r"!V\s+IMGLOAD\s+(FILL|CENTER|TOP_LEFT)\s+(.+?)((?:\s+-?[\d.]+){0,4})")
_TRIAL_END = re.compile(r"TRIAL_RESULT|stop_trial|blank_screen")
_IMAGE_END = re.compile(r"(?i)((\w+_|image |stimulus )(off|offset|end|stop)|(end|stop)_\w+)[\s:]")
_TRACKERS_OWN = re.compile(
    r"!|UE-|RECCFG|ELCL|THRESHOLDS|PUPIL_DATA|CAMERA_|VALIDATE|DRIFTCORRECT|RETRACE|V_TRIAL"
)


@dataclass
class _Trial:
    """Its variables often come after its recording."""

    start: float = -math.inf
    task: str = ""
    """As the trials before left it."""
    tasks: list[tuple[float, str]] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    loads: list[Load] = field(default_factory=list)
    mentions: list[Load] = field(default_factory=list)
    """Other messages that name a media file."""
    onsets: list[tuple[float, str]] = field(default_factory=list)
    """Of the user's onset message."""
    displays: list[float] = field(default_factory=list)
    """When DRAW_LIST or SYNCTIME marked a new one."""
    ends: list[float] = field(default_factory=list)
    is_recorded: bool = False

    def task_at(self, time: float) -> str:
        """A trial's only task message holds for all of it."""
        told = [task for at, task in self.tasks if at <= time + SAME_START_MS]
        return self.tasks[0][1] if len(self.tasks) == 1 else [self.task, *told][-1]


@dataclass
class Block:
    """From the start of a recording to its end."""

    trials: list[_Trial]
    start: float
    end: float = math.inf


class MessageLog:
    """Tell it of starts, stops and messages in the file's order. Then ask for `showings`."""

    def __init__(self, gathering: Gathering) -> None:
        self.blocks: list[Block] = []
        self.open: Block | None = None
        self.screen: Box | None = None
        """In the coordinates of IMGLOAD."""
        self._gathering, self._options = gathering, gathering.options
        self._trial = _Trial()
        self._labels: list[str] = []
        self._leading: set[str] = set()
        """The variables that this script sends before each recording."""
        self._for_next: dict[str, str] = {}
        self._image_variables: list[str] | None = None

    @property
    def variables(self) -> list[str]:
        return sorted({name for trial in self._trials for name in trial.variables})

    @property
    def _trials(self) -> list[_Trial]:
        return [trial for block in self.blocks for trial in block.trials]

    def start(self, time: float) -> Block:
        last = self._trial
        if not self.blocks and "TRIALID" not in last.variables:
            self._leading = set(last.variables)
        if last.is_recorded and ("TRIALID" not in last.variables or self._for_next):
            # Each block is a trial, and keeps what was loaded since the last.
            loads = [load for load in last.loads if load.time >= self.blocks[-1].end]
            self._trial = _Trial(task=last.task_at(math.inf), loads=loads)
            if self._leading:
                self._trial.tasks = [each for each in last.tasks if each[0] >= self.blocks[-1].end]
                last.tasks = last.tasks[: len(last.tasks) - len(self._trial.tasks)]
        self._trial.variables |= self._for_next
        self._trial.is_recorded, self._for_next = True, {}
        self.open = Block([self._trial], time)
        self.blocks.append(self.open)
        return self.open

    def stop(self, time: float) -> None:
        if self.open:
            self.open.end, self.open = time, None

    def add(self, time: float, text: str) -> None:
        if math.isnan(time):
            return
        if text.startswith("TRIALID"):
            self._next_trial(time, {"TRIALID": text.removeprefix("TRIALID").strip()})
        elif text.startswith("start_trial") and self.open and self._trial.ends:
            self._next_trial(time, {})
        trial, options = self._trial, self._options
        if options.onset_message and text.startswith(options.onset_message):
            trial.onsets.append((time, text.removeprefix(options.onset_message).strip(" \t:=_")))
            self._gathering.has_onset_message = True
        elif options.end_message and text.startswith(options.end_message):
            trial.ends.append(time)
        if task := options.task_in(text):
            trial.tasks.append((time, task))
        elif not text.startswith("TRIALID"):
            self._read(time, text)

    def _next_trial(self, time: float, variables: dict[str, str]) -> None:
        last = self._trial
        self._trial = _Trial(time, last.task_at(math.inf), variables=variables)
        if not self.open:
            return
        if time - self.open.start <= SAME_START_MS:
            self._trial.start, self.open.trials = self.open.start, []
            if "TRIALID" not in last.variables or self._leading:
                led = {name: v for name, v in last.variables.items() if name in self._leading}
                self._trial.variables = led | variables
        self._trial.is_recorded = True
        self.open.trials.append(self._trial)

    def _read(self, time: float, text: str) -> None:
        trial = self._trial
        if variable := _VARIABLE.fullmatch(text):
            self._set(variable[1], variable[2])
        elif listed := _LIST.fullmatch(text):
            self._read_list(listed[1], listed[2])
        elif load := _IMAGE_LOAD.fullmatch(text):
            trial.loads.append(Load(time, _stimulus(load, self.screen)))
        elif re.match(r"!V\s+CLEAR", text):
            trial.loads.append(Load(time, None))
        elif re.match(r"!V\s+DRAW_LIST", text):
            trial.displays.append(time)
        elif sync := re.fullmatch(r"SYNCTIME(?:\s+(-?\d+))?", text):
            trial.displays.append(time - to_number(sync[1] or 0))
        elif _TRIAL_END.match(text):
            trial.ends.append(time)
        elif self.open and not _TRACKERS_OWN.match(text):
            if MEDIA_NAME.fullmatch(text) or is_image(text):
                trial.mentions.append(
                    Load(time, None if _IMAGE_END.match(text) else Stimulus(text))
                )
            elif len(self._gathering.messages) < 1000:
                self._gathering.messages[text[:40]] += 1

    def _set(self, name: str, value: str) -> None:
        is_for_next = name in self._leading and self._trial.is_recorded and not self.open
        (self._for_next if is_for_next else self._trial.variables)[name] = value

    def _read_list(self, kind: str, text: str) -> None:
        words = [quoted or word for quoted, word in re.findall(r'"([^"]*)"|(\S+)', text)]
        if kind == "LABELS":
            self._labels = words
            return
        labels = self._labels or [str(number) for number in range(1, len(words) + 1)]
        images = [number for number, word in enumerate(words) if is_image(word)]
        if len(words) > len(labels) and len(images) == 1:
            # An image's name with spaces in it was sent without quotes.
            first = max(images[0] - (len(words) - len(labels)), 0)
            words[first : images[0] + 1] = [" ".join(words[first : images[0] + 1])]
        for label, word in zip(labels, words, strict=False):
            self._set(label, word)

    def value_in(self, block: Block, variable: str | None) -> str:
        """As the block last set it, or else the nearest before it, or after."""
        at = self.blocks.index(block) if variable else 0
        blocks = [*self.blocks[at::-1], *self.blocks[at:]] if variable else []
        values = (t.variables.get(variable or "") for b in blocks for t in reversed(b.trials))
        return next(filter(None, values), "")

    def showings(self, block: Block) -> list[Showing]:
        return [
            showing._replace(
                task=trial.variables.get(self._options.task_column or "")
                or trial.task_at(showing.time)
            )
            for trial in block.trials
            for showing in self._showings(trial, block)
        ]

    def _showings(self, trial: _Trial, block: Block) -> list[Showing]:
        chosen = self._options.stimulus_column
        loaded = [] if chosen else pages(trial.loads)
        during = [page for page in loaded if page.time < block.end]
        shown: tuple[Load, ...] = ()
        if not any(page.loads for page in during):
            late = [page for page in loaded if page.loads and "TRIALID" in trial.variables]
            # Some scripts name the image once the recording is over.
            stimuli = [load.stimulus for load in late[0].loads] if late else self._named(trial)
            shown = tuple(Load(-math.inf, stimulus) for stimulus in stimuli)
            is_mentioned = any(load.stimulus for load in trial.mentions)
            during = pages(trial.mentions) if is_mentioned and not (shown or chosen) else []
            mentioned = [m.time for m in trial.mentions if shown and _names(m, shown[0])]
            onsets = self._onsets(trial, block, mentioned)
        elif self._options.onset_message or during[-1].time <= block.start:
            onsets = self._onsets(trial, block, [])
        else:
            onsets = []
        ends = [*trial.ends, *(x.time for x in (*trial.loads, *trial.mentions) if not x.stimulus)]

        def gone(after: float, later: list[float]) -> float:
            return next((end for end in later if after + SAME_PAGE_MS < end < block.end), math.inf)

        if during and not onsets:
            ends = sorted(trial.ends)
            timed = (p._replace(gone=gone(np.fmax(p.time, block.start), ends)) for p in during)
            return [Showing(trial.start), *timed]
        if not onsets:
            first = np.fmax(trial.start, block.start)
            return [
                Showing(trial.start, shown, gone=gone(first + SAME_START_MS, sorted(trial.ends)))
            ]
        found: list[Showing] = []
        for time, text in onsets:
            page = [p for p in during if p.loads and p.time <= time + SAME_START_MS][-1:]
            page = page or [p for p in during if p.loads][:1]
            changes = [p.time for p in during if page and p.time > max(page[0].time, time)]
            loads = tuple(load._replace(time=-math.inf) for p in page for load in p.loads) or shown
            if is_image(text) and not (chosen or any(load.stimulus for load in trial.loads)):
                loads = (Load(-math.inf, Stimulus(text)),)
            if not found or found[-1].gone <= time or found[-1].loads != loads:
                if not self._options.end_message:
                    changes += [each for each in trial.displays if each > time + SAME_START_MS]
                until = gone(time, sorted([*ends, *changes]))
                found.append(Showing(time if found else trial.start, loads, "", time, until))
        return found

    def _named(self, trial: _Trial) -> Sequence[Stimulus | None]:
        if self._image_variables is None:
            chosen = self._options.stimulus_column
            with_no_load = (t for t in self._trials if not any(x.stimulus for x in t.loads))
            self._image_variables, questions = (
                ([chosen], []) if chosen else image_variables(t.variables for t in with_no_load)
            )
            self._gathering.questions += questions
        values = (trial.variables.get(name, "") for name in self._image_variables)
        is_name = bool if self._options.stimulus_column else is_image
        return [Stimulus(value) for value in values if is_name(value)][:1]

    def _onsets(
        self, trial: _Trial, block: Block, mentioned: list[float]
    ) -> list[tuple[float, str]]:
        """When the image appeared, where no IMGLOAD in the recording says."""

        def inside(time: float) -> bool:
            return not time < block.start - SAME_START_MS and time < block.end

        if self._options.onset_message:
            return [onset for onset in trial.onsets if inside(onset[0])] or [(math.nan, "")]
        times = sorted(filter(inside, mentioned[:1] or trial.displays))
        end = min((end for end in trial.ends if times and end > times[0]), default=math.inf)
        if any(times[0] + SAME_START_MS < time < end - SAME_PAGE_MS for time in times):
            self._gathering.ask_for_message(
                "A trial has several displays. Give the message that marks the image's onset."
            )
        return [(time, "") for time in times[:1]]


def _names(mention: Load, shown: Load) -> bool:
    name = re.split(r"[/\\]", shown.stimulus.name)[-1] if shown.stimulus else ""
    return bool(mention.stimulus and mention.stimulus.name.endswith(name))


def _stimulus(load: re.Match[str], screen: Box | None) -> Stimulus:
    """In pixels from the screen's top left."""
    mode, name = load[1], load[2].strip('"')
    numbers = [to_number(word) for word in load[3].split()]
    if mode == "FILL":
        whole = screen and rectangle(0, 0, abs(screen.width), abs(screen.height))
        return Stimulus(name, whole, is_stretched=True)
    point = None
    if len(numbers) >= 2:
        point = from_top_left(numbers[0], numbers[1], screen)
    if point and len(numbers) == 4:
        back, (width, height) = 0.5 if mode == "CENTER" else 0, numbers[2:]
        place = rectangle(point[0] - back * width, point[1] - back * height, width, height)
        return Stimulus(name, place)
    if mode == "TOP_LEFT":
        return Stimulus(name, corner=point or (0, 0))
    middle = screen and (abs(screen.width) / 2, abs(screen.height) / 2)
    return Stimulus(name, centre=point or middle)


def from_top_left(x: float, y: float, screen: Box | None) -> tuple[float, float]:
    """`screen` has its top left corner, and a negative height if y grows upwards."""
    if screen is None:
        return x, y
    across, down = math.copysign(1, screen.width), math.copysign(1, screen.height)
    return (x - screen.x) * across, (y - screen.y) * down
