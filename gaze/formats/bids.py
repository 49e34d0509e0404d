"""BIDS eye tracking: a headless table of one eye's samples, explained by the files beside it."""

import json
import math
import re
from array import array
from pathlib import Path
from typing import Any

import numpy as np

from cbir.errors import UserError
from cbir.library.text_files import read_text
from cbir.regions.features.regions import Floats
from gaze.formats.export_file import ExportFile
from gaze.formats.media import size_in, to_number
from gaze.formats.recording import Frame, Heading, ReadOptions, Recording, Stimulus
from gaze.formats.samples import Detector, Tracking
from gaze.formats.sheet import Sheet
from gaze.formats.timed_trials import Showing, cut_into_trials

_COLUMNS = ["timestamp", "x_coordinate", "y_coordinate"]
_LOST = re.compile(r"(?i)(^|\t)(n/a|nan|\.)\t")
_FRAMES = {("top", "left"): Frame.SCREEN, ("bottom", "left"): Frame.SCREEN_FROM_BOTTOM}


class _Neighbours:
    """The files that apply to a recording: in its folder or above, with no entity that it lacks."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.entities = set(path.name.split("_")[:-1])
        self.used: list[Path] = []

    def find(self, suffix: str) -> list[Path]:
        """The most general first."""
        folders = list(self.path.parents)[:4]
        roots = [i for i, f in enumerate(folders) if (f / "dataset_description.json").exists()]
        found = [
            path
            for folder in reversed(folders[: roots[0] + 1] if roots else folders)
            for path in sorted(folder.glob(f"*{suffix}"), key=lambda path: len(path.name))
            if set(path.name.split("_")[:-1]) <= self.entities
            and path.name.split("_")[-1] == suffix
        ]
        self.used += found
        return found

    def sidecar(self, suffix: str) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for path in self.find(suffix):
            try:
                merged |= json.loads(read_text(path))
            except (ValueError, TypeError) as error:
                raise UserError(f"{path.name} is not a JSON object: {error}.") from error
        return merged

    def entity(self, key: str) -> str:
        return next((e.partition("-")[2] for e in self.entities if e.startswith(f"{key}-")), "")


def read(file: ExportFile, options: ReadOptions) -> Recording | None:
    if not re.search(r"_physio\.tsv(\.gz)?$", file.name):
        return None
    neighbours = _Neighbours(file.path)
    sidecar = neighbours.sidecar("physio.json")
    presentation = _part(neighbours.sidecar("events.json"), "StimulusPresentation")
    frame = _frame(file, sidecar, presentation)
    neighbours.used += _other_eyes(file, sidecar, options)
    samples, notes = _read_samples(file, sidecar)

    first_stamp, unit_ms = samples[0, 0], _time_unit_ms(file, samples[:, 0], sidecar)
    start = np.nan_to_num(to_number(sidecar.get("StartTime"))) * 1000
    samples[:, 0] = (samples[:, 0] - first_stamp) * unit_ms + start
    detector = Detector(options.detection)
    spans = _fixation_spans(neighbours)
    if len(spans):
        spans[:, 0] = (spans[:, 0] - first_stamp) * unit_ms + start
        fixations = _mean_positions(samples, spans)
    else:
        fixations = detector.detect(samples)
    usable = ~np.isnan(fixations.sum(axis=1))

    heading = Heading(
        viewer=neighbours.entity("sub"),
        trial=".".join(filter(None, map(neighbours.entity, ("ses", "run")))),
        task=neighbours.entity("task"),
        screen=size_in(str(presentation.get("ScreenResolution"))),
    )
    events = next((ExportFile(p).sheet("onset") for p in neighbours.find("events.tsv")[-1:]), None)
    columns, showings = (events.header, _showings(events, options)) if events else ([], [])
    trials = list(cut_into_trials(heading, fixations[usable], start, showings))
    notes += detector.notes()
    tracking = Tracking()
    tracking.add_all(heading.viewer, samples)
    lost, used = int((~usable).sum()), tuple(neighbours.used)
    return Recording("bids", frame, trials, lost, notes, tracking.quality(), columns, used)


def _part(sidecar: dict[str, Any], key: str) -> dict[str, Any]:
    return sidecar[key] if isinstance(sidecar.get(key), dict) else {}


def _frame(file: ExportFile, sidecar: dict[str, Any], presentation: dict[str, Any]) -> Frame:
    columns = sidecar.get("Columns")
    if not isinstance(columns, list) or any(name not in columns for name in _COLUMNS):
        raise UserError(
            f"{file.name} needs its _physio.json beside it, with Columns that name "
            f"{', '.join(_COLUMNS)}."
        )
    system = sidecar.get("SampleCoordinateSystem", "gaze-on-screen")
    unit = str(_part(sidecar, "x_coordinate").get("Units", "pixel"))
    origin = tuple(re.findall(r"\w+", str(presentation.get("ScreenOrigin", "top left"))))
    if (
        system != "gaze-on-screen"
        or not unit.startswith(("pix", "px", "a.u"))
        or origin not in _FRAMES
    ):
        raise UserError(
            f"{file.name} is {system}, in {unit}, from the {' '.join(origin)}. Convert it to "
            "gaze-on-screen, in pixels from the top left."
        )
    return _FRAMES[origin]


def _other_eyes(file: ExportFile, sidecar: dict[str, Any], options: ReadOptions) -> list[Path]:
    """The files of the recording's other eyes. Each look counts once, so only one eye is read."""
    eye = str(sidecar.get("RecordedEye", "")).lower()
    if options.eye and eye in ("left", "right") and eye != options.eye:
        raise UserError(f"{file.name} holds the {eye} eye, not the {options.eye}.")
    names = (re.sub(r"recording-eye\d", f"recording-eye{n}", file.name) for n in (1, 2, 3))
    eyes = [path for name in dict.fromkeys(names) if (path := file.path.with_name(name)).exists()]
    if len(eyes) > 1 and not (options.eye and eye):
        tracked = [sum(not _LOST.search(line) for line in ExportFile(p).lines()) for p in eyes]
        best = next(
            p for p, count in zip(eyes, tracked, strict=True) if 1.1 * count >= max(tracked)
        )
        if best != file.path:
            raise UserError(
                f"{file.name} is another eye of {best.name}, and each look should count once. "
                "Use that file, or choose the eye."
            )
    others = [path for path in eyes if path != file.path]
    sidecars = [path.with_name(re.sub(r"\.tsv(\.gz)?$", ".json", path.name)) for path in others]
    return [*others, *filter(Path.exists, sidecars)]


