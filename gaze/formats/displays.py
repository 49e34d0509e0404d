"""What one trial of an experiment's script showed, and from when to when."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from gaze.formats.recording import ReadOptions, Stimulus
from gaze.formats.stimulus_names import is_image, is_same_image
from gaze.formats.timed_trials import SAME_PAGE_MS, Load, Showing, pages

SAME_START_MS = 100
"""A message this soon after a start is part of that start."""
_AFTERWARDS = re.compile(r"(?i)resp|answer|click|chose|choice|select")


class SeveralDisplays(Exception):
    """Any of which could be the image."""


@dataclass
class ScriptTrial:
    start: float = -math.inf
    """If it began inside a recording."""
    variables: dict[str, str] = field(default_factory=dict)
    loads: list[Load] = field(default_factory=list)
    """Of IMGLOAD and CLEAR."""
    mentions: list[Load] = field(default_factory=list)
    """Other messages, during a recording, that name a media file."""
    onsets: list[tuple[float, str]] = field(default_factory=list)
    """Each of the user's onset messages, with the rest of its text."""
    sync_times: list[float] = field(default_factory=list)
    draw_lists: list[float] = field(default_factory=list)
    ends: list[float] = field(default_factory=list)


class Displays:
    """Of a trial during one recording. `named` is the image that its variables give, or ""."""

    def __init__(
        self, trial: ScriptTrial, named: str, start: float, end: float, options: ReadOptions
    ) -> None:
        self._trial, self._options, self._end = trial, options, end
        self._start = trial.start if math.isnan(start) else max(start, trial.start)
        self._named = named
        loaded = pages(trial.loads)
        if options.stimulus_column:
            loaded = [_only(page, named) for page in loaded]
        # Some scripts name the image only as the recording ends, or afterwards.
        over = min([end, *(t for t in trial.ends if t > self._start + SAME_START_MS)])
        self._pages = [page for page in loaded if page.time < over - SAME_START_MS]
        self._is_loaded = any(page.loads for page in self._pages)
        self._untimed = next((page.loads for page in loaded if page.loads), ())
        self._untimed = self._untimed or ((Load(0, Stimulus(named)),) if named else ())
        if self._is_loaded:
            self._pages = [page for page in loaded if page.time < end]
        else:
            is_mentioned = not (self._untimed or options.stimulus_column)
            self._pages = pages(self._during(trial.mentions)) if is_mentioned else []

    def showings(self) -> list[Showing]:
        trial = self._trial
        if onsets := self._onsets():
            return self._from_onsets(onsets)
        if any(page.loads for page in self._pages):
            ended = (p._replace(gone=self._gone(max(p.time, self._start))) for p in self._pages)
            return [Showing(trial.start), *ended]
        if trial.sync_times or trial.draw_lists:  # It was shown in the trial's other recording.
            return [Showing(trial.start)]
        gone = self._gone(self._start + SAME_START_MS)
        return [Showing(trial.start, _from_the_start(self._untimed), gone=gone)]

    def _is_during(self, time: float) -> bool:
        return self._start - SAME_START_MS <= time < self._end

    def _during(self, loads: list[Load]) -> list[Load]:
        return [load for load in loads if self._is_during(load.time)]

    def _gone(self, after: float, others: Iterable[float] = ()) -> float:
        ends = (*self._trial.ends, *others)
        return min((t for t in ends if after + SAME_PAGE_MS < t < self._end), default=math.inf)

    def _onsets(self) -> list[tuple[float, str]]:
        """When the image appeared, unless the messages that name it say so themselves."""
        trial = self._trial
        if self._options.onset_message:
            return [each for each in trial.onsets if self._is_during(each[0])] or [(math.nan, "")]
        shown = [page for page in self._pages if page.loads]
        times = [*trial.sync_times, *trial.draw_lists]
        if shown and not (self._is_loaded and shown[-1].time <= self._start):
            # One that was loaded as the recording began may yet have been shown later.
            is_at_start = len(shown) == 1 and shown[0].time <= self._start + SAME_START_MS
            later = shown[0].time + SAME_START_MS
            times = [time for time in trial.sync_times if is_at_start and time > later]
            times = times if times == trial.sync_times else []
        times = sorted(filter(self._is_during, times))
        if times and any(
            times[0] + SAME_START_MS < t < self._gone(times[0]) - SAME_PAGE_MS for t in times
        ):
            raise SeveralDisplays
        if not (times or shown):
            times = [
                each.time
                for each in self._during(trial.mentions)
                if each.stimulus
                and is_same_image(each.stimulus.name, self._named)
                and not _AFTERWARDS.match(each.stimulus.name)
            ]
        return [(time, "") for time in times[:1]]

    def _from_onsets(self, onsets: list[tuple[float, str]]) -> list[Showing]:
        trial, found, last = self._trial, list[Showing](), -math.inf
        shown = [page for page in self._pages if page.loads]
        for time, text in onsets:
            is_repeated, last = time - last <= SAME_START_MS, time
            if is_repeated:  # Some scripts send it with every frame.
                continue
            page = [each for each in shown if each.time <= time + SAME_START_MS][-1:] or shown[:1]
            loads = page[0].loads if page else self._untimed
            if is_image(text) and not (self._is_loaded or self._options.stimulus_column):
                loads = (Load(0, Stimulus(text)),)
            changes = [each.time for each in (*trial.loads, *trial.mentions) if not each.stimulus]
            changes += [each.time for each in self._pages if page and each.time > page[0].time]
            if not self._options.end_message:
                changes += [each for each in trial.draw_lists if each > time + SAME_START_MS]
            begins = time if found else trial.start
            found.append(
                Showing(begins, _from_the_start(loads), "", time, self._gone(time, changes))
            )
        return found


def _from_the_start(loads: tuple[Load, ...]) -> tuple[Load, ...]:
    return tuple(load._replace(time=-math.inf) for load in loads)


def _only(page: Showing, name: str) -> Showing:
    """With the image of this name alone, under that name."""
    same = (x for x in page.loads if x.stimulus and is_same_image(x.stimulus.name, name))
    loads = tuple(x._replace(stimulus=replace(x.stimulus, name=name)) for x in same if x.stimulus)
    return page._replace(loads=loads)
