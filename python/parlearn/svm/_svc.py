"""The support vector classifier with kernels."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from .. import _core
from .._estimators.row_partition import SINGLE_PROCESS
from .._support.parameters import Seed, as_flag, as_text, draw_seed
from ..linear_model._targets import Targets, classes_of, read_labels, renamed_classes
from ._kernel_base import Kernel, KernelEstimator


def _wants_probability(model: SVC) -> bool:
    # "deprecated" is scikit-learn's default, which its get_params passes on.
    is_unset = isinstance(model.probability, str) and model.probability == "deprecated"
    return not is_unset and as_flag(model.probability, "probability")


def _has_probabilities(model: SVC) -> bool:
    if not model.probability or isinstance(model.probability, str):
        raise AttributeError("predict_proba is not available when probability=False.")
    return True


class SVC(ClassifierMixin, KernelEstimator):  # type: ignore[misc]
    """A support vector classifier with a kernel, which trains each class against each other.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the hinge loss; a smaller one regularises more.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
        With ``"precomputed"``, ``X`` holds the kernel's values, with a column for each training row. A
        callable takes two sets of rows, and returns the matrix of their values.
    degree : int, default=3
        The power of the polynomial kernel.
    gamma : {"scale", "auto"} or float, default="scale"
        The factor of the squared distance or the dot product. ``"scale"`` is ``1 / (n_features * X.var())``,
        and ``"auto"`` is ``1 / n_features``.
    coef0 : float, default=0.0
        The constant inside the polynomial and sigmoid kernels.
    tol : float, default=1e-3
        The largest violation of the optimality conditions, in the units of the decision values.
    shrinking : bool, default=True
        Set aside the rows whose coefficients have settled, when that saves time.
    cache_size : float, default=200
        Megabytes of kernel rows to keep, for each problem that is being solved.
    max_iter : int, default=-1
        The most steps on two coefficients, for each problem; or -1 for no limit.
    verbose : bool or int, default=False
        Show a progress bar.
    n_jobs : int, optional
        The number of threads. The default is every usable core.
    probability : bool, default=False
        Offer ``predict_proba``, by Platt's scaling on five folds. It takes five more fits.
    class_weight : dict or "balanced", optional
        Multiplies ``C`` for each class.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether ``decision_function`` has a column for each class, or for each pair of classes.
    break_ties : bool, default=False
        Break ties in votes by the decision values. Otherwise the first class wins.
    random_state : int or generator, optional
        Drives the folds of ``probability``.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    class_weight_ : ndarray of shape (n_classes,)
        What ``C`` was multiplied by.
    dual_coef_ : ndarray or sparse matrix of shape (n_classes - 1, n_SV)
        The weight of each support vector against each class other than its own.
    intercept_ : ndarray of shape (n_classes * (n_classes - 1) / 2,)
        The constant term of each pair of classes.
    coef_ : ndarray or sparse matrix of shape (n_classes * (n_classes - 1) / 2, n_features)
        For the linear kernel only, the weight of each feature.
    n_iter_ : ndarray of shape (n_classes * (n_classes - 1) / 2,)
        The steps that each pair of classes took.
    probA_, probB_ : ndarray of shape (n_classes * (n_classes - 1) / 2,)
        The parameters of Platt's sigmoids. They are empty without ``probability``.
    n_support_ : ndarray of shape (n_classes,)
        The number of support vectors in each class.
    support_ : ndarray of shape (n_SV,)
        The rows of the support vectors, class after class.
    support_vectors_ : ndarray or sparse matrix of shape (n_SV, n_features)
        Those rows. It is empty with a precomputed or callable kernel.
    gamma_ : float
        The value of ``gamma`` that was used.
    fit_status_ : int
        0, or 1 if ``max_iter`` ended the fit.
    shape_fit_ : tuple of int
        The shape of the training data.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        Only if ``X`` had column names.
    """

    _kind = "svc"
    _model_type = _core.SVC

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> SVC:
        """Fit the model.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            Multiplies ``C`` for each row. By default all are 1.

        Returns
        -------
        self
        """
        options = _core.SVCOptions()
        options.probability = _wants_probability(self)
        options.decision_function_shape, options.break_ties = self._decision_options()
        options.random_state = draw_seed(self.random_state)
        self._train(_core.fit_svc, options, X, y, sample_weight)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class that wins most of its pairs.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        model = self._fitted.with_decisions(*self._decision_options())
        labels = self._answer(model.predict, X)[:, 0]
        places: NDArray[np.intp] = model.classes.searchsorted(labels)
        return np.asarray(self.classes_).take(places)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Score each class, or each pair of classes.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_pairs)
            Two classes share one score, which is positive for ``classes_[1]``. With more, ``"ovr"`` gives
            each class's votes, plus a fraction that grows with its decision values. ``"ovo"`` gives each
            pair's value, which is positive for its first class.
        """
        scores = self._answer(self._fitted.with_decisions(*self._decision_options()).decision_function, X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return each class's probability. The likeliest class need not be the one that ``predict`` gives.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        if not self._fitted.settings.probability:
            raise NotFittedError("predict_proba is not available when fitted with probability=False.")
        return self._answer(self._fitted.predict_proba, X)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the logarithms of ``predict_proba``.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return np.asarray(np.log(self.predict_proba(X)))

    def _decision_options(self) -> tuple[str, bool]:
        shape = as_text(self.decision_function_shape, "decision_function_shape")
        return shape, as_flag(self.break_ties, "break_ties")

    def _read_y(self, y: Any) -> Targets:
        return read_labels(y, self.class_weight, SINGLE_PROCESS)

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        return super()._attributes_of(model, notes) | {
            "classes_": classes_of(model.classes, notes),
            "class_weight_": model.class_weight.copy(),
            "n_iter_": model.n_iter.copy(),
            "probA_": model.prob_a.copy(),
            "probB_": model.prob_b.copy(),
        }

    def _write(self, path: str) -> None:
        saved = copy.copy(self)
        if isinstance(self.class_weight, dict):  # JSON would turn its keys into text
            saved.__dict__["class_weight"] = list(self.class_weight.items())
        if self.__sklearn_is_fitted__():
            saved._model = self._fitted.with_decisions(*self._decision_options())
            saved._notes = self._notes | renamed_classes(self.classes_, self._fitted.classes, self._notes)
        KernelEstimator._write(saved, path)

    @classmethod
    def _from_file(cls, file: _core.ModelFile, path: str) -> SVC:
        estimator = super()._from_file(file, path)
        if isinstance(pairs := vars(estimator)["class_weight"], list):
            estimator.class_weight = dict(pairs)
        return estimator
