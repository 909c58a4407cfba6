"""Scoring a ridge penalty with one of scikit-learn's scorers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import _safe_indexing, indexable


class GivenPredictions(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Hands a scorer predictions that exist already, which it passes as ``X``."""

    def predict(self, X: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return ``X`` unchanged."""
        return X


class GivenScores(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Hands a scorer the existing scores of classes, or of labels of which a row may have many."""

    def __init__(self, classes_: NDArray[Any], multilabel: bool) -> None:
        self.classes_ = classes_
        self.multilabel = multilabel

    def decision_function(self, X: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return ``X`` unchanged."""
        return X

    def predict(self, X: NDArray[np.float64]) -> NDArray[Any]:
        """Return the classes or labels that these scores choose."""
        if self.multilabel:
            return (X > 0).astype(np.int64)
        return self.classes_.take((X > 0).astype(np.intp) if X.ndim == 1 else X.argmax(axis=1))


@dataclass
class Scoring:
    """A scorer, with the truth and its other arguments for every row."""

    scorer: Any
    y: NDArray[Any]
    weights: NDArray[np.float64] | None  # of the fits
    params: dict[str, Any]

    def of_predictions(self, proxy: Any, per_target: bool, table: NDArray[np.float64]) -> list[float]:
        """Score leave-one-out predictions, as a whole or by column. Rows of weight 0 have none."""
        rows = np.arange(len(table)) if self.weights is None else np.flatnonzero(self.weights)
        table, y, params = table[rows], self.y[rows], self._params_of(rows)
        if table.shape[1] == 1:
            return [self.scorer(proxy, table[:, 0], y.ravel(), **params)]
        pairs = zip(table.T, y.T, strict=True) if per_target else [(table, y)]
        return [self.scorer(proxy, predictions, truth, **params) for predictions, truth in pairs]

    def of_folds(self, model: Any, X: Any, folds: Iterable[Any], alphas: list[float]) -> list[float]:
        """Return each alpha's mean score on the folds' test rows."""
        (X,) = indexable(X if hasattr(X, "shape") else np.asarray(X))
        scores = []
        for train, test in folds:
            training = _safe_indexing(X, train), self.y[train], _take(self.weights, train)
            held_out, params = (_safe_indexing(X, test), self.y[test]), self._params_of(test)
            fits = (model.set_params(alpha=alpha).fit(*training) for alpha in alphas)
            scores.append([self.scorer(fitted, *held_out, **params) for fitted in fits])
        return list(np.mean(scores, axis=0))

    def _params_of(self, rows: NDArray[np.int64]) -> dict[str, Any]:
        return {
            name: _take(value, rows) if np.shape(value)[:1] == self.y.shape[:1] else value
            for name, value in self.params.items()
        }


def _take(values: Any, rows: NDArray[np.int64]) -> Any:
    return None if values is None else _safe_indexing(values, rows)
