"""Who each file's viewers are. Two people must not become one, nor one person two."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from django.db.models import QuerySet

from cbir.lib.errors import UserError
from cbir.lib.wording import some_of
from gaze.formats.recording import Check, Doubt
from gaze.importing.choices import Choices, name_part
from gaze.importing.file_plan import FilePlan
from gaze.models import GazeSession, ViewerRecord


def name_viewers(plan: FilePlan, choices: Choices) -> None:
    file, names = plan.file, plan.viewer_names
    # A name is given to the file's only viewer, or else to its rows that name none.
    if given := _given_name(plan, choices):
        own = next(iter(names)) if len(names) == 1 else ""
        if own in names and given in names.keys() - {own}:
            raise UserError(f"It already has a viewer named {given}. Choose another name.")
        names |= {own: given} if own in names else {}
    plan.usual_names = list(names.values())
    names |= {own: choices.renamed.get(name, name) for own, name in names.items()}
    if "" in names.values():
        plan.ask(f"{file.name} does not name its viewer. Give the viewer a name.")


def _given_name(plan: FilePlan, choices: Choices) -> str:
    name = plan.file.name
    return choices.viewers.get(name) or name_part(name, choices.viewer_from_name)


def doubt_viewers(
    plans: Sequence[FilePlan], others: QuerySet[GazeSession], choices: Choices
) -> list[str]:
    """Adds doubts to the plans. Returns their viewers whose names are like another's."""
    records = ViewerRecord.objects.filter(session__in=others)
    stored = list(records.values_list("viewer", "session__name"))
    if not choices.repeats:
        _doubt_namesakes(plans, stored, choices)
    spellings = defaultdict(set)
    new = {name for plan in plans for name in plan.viewer_names.values()}
    settled = {viewer for viewer, _ in stored}
    for name in new | settled:
        spellings[_letters(name)].add(name)
    alike = {name for name in new - settled if len(spellings[_letters(name)]) > 1}
    for plan in plans:
        for name in sorted(alike.intersection(plan.viewer_names.values())):
            names = " and ".join(map(repr, sorted(spellings[_letters(name)])))
            text = (
                f"The viewers {names} differ only in case or punctuation. "
                "If they are one person, rename one to the other."
            )
            plan.doubts[Doubt(Check.VIEWERS, text)] = None
    return sorted(alike)


def _doubt_namesakes(
    plans: Sequence[FilePlan], stored: list[tuple[str, str]], choices: Choices
) -> None:
    """Some labs give every participant's export the same name, in a folder each."""
    by_name = defaultdict(list)
    for plan in plans:
        is_own = plan.recording.names_no_viewer and not _given_name(plan, choices)
        if is_own and len(names := set(plan.viewer_names.values())) == 1:
            by_name[names.pop(), plan.file.name.rpartition("/")[2]].append(plan)
    earlier = {(viewer, name.rpartition("/")[2]) for viewer, name in stored}
    for (viewer, name), same in by_name.items():
        if viewer and len({plan.file.digest for plan in same}) + ((viewer, name) in earlier) > 1:
            files = [plan.file.name for plan in same]
            files += ["one that was imported before"] * ((viewer, name) in earlier)
            text = (
                f"Several files would be the viewer {viewer!r}, by their names alone: "
                f"{some_of(files, 3)}. If they are different people, name each."
            )
            for plan in same:
                plan.doubts[Doubt(Check.VIEWERS, text)] = None


def _letters(name: str) -> str:
    """A mark between digits counts, since 1-11 is not 11-1."""
    spaced = re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", name).casefold())
    return re.sub(r"(?<!\d) | (?!\d)", "", spaced)
