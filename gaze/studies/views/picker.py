"""The photo picker. What is ticked stays in the form while the filter changes."""

from dataclasses import dataclass

from django.http import QueryDict

from cbir.library.image_filter import images_matching
from cbir.library.models import Collection, Image
from gaze.studies.forms import MAX_IMAGES

PAGE_SIZE = 48


@dataclass(frozen=True)
class Picker:
    filter: str
    picked: list[Image]
    offered: list[Image]
    """One page of the matches that are not picked."""
    matches: int
    next_after: str
    """The name after which the next page starts. Empty on the last page."""
    is_full: bool


def picker_for(collection: Collection, form: QueryDict) -> Picker:
    images = collection.images.order_by("name")
    wanted, matches = images_matching(images, form.get("filter", ""))
    ticked = [int(pk) for pk in form.getlist("images") if pk.isdecimal() and len(pk) < 19]
    picked = [] if form.get("pick") == "none" else list(images.filter(pk__in=ticked))
    if form.get("pick") == "all":
        room = max(MAX_IMAGES - len(picked), 0)
        picked += matches.exclude(pk__in=ticked)[:room]
    rest = matches.exclude(pk__in=[image.pk for image in picked])
    offered = list(rest.filter(name__gt=form.get("after", ""))[: PAGE_SIZE + 1])
    next_after = offered[PAGE_SIZE - 1].name if len(offered) > PAGE_SIZE else ""
    is_full = len(picked) >= MAX_IMAGES
    return Picker(wanted, picked, offered[:PAGE_SIZE], matches.count(), next_after, is_full)
