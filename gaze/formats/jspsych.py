"""jsPsych with the WebGazer extension: trials as JSON or CSV, each with its gaze samples."""

import hashlib
import json
import math
import re
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

import numpy as np

from cbir.errors import UserError
from cbir.library.text_files import require_size
from cbir.regions.features.regions import Box, Floats
from gaze.formats.erasure import copy_without_viewer, open_copy
from gaze.formats.export_file import ExportFile
from gaze.formats.gathering import Gathering
from gaze.formats.media import rectangle, to_number, viewer_from
from gaze.formats.recording import Frame, Heading, ReadOptions, Recording, Stimulus, Trial
from gaze.formats.sheet import column_key
from gaze.formats.stimulus_names import image_variables, is_image

MAX_BYTES = 256 * 2**20
"""Unlike the trackers' files, these are read whole."""

Record = dict[str, Any]

_VIEWER_FIELD = re.compile(r"(id)?(subject|subj|participant)(id|nr|number|code|name)?")


def is_json(file: ExportFile) -> bool:
    return bool(re.match(r"\s*(\[\s*)*\{", "".join(line[:100] for line in file.head[:5])))


def read(file: ExportFile, options: ReadOptions) -> Recording | None:
    if is_json(file):
        sheet, results = None, list(_json_results(file))
        records = dict(enumerate(record for result in results for record in result))
        firsts = set(np.cumsum([len(result) for result in results]).tolist())
    elif sheet := file.sheet("webgazer_data"):
        require_size(file.path, MAX_BYTES)
        rows, firsts = sheet.numbered_rows(), set()
        records = {line: dict(zip(sheet.header, row, strict=False)) for line, row in rows}
    else:
        return None
    if not any("webgazer_data" in record for record in records.values()):
        return None
    unnamed, trials = viewer_from(file.name), Gathering(options, Frame.SCREEN)
    runs = _runs(records, firsts)
    named = {n: name for run in runs for n, name in _viewers(run, options).items()}
    viewers = {
        n: named[n] or name for run in runs for name in [_run_name(run, unnamed)] for n in run
    }
    if len(runs) == 1:
        shown_as = {number: name or unnamed for number, name in named.items()}
    else:
        shown_as = viewers
        trials.notes += ["Each run that names nobody is a viewer of its own."] * (
            "" in named.values()
        )

    samples = {number: _samples(record) for number, record in records.items()}
    if any(map(len, samples.values())) and all(np.isnan(s[:, 0]).all() for s in samples.values()):
        raise UserError(
            f"The samples in {file.name} have no times (t), so fixations cannot be found in them."
        )
    fields = [options.stimulus_column] if options.stimulus_column else []
    if not fields:
        unshown = (r for n, r in records.items() if len(samples[n]) and not _stimuli(r, "stimulus"))
        texts = ({k: v for k, v in record.items() if isinstance(v, str)} for record in unshown)
        others, trials.questions = image_variables(texts)
        fields = ["stimulus", *others]
    for number, record in records.items():
        shown = (_stimuli(record, name, bool(options.stimulus_column)) for name in fields)
        heading = Heading(
            shown_as[number],
            str(record.get("trial_index", number)),
            _text(record.get(options.task_column or "")),
            next(filter(None, shown), ()) if len(samples[number]) else (),
        )
        trials.tracking.add_all(heading.viewer, samples[number])
        fixations, numbers = trials.usable(trials.detector.detect(samples[number]))
        last = float(np.fmax.reduce(samples[number][:, 0], initial=0))
        trials.trials.append(Trial(heading, fixations, tuple(numbers.tolist()), recorded_ms=last))

    def copy_without(viewer: str, folder: Path) -> None:
        # A run's name may have been given while the file held more runs, or fewer.
        theirs = {n for n in records if viewer in (viewers[n], named[n] or unnamed)}
        if sheet:
            copy_without_viewer(sheet, lambda n, _: viewer * (n in theirs), viewer, folder)
            return
        parts = runs if len(results) > 1 else [records]
        kept = ([record for n, record in part.items() if n not in theirs] for part in parts)
        with open_copy(file, folder) as copy:
            copy.write("\n".join(map(json.dumps, filter(None, kept))).encode())

    return trials.finish(
        "jspsych-webgazer",
        columns=list({key: None for record in records.values() for key in _fields(record)}),
        names_no_viewer=not any(named.values()),
        copy_without=copy_without,
    )


