import math

import numpy as np
import pytest

from cbir.regions.features.regions import Regions
from retrieval.index.table import RegionTable
from retrieval.ranking.scores import Comparison, whole_distance


def image(vectors, whole):
    return Regions(np.zeros((1, 1), np.uint8), np.array(vectors, float), np.array(whole, float))


def test_default_distance_by_hand():
    table = RegionTable.of([image([[3, 4], [10, 1]], [0, 2]), image([[0, 0]], [0, 0])])
    vectors = np.array([[0.0, 0], [10, 0], [99, 99]])

    scores = Comparison(vectors, np.zeros(2), table).weighted_distance(
        np.array([0.75, 0.25, 0]), 0.3
    )

    # 0.7 * (0.75 * 5 + 0.25 * 1) + 0.3 * 2, and 0.7 * (0.75 * 0 + 0.25 * 10) + 0
    assert scores.distances == pytest.approx([3.4, 1.75])
    pairs = [(m.query_region, m.region, m.weight, m.distance, m.share) for m in scores.matches(0)]
    # The second region comes first: it is the one that this candidate does well on.
    np.testing.assert_allclose(pairs, [(1, 1, 0.25, 1, 0.175), (0, 0, 0.75, 5, 2.625)])


def test_printed_score_by_hand():
    table = RegionTable.of([image([[1, 0], [0, 3]], [0, 0]), image([[1, 0]], [0, 0])])
    vectors = np.array([[1.0, 0], [0, 1]])

    # The query's regions become (2, 0) and (0, 1); the candidates' (1.5, 0), (0, 4.5) and (1, 0).
    comparison = Comparison(vectors, np.zeros(2), table)
    scores = comparison.ren_2015_score(np.array([1.0, 0]), np.array([0.5, 0.5, 0]))

    assert scores.distances == pytest.approx([0.5, 1])
    assert [(m.query_region, m.region, m.distance) for m in scores.matches(0)] == [(0, 0, 0.5)]


@pytest.mark.parametrize("as_sparse", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_every_score_equals_a_naive_loop(seed, as_sparse):
    random = np.random.default_rng(seed)

    def random_image():
        vectors = random.random((random.integers(1, 7), 12))
        return image(vectors * (random.random(vectors.shape) < 0.5), random.random(12))

    query, *candidates = (random_image() for _ in range(13))
    own, *theirs = (random.dirichlet(np.ones(len(each))) for each in (query, *candidates))
    table = RegionTable.of(candidates, as_sparse=as_sparse)
    comparison = Comparison(query.vectors, query.whole, table)
    default = comparison.weighted_distance(own, 0.3)
    printed = comparison.ren_2015_score(own, np.concatenate(theirs))
    whole = whole_distance(query.whole, table)

    for index, candidate in enumerate(candidates):
        apart = math.dist(query.whole, candidate.whole)
        nearest = [min(math.dist(r, other) for other in candidate.vectors) for r in query.vectors]
        score, i, j = min(
            (math.dist((1 + own[i]) * r, (1 + theirs[index][j]) * other), i, j)
            for i, r in enumerate(query.vectors)
            for j, other in enumerate(candidate.vectors)
        )
        assert whole.distances[index] == pytest.approx(apart)
        assert default.distances[index] == pytest.approx(0.7 * (own @ nearest) + 0.3 * apart)
        assert sum(m.share for m in default.matches(index)) == pytest.approx(0.7 * (own @ nearest))
        assert printed.distances[index] == pytest.approx(score)
        assert [(m.query_region, m.region) for m in printed.matches(index)] == [(i, j)]


@pytest.mark.parametrize("as_sparse", [False, True])
def test_a_table_can_be_extended_and_reordered(as_sparse):
    images = [image([[n, 0]] * n, [0, n]) for n in (1, 2, 3)]
    parts = [RegionTable.of(part, as_sparse=as_sparse) for part in (images[:1], images[1:])]
    table = RegionTable.stack(parts).take([2, 0, 2])
    origin = np.zeros((1, 2))
    assert table.regions.distances_to(origin)[0].tolist() == [3, 3, 3, 1, 3, 3, 3]
    assert table.wholes.distances_to(origin)[0].tolist() == [3, 1, 3]
    assert table.rows_of(2) == slice(4, 7)
