"""jsPsych with the WebGazer extension: trials as JSON or CSV, each with its gaze samples."""

import json
import math
import re
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

from cbir.errors import UserError
from cbir.library.text_files import read_text, require_size
from cbir.regions.features.regions import Box
from gaze.formats.erasure import copy_without_viewer
from gaze.formats.export_file import ExportFile
from gaze.formats.media import IMAGE_NAME, rectangle, to_number, viewer_from
from gaze.formats.recording import Frame, Heading, ReadOptions, Recording, Stimulus, Trial
from gaze.formats.samples import Detector, Tracking
from gaze.formats.sheet import column_key

MAX_BYTES = 256 * 2**20
"""Unlike the trackers' files, these are read whole."""

Record = dict[str, Any]

_VIEWER_FIELD = re.compile(r"(id)?(subject|subj|participant)(id|nr|number|code|name)?")


def read(file: ExportFile, options: ReadOptions) -> Recording | None:
    if re.match(r"\s*(\[\s*)?\{", "".join(line[:100] for line in file.head[:5])):
        sheet, records = None, dict(enumerate(_json_records(file)))
    elif sheet := file.sheet("webgazer_data"):
        require_size(file.path, MAX_BYTES)
        rows = sheet.numbered_rows()
        records = {line: dict(zip(sheet.header, row, strict=False)) for line, row in rows}
    else:
        return None
    if not any("webgazer_data" in record for record in records.values()):
        return None
    viewers = _viewers(records, options, viewer_from(file.name))
    detector, tracking, trials = Detector(options.detection), Tracking(), []
    has_samples = has_times = False
    for number, record in records.items():
        samples = [s for s in _as(list, record.get("webgazer_data")) if isinstance(s, dict)]
        heading = Heading(
            viewers[number],
            str(record.get("trial_index", number)),
            _text(record.get(options.task_column or "")),
            _stimuli(record, options) if samples else (),
        )
        values = [to_number(sample.get(key)) for sample in samples for key in "txy"]
        has_times |= not all(map(math.isnan, values[::3]))
        has_samples |= bool(samples)
        tracking.add_all(heading.viewer, values)
        trials.append(Trial(heading, detector.detect(values)))
    if has_samples and not has_times:
        raise UserError(
            f"The samples in {file.name} have no times (t), so fixations cannot be found in them."
        )

    def copy_without(viewer: str, folder: Path) -> None:
        if sheet:
            copy_without_viewer(sheet, lambda line, _: viewers.get(line, ""), viewer, folder)
        else:
            kept = [record for number, record in records.items() if viewers[number] != viewer]
            (folder / file.name).write_text(json.dumps(kept))

    return Recording(
        "jspsych-webgazer",
        Frame.SCREEN,
        trials,
        notes=detector.notes(),
        quality=tracking.quality(),
        columns=list({key: None for record in records.values() for key in _fields(record)}),
        copy_without=copy_without,
    )


def _json_records(file: ExportFile) -> list[Record]:
    try:
        data = json.loads(read_text(file.path, MAX_BYTES))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{file.name} is not whole JSON: {error}.") from error
    records = _as(list, data.get("trials")) if isinstance(data, dict) else data
    return [record for record in records if isinstance(record, dict)]


def _fields(record: Record) -> Record:
    """A survey's answers count as fields of its trial."""
    return _as(dict, record.get("response")) | _as(dict, record.get("responses")) | record


def _viewers(records: dict[int, Record], options: ReadOptions, unnamed: str) -> dict[int, str]:
    """A name holds from its trial on, and back to the start of its run of the experiment."""
    viewers: dict[int, str] = {}
    waiting: list[int] = []
    viewer, last_index = "", -math.inf
    for number, record in records.items():
        index = to_number(record.get("trial_index"))
        if index < last_index:
            viewer, waiting = "", []
        viewer, last_index = _viewer(_fields(record), options) or viewer, index
        viewers[number] = unnamed
        waiting.append(number)
        if viewer:
            viewers.update(dict.fromkeys(waiting, viewer))
            waiting = []
    return viewers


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


def _stimuli(record: Record, options: ReadOptions) -> tuple[Stimulus, ...]:
    targets = _as(dict, record.get("webgazer_targets")) or {
        _text(target.get("selector")): target
        for target in _as(list, record.get("webgazer_targets"))
        if isinstance(target, dict)
    }
    shown = _text(record.get(options.stimulus_column or "stimulus"))
    images = _Images(shown).found
    if not images and shown and (options.stimulus_column or IMAGE_NAME.fullmatch(shown)):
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
