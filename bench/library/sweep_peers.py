"""The sweep's peers: for each estimator, every installed library and solver that may be the fastest."""

from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
import scipy.sparse

from common.measure import THREADS
from common.peers import require
from library.sweep_data import Shape


def _floats(X: Any) -> Any:
    return np.ascontiguousarray(X, np.float32)


class FaissKMeans:
    """faiss's k-means, at its defaults."""

    def __init__(self, n_clusters: int) -> None:
        self._n_clusters = n_clusters

    def fit(self, X: Any, _: Any) -> None:
        """Find the centres."""
        self._model = require("faiss").Kmeans(X.shape[1], self._n_clusters, min_points_per_centroid=1)
        self._model.train(_floats(X))
        self.cluster_centers_ = self._model.centroids

    def predict(self, X: Any) -> Any:
        """Find each row's nearest centre."""
        return self._model.assign(_floats(X))[1]


class SuperKMeans:
    """SuperKMeans, at its defaults."""

    def __init__(self, n_clusters: int) -> None:
        self._n_clusters = n_clusters

    def fit(self, X: Any, _: Any) -> None:
        """Find the centres."""
        model = require("superkmeans").SuperKMeans(self._n_clusters, X.shape[1], n_threads=THREADS)
        self.cluster_centers_ = model.train(_floats(X))


class FaissNeighbors:
    """faiss's exact search, which needs no index."""

    def __init__(self, n_neighbors: int) -> None:
        self._n_neighbors = n_neighbors

    def fit(self, X: Any, _: Any) -> None:
        """Keep the rows."""
        self._rows = _floats(X)

    def kneighbors(self, X: Any) -> Any:
        """Return the distances and the rows."""
        squares, rows = require("faiss").knn(_floats(X), self._rows, self._n_neighbors)
        return np.sqrt(squares), rows


class Skglm:
    """skglm's elastic net, in float64 alone, since each type takes seconds to compile."""

    def __init__(self, alpha: float, l1_ratio: float, *, sparse: bool) -> None:
        self.alpha, self.l1_ratio = alpha, l1_ratio
        self._estimator = _compiled_skglm(sparse)

    def fit(self, X: Any, y: Any) -> None:
        """Find the coefficients."""
        model = self._estimator(self.alpha, self.l1_ratio).fit(X.astype(np.float64), y.astype(np.float64))
        self.coef_, self.intercept_ = model.coef_, model.intercept_


@cache
def _compiled_skglm(sparse: bool) -> Any:
    estimator = require("skglm").ElasticNet
    X = np.random.default_rng(0).standard_normal((50, 20))
    estimator(0.01, 0.5).fit(scipy.sparse.csr_matrix(X) if sparse else X, X.sum(axis=1))
    return estimator


def peers(path: str, options: dict[str, Any], shape: Shape) -> dict[str, Any]:
    """Make the unfitted peers of an estimator such as "cluster.KMeans"."""
    module, name = path.split(".")
    estimator = getattr(require(f"sklearn.{module}"), name)
    found = {"scikit-learn": estimator(**options)}
    for option, value in _other_solvers(name, shape):
        found[f"scikit-learn's `{value}`"] = estimator(**options, **{option: value})
    if name in ("Lasso", "ElasticNet") and find_spec("skglm"):
        model = found["scikit-learn"]
        found["skglm"] = Skglm(model.alpha, model.l1_ratio, sparse=shape.sparse)
    # On other sparse data, Intel's extension calls scikit-learn.
    if find_spec("sklearnex") and module != "svm" and (name == "KMeans" or not shape.sparse):
        patched = getattr(require(f"sklearnex.{module}"), name, None)
        if patched is not None:
            found["Intel's extension"] = patched(**options)
    if shape.sparse:
        return found
    if name == "KMeans" and find_spec("superkmeans"):
        found["SuperKMeans"] = SuperKMeans(shape.k)
    if name in ("KMeans", "NearestNeighbors") and find_spec("faiss"):
        found["faiss"] = (FaissKMeans if name == "KMeans" else FaissNeighbors)(shape.k)
    return found


def _other_solvers(name: str, shape: Shape) -> list[tuple[str, str]]:
    if name == "LogisticRegression":
        has_small_hessian = shape.cols * (1 if shape.k == 2 else shape.k) <= 300
        return [("solver", "newton-cholesky" if has_small_hessian else "newton-cg")]
    if name == "TruncatedSVD":
        return [("algorithm", "arpack")]
    if name.startswith("Spectral"):
        return [("eigen_solver", "lobpcg")]
    return []
