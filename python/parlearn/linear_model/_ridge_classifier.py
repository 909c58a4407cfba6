"""Classification by ridge regression."""

from __future__ import annotations

from typing import Any, cast

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .. import _core
from .._estimators.row_partition import RowPartition
from ._base import LinearClassifier
from ._least_squares import BaseRidge
from ._targets import Targets, read_targets


class LeastSquaresClassifier(LinearClassifier):
    """A classifier that regresses on targets of 1 and -1, and so can also give a row several labels."""

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class that scores highest; the first wins a tie.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_labels)
            After a fit to several columns of labels, it is 1 for each label that scores above 0.
        """
        if self._is_assigned or len(self._fitted.classes):
            return super().predict(X)
        return (self._scores(X, np.float64) > 0).astype(np.int64)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _read_y(self, y: Any, partition: RowPartition) -> Targets:
        y = cast(Any, y).toarray() if sp.issparse(y) else y
        shape = np.asarray(y).shape
        if len(shape) != 2 or shape[1] == 1:
            targets = super()._read_y(y, partition)
            targets.values = targets.values[:, None]
            return targets
        if self.class_weight is not None:
            raise ValueError("class_weight needs one column of labels; for several, pass sample_weight.")
        table = read_targets(y).values
        if len(np.unique(table)) > 2 or not np.isin(table, (-1, 0, 1)).all():
            raise ValueError("y has several columns, so it must hold only 0 and 1.")
        return Targets((table > 0).astype(np.int64), {})

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        attributes = super()._attributes_of(model, notes)
        if not len(model.classes):
            attributes["classes_"] = np.arange(model.n_outputs)
        if model.n_outputs == 1:
            attributes["coef_"] = attributes["coef_"][0]
        if not model.settings.fit_intercept and not model.intercept.any():
            attributes["intercept_"] = 0.0
        return attributes


class RidgeClassifier(LeastSquaresClassifier, BaseRidge):
    """``Ridge`` on targets of 1 for a row's class and -1 for the others. All classes share one factorisation.

    It has the parameters and attributes of ``Ridge``, and these.

    Parameters
    ----------
    class_weight : dict or "balanced", optional
        It multiplies ``sample_weight``. "balanced" gives every class the same total.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        If ``y`` had several columns of 0 and 1, their numbers.
    coef_ : ndarray of shape (n_classes, n_features), or for two classes (n_features,)
        The weight of each feature.
    """

    _kind = "ridge_classifier"
    _model_type = _core.RidgeClassifier
    _options_type = _core.RidgeClassifierOptions
    _fit_function = _core.fit_ridge_classifier

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        class_weight: Any = None,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        super().__init__(
            alpha,
            fit_intercept=fit_intercept,
            copy_X=copy_X,
            max_iter=max_iter,
            tol=tol,
            solver=solver,
            positive=positive,
            random_state=random_state,
            n_jobs=n_jobs,
            verbose=verbose,
        )
        self.class_weight = class_weight
