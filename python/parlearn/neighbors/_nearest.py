"""Searching by count or by radius."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._estimators.features import view
from .._support.parameters import as_flag, thread_request
from ._base import NeighborsEstimator, as_graph, keeps_distances
from ._metrics import MetricArgument, as_real_or_infinity


class NearestNeighbors(NeighborsEstimator):
    """Find the exact nearest points, by count or by radius.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many ``kneighbors`` finds unless told.
    radius : float, default=1.0
        How far ``radius_neighbors`` looks unless told.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree"}, default="auto"
        A hint. ``solver_`` says what runs.
    leaf_size : int, default=30
        A hint with no effect: leaves are sized for the processor's vectors.
    metric : str, callable or DistanceMetric, default="minkowski"
        ``"euclidean"`` (or ``"l2"``), ``"manhattan"`` (``"l1"``, ``"cityblock"``), ``"chebyshev"``,
        ``"minkowski"`` with ``p``, ``"cosine"``, ``"haversine"``, ``"hamming"``, ``"jaccard"`` or
        ``"precomputed"``. scikit-learn works out any other, more slowly.
    p : float, default=2
        The power of ``"minkowski"``: above 0, and possibly infinite.
    metric_params : dict, optional
        The metric's arguments. ``"minkowski"`` takes ``w``, a weight for each feature, and ``p``, which
        then takes precedence.
    n_jobs : int, optional
        The number of threads. ``None`` and -1 mean every usable core.

    Attributes
    ----------
    effective_metric_ : str, callable or DistanceMetric
        ``metric``, with ``"minkowski"`` resolved.
    effective_metric_params_ : dict
        Its arguments.
    solver_ : {"kd_tree", "brute", "inverted_index", "bit_scan", "selection"}
        How the points are searched.
    n_samples_fit_, n_features_in_ : int
        The shape of the fitted points.
    feature_names_in_ : ndarray of str
        Only if they were a data frame with text for column names.
    """

    _kind = "nearest_neighbors"
    _model_type = _core.NearestNeighbors

    def __init__(
        self,
        *,
        n_neighbors: int | None = 5,
        radius: float | None = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: MetricArgument = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> NearestNeighbors:
        """Copy the points and arrange them for searching.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The points.
        y : None
            Not used.

        Returns
        -------
        self
        """
        options = self._with_search_options(_core.NearestNeighborsOptions())
        if self.radius is not None and np.ndim(self.radius) == 0:
            options.radius = as_real_or_infinity(self.radius, "radius")
        points = view(self._points_in(X))
        self._set_search(_core.fit_nearest_neighbors(points, options, thread_request(self.n_jobs)), X)
        return self

    def radius_neighbors(
        self,
        X: Any = None,
        radius: Any = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Find the fitted points within a distance of each row, those on the boundary included.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), optional
            If omitted, the queries are the fitted points, and none is its own neighbour.
        radius : float or array-like of shape (n_queries,), optional
            One for all the rows, or one for each. If omitted, the estimator's.
        return_distance : bool, default=True
            False returns the indices alone.
        sort_results : bool, default=False
            The lists come nearest first either way.

        Returns
        -------
        distances, indices : ndarray of shape (n_queries,)
            Each element is an array, with an entry for each neighbour.
        """
        with_distances = as_flag(return_distance, "return_distance")
        distances, indices, offsets = self._within(X, radius, sort_results)
        lists = _ragged(indices, offsets)
        return (_ragged(distances, offsets), lists) if with_distances else lists

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: Any = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """Link each row to the fitted points within a distance of it.

        Parameters
        ----------
        X, radius, sort_results
            As for ``radius_neighbors``.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether a link holds 1 or its length.

        Returns
        -------
        CSR matrix of shape (n_queries, n_samples_fit_)
            Each row's entries are stored nearest first.
        """
        with_distances = keeps_distances(mode)
        distances, indices, offsets = self._within(X, radius, sort_results)
        return as_graph(distances if with_distances else None, indices, offsets, self._search.n_samples)

    def _within(
        self, X: Any, radius: Any, sort_results: bool
    ) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.int64]]:
        search = self._search
        as_flag(sort_results, "sort_results")
        reach: Any = self.radius if radius is None else radius
        n_queries = search.n_samples if X is None or np.ndim(reach) == 0 else np.shape(X)[0]
        radii = _as_radii(reach, n_queries)
        return search.within(self._queries(X, radii=radii), radii, thread_request(self.n_jobs))


def _as_radii(radius: Any, n_queries: int) -> NDArray[np.float64]:
    if np.ndim(radius) == 0:
        return np.array([as_real_or_infinity(np.asarray(radius).item(), "radius")])
    radii = np.ascontiguousarray(radius, dtype=np.float64)
    if radii.shape not in ((1,), (n_queries,), (n_queries, 1)):
        raise ValueError(
            f"radius has shape {radii.shape}, but there are {n_queries} queries; "
            "pass one for each, or one for all."
        )
    return radii.ravel()


def _ragged(values: NDArray[Any], offsets: NDArray[np.int64]) -> NDArray[np.object_]:
    rows = (values[start:stop] for start, stop in pairwise(offsets.tolist()))
    return np.fromiter(rows, dtype=object, count=len(offsets) - 1)
