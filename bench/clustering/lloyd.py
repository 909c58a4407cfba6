"""Twenty iterations of Lloyd's algorithm from the same centres, beside the fastest of three peers."""

import importlib.util
from collections.abc import Callable
from typing import Any

import sklearn.cluster
from numpy.typing import NDArray

from clustering.kmeans_problems import dense_problems, inertia, random_rows
from common.measure import THREADS, Comparison, Row, Settings, alternate, ratio_row
from common.peers import require
from parlearn.cluster import KMeans

LEAST_SPEED = 3
MOST_DIFFERENCE = 1e-4  # the peers round in float32, so their near-ties fall otherwise
_ITERATIONS = 20


def run(settings: Settings) -> list[Row]:
    """Time whole calls, and compare our inertia with scikit-learn's."""
    rows = []
    for name, X, n_clusters in dense_problems(settings.scale):
        contenders = _contenders(X, random_rows(X, n_clusters))
        with require("threadpoolctl").threadpool_limits(THREADS):
            peers = alternate(contenders, settings.rounds)
        ours = peers.pop("ours")
        fastest = min(peers.values(), key=lambda timing: timing.median)
        times = ", ".join(f"{peer} {timing}" for peer, timing in peers.items())
        found, expected = inertia(X, ours.result), inertia(X, peers["scikit-learn"].result)
        difference = found / expected - 1
        rows += [
            ratio_row(
                f"{name}: speed over the fastest peer's",
                fastest,
                ours,
                Comparison(ours, times),
                least=LEAST_SPEED,
            ),
            Row(
                f"{name}: inertia beside scikit-learn's",
                f"{difference:+.1e}",
                Comparison(f"{found:,.0f}", f"{expected:,.0f}"),
                f"within {MOST_DIFFERENCE:.0e}",
                abs(difference) <= MOST_DIFFERENCE,
            ),
        ]
    return rows


def _contenders(X: NDArray[Any], start: NDArray[Any]) -> dict[str, Callable[[], object]]:
    faiss = require("faiss")

    def estimator(cls: Any, **more: Any) -> Callable[[], object]:
        model = cls(len(start), init=start, n_init=1, max_iter=_ITERATIONS, tol=0, **more)
        return lambda: model.fit(X).cluster_centers_

    def by_faiss() -> object:
        model = faiss.Kmeans(
            X.shape[1],
            len(start),
            niter=_ITERATIONS,
            min_points_per_centroid=1,
            max_points_per_centroid=len(X),
        )
        model.train(X, init_centroids=start)
        return model.centroids

    contenders = {
        "ours": estimator(KMeans, n_jobs=THREADS),
        "scikit-learn": estimator(sklearn.cluster.KMeans),
        "faiss": by_faiss,
    }
    if importlib.util.find_spec("sklearnex"):  # it exists only for x86
        contenders["Intel's extension"] = estimator(require("sklearnex.cluster").KMeans, n_jobs=THREADS)
    return contenders
