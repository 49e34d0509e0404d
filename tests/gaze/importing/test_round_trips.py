"""Known viewings, written in every format in varied ways, must be stored as they were."""

import random
import re

import numpy as np
import pytest

from gaze.importing.repeats import stored_fixations
from gaze.models import GazeSession, Viewing
from tests.gaze.formats import writers
from tests.photos import zipped

IMAGES = ["red-blue.png", "green-red.png", "blue-yellow.png"]
SEEDS = range(12)


def known(showing, written):
    rows = np.array(showing.fixations) / [5, 5, 1, 1]
    return rows - [0, 0, 0, rows[0, 3] * written.is_shifted]


@pytest.mark.sqlite_only
@pytest.mark.parametrize("writer", writers.WRITERS, ids=lambda writer: writer.__name__)
def test_what_was_written_is_what_is_stored(pairs, run, write, writer):
    for seed in SEEDS:
        rng = random.Random(seed)
        showings = writers.study(rng, IMAGES)
        written = writer(rng, showings)
        result = run("import_gaze", "pairs", write("a.zip", zipped(written.files)), *written.flags)
        assert not result.error, (seed, result.err)

        viewings = list(Viewing.objects.select_related("image"))
        fixations = stored_fixations(viewings)
        # Detection trims a fixation where the eye was lost beside it.
        within = [0.01, 0.01, 65, 35] if written.is_detected else 0.01
        for showing in showings:
            rows = known(showing, written)
            same = [
                each
                for each in viewings
                if (each.viewer, each.image.name) == (showing.viewer, showing.image)
                and fixations[each.pk].shape == rows.shape
                and np.allclose(fixations[each.pk], rows, rtol=0, atol=within)
            ]
            assert same, (seed, written.flags, showing, result.err)
            assert same[0].is_shifted == written.is_shifted, seed
            viewings.remove(same[0])
        assert not viewings, seed

        sums = re.findall(r"(\d+) fixations in the file = (\d+) stored \+ (\d+) left", result.out)
        total = sum(len(showing.fixations) for showing in showings)
        left_out = total * written.other_eye
        assert np.array(sums, int).sum(axis=0).tolist() == [total + left_out, total, left_out], seed
        GazeSession.objects.all().delete()
