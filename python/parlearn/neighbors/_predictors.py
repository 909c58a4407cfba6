"""Predicting from the neighbours' labels or targets."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any, cast

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import check_array

from .. import _core
from .._estimators.features import view
from .._support.parameters import as_text, thread_request
from ._base import NeighborsEstimator
from ._labels import decode_classes, encode_labels
from ._metrics import MetricArgument

Weights = str | Callable[[NDArray[np.float64]], Any] | None


class _Predictor(NeighborsEstimator):
    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Weights = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: MetricArgument = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def _weights_name(self) -> str:
        return (
            "uniform" if self.weights is None or callable(self.weights) else as_text(self.weights, "weights")
        )

    def _outputs(self, y: Any) -> NDArray[Any]:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        outputs: NDArray[Any] = check_array(
            cast(Any, y).toarray() if sp.issparse(y) else y,
            dtype=None,
            ensure_2d=False,
            ensure_all_finite=False,
            input_name="y",
        )
        return outputs

    def _weighted_neighbors(self, X: Any) -> tuple[_core.Neighbors, NDArray[np.float64], int]:
        """Return the arguments of the C++ model's ``predict``."""
        found, n_jobs = self._nearest(X), thread_request(self.n_jobs)
        if not callable(self.weights):
            return found, found.weights(self._weights_name(), n_jobs), n_jobs
        weights = np.ascontiguousarray(self.weights(found.distances), dtype=np.float64)
        if weights.shape != found.distances.shape:
            raise ValueError(
                f"weights returned shape {weights.shape} for distances of shape {found.distances.shape}."
            )
        return found, weights, n_jobs


class KNeighborsClassifier(ClassifierMixin, _Predictor):  # type: ignore[misc]
    """Classify by a vote of the exact nearest neighbours. The first class wins a tied vote.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many vote.
    weights : {"uniform", "distance"} or callable, default="uniform"
        ``"distance"`` weights by the inverse distance; neighbours at 0, if there are any, share all the
        weight. A callable takes the array of distances, and returns weights of the same shape.
    algorithm, leaf_size, p, metric, metric_params, n_jobs
        As for ``NearestNeighbors``, whose attributes it has too.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,), or a list of them
        The sorted labels, of each output if there are several.
    outputs_2d_ : bool
        Whether there are several.
    """

    _kind = "kneighbors_classifier"
    _model_type = _core.KNeighborsClassifier

    def fit(self, X: Any, y: Any) -> KNeighborsClassifier:
        """Copy the points and their labels, and arrange them for searching.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The points.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Whole numbers or text.

        Returns
        -------
        self
        """
        options = self._with_search_options(_core.KNeighborsClassifierOptions())
        options.weights = self._weights_name()
        points, outputs = view(self._points_in(X)), self._outputs(y)
        if outputs.shape[1:] == (1,):
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected; y.ravel() gives one.",
                DataConversionWarning,
                stacklevel=2,
            )
        labels, notes = encode_labels(outputs.reshape(len(outputs), -1))
        model = _core.fit_kneighbors_classifier(points, labels, options, thread_request(self.n_jobs))
        self._set_search(model, X, **notes)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each row the label with the most votes.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), or None
            ``None`` predicts each fitted point from the others.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_outputs)
            Labels, of the type that ``y`` had.
        """
        model = self._fitted
        winners = model.predict(*self._weighted_neighbors(X)).reshape(-1, model.n_outputs)
        columns: list[NDArray[Any]] = [
            classes[model.classes(output).searchsorted(winners[:, output])]
            for output, classes in enumerate(self.classes_ if self.outputs_2d_ else [self.classes_])
        ]
        return np.stack(columns, axis=1) if self.outputs_2d_ else columns[0]

    def predict_proba(self, X: Any) -> Any:
        """Return each class's share of the vote.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), or None
            ``None`` predicts each fitted point from the others.

        Returns
        -------
        ndarray of shape (n_queries, n_classes), or a list with one for each output
            Columns are in the order of ``classes_``.
        """
        model = self._fitted
        shares = model.predict_proba(*self._weighted_neighbors(X))
        tables = [table.reshape(-1, len(model.classes(output))) for output, table in enumerate(shares)]
        return tables if self.outputs_2d_ else tables[0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        classes, several = decode_classes(model, notes), model.n_outputs > 1
        labels = {"classes_": classes if several else classes[0], "outputs_2d_": several}
        return super()._attributes_of(model, notes) | labels


class KNeighborsRegressor(RegressorMixin, _Predictor):  # type: ignore[misc]
    """Predict the mean target of the exact nearest neighbours.

    Parameters
    ----------
    n_neighbors, weights
        As for ``KNeighborsClassifier``.
    algorithm, leaf_size, p, metric, metric_params, n_jobs
        As for ``NearestNeighbors``, whose attributes it has too.
    """

    _kind = "kneighbors_regressor"
    _model_type = _core.KNeighborsRegressor

    def fit(self, X: Any, y: Any) -> KNeighborsRegressor:
        """Copy the points and their targets, and arrange them for searching.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The points.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Numbers.

        Returns
        -------
        self
        """
        options = self._with_search_options(_core.KNeighborsRegressorOptions())
        options.weights = self._weights_name()
        points, outputs = view(self._points_in(X)), self._outputs(y)
        targets = np.ascontiguousarray(outputs, dtype=np.float64).reshape(len(outputs), -1)
        model = _core.fit_kneighbors_regressor(points, targets, options, thread_request(self.n_jobs))
        self._set_search(model, X, has_columns=outputs.ndim == 2)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Average each row's neighbours' targets.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), or None
            ``None`` predicts each fitted point from the others.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_outputs)
            In float64, with as many axes as ``y`` had.
        """
        model = self._fitted
        means: NDArray[np.float64] = model.predict(*self._weighted_neighbors(X))
        has_columns = model.n_outputs > 1 or self._notes.get("has_columns")
        return means.reshape(-1, model.n_outputs) if has_columns else means
