"""Recognises a gaze file by its content, and reads it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from cbir.errors import UserError
from cbir.wording import some_of
from gaze.formats import (
    bids,
    eyelink_asc,
    eyelink_report,
    gazepoint,
    jspsych,
    mapped,
    plain,
    pupil_core,
    pupil_neon,
    smi_events,
    smi_samples,
    tobii_pro_lab,
    tobii_studio,
)
from gaze.formats.export_file import ExportFile, Progress
from gaze.formats.recording import ColumnMapping, ReadOptions, Recording
from gaze.formats.sheet import column_key

# Each gives None for a file that is not its own. Pro Lab has most of Studio's columns too.
READERS = [
    bids.read,
    plain.read,
    eyelink_asc.read,
    eyelink_report.read,
    smi_events.read,
    smi_samples.read,
    tobii_pro_lab.read,
    tobii_studio.read,
    gazepoint.read,
    pupil_neon.read,
    pupil_core.read,
    jspsych.read,
    mapped.read,
]


class UnknownFormat(UserError):
    def __init__(self, message: str, columns: list[str]) -> None:
        super().__init__(message)
        self.columns = columns


def recognise(file: ExportFile, options: ReadOptions) -> Recording | None:
    return next(filter(None, (read(file, options) for read in READERS)), None)


def read_gaze(
    path: Path,
    options: ReadOptions | None = None,
    saved_mappings: Mapping[str, ColumnMapping] | None = None,
    progress: Progress = lambda share: None,
) -> Recording:
    """A table in no known format is read by `options.mapping`, or a saved one that fits it."""
    file, options = ExportFile(path, progress), options or ReadOptions()
    if file.signature.startswith(b"SR_RESEARCH"):
        raise UserError(
            f"{file.name} is a binary EDF file. Convert it to ASC with SR Research's edf2asc."
        )
    recording = recognise(file, options)
    for label, mapping in (saved_mappings or {}).items():
        if not recording and (recording := mapped.read(file, replace(options, mapping=mapping))):
            recording.notes.append(f"The columns are read by the saved mapping {label!r}.")
    if recording is None:
        raise _unknown(file, options)
    known = set(map(column_key, recording.columns))
    for name in (options.viewer_column, options.stimulus_column, options.task_column):
        if name and column_key(name) not in known:
            has = some_of(list(filter(None, recording.columns)), 30) or "none"
            raise UserError(f"{file.name} has no column or variable named {name!r}. It has: {has}.")
    if not any(len(trial.fixations) for trial in recording.trials):
        raise UserError(
            f"{file.name} has no usable gaze: no fixation has a position, and none can be found "
            "in its samples. Check that the eyes were tracked, and that gaze was exported."
        )
    return recording


def _unknown(file: ExportFile, options: ReadOptions) -> UnknownFormat:
    columns = file.likely_columns()
    wanted = mapped.named_columns(options.mapping) if options.mapping else plain.REQUIRED
    missing = [name for name in wanted if not file.sheet(name)] or wanted
    return UnknownFormat(
        f"{file.name} is not an export that Lookalike knows, and has no column named "
        f"{some_of(missing)}. Map its columns ({some_of(columns, 12) or 'it has none'}), or save "
        f"it as the plain gaze CSV: {','.join(plain.REQUIRED)}",
        columns,
    )
