"""Default fits of KMeans and MiniBatchKMeans, beside scikit-learn's."""

from functools import partial
from typing import Any

import sklearn.cluster
from numpy.typing import NDArray

import parlearn.cluster
from clustering.kmeans_problems import dense_problems, inertia
from common.measure import THREADS, Comparison, Row, Settings, alternate, ratio_row
from common.peers import require

LEAST_SPEEDS = {"KMeans": 3, "MiniBatchKMeans": None}


def run(settings: Settings) -> list[Row]:
    """Time whole fits, and score both sets of centres alike."""
    rows = []
    for problem, X, n_clusters in dense_problems(settings.scale):
        for name in LEAST_SPEEDS:
            rows += _compare(name, f"`{name}`, {problem}", X, n_clusters, settings.rounds)
    return rows


def _compare(name: str, work: str, X: NDArray[Any], n_clusters: int, rounds: int) -> list[Row]:
    models = {
        "peer": getattr(sklearn.cluster, name)(n_clusters, random_state=0),
        "ours": getattr(parlearn.cluster, name)(n_clusters, random_state=0, n_jobs=THREADS),
    }
    with require("threadpoolctl").threadpool_limits(THREADS):
        peer, ours = alternate({key: partial(model.fit, X) for key, model in models.items()}, rounds).values()
    found, expected = (inertia(X, timing.result.cluster_centers_) for timing in (ours, peer))
    least = LEAST_SPEEDS[name]
    return [
        ratio_row(f"{work}: speed over scikit-learn's", peer, ours, Comparison(ours, peer), least=least),
        Row(
            f"{work}: inertia beside scikit-learn's",
            f"{found / expected - 1:+.2%}",
            Comparison(f"{found:,.0f}", f"{expected:,.0f}"),
            "no higher" if least else "",
            found <= expected if least else None,
        ),
    ]
