"""Finds the attention that a query asks for."""

from dataclasses import replace

import numpy as np

from cbir.errors import UserError
from cbir.library.models import Image
from cbir.regions.features.regions import Box, Floats
from gaze.analysis.importance import on_image
from gaze.analysis.relevance.scans import Seen
from gaze.formats.recording import Source
from gaze.stored import gaze_on
from gaze.targets import relevance, weighting
from gaze.targets.fits import current_fit
from gaze.targets.seen import chosen_source, seen_in, sources_of
from retrieval.attention import Attention, Boxed, Chosen, Dwell, Reweighted, Targeted
from retrieval.query import Query, Weighting
from retrieval.subjects import Subject

BY_VISITS = "visits to targets"


def attention_of(subject: Subject, query: Query) -> Attention:
    if query.box:
        return Boxed(_checked(Box(*query.box), subject))
    if query.target:
        source = chosen_source(query.source, sources_of(_stored(subject).viewings.all()))
        target = weighting.numbered_target(current_fit(_stored(subject), source), query.target)
        return Targeted(_checked(target.bounds, subject), query.target, source)
    if query.points:
        return Chosen(_inside(np.array(query.points), subject, "point"))
    if query.fixations:
        return _given_gaze(subject, query, np.array(query.fixations))
    if [] in (query.fixations, query.points):
        return Attention()
    return _stored_gaze(subject, query)


def _given_gaze(subject: Subject, query: Query, rows: Floats) -> Dwell:
    inside = _inside(rows, subject, "fixation")
    if not inside[:, 2].any():
        raise UserError("Every fixation lasts 0 ms. Give each as [x, y, milliseconds].")
    dwell = Dwell(inside, query.source or Source.GAZE, off_image=len(rows) - len(inside))
    if query.weighting is Weighting.DWELL:
        return dwell
    without_onsets = np.column_stack([inside, np.full(len(inside), np.nan)])
    seen = Seen("", query.task or "", without_onsets, id=0, image=subject.name)
    return _reweighted(dwell, _stored(subject), [seen], query.weighting)


def _stored_gaze(subject: Subject, query: Query) -> Attention:
    if not subject.image and query.viewer is not None:
        raise UserError(f"{subject.name} is not in the collection, so it has no stored gaze.")
    stored = subject.image and gaze_on(subject.image, query.viewer, query.task, query.source)
    if not stored:
        if query.weighting is not Weighting.DWELL:
            raise UserError(f"{subject.name} has no stored gaze, so it has no targets.")
        return Attention()
    dwell = Dwell(stored.fixations, stored.source, tuple(stored.viewers), len(stored.viewing_ids))
    if query.weighting is Weighting.DWELL and not query.viewing:
        return dwell
    image = _stored(subject)
    viewings = seen_in(image.viewings.filter(pk__in=stored.viewing_ids))
    if query.viewing:
        if not (viewings := [seen for seen in viewings if seen.id == query.viewing]):
            raise UserError(f"That gaze on {image} has no viewing {query.viewing}.")
        fixations = viewings[0].fixations[:, :3]
        dwell = replace(dwell, fixations=fixations, viewings=1, among=dwell.viewings)
    if query.weighting is Weighting.DWELL:
        return dwell
    return _reweighted(dwell, image, viewings, query.weighting)


def _reweighted(dwell: Dwell, image: Image, viewings: list[Seen], by: Weighting) -> Reweighted:
    stored = current_fit(image, dwell.source)
    if by is Weighting.TARGETS:
        points = weighting.spread_over(stored.fit, weighting.visit_shares(stored, viewings))
        return Reweighted(**vars(dwell), weighted_points=points, weighting=BY_VISITS)
    model = relevance.model_of(image.collection)
    points, name = (
        weighting.by_relevance(stored, viewings, model),
        relevance.name_of_relevance(model),
    )
    return Reweighted(**vars(dwell), weighted_points=points, weighting=name)


def _stored(subject: Subject) -> Image:
    if subject.image is None:
        raise UserError(f"{subject.name} is not in the collection, so it has no targets.")
    return subject.image


def _checked(given: Box, subject: Subject) -> Box:
    box = given.clipped(subject.size)
    if box is None:
        raise UserError(f"The box lies outside {_frame(subject)}.")
    is_in_fractions = max(box.x + box.width, box.y + box.height) <= 1 < min(subject.size)
    if is_in_fractions or min(box.width, box.height) < 0.01:
        raise UserError(f"The box is too small. Give it in pixels of {_frame(subject)}.")
    return box


def _inside(rows: Floats, subject: Subject, noun: str) -> Floats:
    inside = rows[on_image(rows, subject.size)]
    if not len(inside):
        raise UserError(f"Every {noun} is outside {_frame(subject)}.")
    return inside


def _frame(subject: Subject) -> str:
    return f"{subject.name}, which is {subject.size.width} x {subject.size.height} pixels"
