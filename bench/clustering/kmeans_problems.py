"""The problems of the k-means benchmarks, and the one evaluator of their results."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common.points import blobs, fashion_mnist

BLOBS = 1_000_000


def dense_problems(scale: float) -> Iterator[tuple[str, NDArray[np.float32], int]]:
    """Give each problem's name, rows and number of clusters. Scaled up, the images repeat."""
    images = fashion_mnist()[0]
    yield (
        "Fashion-MNIST, k = 100",
        images[np.arange(max(round(len(images) * scale), 1000)) % len(images)],
        100,
    )
    yield "1M x 16 blobs, k = 256", blobs(max(round(BLOBS * scale), 2560)), 256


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
