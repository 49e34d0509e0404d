"""Finds the viewings behind a stored query, which keeps only their name and their place."""

import re

from cbir.library.models import Image
from retrieval.evaluation.dataset import Scanpath, counted_viewings, scanpaths_by_image
from retrieval.evaluation.jobs import out_of_date
from retrieval.evaluation.models import Run
from retrieval.evaluation.queries import RunQuery, viewing_name


def has_same_viewings(run: Run) -> bool:
    return not {"photos", "viewings"} & set(out_of_date(run))


def scanpaths_of(run: Run, query: RunQuery, image: Image) -> list[Scanpath]:
    """As they are now. A name that fits two viewers finds neither."""
    if query.box or not run.record.source:
        return []
    viewings = counted_viewings(run.collection, run.settings.task)
    viewings = viewings.filter(image=image, source=run.record.source.value)
    scanpaths = scanpaths_by_image(viewings).get(image.pk, [])
    if query.viewing is None:
        return scanpaths
    if has_same_viewings(run):
        return scanpaths[query.viewing : query.viewing + 1]
    names = [query.detail]
    if query.detail not in run.viewers:  # Or the number is part of a viewer's name.
        names.append(re.sub(r" \(\d+\)$", "", query.detail))
    named = [each for each in scanpaths if viewing_name(each) in names]
    return named if len({(each.viewer, each.task) for each in named}) == 1 else []