def _json_results(file: ExportFile) -> Iterator[list[Record]]:
    """jsPsych saves one array. JATOS puts one after another, with or without line breaks."""
    text, end, decoder = file.text(MAX_BYTES), 0, json.JSONDecoder()
    lone: list[Record] = []
    while start := re.compile(r"[^\s,]").search(text, end):
        try:
            data, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            raise UserError(f"{file.name} is not whole JSON: {error}.") from error
        if isinstance(data, dict) and "trials" not in data:
            lone.append(data)
            continue
        items = _as(list, data.get("trials") if isinstance(data, dict) else data)
        for result in (items, *(item for item in items if isinstance(item, list))):
            if records := [record for record in result if isinstance(record, dict)]:
                yield records
    if lone:
        yield lone


def _runs(records: dict[int, Record], firsts: set[int]) -> list[dict[int, Record]]:
    """Each run of the experiment counts its trials from 0."""
    runs: list[dict[int, Record]] = []
    last_index = -math.inf
    for number, record in records.items():
        index = to_number(record.get("trial_index"))
        is_again = index < last_index or (index == last_index and "webgazer_data" in record)
        if not runs or is_again or (number in firsts and not index > last_index):
            runs.append({})
        runs[-1][number], last_index = record, index
    return runs


def _run_name(run: dict[int, Record], file_name: str) -> str:
    """By its content, so that erasing one run does not rename the others."""
    text = json.dumps(list(run.values()), sort_keys=True)
    return f"{file_name}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def _samples(record: Record) -> Floats:
    listed = (each for each in _as(list, record.get("webgazer_data")) if isinstance(each, dict))
    return np.reshape([to_number(sample.get(key)) for sample in listed for key in "txy"], (-1, 3))


def _fields(record: Record) -> Record:
    """A survey's answers count as fields of its trial."""
    return _as(dict, record.get("response")) | _as(dict, record.get("responses")) | record


def _viewers(run: dict[int, Record], options: ReadOptions) -> dict[int, str]:
    """A name holds from its trial on, and the first one back to the start of the run."""
    names = {number: _viewer(_fields(record), options) for number, record in run.items()}
    viewer = next(filter(None, names.values()), "")
    return {number: (viewer := name or viewer) for number, name in names.items()}


def _as(kind: type, value: object) -> Any:
    """In a CSV file, lists and objects are JSON inside a cell. Anything else reads as empty."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return kind()
    return value if isinstance(value, kind) else kind()


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()


def _viewer(fields: Record, options: ReadOptions) -> str:
    if options.viewer_column:
        return _text(fields.get(options.viewer_column))
    named = (_text(fields[key]) for key in fields if _VIEWER_FIELD.fullmatch(column_key(key)))
    return next(filter(None, named), "")


class _Images(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.found: list[tuple[str, list[str]]] = []
        """The source of each, and the selectors that name it."""
        self.feed(html.replace("<![", ""))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "img" and (source := dict(attrs).get("src")) and not source.startswith("data:"):
            classes = (dict(attrs).get("class") or "").split()
            names = [f"#{dict(attrs).get('id')}", *(f".{name}" for name in classes), ""]
            self.found.append((source, [p + name for name in names for p in ("", "img")]))


def _stimuli(record: Record, field: str, is_chosen: bool = False) -> tuple[Stimulus, ...]:
    targets = _as(dict, record.get("webgazer_targets")) or {
        _text(target.get("selector")): target
        for target in _as(list, record.get("webgazer_targets"))
        if isinstance(target, dict)
    }
    shown = _text(record.get(field))
    images = _Images(shown).found
    if not images and shown and (is_chosen or is_image(shown)):
        # jsPsych's own image plugins give their image this id.
        images = [(shown, [f"#jspsych-{record.get('trial_type')}-stimulus", "img"])]

    def place(selectors: list[str]) -> Box | None:
        # A selector that fits several images says where only the first one was.
        own = [s for s in selectors if s in targets and sum(s in other for _, other in images) == 1]
        box = _as(dict, targets[own[0]]) if own else {}
        left, top, right, bottom = (
            to_number(box.get(k)) for k in ("left", "top", "right", "bottom")
        )
        return rectangle(left, top, right - left, bottom - top)

    return tuple(Stimulus(source, place(selectors)) for source, selectors in images)
