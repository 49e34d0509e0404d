"""Finds the planned viewings that are stored already, or in another file, as they are or not."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from cbir.chunking import chunks
from cbir.library.models import Collection
from cbir.regions.features.regions import Floats
from cbir.wording import count_of, some_of
from gaze.formats.recording import LeftOut
from gaze.importing.choices import Choices
from gaze.importing.placing import FilePlan, PlannedViewing
from gaze.models import Fixation, GazeSession, Viewing

SAME_WITHIN = 0.51
"""Pixels and milliseconds: a file may have been saved again with fewer decimals."""

_look = attrgetter("image_id", "viewer", "source", "fingerprint")
occasion_of = attrgetter("image_id", "viewer", "source", "task", "trial")


@dataclass(eq=False)
class _Earlier:
    viewing: Viewing
    fixations: Floats
    file_name: str
    planned: PlannedViewing | None = None
    """If it is of another file in this upload."""


def find_repeats(
    collection: Collection,
    plans: Sequence[FilePlan],
    own_sessions: Sequence[GazeSession | None],
    choices: Choices,
    is_afresh: bool,
) -> None:
    """Marks the plans' viewings, and asks about each file that would count twice.

    With `is_afresh`, a file's own session gives way, and so do its viewings in other sessions.
    """
    sessions = {each.pk: each for each in collection.gaze_sessions.all()}
    gone = {own.pk for own in own_sessions if own and is_afresh}
    stored = Viewing.objects.filter(session__collection=collection).exclude(session__in=gone)
    viewings = [planned.viewing for plan in plans for planned in plan.viewings]
    keys = {*map(_look, viewings), *map(occasion_of, viewings)}
    shared = {each for own in own_sessions if own and is_afresh for each in own.also_holds}
    near = [
        each
        for each in stored.order_by("pk")
        if _look(each) in keys or occasion_of(each) in keys or each.fingerprint in shared
    ]
    fixations, known = stored_fixations(near), defaultdict[object, list[_Earlier]](list)

    def remember(earlier: _Earlier) -> None:
        viewing = earlier.viewing
        for key in _look(viewing), occasion_of(viewing), (viewing.viewer, viewing.fingerprint):
            known[key].append(earlier)

    for each in near:
        remember(_Earlier(each, fixations[each.pk], sessions[each.session_id].name))
    for plan, own in zip(plans, own_sessions, strict=True):
        rivals = _compare(plan, own, known, is_afresh and own is not None, choices)
        plan.repeat_question = ""
        if rivals:
            files = some_of(list(dict.fromkeys(rivals)), 3)
            plan.repeat_question = (
                f"{plan.file.name} has {count_of(len(rivals), 'viewing')} of the same viewer, "
                f"image, task and trial as {files}, with other fixations. Replace those if this "
                "corrects them, or keep both if they are second looks."
            )
        for planned in plan.new_viewings:
            remember(_Earlier(planned.viewing, planned.fixations, plan.file.name, planned))


def _compare(
    plan: FilePlan,
    own: GazeSession | None,
    known: dict[object, list[_Earlier]],
    is_afresh: bool,
    choices: Choices,
) -> list[str]:
    """For each viewing that has a rival, the name of the rival's file."""
    claimed: set[_Earlier] = set()
    was_named = set(own.records.values_list("viewer", flat=True)) if own and is_afresh else set()

    def candidates(*keys: object) -> list[_Earlier]:
        found = dict.fromkeys(each for key in keys for each in known.get(key, []))
        gone = {each for each in found if each.planned and each.planned.left_out}
        return [each for each in found if each not in claimed and each not in gone]

    for planned in plan.viewings:
        planned.left_out, planned.replaces, planned.is_repeat = None, [], False
        viewing = planned.viewing
        if own and is_afresh:
            names = was_named if viewing.fingerprint in own.also_holds else ()
            held = candidates(_look(viewing), *((name, viewing.fingerprint) for name in names))
            planned.replaces = [each.viewing.pk for each in held if not each.planned]
            claimed.update(each for each in held if not each.planned)
        for each in candidates(_look(viewing), occasion_of(viewing)):
            is_own = own and not each.planned and each.viewing.session_id == own.pk
            if (is_own and _look(each.viewing) == _look(viewing)) or _is_same(planned, each):
                if is_afresh and not each.planned:
                    planned.replaces.append(each.viewing.pk)
                else:
                    planned.left_out = LeftOut.ALREADY_STORED
                claimed.add(each)
                break

    names_of_rivals = []
    for planned in plan.new_viewings:
        rivals = candidates(_look(planned.viewing), occasion_of(planned.viewing))
        names_of_rivals += [each.file_name for each in rivals[:1]]
        planned.is_repeat = bool(rivals) and choices.repeats != "replace"
        for each in rivals if choices.repeats == "replace" else []:
            if each.planned:
                each.planned.left_out = LeftOut.REPLACED
                planned.replaces += each.planned.replaces
            else:
                planned.replaces.append(each.viewing.pk)
    return names_of_rivals


def _is_same(planned: PlannedViewing, earlier: _Earlier) -> bool:
    first, second = planned.viewing, earlier.viewing
    # Of two exports of one recording, only one may give the onsets, or what they count from.
    is_timed = not np.isnan([*planned.fixations[:, 3], *earlier.fixations[:, 3]]).any()
    columns = 4 if is_timed and first.is_shifted == second.is_shifted else 3
    return (first.task == second.task or "" in (first.task, second.task)) and same_fixations(
        planned.fixations[:, :columns], earlier.fixations[:, :columns]
    )


def same_fixations(first: Floats, second: Floats, within: float | Floats = SAME_WITHIN) -> bool:
    """In any order."""
    if first.shape != second.shape:
        return False
    return any(
        np.allclose(one, other, rtol=0, atol=within, equal_nan=True)
        for one, other in ((first, second), [rows[np.lexsort(rows.T)] for rows in (first, second)])
    )


def stored_fixations(viewings: Iterable[Viewing]) -> dict[int, Floats]:
    """(n, 4) by id, with NaN for an unknown onset."""
    rows: dict[int, list[list[float | None]]] = {viewing.pk: [] for viewing in viewings}
    for some in chunks(list(rows)):
        stored = Fixation.with_bin.filter(viewing__in=some).order_by("viewing", "position")
        for pk, *row in stored.values_list("viewing", "x", "y", "duration_ms", "onset_ms"):
            rows[pk].append(row)
    return {pk: np.array(each, float).reshape(-1, 4) for pk, each in rows.items()}
