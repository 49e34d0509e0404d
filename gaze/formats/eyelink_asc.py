"""EyeLink ASC: recording blocks of samples and events, with messages between and inside them."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from cbir.lib.errors import UserError
from cbir.lib.geometry import Box, Size
from gaze.formats.export_file import ExportFile
from gaze.formats.media import numbers_in, screen_size, to_number, viewer_from
from gaze.formats.messages import Block, MessageLog, from_top_left
from gaze.formats.recording import Frame, Heading, LeftOut, ReadOptions, Recording
from gaze.formats.samples import Tracking
from gaze.formats.timed_trials import TimedTrials

_OWN_LINE = re.compile(r"\*\* CONVERTED FROM|(MSG|START|EFIX\s+[LR])\s+\d")
_MESSAGE = re.compile(r"MSG\s+(\S+)\s+(?:(-?\d+)\s+)?(.*)")


@dataclass
class _Recorded:
    block: Block
    eyes: list[str]
    screen: Box | None
    """In the coordinates of gaze."""
    pixels_per_degree: float | None = None
    not_in_pixels: set[str] = field(default_factory=set)
    fixations: dict[str, list[list[float]]] = field(default_factory=lambda: defaultdict(list))

    def dwell(self, eye: str) -> float:
        return sum(row[2] for row in self.fixations.get(eye, []) if not math.isnan(sum(row)))


def read(file: ExportFile, options: ReadOptions) -> Recording | None:
    if not any(map(_OWN_LINE.match, file.head)):
        return None
    trials = TimedTrials(options, Frame.SCREEN)
    lines = _Lines(trials)
    for line in file.lines():
        lines.read(line)
    blocks, log = lines.blocks, lines.log
    if not any(each.fixations for each in blocks):
        _detect_from_samples(file, blocks, trials)
    if not any(each.fixations for each in blocks) and any(b.not_in_pixels for b in blocks):
        raise UserError(
            f"{file.name} is in head-referenced or raw units, not screen pixels. "
            "Convert the EDF again with gaze positions, which is edf2asc's default."
        )

    eye = trials.choose_eye({eye: sum(each.dwell(eye) for each in blocks) for eye in "LR"})
    viewer = log.viewer() or viewer_from(file.name)
    for number, each in enumerate(blocks, 1):
        used = trials.eye_in_trial(eye, {side: each.dwell(side) for side in "LR"})
        rows = each.fixations.pop(used, [])
        trials.skip(sum(map(len, each.fixations.values())), LeftOut.OTHER_EYE)
        rows = [[*from_top_left(x, y, each.screen), *times] for x, y, *times in rows]
        heading = Heading(viewer, str(number), screen=_size(each.screen))
        showings, start, end = log.showings(each.block), each.block.start, each.block.end
        trials.add_fixations(heading, np.reshape(rows, (-1, 4)), showings, start, end)
    by_eye = lines.tracking.quality()
    recording = trials.finish(
        "eyelink-asc",
        columns=log.variables,
        uses_screen=lines.has_two_screens,
        names_no_viewer=not options.viewer_column,
    )
    if measured := by_eye.get(eye) or next(iter(by_eye.values()), None):
        recording.quality[viewer] = measured
    return recording


class _Lines:
    def __init__(self, trials: TimedTrials) -> None:
        self.blocks: list[_Recorded] = []
        self.log = MessageLog(trials)
        self.tracking = Tracking()
        """By eye."""
        self.has_two_screens = False
        self._trials = trials
        self._screens: dict[str, Box] = {}

    def read(self, line: str) -> None:
        if line[0].isdigit() and self.log.open:
            for eye, time, x, _ in _eye_samples(line, self.blocks[-1].eyes):
                # A lost sample is written too, so a wait is not the eye's doing.
                self.tracking.add(eye, len(self.blocks), time, math.isnan(x), may_pause=True)
        elif message := _MESSAGE.match(line):
            # An offset says how long before the message its event happened.
            self._message(to_number(message[1]) - to_number(message[2] or 0), message[3].strip())
        elif line[0].isupper() and len(words := line.split()) > 1:
            self._event(words[0], words[1:])

    def _event(self, kind: str, words: list[str]) -> None:
        if kind == "START":
            self._start(to_number(words[0]), [w[0] for w in words if w in ("LEFT", "RIGHT")])
        elif kind == "EFIX":
            if not self.blocks:
                self._start(math.nan, [words[0]])
            if len(words) < 6 or "EVENTS" in self.blocks[-1].not_in_pixels:
                self._trials.skip(1, LeftOut.NO_POSITION)
            else:
                row = [to_number(words[i]) for i in (4, 5, 3, 1)]
                self.blocks[-1].fixations[words[0]].append(row)
        elif kind in ("EVENTS", "SAMPLES") and self.log.open and words[0] != "GAZE":
            self.blocks[-1].not_in_pixels.add(kind)
        elif kind == "END" and self.log.open:
            self.log.stop(to_number(words[0]))
            resolution = numbers_in(" ".join(words).partition("RES")[2], 1)[0]
            self.blocks[-1].pixels_per_degree = resolution if resolution > 0 else None

    def _start(self, time: float, eyes: list[str]) -> None:
        self.blocks.append(_Recorded(self.log.start(time), eyes, self._screen("GAZE")))

    def _message(self, time: float, text: str) -> None:
        if not text.startswith(("GAZE_COORDS", "DISPLAY_COORDS")):
            self.log.add(time, text)
        elif screen := _screen_in(text):
            self._screens[text.partition("_")[0]] = screen
            self.log.screen = self._screen("DISPLAY", may_ask=False)
            if self.log.open:
                self.blocks[-1].screen = self._screen("GAZE")

    def _screen(self, kind: str, may_ask: bool = True) -> Box | None:
        """With the corner that this kind of message gives, or else the other kind."""
        screen = self._screens.get(kind) or next(iter(self._screens.values()), None)
        sizes = {_size(each) for each in self._screens.values()}
        if screen is None or len(sizes) == 1:
            return screen
        self.has_two_screens = True
        if given := self._trials.options.screen:
            width, height = np.copysign(given, screen[2:])
            return screen._replace(width=width, height=height)
        if may_ask:
            told = " and ".join(sorted("{}x{}".format(*size) for size in sizes if size))
            self._trials.questions.append(
                f"GAZE_COORDS and DISPLAY_COORDS give two sizes, {told}. Give the screen's size."
            )
        return screen


def _screen_in(text: str) -> Box | None:
    left, top, right, bottom = numbers_in(text, 4)
    # The far corner should be the last pixel, but many scripts send the size. Screens are even.
    width, height = (math.copysign(abs(n) + abs(n) % 2, n) for n in (right - left, bottom - top))
    return Box(left, top, width, height) if abs(width) >= 1 and abs(height) >= 1 else None


def _size(screen: Box | None) -> Size | None:
    return screen and screen_size(abs(screen.width), abs(screen.height))


def _eye_samples(line: str, eyes: list[str]) -> Iterator[tuple[str, float, float, float]]:
    """A sample line has the time, and then x, y and pupil size for each eye."""
    words = line.split()
    for eye, x, y in zip(eyes, words[1::3], words[2::3], strict=False):
        yield eye, to_number(words[0]), to_number(x), to_number(y)


def _detect_from_samples(file: ExportFile, blocks: list[_Recorded], trials: TimedTrials) -> None:
    remaining = (each for each in blocks if not math.isnan(each.block.start))
    block: _Recorded | None = None
    samples: dict[str, array[float]] = {}

    def end_block() -> None:
        trials.detector.pixels_per_degree = block.pixels_per_degree if block else None
        for eye, values in samples.items():
            if block and len(found := trials.detector.detect(values)):
                block.fixations[eye] = found.tolist()

    for line in file.lines():
        if line[0].isdigit():
            for eye, *sample in _eye_samples(line, list(samples)):
                samples[eye].extend(sample)
        elif (start := re.match(r"START\s+(\S+)", line)) and not math.isnan(to_number(start[1])):
            end_block()
            block = next(remaining)
            eyes = [] if "SAMPLES" in block.not_in_pixels else block.eyes
            samples = {eye: array("d") for eye in eyes}
    end_block()
