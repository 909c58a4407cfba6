"""What the estimators share: their parameters, and the search for the k nearest."""

from __future__ import annotations

import json
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import MultiOutputMixin
from sklearn.utils import assert_all_finite

from .. import _core
from .._estimators.base import Estimator
from .._estimators.features import column_names, sparse_result, view
from .._support.messages import show
from .._support.parameters import as_flag, as_integer, as_text, parameters_to_json, thread_request
from ._metrics import Metric, MetricArgument

_Options = TypeVar(
    "_Options",
    _core.NearestNeighborsOptions,
    _core.KNeighborsTransformerOptions,
    _core.KNeighborsClassifierOptions,
    _core.KNeighborsRegressorOptions,
)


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
    metric: MetricArgument
    p: float | None
    metric_params: dict[str, Any] | None
    n_jobs: int | None

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Find the nearest fitted points to each row. The lower index wins a tie.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), optional
            If omitted, the queries are the fitted points, and none is its own neighbour.
        n_neighbors : int, optional
            If omitted, the estimator's.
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

    @property
    def _metric(self) -> Metric:
        return Metric(self.effective_metric_, self.effective_metric_params_)

    def _points(self) -> Any:
        search = self._search
        points = search.points()
        if isinstance(points, tuple):
            return sp.csr_array(points, shape=(search.n_samples, search.n_features))
        return points.astype(np.float64, copy=False)

    def _queries(self, X: Any, **reach: Any) -> _core.Features | None:
        """Return what C++ searches for. With a metric that it lacks, that is a graph of candidates."""
        queries = None if X is None else self._query_matrix(X)
        self._metric.check_format(X)
        if not self._metric.is_built_in:
            if queries is not None:
                self._check_finite(queries, self._metric)
                queries = queries.astype(np.float64, copy=False)
            queries = self._metric.candidates(queries, self._points(), **reach)
        return None if queries is None else view(queries)

    def _nearest(self, X: Any, n_neighbors: int | None = None) -> _core.Neighbors:
        search = self._search
        count = as_integer(self.n_neighbors if n_neighbors is None else n_neighbors, "n_neighbors")
        if not self._metric.is_built_in:
            as_integer(count, "n_neighbors", highest=search.n_samples - (X is None))
        return search.nearest(self._queries(X, count=count), count, thread_request(self.n_jobs))

    def _requested_metric(self) -> Metric:
        return Metric.read(self.metric, self.p, self.metric_params)

    @staticmethod
    def _check_finite(rows: Any, metric: Metric) -> None:
        assert_all_finite(rows, allow_nan=metric.name == "nan_euclidean", input_name="X")

    def _points_in(self, X: Any) -> Any:
        """Read the points to fit, which may be those of a fitted estimator or of scikit-learn's trees."""
        if isinstance(X, NeighborsEstimator):
            X = X._points()
        elif hasattr(X, "get_arrays"):
            X = np.asarray(X.data)
        points, metric = self._training_matrix(X), self._requested_metric()
        metric.check_format(X)
        if not metric.is_built_in:
            self._check_finite(points, metric)
        return points

    def _with_search_options(self, options: _Options) -> _Options:
        if self.n_neighbors is not None:
            options.n_neighbors = as_integer(self.n_neighbors, "n_neighbors")
        metric = self._requested_metric()
        options.metric = metric.name if metric.is_built_in else "external"
        if metric.name == "minkowski":
            options.p = metric.params["p"]
            options.w = [] if metric.params["w"] is None else metric.params["w"].tolist()
        options.algorithm = as_text(self.algorithm, "algorithm")
        as_integer(self.leaf_size, "leaf_size")
        return options

    def _set_search(self, model: Any, X: Any, **notes: Any) -> None:
        if not (metric := self._requested_metric()).is_built_in:
            params = json.loads(parameters_to_json(metric.params)) if _is_named(metric) else metric.params
            notes |= {"metric": metric.name, "metric_params": params}
        self._set_state(model, column_names(X), **notes)

    def _write(self, path: str) -> None:
        if self.__sklearn_is_fitted__() and not _is_named(self._metric):
            raise TypeError("A model file holds no code, so it cannot keep this metric; use pickle instead.")
        super()._write(path)

    @classmethod
    def _settings_of(cls, model: Any) -> dict[str, Any]:
        w = model.settings.w
        return super()._settings_of(model) | {"metric_params": {"w": w} if w else None}

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        search, settings = self._search_of(model), model.settings
        if settings.metric != "external":
            metric = Metric.read(settings.metric, settings.p, {"w": settings.w or None})
        elif _is_named(metric := Metric(notes.get("metric", "external"), notes.get("metric_params", {}))):
            arrays = {key: np.array(value) for key, value in metric.params.items() if isinstance(value, list)}
            metric = Metric(metric.name, metric.params | arrays)
        return {
            "effective_metric_": metric.name,
            "effective_metric_params_": metric.params,
            "n_samples_fit_": search.n_samples,
            "solver_": search.solver,
        }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        return tags


def _is_named(metric: Metric) -> bool:
    return isinstance(metric.name, str) and metric.name != "pyfunc"
