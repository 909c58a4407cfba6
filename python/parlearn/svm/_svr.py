"""Support vector regression with kernels."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils import column_or_1d

from .. import _core
from .._support.parameters import as_real
from ..linear_model._targets import Targets, read_targets
from ._kernel_base import Kernel, KernelEstimator


class SVR(RegressorMixin, KernelEstimator):  # type: ignore[misc]
    """Support vector regression with a kernel, whose loss is ``max(0, abs(error) - epsilon)``.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the loss; a smaller one regularises more.
    epsilon : float, default=0.1
        Errors up to this size cost nothing.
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

    Attributes
    ----------
    dual_coef_ : ndarray or sparse matrix of shape (1, n_SV)
        The weight of each support vector.
    intercept_ : ndarray of shape (1,)
        The constant term.
    coef_ : ndarray or sparse matrix of shape (1, n_features)
        For the linear kernel only, the weight of each feature.
    n_iter_ : int
        The steps that the fit took.
    n_support_ : ndarray of shape (1,)
        The number of support vectors.
    support_ : ndarray of shape (n_SV,)
        The rows of the support vectors.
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

    _kind = "svr"
    _model_type = _core.SVR

    def __init__(
        self,
        *,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> SVR:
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
        options = _core.SVROptions()
        options.epsilon = as_real(self.epsilon, "epsilon")
        self._train(_core.fit_svr, options, X, y, sample_weight)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Predict the targets.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._answer(self._fitted.predict, X)[:, 0]

    def _read_y(self, y: Any) -> Targets:
        targets = read_targets(y)
        is_vector = targets.notes["y_ndim"] == 1
        return Targets(targets.values[:, 0] if is_vector else column_or_1d(targets.values, warn=True), {})

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        return super()._attributes_of(model, notes) | {"n_iter_": int(model.n_iter[0])}
