"""The exact scan of `ren2015` against a dense one, one query at a time in turn."""

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from cbir.lib.chunking import chunks
from cbir.lib.geometry import Floats
from cbir.library.models import Collection
from retrieval.benchmarks.scale.blends import Photos
from retrieval.benchmarks.scale.cases import TOP
from retrieval.benchmarks.scale.timing import timed
from retrieval.benchmarks.search_quality import Row
from retrieval.index.table import RegionTable, Vectors, root
from retrieval.ranking.scores import Comparison
from retrieval.search.methods import REN_2015
from retrieval.search.query_image import QueryImage
from retrieval.vector_store.snapshot import LOAD_CHUNK

IMAGES = 7000


def ren_2015_search(collection: Collection, images: int | None) -> list[Row]:
    space, random = REN_2015.space, np.random.default_rng(0)
    photos = Photos.of(collection, space)
    real = RegionTable.stack(
        [space.table(some) for some in chunks(photos.packed(photos.sources), LOAD_CHUNK)]
    )
    table = _dealt(real, images or IMAGES, random)
    theirs = _importance(table.region_counts, random)
    dense = table.regions.rows.toarray()
    dense *= (1 + theirs[:, None]).astype(np.float32)
    dense_squares = np.einsum("ij,ij->i", dense, dense)

    def ours(vectors: Floats, importance: Floats) -> Floats:
        scores = Comparison(vectors, vectors[0], table).ren_2015_score(importance, theirs)
        for row in scores.order()[:TOP].tolist():
            scores.matches(row)
        return scores.distances

    def peer(vectors: Floats, importance: Floats) -> Floats:
        scaled = (vectors * (1 + importance[:, None])).astype(np.float32)
        squares = dense @ (-2 * scaled.T)
        squares += (scaled * scaled).sum(axis=1)
        distances = root(table.smallest_per_image(squares.min(axis=1) + dense_squares))
        distances.argsort()
        return distances

    times, difference = [], 0.0
    with threadpool_limits(1):
        for image in tqdm([photos.queries[0], *photos.queries], "Searching", unit="query"):
            vectors = QueryImage.of_image(image).regions_in(space).vectors
            query = vectors, _importance(np.array([len(vectors)]), random)
            (found, own_ms), (expected, peer_ms) = timed(ours, *query), timed(peer, *query)
            times.append((own_ms, peer_ms))
            difference = max(difference, float(np.abs(found - expected).max()))
    own_ms, peer_ms = np.median(times[1:], axis=0).tolist()
    return [
        {
            "case": "ren2015",
            "images": len(table.region_counts),
            "queries": len(times) - 1,
            "median_ms": own_ms,
            "p95_ms": float(np.percentile([own for own, _ in times[1:]], 95)),
            "dense_scan_ms": peer_ms,
            "times_faster": peer_ms / own_ms,
            "largest_difference": difference,
        }
    ]


def _dealt(real: RegionTable, count: int, random: np.random.Generator) -> RegionTable:
    """Real regions, dealt out anew. A blend of two histograms would fill too many bins."""
    photos = random.integers(len(real.region_counts), size=count)
    counts = real.region_counts[photos]
    regions = real.regions.rows[random.integers(real.region_counts.sum(), size=counts.sum())]
    return RegionTable(Vectors(regions), counts, Vectors(real.wholes.rows[photos]))


def _importance(counts: NDArray[np.intp], random: np.random.Generator) -> Floats:
    """Simulated C_i for images with these numbers of regions."""
    return np.concatenate([random.dirichlet(np.full(count, 0.3)) for count in counts])
