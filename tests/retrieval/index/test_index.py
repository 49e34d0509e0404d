from dataclasses import replace

import numpy as np
import pytest

from cbir.regions.features.regions import Regions, unit_length
from retrieval.index import candidates, files, merge_policy, table
from retrieval.index.candidates import Index
from retrieval.index.segment import Damaged, Segment
from retrieval.index.table import RegionTable
from retrieval.ranking.scores import Comparison
from retrieval.ranking.weighted_query import WeightedQuery

STORED = 3960


@pytest.fixture(scope="module")
def coded(images):
    return Segment.of(np.arange(3000), images[:3000]).coded()


@pytest.fixture
def index(coded, images):
    return Index([coded, Segment.of(np.arange(3000, STORED), images[3000:STORED])])


def queries(images, regions, share):
    random = np.random.default_rng(1)
    for rows in unit_length(images[STORED:].astype(np.float32)):
        vectors = unit_length(np.vstack([rows[:16], rows[:16] + rows[1:]])[:regions])
        yield WeightedQuery(vectors, random.dirichlet(np.ones(regions)), rows[16], share)


def nearest(index, query, *more):
    return index.nearest(query.for_index(index.typical_distances), 10, *more)


@pytest.mark.parametrize(("regions", "share"), [(5, 0.3), (1, 0), (21, 0.5), (1, 1)])
def test_codes_find_nearly_all_of_the_best_from_a_part_of_the_images(
    index, images, regions, share, monkeypatch
):
    exact, found, scored = RegionTable.of_rows(images[:STORED]), [], []
    score = candidates._scored
    monkeypatch.setattr(candidates, "_scored", lambda *a: scored.append(score(*a)) or scored[-1])
    for query in queries(images, regions, share):
        found.append(np.isin(nearest(index, query), query.scores(exact).order()[:10]).mean())
    assert np.mean(found) >= 0.95
    assert sum(len(ids) for ids, _ in scored) / len(found) < STORED / 2


def test_without_codes_the_order_is_exact_avoided_regions_included(images):
    index = Index([Segment.of(np.arange(500)[::-1], images[:500][::-1])])
    exact = RegionTable.of_rows(images[:500])
    for query in queries(images, 5, 0.3):
        query = replace(query, avoided=(query.whole,))
        distances = query.scores(exact, index.typical_distances).distances
        assert distances[nearest(index, query)] == pytest.approx(np.sort(distances)[:10], abs=1e-4)


@pytest.mark.parametrize("step", [2, 50, 2000])
def test_a_filter_is_applied_before_the_cut(index, images, step):
    among, exact = np.arange(0, STORED, step), RegionTable.of_rows(images[:STORED])
    found = []
    for query in queries(images, 5, 0.3):
        best = among[query.scores(exact).order(among)]
        ids = nearest(index, query, among, best[:1])
        assert len(ids) == min(10, len(among) - 1)
        assert set(ids) <= set(best[1:])
        found.append(np.isin(ids, best[1:11]).mean())
    assert np.mean(found) >= 0.95


def test_gone_images_are_never_found_and_a_merge_drops_them(index, images):
    query = next(queries(images, 5, 0.3))
    gone = nearest(index, query)
    rest = [segment.without(gone) for segment in index.segments]
    assert not set(nearest(Index(rest), query)) & set(gone)
    merged = Segment.merged(rest[::-1])
    assert merged.ids.tolist() == sorted(set(range(STORED)) - set(gone))
    assert (merged.vectors == images[merged.ids]).all()


def test_merges_keep_segments_few_and_rewrite_each_image_seldom():
    def sized(count, is_coded):
        return Segment(np.arange(count), None, None, None, region_code=is_coded or None)

    segments, rewritten = [], 0
    for _ in range(300):
        segments.append(sized(1000, False))
        while parts := merge_policy.next_merge(segments):
            size = sum(map(len, parts))
            segments = [each for each in segments if each not in parts] + [sized(size, True)]
            rewritten += size
        assert len(segments) <= sum(map(len, segments)) / 25_000 + 5
    assert max(map(len, segments)) <= merge_policy.LARGEST_SEGMENT
    assert rewritten < 8 * 300_000


@pytest.fixture
def folder(index, tmp_path):
    written = [
        files.write_segment(tmp_path, each.without(np.array([7]))) for each in index.segments
    ]
    files.publish(tmp_path, files.Stored(Index(written), 12))
    return tmp_path


def test_files_are_mapped_and_give_the_same_answers(folder, index, images):
    stored = files.read(folder)
    assert (stored.revision, len(stored.index)) == (12, STORED - 1)
    assert isinstance(stored.index.segments[0].vectors.base, np.memmap)
    for query in queries(images, 5, 0.3):
        assert set(nearest(stored.index, query)) == set(nearest(index, query, None, np.array([7])))


@pytest.mark.parametrize("harm", ["cut", "flip", "delete"])
def test_damage_to_any_file_is_noticed(folder, images, harm):
    wanted = next(queries(images, 5, 0.3)).for_index(None)
    paths = [folder / files.MANIFEST, *folder.glob("*/*.npy")]
    assert len(paths) == 15
    for path in paths:
        watch, sound = files.Watch(folder, files.read(folder).index), path.read_bytes()
        spoilt = bytearray(sound)
        spoilt[200 if path.name == files.MANIFEST else -9] ^= 0x10
        path.unlink()
        if harm != "delete":
            path.write_bytes(spoilt if harm == "flip" else sound[: len(sound) // 2])
        assert watch.has_changed()
        with pytest.raises(Damaged):
            files.read(folder).index.nearest(wanted, STORED)
        path.write_bytes(sound)


def test_the_compiled_scan_of_histograms_is_exact_even_near_zero(monkeypatch):
    random = np.random.default_rng(0)
    made = [
        random.dirichlet(np.full(1372, 0.01), random.integers(1, 9)).round(3) for _ in range(60)
    ]
    stored = RegionTable.of([Regions(None, each, each[0]) for each in made], as_sparse=True)
    vectors = np.vstack(made[:6]) + 1e-6
    own = np.append(0, random.random(len(vectors) - 1))
    theirs = np.append(0, random.random(stored.region_counts.sum() - 1))
    pairs = (vectors * (1 + own[:, None]))[:, None] - np.vstack(made) * (1 + theirs[:, None])
    expected = stored.smallest_per_image(np.linalg.norm(pairs, axis=2).min(axis=0))
    monkeypatch.setattr(table, "WORTH_COMPILING", 0)
    assert len(vectors) > 16
    assert stored.regions.products_with(vectors).dtype == np.float32
    found = Comparison(vectors, vectors[0], stored).ren_2015_score(own, theirs).distances
    assert found == pytest.approx(expected, abs=1e-5)
