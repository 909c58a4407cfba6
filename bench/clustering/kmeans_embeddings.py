"""Default fits of KMeans on wide rows, with many clusters and with few, beside faiss's."""

from functools import partial
from typing import Any

from numpy.typing import NDArray

from clustering.kmeans_problems import MANY_CLUSTERS, compare_fits, embedding_problems
from common.measure import THREADS, Row, Settings
from common.peers import require
from parlearn.cluster import KMeans

LEAST_SPEED = 1  # with many clusters
_FEW_CLUSTERS = ((50_000, 384, 10), (30_000, 768, 50))


def run(settings: Settings) -> list[Row]:
    """Time whole fits that label every row."""
    faiss = require("faiss")
    rows = []
    for shapes, least in ((MANY_CLUSTERS, LEAST_SPEED), (_FEW_CLUSTERS, None)):
        for name, X, n_clusters in embedding_problems(shapes, settings.scale):
            model = KMeans(n_clusters, random_state=0, n_jobs=THREADS)
            rows += compare_fits(
                name, X, model, partial(_by_faiss, faiss, X, n_clusters), least, settings.rounds
            )
    return rows


def _by_faiss(faiss: Any, X: NDArray[Any], n_clusters: int) -> Any:
    peer = faiss.Kmeans(X.shape[1], n_clusters, min_points_per_centroid=1)  # or it warns of small clusters
    peer.train(X)
    peer.assign(X)
    return peer.centroids
