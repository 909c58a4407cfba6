"""The linear support vector classifier."""

from __future__ import annotations

from typing import Any

from .. import _core
from .._estimators.row_partition import RowPartition, fit_scope
from .._support.messages import show
from .._support.parameters import INT32_MAX, as_flag, as_integer, as_real, as_text
from ..linear_model._base import LinearClassifier


class LinearSVC(LinearClassifier):
    """A linear support vector machine, with the classes trained in parallel.

    Each class against the rest minimises ``penalty(w) + C * sum(weight * loss(y * (x @ w)))``.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        ``|w|^2 / 2``, or ``|w|_1``, which gives sparse coefficients and needs the squared hinge.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
    dual : "auto" or bool, default="auto"
        It has no effect: ``solver`` picks the method.
    tol : float, default=1e-4
        A fit has converged once its duality gap is at most this share of the objective. Solvers other than
        DSO go on to ``tol / 100`` for the hinge or the L1 penalty, and otherwise to ``tol**2 / 100``.
    C : float, default=1.0
        The weight of the loss; a smaller one regularises more.
    multi_class : {"ovr"}, default="ovr"
        ``"crammer_singer"`` is refused.
    fit_intercept : bool, default=True
        Whether to fit an intercept.
    intercept_scaling : float, default=1
        The intercept is this times one more weight, which is penalised like the others.
    class_weight : dict or "balanced", optional
        Multiplies ``C`` for each class. Among more than two, it counts only in the class's own problem.
    verbose : bool or int, default=0
        Show a progress bar.
    random_state : int or generator, optional
        Drives the order in which descent and DSO visit the data.
    max_iter : int, default=1000
        The most passes and Newton steps, for each class.
    solver : {"auto", "dcd", "newton", "dso"}, default="auto"
        Dual coordinate descent, Newton's method or the saddle-point method. ``"auto"`` is Newton's method for
        tall data with few features, DSO with ``comm``, and otherwise descent, which hands over to Newton's
        method if it is slow.
    n_jobs : int, optional
        The number of threads. The default is every usable core.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The weight of each feature.
    intercept_ : ndarray of shape (1,) or (n_classes,), or 0.0 without ``fit_intercept``
        The constant term of each output.
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    n_iter_ : int
        The most that any class took.
    dual_gap_ : float
        A bound on the objective's distance from its minimum, summed over the classes.
    solver_ : str
        What ran: ``"dcd"``, ``"newton"``, ``"dcd+newton"`` or ``"dso"``.
    history_ : list of dict
        Class after class, the objective as ``"loss"`` and the duality gap as ``"validation"``.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        Only if ``X`` had column names.
    """

    _kind = "linear_svc"
    _model_type = _core.LinearSVC
    _keeps_float32 = False

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool | int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        solver: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.solver = solver
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, comm: Any = None) -> LinearSVC:
        """Fit the model.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            The weight of each row. By default all are 1.
        comm : mpi4py communicator, optional
            Train by DSO across its ranks. Each passes any part of the rows, or none, and gets the model.

        Returns
        -------
        self
        """
        with fit_scope(self, comm) as partition:
            fit = partition.in_core(_core.fit_linear_svc)
            model, notes = self._train(fit, self._options(partition), X, y, sample_weight, partition)
        self._set_state(model, **notes)
        if partition.group is not None:
            self._group = partition.group
        return self

    def _options(self, partition: RowPartition) -> _core.LinearSVCOptions:
        if not (isinstance(self.dual, str) and self.dual == "auto"):
            as_flag(self.dual, "dual")
        if as_text(self.multi_class, "multi_class") != "ovr":
            raise ValueError(
                f"multi_class={show(self.multi_class)} is not supported; only 'ovr' is. "
                "LogisticRegression fits all classes jointly."
            )
        options = _core.LinearSVCOptions()
        for name in ("penalty", "loss", "solver"):
            setattr(options, name, as_text(getattr(self, name), name))
        for name in ("tol", "C", "intercept_scaling"):
            setattr(options, name, as_real(getattr(self, name), name))
        options.fit_intercept = as_flag(self.fit_intercept, "fit_intercept")
        options.max_iter = as_integer(self.max_iter, "max_iter", 0, INT32_MAX)
        options.random_state = partition.seed(self.random_state)
        return options

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        attributes = super()._attributes_of(model, notes)
        if not model.settings.fit_intercept and not model.intercept.any():
            attributes["intercept_"] = 0.0
        return attributes | {
            "n_iter_": int(model.n_iter.max(initial=0)),
            "dual_gap_": float(model.dual_gap.sum()),
        }
