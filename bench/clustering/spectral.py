"""Spectral clustering of Fashion-MNIST images, beside scikit-learn's iterative solvers."""

import warnings
from functools import partial
from typing import Any

import sklearn.cluster
from sklearn.metrics import normalized_mutual_info_score

from common.measure import THREADS, Comparison, Row, Settings, alternate, ratio_row
from common.peers import require
from common.points import fashion_mnist
from parlearn.cluster import SpectralClustering

LEAST_SPEEDUP = 3
# scikit-learn's default, ARPACK, factorises the Laplacian, and is far slower than either.
_SOLVERS = ("amg", "lobpcg")


def run(settings: Settings) -> list[Row]:
    """Time whole fits, the search for neighbours included."""
    require("pyamg")
    n_rows = min(60_000, max(500, round(20_000 * settings.scale)))
    images, classes = (part[:n_rows] for part in fashion_mnist())

    def fit(estimator: Any, **options: Any) -> Any:
        with require("threadpoolctl").threadpool_limits(THREADS), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return estimator(10, n_neighbors=10, n_jobs=THREADS, random_state=0, **options).fit_predict(
                images
            )

    peer = partial(fit, sklearn.cluster.SpectralClustering, affinity="nearest_neighbors")
    ours = {
        "the same graph": partial(fit, SpectralClustering, affinity="nearest_neighbors"),
        "defaults": partial(fit, SpectralClustering),
    }
    fits = alternate(ours | {name: partial(peer, eigen_solver=name) for name in _SOLVERS}, settings.rounds)
    scores = {name: normalized_mutual_info_score(classes, timing.result) for name, timing in fits.items()}
    fastest = min(_SOLVERS, key=lambda name: fits[name].median)
    times = ", ".join(f"{name} {fits[name]}" for name in _SOLVERS)
    rows = []
    for name in ours:
        work = f"{n_rows:,} images, {name}"
        detail = Comparison(fits[name], times)
        rows.append(ratio_row(f"{work}: speed", fits[fastest], fits[name], detail, least=LEAST_SPEEDUP))
        target = f"at least {scores[fastest]:.3f}"
        met = scores[name] >= scores[fastest]
        rows.append(
            Row(
                f"{work}: NMI",
                f"{scores[name]:.3f}",
                Comparison(peer=f"{fastest} {scores[fastest]:.3f}"),
                target,
                met,
            )
        )
    return rows
