"""Ridge regression and classification, with the penalty chosen by cross-validation."""

from __future__ import annotations

from functools import partial
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring, get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from .. import _core
from .._estimators.base import as_sample_weights
from .._estimators.row_partition import SINGLE_PROCESS
from .._support.messages import show
from .._support.parameters import as_flag
from ._base import LinearEstimator, LinearRegressor
from ._descent import as_numbers
from ._folds import read_folds, saved_cv
from ._least_squares import Ridge
from ._ridge_classifier import LeastSquaresClassifier, RidgeClassifier
from ._ridge_scoring import GivenPredictions, GivenScores, Scoring
from ._targets import classes_of

_Self = TypeVar("_Self", bound="_RidgeSearch")


class _RidgeSearch(LinearEstimator):
    _options_type: ClassVar[Any]
    _fit_function: ClassVar[Any]
    _fold_type: ClassVar[Any]  # the estimator that is fitted to each fold
    _default_scoring: ClassVar[str]  # of folds

    alphas: Any
    cv: Any
    scoring: Any

    def fit(self: _Self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> _Self:
        """Score each alpha, then fit all rows with the best; the first wins a tie.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array of shape (n_samples,) or (n_samples, n_targets)
        sample_weight : float or array of shape (n_samples,), optional
            It weights the fits and the scores.
        **params
            For the ``split`` method of ``cv``, such as ``groups``; with metadata routing, for the scorer too.

        Returns
        -------
        self
        """
        options, scorer = self._options(), self._scorer()
        alphas = np.empty(0) if self.alphas is None else as_numbers(np.atleast_1d(self.alphas), "alphas")
        routed = None
        if get_config()["enable_metadata_routing"]:
            given = {} if sample_weight is None else {"sample_weight": sample_weight}
            routed = process_routing(self, "fit", **given, **params)
            params = {} if self.cv is None else routed.splitter.split
        elif params and self.cv is None:
            raise ValueError(f"fit got {min(params)}, which only a splitter as cv could use.")

        def fit(features: _core.Features, targets: NDArray[Any], *rest: Any) -> Any:
            search = partial(type(self)._fit_function, features, targets, *rest, alphas)
            if self.cv is None and self.scoring is None:
                return search(None, None)
            truth, weights, proxy = self._scoring_inputs(y, as_sample_weights(sample_weight, len(targets)))
            score_params = {} if weights is None else {"sample_weight": weights}
            if routed is not None:
                asked = dict(routed.scorer.score)
                score_params = asked | score_params if "sample_weight" in asked else asked
            scoring = Scoring(scorer, truth, weights, score_params)
            if self.cv is None:
                return search(partial(scoring.of_predictions, proxy, options.alpha_per_target), None)
            splitter = check_cv(self.cv, truth, classifier=is_classifier(self))
            folds = read_folds(splitter.split(X, truth, **params), len(truth))
            if self.scoring is None and not is_classifier(self) and min(len(test) for _, test in folds) < 2:
                scoring.scorer = get_scorer("neg_mean_squared_error")  # one row has no R2
            model = self._fold_type(fit_intercept=self.fit_intercept, n_jobs=self.n_jobs)
            return search(None, partial(scoring.of_folds, model, X, folds))

        model, notes = self._train(fit, options, X, y, sample_weight)
        self._set_state(model, **notes)
        return self

    def get_metadata_routing(self) -> Any:
        """Tell scikit-learn's router that ``fit`` passes metadata on to the scorer and to ``cv``."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        router.add(scorer=self._scorer(), method_mapping=MethodMapping().add(caller="fit", callee="score"))
        return router.add(splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))

    def _options(self) -> Any:
        options = self._options_type()
        options.fit_intercept = as_flag(self.fit_intercept, "fit_intercept")
        options.store_cv_results = as_flag(self.store_cv_results, "store_cv_results")
        return options

    def _scorer(self) -> Any:
        if self.scoring is not None:
            return check_scoring(self, self.scoring)
        scorer = get_scorer(self._default_scoring)
        if get_config()["enable_metadata_routing"]:
            scorer.set_score_request(sample_weight=True)
        return scorer

    def _scoring_inputs(self, y: Any, weights: NDArray[np.float64] | None) -> tuple[NDArray[Any], Any, Any]:
        """Return ``y`` for a scorer, the rows' whole weights, and a stand-in for the model."""
        raise NotImplementedError

    def _convergence_warning(self, model: Any) -> str:
        return f"{type(self).__name__} did not converge in the last fit. Scale the features, or raise alphas."

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        attributes = super()._attributes_of(model, notes)
        attributes["alphas_"] = alphas = model.finding("alphas")
        for name in ("alpha", "best_score"):
            values = model.finding(name)
            attributes[f"{name}_"] = values if len(values) > 1 else float(values[0])
        if model.settings.store_cv_results:
            table = model.finding("cv_results").astype(attributes["coef_"].dtype, copy=False)
            targets = () if notes.get("y_ndim") == 1 else (model.n_outputs,)
            attributes["cv_results_"] = table.reshape(-1, *targets, len(alphas))
        return attributes

    def _for_saving(self: _Self) -> _Self:
        saved = super()._for_saving()
        if np.ndim(self.alphas):  # it may be a range or a series
            saved.alphas = np.asarray(self.alphas)
        saved.cv = saved_cv(self.cv)
        if callable(self.scoring):  # a file holds no code
            saved.scoring = repr(self.scoring)
        return saved


class RidgeCV(_RidgeSearch, LinearRegressor):
    """``Ridge``, with ``alpha`` chosen by leave-one-out. One decomposition gives the errors of every alpha.

    Parameters
    ----------
    alphas : array, optional
        The values to try. By default they are 0.1, 1 and 10, and if the best of those is at an end, the
        powers of ten beyond it.
    fit_intercept : bool, default=True
        Whether to fit an intercept.
    scoring : str or callable, optional
        By default minus the mean squared error, or with ``cv`` the R2 if every test fold has two rows.
    cv : int, splitter or iterable of (train, test), optional
        Folds to use in place of leave-one-out. Each alpha is then fitted to each.
    gcv_mode : {"auto", "svd", "eigen"}, optional
        A hint. The Gram matrix of the shorter side of ``X`` is decomposed.
    store_cv_results : bool, default=False
        Keep ``cv_results_``. Only without ``cv``.
    alpha_per_target : bool, default=False
        Let each target choose its own alpha. Only without ``cv``.
    n_jobs : int, optional
        The number of threads. The default is every usable core.

    Attributes
    ----------
    alpha_, best_score_ : float, or with ``alpha_per_target`` ndarray of shape (n_targets,)
    alphas_ : ndarray of shape (n_alphas,)
        Those among which the choice was made.
    cv_results_ : ndarray of shape (n_samples, n_alphas) or (n_samples, n_targets, n_alphas)
        Each row's weighted squared error when left out, or with ``scoring`` its prediction.
    coef_, intercept_, solver_
        These describe the final fit to all rows.
    """

    _kind = "ridge_cv"
    _model_type = _core.RidgeCV
    _options_type = _core.RidgeCVOptions
    _fit_function = _core.fit_ridge_cv
    _fold_type = Ridge
    _default_scoring = "r2"

    def __init__(
        self,
        alphas: Any = None,
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.gcv_mode = gcv_mode
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target
        self.n_jobs = n_jobs

    def _options(self) -> Any:
        if self.gcv_mode not in (None, "auto", "svd", "eigen"):
            raise ValueError(f"gcv_mode must be 'auto', 'svd', 'eigen' or None, not {show(self.gcv_mode)}.")
        options = super()._options()
        options.alpha_per_target = as_flag(self.alpha_per_target, "alpha_per_target")
        return options

    def _scoring_inputs(self, y: Any, weights: NDArray[np.float64] | None) -> tuple[NDArray[Any], Any, Any]:
        targets = self._read_y(y, SINGLE_PROCESS)
        truth = targets.values[:, 0] if targets.notes["y_ndim"] == 1 else targets.values
        return truth, weights, GivenPredictions()


class RidgeClassifierCV(_RidgeSearch, LeastSquaresClassifier):
    """``RidgeClassifier``, with ``alpha`` chosen as by ``RidgeCV``.

    Parameters
    ----------
    scoring : str or callable, optional
        By default minus the mean squared error of the targets of 1 and -1, or with ``cv`` the accuracy.
    cv : int, splitter or iterable of (train, test), optional
        Folds to use in place of leave-one-out. A number gives stratified ones.
    class_weight : dict or "balanced", optional
        It multiplies ``sample_weight``. "balanced" gives every class the same total.
    alphas, fit_intercept, store_cv_results, n_jobs
        As for ``RidgeCV``.

    Attributes
    ----------
    alpha_, best_score_, alphas_, cv_results_
        As for ``RidgeCV``.
    classes_, coef_, intercept_, solver_
        As for ``RidgeClassifier``.
    """

    _kind = "ridge_classifier_cv"
    _model_type = _core.RidgeClassifierCV
    _options_type = _core.RidgeClassifierCVOptions
    _fit_function = _core.fit_ridge_classifier_cv
    _fold_type = RidgeClassifier
    _default_scoring = "accuracy"

    def __init__(
        self,
        alphas: Any = None,
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        class_weight: Any = None,
        store_cv_results: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.class_weight = class_weight
        self.store_cv_results = store_cv_results
        self.n_jobs = n_jobs

    def _scoring_inputs(self, y: Any, weights: NDArray[np.float64] | None) -> tuple[NDArray[Any], Any, Any]:
        targets = self._read_y(y, SINGLE_PROCESS)
        if (n_labels := targets.values.shape[1]) > 1:
            return targets.values, weights, GivenScores(np.arange(n_labels), multilabel=True)
        labels, codes = np.unique(targets.values[:, 0], return_inverse=True)
        if self.class_weight is not None:
            factors = np.array([targets.class_weight.get(label, 1.0) for label in labels.tolist()])
            if targets.balanced:
                totals = np.bincount(codes, weights)
                np.divide(totals.sum() / np.count_nonzero(totals), totals, out=factors, where=totals > 0)
            weights = factors[codes] * (1 if weights is None else weights)
        classes = classes_of(labels, targets.notes)
        return classes[codes], weights, GivenScores(classes, multilabel=False)
