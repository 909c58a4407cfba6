"""Graphs that link points to their neighbours."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._support.parameters import as_flag, as_integer
from ._base import NeighborsEstimator, as_graph, keeps_distances
from ._metrics import Metric, MetricArgument
from ._nearest import NearestNeighbors


def kneighbors_graph(
    X: Any,
    n_neighbors: int,
    *,
    mode: str = "connectivity",
    metric: MetricArgument = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """Link each point to its nearest others.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features), or a fitted estimator of this module
        The points. An estimator must have been given the same metric, and keeps its own ``n_jobs``.
    n_neighbors : int
        Links from each point.
    mode : {"connectivity", "distance"}, default="connectivity"
        Whether a link holds 1 or its length.
    metric, p, metric_params, n_jobs
        As for ``NearestNeighbors``.
    include_self : bool or "auto", default=False
        Whether a point's first link is to itself. ``"auto"`` means only for ``mode="connectivity"``.

    Returns
    -------
    CSR matrix of shape (n_samples, n_samples)
        Each row's entries are stored nearest first.
    """
    count = as_integer(n_neighbors, "n_neighbors")
    with_self = _includes_self(include_self, mode)
    model = _fitted(X, NeighborsEstimator, metric, p, metric_params, n_jobs)
    if not with_self:
        return model.kneighbors_graph(None, count, mode)
    n_points = model.n_samples_fit_
    as_integer(count, "n_neighbors", highest=n_points)
    distances, indices = np.zeros((n_points, 1)), np.arange(n_points, dtype=np.int64).reshape(-1, 1)
    if count > 1:
        others = model.kneighbors(None, count - 1)
        distances, indices = np.hstack([distances, others[0]]), np.hstack([indices, others[1]])
    return as_graph(distances if keeps_distances(mode) else None, indices, None, n_points)


def radius_neighbors_graph(
    X: Any,
    radius: float,
    *,
    mode: str = "connectivity",
    metric: MetricArgument = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """Link each point to the others within a distance of it.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features), or a fitted NearestNeighbors
        The points.
    radius : float
        The longest link.
    mode, metric, p, metric_params, include_self, n_jobs
        As for ``kneighbors_graph``.

    Returns
    -------
    CSR matrix of shape (n_samples, n_samples)
        Each row's entries are stored nearest first.
    """
    with_self = _includes_self(include_self, mode)
    model = _fitted(X, NearestNeighbors, metric, p, metric_params, n_jobs)
    graph = model.radius_neighbors_graph(None, radius, mode)
    if not with_self:
        return graph
    points, starts = np.arange(model.n_samples_fit_ + 1), graph.indptr[:-1]
    distances = np.insert(graph.data, starts, 0) if keeps_distances(mode) else None
    return as_graph(
        distances, np.insert(graph.indices, starts, points[:-1]), graph.indptr + points, len(starts)
    )


def _includes_self(include_self: Any, mode: str) -> bool:
    with_distances = keeps_distances(mode)
    if isinstance(include_self, str) and include_self == "auto":
        return not with_distances
    return as_flag(include_self, "include_self")


def _fitted(
    X: Any, accepted: type[Any], metric: MetricArgument, p: Any, metric_params: Any, n_jobs: int | None
) -> Any:
    if not isinstance(X, accepted):
        return NearestNeighbors(metric=metric, p=p, metric_params=metric_params, n_jobs=n_jobs).fit(X)
    check_is_fitted(X)
    wanted, found = Metric.read(metric, p, metric_params), X._metric
    if not wanted.equals(found):
        raise ValueError(f"The metric asked for is {wanted}, but the estimator was fitted with {found}.")
    return X
