"""EyeLink ASC: recording blocks of samples and events, with messages between and inside them."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from cbir.errors import UserError
from cbir.regions.features.regions import Size
from gaze.formats.export_file import ExportFile
from gaze.formats.media import IMAGE_NAME, rectangle, screen_size, to_number, viewer_from
from gaze.formats.recording import Frame, Heading, ReadOptions, Recording, Stimulus, Trial
from gaze.formats.samples import Detector, Tracking
from gaze.formats.timed_trials import Showing, choose_eye, cut_into_trials, eye_note

SAME_PAGE_MS = 20
"""Images loaded this close together were shown together."""

_OWN_LINE = re.compile(r"\*\* CONVERTED FROM|(MSG|START|EFIX\s+[LR])\s+\d")
_MESSAGE = re.compile(r"MSG\s+(\S+)\s+(?:(-?\d+)\s+)?(.*)")
_IMAGE_LOAD = re.compile(r"!V\s+IMGLOAD\s+(FILL|CENTER|TOP_LEFT)\s+(.+?)((?:\s+-?[\d.]+){0,4})")


@dataclass
class _Trial:
    """From one TRIALID to the next. Its variables often come after its recording."""

    task: str = ""
    showings: list[Showing] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)


@dataclass
class _Block:
    trial: _Trial
    screen: Size | None
    start: float
    eyes: list[str]
    end: float = math.inf
    not_in_pixels: set[str] = field(default_factory=set)
    fixations: dict[str, list[list[float]]] = field(default_factory=lambda: defaultdict(list))


def read(file: ExportFile, options: ReadOptions) -> Recording | None:
    if not any(map(_OWN_LINE.match, file.head)):
        return None
    tracking = Tracking()
    blocks = _read_events(file, options, tracking)
    detector = Detector(options.detection)
    if not any(block.fixations for block in blocks):
        _detect_from_samples(file, blocks, detector)
    if not any(block.fixations for block in blocks) and any(b.not_in_pixels for b in blocks):
        raise UserError(
            f"{file.name} is in head-referenced or raw units, not screen pixels. "
            "Convert the EDF again with gaze positions, which is edf2asc's default."
        )

    dwell = {eye: sum(f[2] for b in blocks for f in b.fixations.get(eye, [])) for eye in "LR"}
    eye = choose_eye(dwell, options)
    trials: list[Trial] = []
    without_position = 0
    for number, block in enumerate(blocks, 1):
        rows = block.fixations.get(eye) or next(iter(block.fixations.values()), [])
        fixations = np.array(rows).reshape(-1, 4)
        usable = ~np.isnan(fixations.sum(axis=1)) & (fixations[:, 2] >= 0)
        without_position += int((~usable).sum())
        heading, showings = _describe(block, str(number), viewer_from(file.name), options)
        trials += cut_into_trials(heading, fixations[usable], block.start, showings)
    notes = [eye_note(eye)] * all(dwell.values()) + detector.notes()
    by_eye = tracking.quality()
    quality = {viewer_from(file.name): by_eye[e] for e in (*by_eye, eye) if e in by_eye}
    variables = sorted({name for block in blocks for name in block.trial.variables})
    return Recording(
        "eyelink-asc", Frame.SCREEN, trials, without_position, notes, quality, variables
    )


def _read_events(file: ExportFile, options: ReadOptions, tracking: Tracking) -> list[_Block]:
    blocks: list[_Block] = []
    trial, screen, task = _Trial(), None, ""
    for line in file.lines():
        if line[0].isdigit() and blocks and blocks[-1].end == math.inf:
            for eye, time, x, _ in _eye_samples(line, blocks[-1].eyes):
                tracking.add(eye, time, math.isnan(x))
        if not line[0].isupper():
            continue
        kind, *words = line.split()
        if message := _MESSAGE.match(line):
            # An offset says how long before the message its event happened.
            time, text = to_number(message[1]) - to_number(message[2] or 0), message[3].strip()
            if named := options.task_in(text):
                task = trial.task = named
            if text.startswith("TRIALID"):
                trial = _Trial(task, variables={"TRIALID": text.removeprefix("TRIALID").strip()})
            elif text.startswith(("GAZE_COORDS", "DISPLAY_COORDS")):
                screen = _screen(text) or screen
            elif variable := re.fullmatch(r"!V\s+TRIAL_VAR\s+(\S+)\s+(.*)", text):
                trial.variables[variable[1]] = variable[2]
            elif load := _IMAGE_LOAD.fullmatch(text):
                _show(trial, time, _stimulus(load, screen))
        elif kind == "START" and words:
            eyes = [word[0] for word in words if word in ("LEFT", "RIGHT")]
            blocks.append(_Block(trial, screen, to_number(words[0]), eyes))
        elif kind == "EFIX" and len(words) >= 6:
            if not blocks:
                blocks.append(_Block(trial, screen, to_number(words[1]), [words[0]]))
            if "EVENTS" not in blocks[-1].not_in_pixels:
                blocks[-1].fixations[words[0]].append([to_number(words[i]) for i in (4, 5, 3, 1)])
        elif kind in ("EVENTS", "SAMPLES") and blocks and words and words[0] != "GAZE":
            blocks[-1].not_in_pixels.add(kind)
        elif kind == "END" and blocks and words:
            blocks[-1].end = to_number(words[0])
    return blocks


def _detect_from_samples(file: ExportFile, blocks: list[_Block], detector: Detector) -> None:
    remaining = iter(blocks)
    block: _Block | None = None
    samples: dict[str, array[float]] = {}

    def end_block() -> None:
        for eye, values in samples.items():
            if block and len(found := detector.detect(values)):
                block.fixations[eye] = found.tolist()

    for line in file.lines():
        if line[0].isdigit():
            for eye, *sample in _eye_samples(line, list(samples)):
                samples[eye].extend(sample)
        elif re.match(r"START\s+\S", line):
            end_block()
            block = next(remaining)
            eyes = [] if "SAMPLES" in block.not_in_pixels else block.eyes
            samples = {eye: array("d") for eye in eyes}
    end_block()


def _eye_samples(line: str, eyes: list[str]) -> Iterator[tuple[str, float, float, float]]:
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


def _show(trial: _Trial, time: float, stimulus: Stimulus) -> None:
    if trial.showings and abs(time - trial.showings[-1].time) <= SAME_PAGE_MS:
        time, page, _ = trial.showings.pop()
        trial.showings.append(Showing(time, tuple(dict.fromkeys([*page, stimulus]))))
    else:
        trial.showings.append(Showing(time, (stimulus,)))


def _describe(
    block: _Block, number: str, viewer: str, options: ReadOptions
) -> tuple[Heading, list[Showing]]:
    variables, loads = block.trial.variables, block.trial.showings
    showings = [showing for showing in loads if showing.time < block.end]
    if options.stimulus_column:
        showings, names = [], [variables.get(options.stimulus_column, "")]
    else:
        names = [value for value in variables.values() if IMAGE_NAME.fullmatch(value)]
    stimuli = tuple(Stimulus(name) for name in names[:1] if name and not showings)
    if loads and not showings and not options.stimulus_column and "TRIALID" in variables:
        stimuli = loads[0].stimuli  # Some scripts name the image once the recording is over.
    heading = Heading(
        viewer=viewer,
        trial=number,
        task=variables.get(options.task_column or "", block.trial.task),
        stimuli=stimuli,
        screen=block.screen,
    )
    return heading, showings
