"""The time that k-means with many clusters takes to reach SuperKMeans' inertia."""

from functools import partial
from typing import Any

from numpy.typing import NDArray

from clustering.kmeans_problems import MANY_CLUSTERS, compare_fits, embedding_problems, inertia
from common.measure import THREADS, Row, Settings
from common.peers import require
from parlearn.cluster import KMeans

LEAST_SPEED = 2
_MOST_ITERATIONS = 10


def run(settings: Settings) -> list[Row]:
    """Find the lowest ``max_iter`` that reaches the peer's inertia, and time whole fits with it."""
    rows = []
    for name, X, n_clusters in embedding_problems(MANY_CLUSTERS, settings.scale):
        by_peer = partial(_by_superkmeans, X, n_clusters)
        goal = inertia(X, by_peer())
        model = KMeans(n_clusters, init="random", n_init=1, max_iter=1, random_state=0, n_jobs=THREADS)
        while model.fit(X).inertia_ > goal and model.max_iter < _MOST_ITERATIONS:
            model.max_iter += 1
        work = f"{name}, `max_iter={model.max_iter}`"
        rows += compare_fits(work, X, model, by_peer, LEAST_SPEED, settings.rounds)
    return rows


def _by_superkmeans(X: NDArray[Any], n_clusters: int) -> Any:
    peer = require("superkmeans").SuperKMeans(
        n_clusters, X.shape[1], hierarchical=False, sampling_fraction=1.0, n_threads=THREADS
    )
    return peer.train(X)
