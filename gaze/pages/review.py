"""What the review page shows of a draft."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from django import forms
from django.http import QueryDict

from cbir.regions.features.regions import Size
from gaze.analysis.importance import on_image
from gaze.formats.bundle import GazeFile
from gaze.formats.mapped import ROLES
from gaze.formats.recording import Frame
from gaze.importing import drafts
from gaze.importing.choices import EVERYONE, name_parts
from gaze.importing.choices_form import DETECTION_NUMBERS, ChoicesForm, as_text
from gaze.importing.planning import Plan, StimulusPlan
from gaze.models import Draft

MOST_DRAWN = 1500
MOST_SUGGESTED = 2000
MOST_TASKS_SHOWN = 12
MARGIN = 0.08
"""Around the image, as a share of it, to show the gaze that just missed."""


@dataclass(frozen=True)
class Preview:
    image_id: int
    name: str
    size: Size
    view_box: str
    scale: str
    """Image pixels to one unit of the file, across and down."""
    dots: list[tuple[float, float, float, bool]]
    """x, y, radius, and whether it is on the image."""


def review_context(draft: Draft, posted: QueryDict, typed: QueryDict | None) -> dict[str, Any]:
    """`typed` is a form that was refused, and is shown again as it was."""
    files, plan = drafts.files_of(draft), drafts.plan_of(draft)
    recordings = [file.recording for file in plan.files]
    stimuli = sorted(
        plan.stimuli.values(), key=lambda s: (not s.problem, not s.name, bool(s.parts))
    )
    focus = _focus(plan, stimuli, posted)
    viewers = sorted({name for file in plan.files for name in file.viewer_names.values()} - {""})
    viewer = (
        posted.get("preview_viewer", "") if posted.get("preview_viewer") in viewers else EVERYONE
    )
    form = _form(files, plan, typed)
    others = draft.collection.gaze_sessions.exclude(drafts=draft)
    imported = dict(others.values_list("digest", "name"))
    needs_mapping = plan.choices.reading.mapping or (
        not recordings and any(len(file.unmapped_columns) > 2 for file in files)
    )
    return {
        "plan": plan,
        "form": form,
        "files": [
            (file, plan.choices.viewers.get(file.name, ""), imported.get(file.digest))
            for file in files
        ],
        "questions": plan.questions if recordings else [],
        "stimuli": stimuli,
        "focus": focus,
        "parts": _part_rows(plan, focus),
        "previews": _previews(plan, focus, viewer) if focus else [],
        "viewers": viewers,
        "viewer": viewer,
        "offset": as_text(plan.choices.offsets.get(viewer)),
        "image_names": sorted(plan.images)[:MOST_SUGGESTED],
        "totals": {
            "viewings": len(plan.viewings),
            "fixations": sum(len(planned.fixations) for planned in plan.viewings),
            "off_image": sum(planned.viewing.off_image for planned in plan.viewings),
            "early": sum(file.early for file in plan.files),
        },
        "is_placed_by_file": all(recording.frame is Frame.IMAGE for recording in recordings),
        "needs_mapping": needs_mapping,
        "mapping_fields": [
            form[name] for name in (*(f"column_{r}" for r in ROLES), "frame", "time_unit")
        ],
        "detection_fields": [form[name] for name in ("method", *DETECTION_NUMBERS)],
        **_viewers_against_tasks(plan, viewers),
    }


def _focus(plan: Plan, stimuli: list[StimulusPlan], posted: QueryDict) -> StimulusPlan | None:
    wanted = posted.get("focus", posted.get("stimulus"))
    if wanted in plan.stimuli:
        return plan.stimuli[wanted]
    return max(stimuli, key=lambda s: (bool(s.problem), bool(s.parts), s.fixations), default=None)


def _part_rows(plan: Plan, focus: StimulusPlan | None) -> list[tuple[str, str]]:
    parts = (plan.choices.images.get(focus.name) or focus.parts) if focus else []
    return [*((part.image, as_text(part.rectangle)) for part in parts), ("", "")]


def _form(files: list[GazeFile], plan: Plan, typed: QueryDict | None) -> ChoicesForm:
    initial = ChoicesForm.text_of(plan.choices)
    form = ChoicesForm(typed, initial=initial)

    def offer(name: str, options: list[tuple[Any, str]]) -> None:
        current = [(initial[name], str(initial[name]))] if initial.get(name) else []
        form.fields[name].widget = forms.Select(
            choices=dict([("", "—"), *current, *options]).items()
        )

    known = [name for file in files if file.recording for name in file.recording.columns]
    unmapped = [name for file in files for name in file.unmapped_columns]
    for name in (
        "task_column",
        "viewer_column",
        "stimulus_column",
        *(f"column_{r}" for r in ROLES),
    ):
        offer(name, [(column, column) for column in known or unmapped if column])
    parts = name_parts(plan.files[0].file.name) if plan.files else []
    for name in ("task_from_name", "viewer_from_name"):
        offer(name, [(number, f"Part {number}: {part}") for number, part in enumerate(parts, 1)])
    return form


def _previews(plan: Plan, focus: StimulusPlan, viewer: str) -> list[Preview]:
    previews = []
    for name in dict.fromkeys(part.image for part in focus.parts):
        image_id, size = plan.images[name]
        viewings = [
            planned
            for planned in plan.viewings
            if (planned.stimulus, planned.viewing.image_id) == (focus.name, image_id)
            and viewer in (EVERYONE, planned.viewing.viewer)
        ]
        placed = np.vstack([np.empty((0, 4)), *(planned.placed for planned in viewings)])
        placed = placed[:: 1 + len(placed) // MOST_DRAWN]
        radii = np.sqrt(placed[:, 2].clip(40, 1500) / 250) * max(size) / 110
        x, y, radii = np.round([placed[:, 0], placed[:, 1], radii], 1).tolist()
        dots = list(zip(x, y, radii, on_image(placed, size).tolist(), strict=True))
        margin = MARGIN * max(size)
        view_box = as_text(
            (-margin, -margin, size.width + 2 * margin, size.height + 2 * margin), " "
        )
        scale = as_text(tuple(viewings[0].transform.scale)) if viewings else ""
        previews.append(Preview(image_id, name, size, view_box, scale, dots))
    return previews


def _viewers_against_tasks(plan: Plan, viewers: list[str]) -> dict[str, Any]:
    counts = Counter((planned.viewing.viewer, planned.viewing.task) for planned in plan.viewings)
    tasks = sorted({task for _, task in counts})
    shown = tasks[:MOST_TASKS_SHOWN]
    return {
        "tasks": shown,
        "task_count": len(tasks),
        "task_rows": [(viewer, [counts[viewer, task] for task in shown]) for viewer in viewers],
    }
