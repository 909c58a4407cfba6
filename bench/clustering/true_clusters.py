"""How often a default fit finds every true cluster of five two-dimensional sets."""

from typing import Any

import numpy as np
import sklearn.cluster
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from common.measure import Comparison, Row, Settings
from parlearn.cluster import KMeans

LEAST_FOUND = 47
_SETS = ("s1", "s3", "a3", "birch1", "unbalance")
_SEEDS = 10


def run(settings: Settings) -> list[Row]:
    """Count the runs whose centroid index (Fränti, Rezaei and Zhao, 2014) is 0."""
    counts: dict[Any, dict[str, int]] = {KMeans: {}, sklearn.cluster.KMeans: {}}
    for name in _SETS:
        X = np.loadtxt(settings.find(f"sipu/{name}.data*"))
        labels = np.loadtxt(settings.find(f"sipu/{name}.labels0*"))
        truth = np.array([X[labels == label].mean(axis=0) for label in np.unique(labels)])
        for cls, found in counts.items():
            fits = (cls(len(truth), random_state=seed).fit(X) for seed in range(_SEEDS))
            found[name] = sum(_match(truth, fit.cluster_centers_) for fit in fits)
    (ours, our_detail), (theirs, their_detail) = (
        (sum(found.values()), ", ".join(f"{name} {count}" for name, count in found.items()))
        for found in counts.values()
    )
    runs = len(_SETS) * _SEEDS
    return [
        Row(
            "Runs that find every cluster",
            f"{ours} of {runs}",
            Comparison(peer=f"{theirs} of {runs}", note=f"ours: {our_detail}; theirs: {their_detail}"),
            f"at least {LEAST_FOUND}",
            ours >= LEAST_FOUND,
        ),
    ]


def _match(truth: NDArray[Any], centers: NDArray[Any]) -> bool:
    """Say whether every centre on each side is the nearest of one on the other."""
    distances = cdist(truth, centers)
    return all(len(set(distances.argmin(axis))) == len(truth) for axis in (0, 1))
