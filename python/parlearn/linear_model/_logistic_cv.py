"""Logistic regression, with the penalty chosen by cross-validation."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, column_or_1d
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing

from .. import _core
from .._estimators.row_partition import SINGLE_PROCESS
from .._support.messages import show, warn
from .._support.parameters import INT32_MAX, as_flag, as_integer
from ._descent import as_numbers
from ._folds import read_folds, saved_cv
from ._logistic import UNSET, LogisticRegression
from ._targets import read_labels

_SKLEARN_DEFAULT = "warn"  # scikit-learn's mark for a default that is due to change
_NATIVE_SCORES = ("accuracy", "neg_log_loss")


class LogisticRegressionCV(LogisticRegression):
    """``LogisticRegression``, with ``C`` and ``l1_ratio`` chosen by cross-validation.

    Folds run side by side on one copy of the data, and each fit starts from the one before.

    Parameters
    ----------
    Cs : int or list of float, optional
        Which values of ``C`` to try, or how many from 1e-4 to 1e4. If omitted, ten; and that grid grows at
        either end for as long as the test rows gain by it.
    l1_ratios : list of float, optional
        If omitted, the penalty is L2.
    cv : int, splitter or iterable of (train, test), optional
        A number, by default 5, means stratified folds.
    scoring : str or callable, optional
        By default accuracy. Of equal scores, the lower log loss wins. ``score`` uses it too.
    refit : bool, default=True
        Fit all rows with the best settings. Otherwise, average each fold's best model.
    use_legacy_attributes : bool, default=True
        Give the attributes the forms of scikit-learn up to 1.9, in which ``scores_`` and ``coefs_paths_``
        are dicts by class, and ``C_`` and ``l1_ratio_`` are arrays. The forms below are those of ``False``.
    penalty, dual, tol, fit_intercept, intercept_scaling, class_weight, random_state, solver, max_iter
        As for ``LogisticRegression``, but without ``solver="dso"``.
    verbose, n_jobs
        As for ``LogisticRegression``.

    Attributes
    ----------
    C_, l1_ratio_ : float
        The chosen values; without ``refit``, the means of the folds' choices.
    Cs_, l1_ratios_ : ndarray
        The values that were tried.
    scores_, n_iter_ : ndarray of shape (n_folds, n_l1_ratios, n_Cs)
    coefs_paths_ : ndarray of shape (n_folds, n_l1_ratios, n_Cs, len(coef_), n_features + fit_intercept)
    classes_, coef_, intercept_, dual_gap_, solver_
        These describe the final model.
    history_ : list of dict
        Each path's least log loss on its test rows, as the stage ``"search"``; then the fit to all rows.
    """

    _kind = "logistic_regression_cv"
    _model_type = _core.LogisticRegressionCV
    _keeps_float32 = False
    __metadata_request__score: ClassVar = {"sample_weight": UNUSED}  # it is the scorer's to ask for

    def __init__(
        self,
        *,
        Cs: Any = None,
        l1_ratios: Any = None,
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str = UNSET,
        scoring: Any = None,
        solver: str = "lbfgs",
        tol: float = 1e-4,
        max_iter: int = 100,
        class_weight: dict[Any, float] | str | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        random_state: Any = None,
        use_legacy_attributes: bool | str = True,
    ) -> None:
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.dual = dual
        self.penalty = penalty
        self.scoring = scoring
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.refit = refit
        self.intercept_scaling = intercept_scaling
        self.random_state = random_state
        self.use_legacy_attributes = use_legacy_attributes

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> LogisticRegressionCV:
        """Run a path on each fold, then fit all rows with the settings whose mean score is highest.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            It weights the fits and the scores.
        **params
            For the ``split`` method of ``cv``, such as ``groups``; with metadata routing, for the scorer too.

        Returns
        -------
        self
        """
        options, Cs = self._search_options()
        ratios, has_ratio_axis = self._ratios()
        is_legacy = self.use_legacy_attributes == _SKLEARN_DEFAULT or as_flag(
            self.use_legacy_attributes, "use_legacy_attributes"
        )
        is_native = self._scoring() in _NATIVE_SCORES
        score_params = {} if sample_weight is None else {"sample_weight": sample_weight}
        is_plain = self.cv is None or isinstance(self.cv, Integral)
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", sample_weight=sample_weight, **params)
            params, score_params = routed.splitter.split, routed.scorer.score
            is_native &= self.scoring is None
        elif is_plain and params:
            raise ValueError(f"fit got {min(params)}, which only a splitter as cv could use.")
        if is_native:
            options.scoring = self._scoring()

        search: Callable[..., Any] = _core.fit_logistic_regression_cv

        def fit(features: _core.Features, labels: NDArray[np.int64], *rest: Any) -> Any:
            folds, scorer = [], None
            if not (is_plain and is_native):
                column = column_or_1d(y)
                splits = check_cv(self.cv, column, classifier=True).split(X, column, **params)
                folds = read_folds(splits, len(labels))
            if not is_native:
                scorer = self._fold_scorer(X, column, [test for _, test in folds], score_params)
            return search(features, labels, *rest, Cs, ratios, folds, scorer)

        model, notes = self._train(fit, options, X, y, sample_weight)
        if np.isnan(model.finding("scores")).any():
            warn("scoring gave NaN on some folds. Where it did so for every C, the log loss chose instead.")
        self._set_state(model, **notes, is_legacy=is_legacy, has_ratio_axis=has_ratio_axis)
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> float:
        """Score the predictions by ``scoring``.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            The weight of each row. By default all are 1.
        **params
            With metadata routing, for the scorer.

        Returns
        -------
        float
        """
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if get_config()["enable_metadata_routing"]:
            weights = process_routing(self, "score", **weights, **params).scorer.score
        elif params:
            raise ValueError(
                f"score got {min(params)}, which is only supported if enable_metadata_routing=True."
            )
        return float(get_scorer(self._scoring())(self, X, y, **weights))

    def get_metadata_routing(self) -> Any:
        """Tell scikit-learn's router that metadata goes on to ``cv`` and to ``scoring``."""
        to_scorer = MethodMapping().add(caller="fit", callee="score").add(caller="score", callee="score")
        return (
            MetadataRouter(owner=type(self).__name__)
            .add_self_request(self)
            .add(splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
            .add(scorer=get_scorer(self._scoring()), method_mapping=to_scorer)
        )

    def _convergence_warning(self, model: Any) -> str:
        return (
            f"{type(self).__name__} did not converge within max_iter={self.max_iter} at the chosen "
            f"C={model.settings.C:.3g}, on a fold or in the last fit. Raise max_iter or tol."
        )

    def _scoring(self) -> Any:
        return "accuracy" if self.scoring in (None, _SKLEARN_DEFAULT) else self.scoring

    def _search_options(self) -> tuple[_core.LogisticRegressionCVOptions, NDArray[np.float64]]:
        """Return the options, and any values of ``C`` that were listed."""
        options = self._solver_options(_core.LogisticRegressionCVOptions(), SINGLE_PROCESS)
        options.refit = as_flag(self.refit, "refit")
        if isinstance(self.cv, Integral):
            options.cv = as_integer(self.cv, "cv", 2, INT32_MAX)
        if isinstance(self.Cs, Integral):
            options.Cs = as_integer(self.Cs, "Cs", highest=INT32_MAX)
        elif self.Cs is not None:
            return options, as_numbers(self.Cs, "Cs")
        return options, np.empty(0)

    def _ratios(self) -> tuple[NDArray[np.float64], bool]:
        """Return the values of ``l1_ratio`` as ``penalty`` leaves them, and whether they were listed."""
        if self.penalty not in (UNSET, "elasticnet", "l1", "l2"):
            raise ValueError(f"penalty must be 'l2', 'l1' or 'elasticnet', not {show(self.penalty)}.")
        implied = np.array([float(self.penalty == "l1")])
        if self.l1_ratios is None or (isinstance(self.l1_ratios, str) and self.l1_ratios == _SKLEARN_DEFAULT):
            if self.penalty == "elasticnet":
                raise ValueError("penalty='elasticnet' needs l1_ratios.")
            return implied, False
        listed = as_numbers(self.l1_ratios, "l1_ratios")
        if self.penalty in (UNSET, "elasticnet") or (listed == implied).all():
            return listed, True
        warn(f"penalty={self.penalty!r} overrides l1_ratios={show(self.l1_ratios)}.")
        return implied, True

    def _fold_scorer(
        self, X: Any, y: NDArray[Any], tests: list[NDArray[np.int64]], params: dict[str, Any]
    ) -> Callable[[_core.LogisticRegression, int], float]:
        """Return the function by which C++ has ``scoring`` judge a fold's model."""
        matrix, notes = self._training_matrix(X), read_labels(y, None, SINGLE_PROCESS).notes
        scorer = _scorer_with_labels(get_scorer(self._scoring()), np.unique(y))

        def score(model: _core.LogisticRegression, fold: int) -> float:
            estimator = LogisticRegression(**LogisticRegression._settings_of(model), n_jobs=self.n_jobs)
            estimator._set_state(model, None, **notes)
            rows = tests[fold]
            own = {
                name: _safe_indexing(value, rows) if np.shape(value)[:1] == y.shape else value
                for name, value in params.items()
            }
            return float(scorer(estimator, matrix[rows], y[rows], **own))

        return score

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        attributes, settings = super()._attributes_of(model, notes), model.settings
        Cs, ratios = model.finding("Cs"), model.finding("l1_ratios")
        scores = model.finding("scores").reshape(-1, len(ratios), len(Cs))
        paths = model.finding("coefs_paths").reshape(*scores.shape, model.n_outputs, -1)
        search = {
            "C_": settings.C,
            "l1_ratio_": settings.l1_ratio,
            "Cs_": Cs,
            "l1_ratios_": ratios,
            "scores_": scores,
            "n_iter_": model.finding("n_iter").astype(np.int32).reshape(scores.shape),
            "coefs_paths_": paths if settings.fit_intercept else paths[..., :-1],
        }
        if notes.get("is_legacy", True):
            classes = attributes["classes_"][-model.n_outputs :]
            search |= _legacy_forms(search, classes, notes.get("has_ratio_axis", len(ratios) > 1))
        return attributes | search

    def _for_saving(self) -> LogisticRegressionCV:
        saved = super()._for_saving()
        for name in ("Cs", "l1_ratios"):  # they may be a range or a series
            if np.ndim(getattr(self, name)):
                setattr(saved, name, np.asarray(getattr(self, name)))
        saved.cv = saved_cv(self.cv)
        saved.scoring = repr(self.scoring) if callable(self.scoring) else self.scoring
        return saved


def _legacy_forms(search: dict[str, Any], classes: NDArray[Any], has_ratio_axis: bool) -> dict[str, Any]:
    """Repeat the results for each class, with the axis of ``l1_ratios`` after that of ``Cs`` or left out."""

    def in_legacy_order(table: NDArray[Any]) -> NDArray[Any]:
        return table.swapaxes(1, 2) if has_ratio_axis else table[:, 0]

    paths = in_legacy_order(search["coefs_paths_"])
    return {
        "C_": np.full(len(classes), search["C_"]),
        "l1_ratio_": np.full(len(classes), search["l1_ratio_"]),
        "scores_": {name: in_legacy_order(search["scores_"]) for name in classes},
        "n_iter_": in_legacy_order(search["n_iter_"])[None],
        "coefs_paths_": {name: paths[..., place, :] for place, name in enumerate(classes)},
    }


def _scorer_with_labels(scorer: Any, classes: NDArray[Any]) -> Any:
    """Tell a metric that takes ``labels`` of all the classes, since a fold's test rows may lack some."""
    accepted = inspect.signature(scorer._score_func).parameters if hasattr(scorer, "_score_func") else ()
    if "labels" not in accepted:
        return scorer
    known = {"labels": classes}
    if len(classes) == 2 and "pos_label" in accepted:
        known["pos_label"] = classes[1]
    informed = copy.copy(scorer)
    informed._kwargs = scorer._kwargs | {name: known[name] for name in known.keys() - scorer._kwargs.keys()}
    return informed
