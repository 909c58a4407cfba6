"""Logistic regression."""

from __future__ import annotations

import math
import warnings
from numbers import Real
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._estimators.row_partition import RowPartition, fit_scope
from .._support.messages import show
from .._support.parameters import INT32_MAX, as_flag, as_integer, as_real, as_text
from ._base import LinearClassifier

UNSET = "deprecated"  # scikit-learn's mark for an argument that was left out

_Options = TypeVar("_Options", _core.LogisticRegressionOptions, _core.LogisticRegressionCVOptions)


class LogisticRegression(LinearClassifier):
    """Logistic and softmax regression by Newton's method, which needs no scaling of the features.

    It minimises the weighted mean log loss plus
    ``(l1_ratio * |w|_1 + (1 - l1_ratio) * |w|^2 / 2) / (C * total weight)``.

    Parameters
    ----------
    penalty : {"l2", "l1", "elasticnet", None}, optional
        If omitted, ``l1_ratio`` and ``C`` decide.
    C : float, default=1.0
        The inverse of the penalty's strength; ``numpy.inf`` for none.
    l1_ratio : float, default=0.0
        The L1 share of the penalty, from 0 to 1.
    dual : bool, default=False
        It is accepted for compatibility with scikit-learn, and has no effect.
    tol : float, default=1e-4
        The duality gap ends below this share of the objective; without a penalty, the last step's gain
        does. While steps are cheap, Newton's method goes on to ``tol**2``.
    fit_intercept : bool, default=True
        Whether to fit an intercept.
    intercept_scaling : float, default=1
        With ``solver="liblinear"``, the intercept is this times a penalised weight. Otherwise the
        intercept is free, so this changes nothing.
    class_weight : dict or "balanced", optional
        Multiplies the sample weights of each class.
    random_state : int, Generator or RandomState, optional
        Only DSO draws random numbers.
    solver : str, default="lbfgs"
        ``"dso"`` is the saddle-point method, for an L2 penalty. For ``"auto"`` and scikit-learn's names
        Newton's method runs, with any penalty; ``"liblinear"`` keeps that library's objective.
    max_iter : int, default=100
        The most Newton steps, or passes of DSO. On large data it also limits the work in those steps.
    multi_class : {"auto", "multinomial", "ovr"}, default="auto"
        One softmax, or each class against the rest. ``"auto"`` is the second for two classes, and for
        ``"liblinear"`` and ``"dso"``; with more than two classes, ``"dso"`` warns of that.
    verbose : bool or int, default=0
        Show a progress bar.
    warm_start : bool, default=False
        Start from ``coef_`` and ``intercept_``.
    n_jobs : int, optional
        The number of threads. The default is every usable core. The result does not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The weight of each feature.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The constant term of each output.
    n_iter_ : ndarray of shape (1,), or (n_classes,) if Newton's method fitted each against the rest
        The number of iterations that ran.
    dual_gap_ : float
        The objective is at most this far above its minimum. NaN without a penalty. If each class was
        fitted against the rest, this is the sum of their gaps.
    solver_ : str
        ``"newton-cg"``, ``"newton-cg-rows"``, ``"proximal-newton"`` or ``"dso"``.
    history_ : list of dict
        After each step, the objective as ``"loss"``, and where it is known the gap as ``"validation"``.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        Only if ``X`` had names, all text.
    """

    _kind = "logistic_regression"
    _model_type: ClassVar[Any] = _core.LogisticRegression

    def __init__(
        self,
        penalty: str | None = UNSET,
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict[Any, float] | str | None = None,
        random_state: Any = None,
        solver: str = "lbfgs",
        max_iter: int = 100,
        multi_class: str = "auto",
        verbose: bool | int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.multi_class = multi_class
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, comm: Any = None) -> LogisticRegression:
        """Fit the model.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            The weight of each row. By default all are 1.
        comm : mpi4py communicator, optional
            Every rank calls ``fit`` with any part of the rows, or with none, and gets the whole model.

        Returns
        -------
        self
        """
        with fit_scope(self, comm) as partition:
            fit = partition.in_core(_core.fit_logistic_regression)
            model, notes = self._train(fit, self._options(partition), X, y, sample_weight, partition)
            is_unasked = model.solver == "dso" and len(model.classes) > 2 and self.multi_class != "ovr"
            if is_unasked and partition.is_root:
                warnings.warn(
                    "solver='dso' fits each class against the rest, so its probabilities are not those of "
                    "the default softmax. Pass multi_class='ovr' if that is what you want.",
                    stacklevel=2,
                )
        notes["float32"] &= self.solver != "liblinear"  # as in scikit-learn
        self._set_state(model, **notes)
        if partition.group is not None:
            self._group = partition.group
        return self

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """Return each class's probability.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Columns follow ``classes_``. If each class was fitted against the rest (see ``multi_class``),
            these are the classes' sigmoids divided by their sum, not a softmax.
        """
        return self._probabilities(X, as_logarithms=False)

    def predict_log_proba(self, X: Any) -> NDArray[Any]:
        """Return the logarithms of the probabilities, which stay exact where those round to 0.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._probabilities(X, as_logarithms=True)

    def _assigned_settings(self, n_outputs: int) -> dict[str, Any]:
        scheme = getattr(self, "multi_class", "auto")
        if scheme not in ("ovr", "multinomial"):
            scheme = "ovr" if n_outputs == 1 or self.solver in ("liblinear", "dso") else "multinomial"
        return {"multi_class": scheme}

    def _probabilities(self, X: Any, *, as_logarithms: bool) -> NDArray[Any]:
        if self._is_assigned:
            scheme = self._assigned_settings(len(self._fitted_arrays()[0]))["multi_class"]
        else:
            scheme = self._fitted.settings.multi_class
        options = scheme == "multinomial", as_logarithms
        return self._apply(
            _core.logistic_probabilities, X, lambda n_outputs: max(n_outputs, 2), None, *options
        )

    def _options(self, partition: RowPartition) -> _core.LogisticRegressionOptions:
        options = self._solver_options(_core.LogisticRegressionOptions(), partition)
        options.C, options.l1_ratio = self._penalty(partition)
        multi_class = as_text(self.multi_class, "multi_class")
        options.multi_class = "auto" if multi_class == UNSET else multi_class
        return options

    def _solver_options(self, options: _Options, partition: RowPartition) -> _Options:
        """Fill in what a search for the penalty takes too."""
        as_flag(self.dual, "dual")
        options.tol = as_real(self.tol, "tol")
        options.fit_intercept = as_flag(self.fit_intercept, "fit_intercept")
        options.intercept_scaling = as_real(self.intercept_scaling, "intercept_scaling")
        options.solver = as_text(self.solver, "solver")
        options.max_iter = as_integer(self.max_iter, "max_iter", 0, INT32_MAX)
        seed = partition.seed(self.random_state)
        options.random_state = seed if self.solver == "dso" else 0
        return options

    def _penalty(self, partition: RowPartition) -> tuple[float, float]:
        """Return ``C`` and ``l1_ratio`` as ``penalty`` leaves them, and warn of any that it overrides."""
        C = math.inf if isinstance(self.C, Real) and math.inf == self.C else as_real(self.C, "C")
        ratio = 0.0 if self.l1_ratio is None else as_real(self.l1_ratio, "l1_ratio")
        if self.penalty not in (UNSET, "elasticnet", "l1", "l2", None):
            raise ValueError(f"penalty must be 'l2', 'l1', 'elasticnet' or None, not {show(self.penalty)}.")
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise ValueError("penalty='elasticnet' needs an l1_ratio.")
        if self.penalty in (UNSET, "elasticnet") or C <= 0 or not 0 <= ratio <= 1:
            return C, ratio  # C++ refuses what is out of range
        used_C, used_ratio = math.inf if self.penalty is None else C, float(self.penalty == "l1")
        for name, given, default, used in (("C", C, 1, used_C), ("l1_ratio", ratio, 0, used_ratio)):
            if given not in (default, used) and partition.is_root:
                warnings.warn(f"penalty={self.penalty!r} overrides {name}={given}.", stacklevel=4)
        return used_C, used_ratio

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        gap = float(model.dual_gap.sum()) if len(model.dual_gap) else math.nan
        return super()._attributes_of(model, notes) | {"n_iter_": np.array(model.n_iter), "dual_gap_": gap}
