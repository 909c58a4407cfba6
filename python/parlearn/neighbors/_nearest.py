"""Searching by count or by radius."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._features import column_names, view
from .._parameters import as_flag, as_real, thread_request
from ._base import NeighborsEstimator, as_graph, keeps_distances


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
    metric : str, default="minkowski"
        ``"euclidean"`` (or ``"l2"``), ``"manhattan"`` (``"l1"``, ``"cityblock"``), ``"cosine"``, or
        ``"minkowski"`` with ``p``.
    p : {1, 2}, default=2
        Makes ``"minkowski"`` the Manhattan or the Euclidean distance.
    metric_params : dict, optional
        May hold ``p``, which then takes precedence.
    n_jobs : int, optional
        Threads. ``None`` and -1 mean every usable core.

    Attributes
    ----------
    effective_metric_ : str
        ``metric``, with ``"minkowski"`` resolved.
    effective_metric_params_ : dict
        Empty.
    solver_ : {"kd_tree", "brute", "inverted_index"}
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
        metric: str = "minkowski",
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
        if self.radius is not None:
            options.radius = _as_radius(self.radius)
        points = view(self._training_matrix(X))
        self._adopt(
            _core.fit_nearest_neighbors(points, options, thread_request(self.n_jobs)), column_names(X)
        )
        return self

    def radius_neighbors(
        self,
        X: Any = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Find the fitted points within a distance of each row, those on the boundary included.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), optional
            Left out, the queries are the fitted points, and none is its own neighbour.
        radius : float, optional
            Left out, the estimator's.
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
        radius: float | None = None,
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
        self, X: Any, radius: float | None, sort_results: bool
    ) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.int64]]:
        search = self._search
        as_flag(sort_results, "sort_results")
        reach = _as_radius(self.radius if radius is None else radius)
        return search.within(self._queries(X), reach, thread_request(self.n_jobs))


def _as_radius(radius: Any) -> float:
    return math.inf if np.isscalar(radius) and radius == math.inf else as_real(radius, "radius")


def _ragged(values: NDArray[Any], offsets: NDArray[np.int64]) -> NDArray[np.object_]:
    rows = (values[start:stop] for start, stop in pairwise(offsets.tolist()))
    return np.fromiter(rows, dtype=object, count=len(offsets) - 1)
