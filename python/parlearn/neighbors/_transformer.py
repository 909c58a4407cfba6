"""The graph of neighbours, as a step of a pipeline."""

from __future__ import annotations

from typing import Any

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from .. import _core
from .._estimators.features import view
from .._support.parameters import as_integer, as_text, thread_request
from ._base import NeighborsEstimator, keeps_distances
from ._metrics import MetricArgument


class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NeighborsEstimator):  # type: ignore[misc]
    """Turn rows into a sparse graph of their exact nearest neighbours, for ``metric="precomputed"``.

    Parameters
    ----------
    mode : {"distance", "connectivity"}, default="distance"
        Whether a link holds its length or 1.
    n_neighbors : int, default=5
        Links from each row. ``"distance"`` gives one more, since a fitted point finds itself.
    algorithm, leaf_size, metric, p, metric_params, n_jobs
        As for ``NearestNeighbors``, whose attributes it has too.
    """

    _kind = "kneighbors_transformer"
    _model_type = _core.KNeighborsTransformer

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: MetricArgument = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> KNeighborsTransformer:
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
        options = self._with_search_options(_core.KNeighborsTransformerOptions())
        options.mode = as_text(self.mode, "mode")
        points = view(self._points_in(X))
        self._set_search(_core.fit_kneighbors_transformer(points, options, thread_request(self.n_jobs)), X)
        return self

    def transform(self, X: Any) -> Any:
        """Link each row to its nearest fitted points.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features)
            The rows.

        Returns
        -------
        CSR matrix of shape (n_queries, n_samples_fit_)
            Each row's entries are stored nearest first, distances of 0 included.
        """
        count = as_integer(self.n_neighbors, "n_neighbors") + keeps_distances(self.mode)
        if self.mode == "distance" and count > self._search.n_samples:
            raise ValueError(
                f"mode='distance' gives n_neighbors + 1 links, so it needs at least {count} points, but the "
                f"model was fitted on n_samples = {self._search.n_samples}; lower n_neighbors."
            )
        return self.kneighbors_graph(X, count, self.mode)

    @property
    def _n_features_out(self) -> int:
        return self._search.n_samples
