"""About how long fits take, so that their batches can be kept short."""

from django.db.models import Count

from cbir.library.models import Collection
from gaze.analysis.targets.settings import USUAL_REGIONS, FitSettings
from gaze.targets.seen import viewings_in

STEPS_A_SECOND = 50_000_000
"""A step weighs one target for one fixation, in one sweep of the sampler."""
STEPS_TO_CHOOSE_REGIONS = 250_000
"""For each fixation. Every candidate K is fitted and scored on held-out viewings."""


def seconds_to_fit(collection: Collection, settings: FitSettings) -> dict[tuple[int, str], float]:
    """By image id and source."""
    regions = settings.regions if isinstance(settings.regions, int) else USUAL_REGIONS
    steps = regions * settings.chains * settings.sweeps
    if settings.regions == "auto":
        steps += STEPS_TO_CHOOSE_REGIONS
    viewings = viewings_in(collection).order_by()
    counts = viewings.values_list("image", "source").annotate(Count("fixations"))
    return {(image, source): count * steps / STEPS_A_SECOND for image, source, count in counts}
