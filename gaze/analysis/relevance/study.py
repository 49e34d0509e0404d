"""The paper's second experiment on any labelled gaze: Table 2, and the models behind it."""

from collections.abc import Mapping, Sequence

import numpy as np

from cbir.lib.geometry import Size
from gaze.analysis.relevance.labels import Labels
from gaze.analysis.relevance.model import RelevanceModel, Unit
from gaze.analysis.relevance.scans import StoredViewingData, image_scans, target_scans
from gaze.analysis.relevance.training import CHOOSERS, Accuracy, cross_validate, train
from gaze.analysis.targets.fit import FrozenModel, Pair
from gaze.analysis.targets.settings import FIXATIONS_A_REGION, FitSettings

REGIONS = (10, 15)
WHOLE_IMAGES = "Whole images"


class Assigned(FrozenModel):
    """One image's targets at one K."""

    centres: list[Pair]
    targets: dict[int, list[int]]
    """Each fixation's, by viewing id."""


class Study(FrozenModel):
    rows: list[Accuracy]
    models: list[RelevanceModel]

    def accuracy_of(self, model: RelevanceModel) -> float:
        """From the row whose cases it was trained on."""
        is_whole = model.unit is Unit.IMAGES
        row = next(row for row in self.rows if (row.title == WHOLE_IMAGES) == is_whole)
        return row.scores[CHOOSERS[0]].value


def assign_on_image(
    viewings: Sequence[StoredViewingData], size: Size, settings: FitSettings
) -> list[Assigned]:
    """For each of REGIONS, or fewer where gaze is scarce. The fits know nothing of the labels."""
    from gaze.analysis.targets.assignment import Assigner
    from gaze.analysis.targets.fitting import fit_targets

    most = sum(len(seen.fixations) for seen in viewings) // FIXATIONS_A_REGION
    assigned = []
    for regions in REGIONS:
        fit = fit_targets(viewings, size, settings.changed({"regions": max(1, min(regions, most))}))
        assigner = Assigner(fit)
        targets = {seen.id: assigner.targets_of(seen).tolist() for seen in viewings}
        assigned.append(Assigned(centres=[each.mean for each in fit.targets], targets=targets))
    return assigned


def study_relevance(
    viewings: Sequence[StoredViewingData],
    assigned: Mapping[str, Sequence[Assigned]],
    labels: Labels,
    trained_on: str,
    seed: int,
) -> Study:
    """`assigned` is by image name. Each unit's model is trained on all of its first row's cases."""
    experiments = []
    for index, regions in enumerate(REGIONS):
        at_k = {image: each[index] for image, each in assigned.items()}
        targets = {pk: np.array(row) for one in at_k.values() for pk, row in one.targets.items()}
        centres = {image: one.centres for image, one in at_k.items()}
        examples = labels.examples(target_scans(viewings, targets), centres)
        experiments.append((f"K = {regions}", Unit.TARGETS, examples))
    experiments.append((WHOLE_IMAGES, Unit.IMAGES, labels.examples(image_scans(viewings))))
    rows, models = [], {}
    for title, unit, examples in experiments:
        if accuracy := cross_validate(title, examples, seed):
            rows.append(accuracy)
            if unit not in models:
                models[unit] = train(examples, unit, trained_on)
    return Study(rows=rows, models=list(models.values()))
