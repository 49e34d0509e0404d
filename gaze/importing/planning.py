"""Works out what an import would store, and what is still to be asked. It changes nothing."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cbir.errors import UserError
from cbir.library.models import LABEL_LENGTH, Collection
from cbir.library.names import ImageNames
from cbir.regions.features.regions import Floats, Size
from gaze.analysis.importance import on_image
from gaze.analysis.placement import FRACTIONS, Transform, in_time, transform_for
from gaze.formats.bundle import GazeFile
from gaze.formats.recording import Frame, Heading, Recording, Stimulus, Trial
from gaze.importing.choices import EVERYONE, TRIAL_KEYS, Choices, Part, name_part
from gaze.models import Viewing

SAME_LOOK = ("image_id", "viewer", "source", "fingerprint")
UNNAMED = ""
"""The stimulus of trials for which the file names none."""


@dataclass(frozen=True)
class PlannedViewing:
    viewing: Viewing
    """Not saved, and with no session."""
    stimulus: str
    transform: Transform
    placed: Floats
    """(n, 4) in image pixels, those off the image included."""
    fixations: Floats

    @property
    def look(self) -> tuple[object, ...]:
        return tuple(getattr(self.viewing, name) for name in SAME_LOOK)


@dataclass
class StimulusPlan:
    name: str
    parts: list[Part]
    """Under the images' own names. Empty if it is ignored or matches nothing."""
    is_ignored: bool
    problem: str = ""
    fixations: int = 0
    on_image: int = 0


@dataclass
class FilePlan:
    file: GazeFile
    recording: Recording
    viewer_names: dict[str, str]
    """From the name in the file to the one that is stored."""
    viewings: list[PlannedViewing] = field(default_factory=list)
    early: int = 0


