"""The rows of the CSV files of targets, and of each viewing's features."""

from collections.abc import Iterable, Iterator, Sequence

from cbir.lib.csv_text import Cell
from cbir.regions.models import Descriptor
from gaze.analysis.relevance.features import FEATURES
from gaze.analysis.relevance.model import RelevanceModel, relevance_of
from gaze.analysis.relevance.scans import Scan
from gaze.formats.recording import Source
from gaze.targets.models import TargetFit
from gaze.targets.name_suggestions import Names
from gaze.targets.relevance import name_of_relevance

TARGET_COLUMNS = (
    *("image", "source", "target", "x", "y", "x_sd", "y_sd", "var_x", "cov_xy", "var_y"),
    *("share", "share_low", "share_high", "lambda", "lambda_sd", "support"),
    *("task", "viewings", "visited", "weight", "weight_low", "weight_high"),
    *("model", "regions", "r_hat", "seed", "version", "pinned"),
    *("suggested_name", "name_model_labelled_by"),
)
FEATURE_COLUMNS = (
    *("image", "viewer", "task", "trial", "source", "target"),
    *(*FEATURES, "onsets", "relevance", "relevance_is"),
)


def target_rows(fits: Iterable[TargetFit], names: Names) -> Iterator[list[Cell]]:
    """A row for each target and task."""
    for stored in fits:
        fit = stored.fit
        model = f"GMM, alpha {alpha:g}" if (alpha := fit.settings.gmm_alpha) else "target mixture"
        record = model, fit.regions, fit.convergence.r_hat, fit.settings.seed, fit.version
        for number, target in enumerate(fit.targets, 1):
            name = names[stored.pk][number - 1] if stored.pk in names else ""
            (xx, xy), (_, yy) = target.covariance
            for task, visits in target.tasks.items():
                yield [
                    *(stored.image.name, stored.source, number, *target.mean, *target.mean_sd),
                    *(round(value, 2) for value in (xx, xy, yy)),
                    *(target.share, *target.share_interval),
                    *(round(target.rate, 4), target.rate_sd, target.support),
                    *(task, fit.viewings[task], visits.visited),
                    *(round(visits.weight, 4), *visits.weight_interval),
                    *(*record, int(stored.pinned)),
                    *(name, Descriptor.TEXT.value if name else ""),
                ]


def feature_rows(
    scans: Sequence[Scan], source: Source, model: RelevanceModel | None
) -> Iterator[list[Cell]]:
    """A row for each viewing and region that it visits."""
    for scan in scans:
        relevance = relevance_of(scan.features, model).round(6).tolist()
        for row, (seen, target) in enumerate(scan.regions):
            yield [
                *(seen.image, seen.viewer, seen.task, seen.trial, source),
                None if target is None else target + 1,
                *scan.features[row].round(3).tolist(),
                *(seen.timed[1], relevance[row], name_of_relevance(model)),
            ]
