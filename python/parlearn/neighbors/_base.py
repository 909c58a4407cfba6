"""What the three estimators share: their parameters, and the search for the k nearest."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import MultiOutputMixin

from .. import _core
from .._estimator import Estimator
from .._features import sparse_result, view
from .._parameters import as_flag, as_integer, as_real, as_text, thread_request
from .._tables.messages import show

_Options = TypeVar(
    "_Options",
    _core.NearestNeighborsOptions,
    _core.KNeighborsClassifierOptions,
    _core.KNeighborsRegressorOptions,
)

_METRICS = ("minkowski", "euclidean", "l2", "manhattan", "l1", "cityblock", "cosine")


def effective_metric(metric: Any, p: Any, metric_params: Any) -> str:
    """Give the name that C++ knows a metric by, or refuse it."""
    if not isinstance(metric, str) or metric not in _METRICS:
        raise ValueError(
            f"metric={show(metric)} is not supported; use one of {', '.join(map(repr, _METRICS))}."
        )
    if not isinstance(metric_params, dict | None):
        raise TypeError(f"metric_params must be a dict or None, not {show(metric_params)}.")
    given = {name: value for name, value in (metric_params or {}).items() if value is not None}
    p = given.pop("p", p) if metric == "minkowski" else p
    if given:
        raise ValueError(
            f"metric_params has {show(next(iter(given)))}, which metric={metric!r} does not support."
        )
    if metric != "minkowski":
        return metric
    if p not in (1, 2):
        raise ValueError(f"metric='minkowski' is supported with p=1 or p=2, not with p={show(p)}.")
    return "manhattan" if as_real(p, "p") == 1 else "euclidean"


def keeps_distances(mode: Any) -> bool:
    """Read a graph's ``mode``."""
    if mode not in ("connectivity", "distance"):
        raise ValueError(f"mode must be 'connectivity' or 'distance', not {show(mode)}.")
    return bool(mode == "distance")


def as_graph(
    distances: NDArray[np.float64] | None,
    indices: NDArray[np.int64],
    offsets: NDArray[Any] | None,
    n_points: int,
) -> Any:
    """Make a CSR matrix, of ones unless there are distances. Without offsets, ``indices`` has the rows."""
    if offsets is None:
        offsets = np.arange(0, indices.size + 1, indices.shape[1])
    values = np.ones(indices.size) if distances is None else distances.ravel()
    return sparse_result((values, indices.ravel(), offsets), shape=(len(offsets) - 1, n_points))


class NeighborsEstimator(MultiOutputMixin, Estimator):  # type: ignore[misc]
    """An estimator that keeps its points and searches them."""

    n_neighbors: int | None
    algorithm: str
    leaf_size: int
    metric: str
    p: float | None
    metric_params: dict[str, Any] | None
    n_jobs: int | None

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Find the nearest fitted points to each row. The lower index wins a tie.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), optional
            Left out, the queries are the fitted points, and none is its own neighbour.
        n_neighbors : int, optional
            Left out, the estimator's.
        return_distance : bool, default=True
            False returns the indices alone.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            In float64, nearest first.
        indices : ndarray of shape (n_queries, n_neighbors)
            Rows of the fitted points.
        """
        with_distances = as_flag(return_distance, "return_distance")
        found = self._nearest(X, n_neighbors)
        return (found.distances, found.indices) if with_distances else found.indices

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """Link each row to its nearest fitted points.

        Parameters
        ----------
        X, n_neighbors
            As for ``kneighbors``.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether a link holds 1 or its length.

        Returns
        -------
        CSR matrix of shape (n_queries, n_samples_fit_)
            Each row's entries are stored nearest first.
        """
        with_distances = keeps_distances(mode)
        found = self._nearest(X, n_neighbors)
        return as_graph(
            found.distances if with_distances else None, found.indices, None, self._search.n_samples
        )

    @staticmethod
    def _search_of(model: Any) -> _core.NearestNeighbors:
        search: _core.NearestNeighbors = getattr(model, "search", model)
        return search

    @property
    def _search(self) -> _core.NearestNeighbors:
        return self._search_of(self._fitted)

    def _queries(self, X: Any) -> _core.Features | None:
        return None if X is None else view(self._query_matrix(X))

    def _nearest(self, X: Any, n_neighbors: int | None = None) -> _core.Neighbors:
        search = self._search
        count = as_integer(self.n_neighbors if n_neighbors is None else n_neighbors, "n_neighbors")
        return search.nearest(self._queries(X), count, thread_request(self.n_jobs))

    def _with_search_options(self, options: _Options) -> _Options:
        if self.n_neighbors is not None:
            options.n_neighbors = as_integer(self.n_neighbors, "n_neighbors")
        options.metric = effective_metric(self.metric, self.p, self.metric_params)
        options.algorithm = as_text(self.algorithm, "algorithm")
        as_integer(self.leaf_size, "leaf_size")
        return options

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        search = self._search_of(model)
        return {
            "effective_metric_": model.settings.metric,
            "effective_metric_params_": {},
            "n_samples_fit_": search.n_samples,
            "solver_": search.solver,
        }
