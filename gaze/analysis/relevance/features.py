"""Table 1's features of the regions that one viewing visits."""

import numpy as np

from cbir.lib.geometry import Floats
from gaze.analysis.targets.viewing_data import Indices

FEATURES = (
    *("fixation_count", "dwell_ms", "first_fixation_length_ms", "visits"),
    *("first_onset_ms", "last_onset_ms", "first_index", "last_index", "index_sd"),
    "holds_first_fixation",
)
COUNT, DWELL = FEATURES.index("fixation_count"), FEATURES.index("dwell_ms")
_LEFT, _RIGHT = np.triu_indices(len(FEATURES))
INPUTS = (*FEATURES, *(f"{FEATURES[a]}*{FEATURES[b]}" for a, b in zip(_LEFT, _RIGHT, strict=True)))


def features_of(regions: Indices, durations: Floats, onsets: Floats) -> Floats:
    """(visited regions, 10), by rising region number, from the (n,) fixations in their order."""
    rows = []
    for region in np.unique(regions):
        at = np.flatnonzero(regions == region)
        first, last, visits = at[0], at[-1], 1 + (np.diff(at) > 1).sum()
        time = durations[at].sum(), durations[first], visits, onsets[first], onsets[last]
        rows.append((len(at), *time, first + 1, last + 1, at.std(), first == 0))
    return np.array(rows, float)


def inputs_of(features: Floats) -> Floats:
    """(regions, 65) the features and their products, as z-scores over the viewing's regions."""
    inputs = np.hstack([features, features[:, _LEFT] * features[:, _RIGHT]])
    spread = inputs.std(axis=0)
    varies = spread > 1e-9 * np.abs(inputs).max(axis=0)
    return np.where(varies, inputs - inputs.mean(axis=0), 0) / np.where(varies, spread, 1)
