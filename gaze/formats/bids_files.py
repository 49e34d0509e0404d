"""Which files of a BIDS data set belong to one recording."""

import json
import re
from pathlib import Path
from typing import Any

from cbir.lib.errors import UserError
from cbir.lib.text_files import read_text
from gaze.formats.export_file import ExportFile
from gaze.formats.recording import ReadOptions

Sidecar = dict[str, Any]

_LOST = re.compile(r"(?i)(^|\t)(n/a|nan|\.)\t")


class Neighbours:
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


def other_eyes(file: ExportFile, sidecar: Sidecar, options: ReadOptions) -> list[Path]:
    """The files of the recording's other eyes. Each look counts once, so only one eye is read."""
    eye = str(sidecar.get("RecordedEye", "")).lower()
    if options.eye and eye in ("left", "right", "cyclopean") and eye != options.eye:
        raise UserError(f"{file.name} holds the {eye} eye, not the {options.eye}.")

    def any_label(name: str) -> str:
        return re.sub(r"recording-[^_]+", "", name)

    def is_eye(path: Path) -> bool:
        return "x_coordinate" in str(Neighbours(path).sidecar("physio.json").get("Columns"))

    beside = (path for path in file.path.parent.iterdir() if "recording-" in path.name)
    same = (path for path in beside if any_label(path.name) == any_label(file.name))
    eyes = sorted(filter(is_eye, same), key=lambda path: path.name.lower())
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
    stems = [path.name.partition("_physio.")[0] for path in eyes if path != file.path]
    endings = (
        "physio.tsv.gz",
        "physio.tsv",
        "physio.json",
        "physioevents.tsv.gz",
        "physioevents.json",
    )
    others = (file.path.with_name(f"{stem}_{ending}") for stem in stems for ending in endings)
    return list(filter(Path.exists, others))