class Plan:
    def __init__(self, collection: Collection, files: Sequence[GazeFile], choices: Choices) -> None:
        self.choices = choices
        self.files: list[FilePlan] = []
        self.stimuli: dict[str, StimulusPlan] = {}
        self._questions: dict[str, None] = {}
        self.names = ImageNames(collection)
        rows = collection.images.values_list("name", "pk", "original__width", "original__height")
        self.images = {name: (pk, Size(width, height)) for name, pk, width, height in rows}
        self._name_of = {pk: name for name, (pk, _) in self.images.items()}
        self._trial_table = {tuple(map(row.get, TRIAL_KEYS)): row for row in choices.trial_table}
        for file in files:
            if file.recording:
                try:
                    self._add_file(file, file.recording)
                except UserError as question:
                    self._questions[str(question)] = None

    @property
    def viewings(self) -> list[PlannedViewing]:
        """Those that two files hold, such as Gazepoint's pair, come once."""
        first_file: dict[tuple[object, ...], FilePlan] = {}
        return [
            planned
            for file in self.files
            for planned in file.viewings
            if first_file.setdefault(planned.look, file) is file
        ]

    @property
    def unmatched(self) -> list[str]:
        return [s.name for s in self.stimuli.values() if s.name and not (s.parts or s.is_ignored)]

    @property
    def questions(self) -> list[str]:
        """What must be settled before anything is stored."""
        questions = [*self._questions, *(s.problem for s in self.stimuli.values() if s.problem)]
        units = {file.recording.frame in FRACTIONS for file in self.files}
        if len(units) > 1 and EVERYONE in self.choices.offsets:
            questions.append("These files have different units. Move one viewer's gaze at a time.")
        if not questions and not any(s.parts for s in self.stimuli.values()):
            return [
                "No stimulus is matched to an image. Name the image that each showed, "
                "and import any that the collection lacks."
            ]
        if not questions and not any(len(planned.fixations) for planned in self.viewings):
            return ["No fixation lands on its image. Check the placement and the time window."]
        return list(dict.fromkeys(questions))

    def _add_file(self, file: GazeFile, recording: Recording) -> None:
        plan = FilePlan(file, recording, {viewer: viewer for viewer in recording.viewers})
        self.files.append(plan)
        given = self.choices.viewers.get(file.name) or name_part(
            file.name, self.choices.viewer_from_name
        )
        # A name is given to the file's only viewer, or else to its rows that name none.
        if given:
            plan.viewer_names[recording.viewers[0] if len(recording.viewers) == 1 else ""] = given
            plan.viewer_names = {viewer: plan.viewer_names[viewer] for viewer in recording.viewers}
        if "" in plan.viewer_names.values():
            self._questions[f"{file.name} does not name its viewer. Give the viewer a name."] = None
        if len(set(plan.viewer_names.values())) < len(plan.viewer_names):
            raise UserError(f"{file.name} already has a viewer named {given}. Choose another name.")
        points = np.vstack([trial.fixations[:, :2] for trial in recording.trials])
        if (
            recording.frame in (Frame.IMAGE, Frame.SCREEN)
            and len(points) > 1
            and (points <= 1).mean() > 0.9
        ):
            raise UserError(f"In {file.name}, x and y look like fractions, not {recording.frame}.")
        if 0 < np.median(np.concatenate([t.fixations[:, 2] for t in recording.trials])) < 1:
            raise UserError(f"In {file.name}, the durations look like seconds, not milliseconds.")
        task = name_part(file.name, self.choices.task_from_name)
        folders = file.name.split("/")[:-1] if recording.is_named_by_folder else []
        for trial in recording.trials:
            if len(trial.fixations):
                stimuli = trial.heading.stimuli or (Stimulus(folders[-1] if folders else UNNAMED),)
                heading = self._completed(
                    replace(trial.heading, stimuli=stimuli), plan.viewer_names, task
                )
                self._add_trial(plan, replace(trial, heading=heading))

    def _completed(
        self, heading: Heading, viewer_names: dict[str, str], named_task: str
    ) -> Heading:
        viewer, stimuli = viewer_names[heading.viewer], heading.stimuli
        row: dict[str, str] = {}
        for first in self.choices.trial_table[:1]:
            for name in _spellings(stimuli):
                values = zip(TRIAL_KEYS, (viewer, heading.trial, name), strict=True)
                row = row or self._trial_table.get(
                    tuple(v if k in first else None for k, v in values), {}
                )
        if row.get("image"):
            stimuli = (replace(stimuli[0], name=row["image"]),)
        task = row.get("task") or named_task or heading.task or self.choices.task
        if max(len(viewer), len(task), len(heading.trial)) > LABEL_LENGTH:
            raise UserError(f"A viewer, task or trial is over {LABEL_LENGTH} characters long.")
        return replace(heading, viewer=viewer, task=task, stimuli=stimuli)

    def _add_trial(self, plan: FilePlan, trial: Trial) -> None:
        heading, offsets = trial.heading, self.choices.offsets
        fixations, early = in_time(trial.fixations, trial.shown_ms, self.choices.timing)
        for viewer in {EVERYONE, heading.viewer} & offsets.keys():
            fixations[:, :2] += offsets[viewer]
        on_any, viewings = np.zeros(len(fixations), bool), []
        for stimulus in heading.stimuli:
            shown = self._stimulus(stimulus.name)
            shown.fixations += len(fixations)
            for part in shown.parts:
                image_id, size = self.images[part.image]
                where = Stimulus(part.image, part.rectangle) if part.rectangle else stimulus
                try:
                    transform = transform_for(
                        plan.recording.frame, where, heading.screen, size, self.choices.layout
                    )
                except UserError as question:
                    shown.problem = f"{plan.file.name}: {question}"
                    continue
                placed = transform(fixations)
                inside = on_image(placed, size)
                on_any |= inside
                shown.on_image += int(inside.sum())
                viewing = Viewing(
                    image_id=image_id,
                    viewer=heading.viewer,
                    task=heading.task,
                    trial=heading.trial,
                    source=heading.source.value,
                    off_image=0,
                    fingerprint=fingerprint_of(trial.fixations),
                )
                viewings.append(
                    PlannedViewing(viewing, shown.name, transform, placed, placed[inside])
                )
        if viewings:
            viewings[0].viewing.off_image = int((~on_any).sum())
            plan.viewings += viewings
            plan.early += early

    def _image_id(self, name: str, *, is_chosen: bool) -> int | None:
        """The user may well choose one image for stimuli in two folders."""
        if is_chosen and name in self.images:
            return self.images[name][0]
        return self.names.find(name) if name else None

    def _stimulus(self, name: str) -> StimulusPlan:
        if name not in self.stimuli:
            chosen = self.choices.images.get(name)
            plan = self.stimuli[name] = StimulusPlan(name, [], is_ignored=chosen == [])
            try:
                for part in [Part(image=name)] if chosen is None else chosen:
                    if image_id := self._image_id(part.image, is_chosen=chosen is not None):
                        plan.parts.append(
                            Part(image=self._name_of[image_id], rectangle=part.rectangle)
                        )
                    elif chosen:
                        raise UserError(f"The collection has no image named {part.image!r}.")
                if len(plan.parts) > 1 and not all(part.rectangle for part in plan.parts):
                    raise UserError(f"Each image of the page {name!r} needs its rectangle.")
            except UserError as question:
                plan.problem = str(question)
        return self.stimuli[name]


def _spellings(stimuli: tuple[Stimulus, ...]) -> Iterator[str]:
    for stimulus in stimuli:
        yield stimulus.name
        yield stimulus.name.replace("\\", "/").rpartition("/")[2]


def fingerprint_of(fixations: Floats) -> str:
    """The same for a file that was sorted, or saved again with fewer decimals."""
    rows = np.round(fixations[:, :3], 1) + 0.0
    return hashlib.sha256(rows[np.lexsort(rows.T)].astype("<f8").tobytes()).hexdigest()[:32]
