"""Exact nearest neighbours, beside scikit-learn and faiss's flat index."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from common.measure import THREADS, Comparison, Row, Settings, Timing, alternate, ratio_row
from common.peers import require
from common.points import blobs, fashion_mnist
from parlearn.neighbors import NearestNeighbors

K = 10
SINGLE_QUERIES = 20
LEAST_OVER_FAISS = 1

Search = Callable[[Any], Any]  # from queries to their distances and indices


@dataclass(frozen=True)
class Shape:
    """Points and queries, with the least speed over scikit-learn's."""

    name: str
    points: Any
    queries: Any  # None: each point's neighbours among the others
    metric: str = "euclidean"
    least: float = 3


def run(settings: Settings) -> list[Row]:
    """Time a fit with its queries, and then queries one at a time."""
    rows: list[Row] = []
    with require("threadpoolctl").threadpool_limits(THREADS):
        for shape in _shapes(settings.scale):
            rows += _compare(shape, settings.rounds)
    return rows


def _shapes(scale: float) -> Iterator[Shape]:
    def scaled(count: int) -> int:
        return max(int(count * scale), 5 * K)

    def split(points: Any, n_queries: int) -> tuple[Any, Any]:
        return points[scaled(n_queries) :], points[: scaled(n_queries)]

    def normal(n_rows: int, n_features: int) -> Any:
        return np.random.default_rng(0).standard_normal(
            (2 * K + scaled(n_rows), n_features), dtype=np.float32
        )

    yield Shape("3 normal features", *split(normal(220_000, 3), 20_000))
    yield Shape("16 features in blobs", *split(blobs(2 * K + scaled(110_000)), 10_000))
    # Nothing can be ruled out here, so the gain is only that of float32 arithmetic.
    yield Shape("256 normal features", *split(normal(55_000, 256), 5_000), least=2)
    yield Shape("64 normal features, Manhattan", *split(normal(22_000, 64), 2_000), metric="manhattan")
    yield Shape(
        "Sparse documents, cosine", *split(_documents(2 * K + scaled(25_000)), 5_000), metric="cosine"
    )
    images = fashion_mnist()[0]
    yield Shape("Fashion-MNIST", images[: scaled(60_000)], fashion_mnist("t10k")[0][: scaled(5_000)])
    yield Shape("Fashion-MNIST's own graph", images[: scaled(20_000)], None, least=5)


def _documents(n_rows: int, length: int = 120, n_words: int = 50_000) -> Any:
    """Draw words with Zipf's frequencies."""
    rng = np.random.default_rng(0)
    words = (n_words ** rng.random(n_rows * length)).astype(np.int32)
    offsets = np.arange(0, len(words) + 1, length)
    weights = np.log1p(words) * rng.uniform(0.5, 1.5, len(words))
    documents = sp.csr_array((weights, words, offsets), shape=(n_rows, n_words))
    documents.sum_duplicates()
    return documents


def _compare(shape: Shape, rounds: int) -> Iterator[Row]:
    peer = require("sklearn.neighbors").NearestNeighbors
    fits: dict[str, Callable[[], Search]] = {
        "ours": partial(_estimator, NearestNeighbors, shape, THREADS),
        "scikit-learn": partial(_estimator, peer, shape, THREADS),
    }
    if shape.metric == "euclidean":
        fits["faiss"] = partial(_flat_index, shape.points)
    whole = alternate({name: partial(_fit_and_search, fit, shape) for name, fit in fits.items()}, rounds)
    n_queries = (shape.points if shape.queries is None else shape.queries).shape[0]
    sizes = f"{n_queries:,} queries on {shape.points.shape[0]:,} points, fit included"
    yield from _rows(shape.name, whole, shape.least, str, sizes)
    if shape.queries is None:
        return
    # For one query, scikit-learn takes longer to start its workers than to search.
    fits["scikit-learn"] = partial(_estimator, peer, shape, None)
    queries = [shape.queries[row : row + 1] for row in range(SINGLE_QUERIES)]
    searches = {name: fit() for name, fit in fits.items()}
    searches["ours"](shape.queries)  # builds the index, as a server's first few dozen queries do
    single = alternate({name: partial(_one_by_one, one, queries) for name, one in searches.items()}, rounds)
    yield from _rows(
        f"{shape.name}, one query",
        single,
        3,
        lambda timing: f"{timing.median / len(queries) * 1e3:.3f} ms",
        "",
    )


def _rows(
    work: str, timings: dict[str, Timing], least: float, show: Callable[[Timing], str], sizes: str
) -> Iterator[Row]:
    ours = timings.pop("ours")
    for name, theirs in timings.items():
        # The peers' lists may hold a point itself first, and their rounding may swap neighbours.
        shared = (ours.result[:, :, None] == theirs.result[:, None, -K:]).any(axis=2).mean()
        facts = [sizes, f"{shared:.2%} of the neighbours agree"]
        target = LEAST_OVER_FAISS if name == "faiss" else least
        yield ratio_row(
            f"{work}: speed over {name}'s",
            theirs,
            ours,
            Comparison(show(ours), show(theirs), "; ".join(filter(None, facts))),
            least=target,
        )


def _estimator(cls: Any, shape: Shape, n_jobs: int | None) -> Search:
    search: Search = cls(n_neighbors=K, metric=shape.metric, n_jobs=n_jobs).fit(shape.points).kneighbors
    return search


def _flat_index(points: Any) -> Search:
    faiss = require("faiss")
    faiss.omp_set_num_threads(THREADS)
    index = faiss.IndexFlatL2(points.shape[1])
    index.add(points)
    return lambda queries: index.search(points, K + 1) if queries is None else index.search(queries, K)


def _fit_and_search(fit: Callable[[], Search], shape: Shape) -> Any:
    return fit()(shape.queries)[1]


def _one_by_one(search: Search, queries: list[Any]) -> Any:
    return np.vstack([search(query)[1] for query in queries])
