"""What the user is told about a collection's predictor."""

from cbir.jobs.models import failure_of
from cbir.library.models import Collection
from cbir.regions.encoders.dinov2 import IMAGE_MODEL
from gaze.formats.recording import Source
from retrieval.prediction.jobs import learning_subject
from retrieval.prediction.models import Predictor
from retrieval.prediction.training_set import MIN_IMAGES, SOURCES, viewed_images

NOT_CLEARLY_BETTER = "That is not clearly better than both, so it is not used."


def summary(predictor: Predictor) -> str:
    check = predictor.held_out
    verdict = "Searches with no attention use it." if check.passed else NOT_CLEARLY_BETTER
    return (
        f"Learned from the {Source(predictor.source).label} on {predictor.images:,} images. "
        f"On held-out images the prediction overlaps it by {check.predicted:.2f}, against "
        f"{check.equal:.2f} for equal weights and {check.by_area:.2f} by area. {verdict}"
    )


def why_unavailable(collection: Collection, predictor: Predictor | None) -> str:
    return f"{collection} has no predicted attention. {_cause(collection, predictor)}"


def _cause(collection: Collection, predictor: Predictor | None) -> str:
    if predictor and not predictor.held_out.passed:
        return summary(predictor)
    if not IMAGE_MODEL.is_ready():
        return "It needs the image model, which is not ready."
    most = max(len(viewed_images(collection, source)) for source in SOURCES)
    if most < MIN_IMAGES:
        return (
            f"It needs gaze, or else pointer data, on {MIN_IMAGES} indexed images, "
            f"and has it on {most}."
        )
    if failure := failure_of(learning_subject(collection)):
        return f"Learning failed: {failure}"
    return "None has been learned yet, or too few of the images with gaze could be read."
