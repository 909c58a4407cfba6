"""The problems of the k-means benchmarks, and the one evaluator of their results."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common.measure import THREADS, Comparison, Row, alternate, ratio_row
from common.peers import require
from common.points import blobs, embeddings, fashion_mnist

BLOBS = 1_000_000
MANY_CLUSTERS = ((30_000, 768, 1024), (40_000, 128, 4096))  # rows, features, clusters


def dense_problems(scale: float) -> Iterator[tuple[str, NDArray[np.float32], int]]:
    """Give each problem's name, rows and number of clusters. Scaled up, the images repeat."""
    images = fashion_mnist()[0]
    yield (
        "Fashion-MNIST, k = 100",
        images[np.arange(max(round(len(images) * scale), 1000)) % len(images)],
        100,
    )
    yield "1M x 16 blobs, k = 256", blobs(max(round(BLOBS * scale), 2560)), 256


def embedding_problems(
    shapes: Sequence[tuple[int, int, int]], scale: float
) -> Iterator[tuple[str, NDArray[np.float32], int]]:
    """Give the same for synthetic embeddings. Scaled down, the clusters keep their size if they are many."""
    for n_rows, n_features, full_clusters in shapes:
        n_clusters = min(full_clusters, max(round(full_clusters * scale), 100))
        X = embeddings(max(round(n_rows * scale), 1000), n_features)
        yield f"{len(X):,} x {n_features}, k = {n_clusters:,}", X, n_clusters


def compare_fits(
    work: str, X: NDArray[Any], model: Any, by_peer: Callable[[], Any], least: float | None, rounds: int
) -> list[Row]:
    """Time our model's fit beside a call that gives a peer's centres, and score both alike."""
    contenders = {"peer": by_peer, "ours": lambda: model.fit(X).cluster_centers_}
    with require("threadpoolctl").threadpool_limits(THREADS):
        peer, ours = alternate(contenders, rounds).values()
    found, expected = inertia(X, ours.result), inertia(X, peer.result)
    return [
        ratio_row(f"{work}: speed over the peer's", peer, ours, Comparison(ours, peer), least=least),
        Row(
            f"{work}: inertia beside the peer's",
            f"{found / expected - 1:+.2%}",
            Comparison(f"{found:,.0f}", f"{expected:,.0f}"),
            "no higher",
            found <= expected,
        ),
    ]


def random_rows(X: Any, count: int) -> NDArray[Any]:
    """Draw the centres that every contender starts from."""
    rows = X[np.random.default_rng(0).choice(X.shape[0], count, replace=False)]
    return np.asarray(rows if isinstance(rows, np.ndarray) else rows.toarray())


def inertia(X: Any, centers: NDArray[Any]) -> float:
    """Score any contender's centres, in float64."""
    centers = centers.astype(np.float64)
    norms = (centers**2).sum(axis=1)
    total = 0.0
    for first in range(0, X.shape[0], 10_000):
        rows = X[first : first + 10_000].astype(np.float64)
        squares = (rows**2 if isinstance(rows, np.ndarray) else rows.power(2)).sum()
        total += squares + (norms - 2 * (rows @ centers.T)).min(axis=1).sum()
    return total