def _read_samples(file: ExportFile, sidecar: dict[str, Any]) -> tuple[Floats, list[str]]:
    positions, notes = [sidecar["Columns"].index(name) for name in _COLUMNS], []
    head = [cells for line in file.head if len(cells := line.split("\t")) > max(positions)]

    def rises(position: int) -> bool:
        return bool((np.diff([to_number(cells[position]) for cells in head]) > 0).all())

    if not rises(positions[0]) and rises(0):
        positions = [0, 1, 2]
        notes.append("The sidecar's Columns do not fit the data, which is read as time, x, y.")
    values = array("d")
    for line in file.lines():
        if len(cells := line.split("\t")) > max(positions):
            values.extend(to_number(cells[position]) for position in positions)
    samples = np.array(values).reshape(-1, 3)
    samples = samples[~np.isnan(samples[:, 0])]
    if len(samples) < 2:
        raise UserError(f"{file.name} has no samples.")
    return samples, notes


def _time_unit_ms(file: ExportFile, stamps: Floats, sidecar: dict[str, Any]) -> float:
    """Seconds, milliseconds or less: whichever makes the steps fit the sampling frequency."""
    step, frequency = np.median(np.diff(stamps)), to_number(sidecar.get("SamplingFrequency"))
    if not (step > 0 and frequency > 0):
        raise UserError(
            f"{file.name} needs rising timestamps, and a SamplingFrequency in its sidecar."
        )
    return 1000.0 ** round(math.log(1000 / frequency / step, 1000))


def _fixation_spans(neighbours: _Neighbours) -> Floats:
    """(n, 2) of the tracker's own fixations: the onset as a timestamp, and the duration in ms."""
    sidecar = neighbours.sidecar("physioevents.json")
    columns = sidecar.get("Columns")
    source = sidecar.get("OnsetSource", sidecar.get("ForeignIndexColumn"))
    spans = []
    if isinstance(columns, list) and source == "timestamp":
        for path in neighbours.find("physioevents.tsv.gz")[-1:]:
            for line in ExportFile(path).lines():
                event = dict(zip(map(str, columns), line.strip().split("\t"), strict=False))
                if event.get("trial_type") == "fixation":
                    spans.append((to_number(event.get("onset")), to_number(event.get("duration"))))
    return np.array([span for span in spans if span[1] >= 0]).reshape(-1, 2) * [1, 1000]


def _mean_positions(samples: Floats, spans: Floats) -> Floats:
    """BIDS gives its fixations no position, so each gets the mean of its samples."""
    tracked = samples[~np.isnan(samples.sum(axis=1))]
    edges = np.column_stack([spans[:, 0], spans.sum(axis=1)]) - 1e-6
    means = [
        tracked[first:last, 1:].mean(axis=0) if last > first else (math.nan, math.nan)
        for first, last in np.searchsorted(tracked[:, 0], edges)
    ]
    return np.column_stack([means, spans[:, 1], spans[:, 0]])


def _showings(sheet: Sheet, options: ReadOptions) -> list[Showing]:
    name = sheet.find_chosen(options.stimulus_column, "stim_file")
    onset, duration = sheet.find("onset"), sheet.find("duration")
    task = sheet.find_chosen(options.task_column)
    events = [
        (sheet.number(row, onset) * 1000, sheet.number(row, duration) * 1000, row)
        for row in sheet
        if row[name] not in ("", "n/a")
    ]
    showings = []
    onsets = [*(event[0] for event in events), math.inf]
    for (begins, lasts, row), following in zip(events, onsets[1:], strict=True):
        showings.append(Showing(begins, (Stimulus(row[name]),), row[task].replace("n/a", "")))
        if lasts > 0 and begins + lasts < following - 1:
            showings.append(Showing(begins + lasts, ()))
    return showings
