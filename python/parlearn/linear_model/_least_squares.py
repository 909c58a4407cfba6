"""Least squares, plain and with a penalty on the coefficients' squares."""

from __future__ import annotations

from typing import Any, ClassVar, TypeVar

import numpy as np
import sklearn.linear_model

from .. import _core
from .._support.parameters import as_count, as_flag, as_real, as_text, draw_seed, unless_auto
from ._base import LinearEstimator, LinearRegressor

_Self = TypeVar("_Self", bound="_LeastSquares")


class _LeastSquares(LinearEstimator):
    _fit_function: ClassVar[Any]

    def fit(self: _Self, X: Any, y: Any, sample_weight: Any = None) -> _Self:
        """Fit the coefficients, for all targets at once.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array of shape (n_samples,) or (n_samples, n_targets)
        sample_weight : float or array of shape (n_samples,), optional
            A weight of 2 counts as two copies of the row.

        Returns
        -------
        self
        """
        options = self._options()
        options.fit_intercept = as_flag(self.fit_intercept, "fit_intercept")
        options.positive = as_flag(self.positive, "positive")
        as_flag(self.copy_X, "copy_X")
        model, notes = self._train(type(self)._fit_function, options, X, y, sample_weight)
        self._set_state(model, **notes)
        return self

    def _options(self) -> Any:
        raise NotImplementedError


class LinearRegression(LinearRegressor, _LeastSquares):
    """Ordinary least squares. Of many equally good fits, it gives the one with the shortest ``coef_``.

    Parameters
    ----------
    fit_intercept : bool, default=True
        Whether to fit an intercept.
    copy_X : bool, default=True
        Has no effect: ``X`` is never changed.
    tol : float, optional
        For dense ``X``, singular values up to this share of the largest count as 0. By default a feature
        counts as dependent on others only if it is so to within rounding, whatever its units. For large
        sparse ``X`` it is as for ``Ridge``, and 1e-6 by default.
    n_jobs : int, optional
        The number of threads. The default is every usable core.
    positive : bool, default=False
        Keep every coefficient at 0 or above.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The weight of each feature.
    intercept_ : float or ndarray of shape (n_targets,)
        The constant term of each output.
    rank_ : int
        Of the centred and weighted ``X``. Only for dense ``X``, without ``positive``.
    singular_ : ndarray of shape (min(n_samples, n_features),)
        Its singular values, likewise.
    solver_ : {"cholesky", "qr", "svd", "nnls", "sparse_cg"}
        The solver that ran.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        It is set only if ``X`` had column names.
    """

    _kind = "linear_regression"
    _model_type = _core.LinearRegression
    _fit_function = _core.fit_linear_regression
    _flattens_one_column = False

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float | None = None,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive

    def _options(self) -> _core.LinearRegressionOptions:
        options = _core.LinearRegressionOptions()
        options.tol = unless_auto(as_real, self.tol, "tol")
        return options

    def _convergence_warning(self, model: Any) -> str:
        return (
            f"LinearRegression did not converge: {model.solver} stopped short, since X is ill-conditioned. "
            "Raise tol, scale the features, or use Ridge."
        )

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        attributes = super()._attributes_of(model, notes)
        if model.rank is None:
            return attributes
        singular = model.singular_values.astype(attributes["coef_"].dtype)
        return attributes | {"rank_": model.rank, "singular_": singular}


# RANSACRegressor knows how many rows a fit needs only for an instance of this class.
sklearn.linear_model.LinearRegression.register(LinearRegression)


class BaseRidge(_LeastSquares):
    """The parameters that ``Ridge`` and ``RidgeClassifier`` share."""

    _options_type: ClassVar[type[_core.RidgeOptions | _core.RidgeClassifierOptions]]

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _options(self) -> Any:
        options = self._options_type()
        alphas = [as_real(alpha, "alpha") for alpha in np.ravel(self.alpha).tolist()]
        if not alphas:
            raise ValueError("alpha is empty; pass a number, or one for each target.")
        if len(alphas) == 1:
            options.alpha = alphas[0]
        else:
            options.target_alphas = alphas
        options.solver = as_text(self.solver, "solver")
        options.max_iter = unless_auto(as_count, self.max_iter, "max_iter")
        options.tol = as_real(self.tol, "tol")
        if not isinstance(self.random_state, np.random.Generator | np.random.RandomState):
            draw_seed(self.random_state)  # only to check it
        return options

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        return super()._attributes_of(model, notes) | {"n_iter_": model.n_iter}

    @classmethod
    def _settings_of(cls, model: Any) -> dict[str, Any]:
        return super()._settings_of(model) | {"alpha": model.settings.target_alphas or model.settings.alpha}


class Ridge(LinearRegressor, BaseRidge):
    """Least squares with a penalty: it minimises ``|y - X coef - intercept|^2 + alpha |coef|^2``.

    Parameters
    ----------
    alpha : float or array of shape (n_targets,), default=1.0
        At least 0.
    fit_intercept : bool, default=True
        The intercept is not penalised.
    copy_X : bool, default=True
        Has no effect: ``X`` is never changed.
    max_iter : int, optional
        The most iterations of conjugate gradients. The default is ten for each feature, and at least 1,000.
    tol : float, default=1e-4
        Conjugate gradients stop once the gradient is within a tenth of this share of its first size.
    solver : {"auto", "cholesky", "svd", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"}, default="auto"
        A hint. "lsqr" and "sparse_cg" ask for conjugate gradients, "cholesky" for a direct solve, and
        "svd" for an orthogonal one. The others choose by the shape of ``X``.
    positive : bool, default=False
        Keep every coefficient at 0 or above.
    random_state : int, Generator or RandomState, optional
        Has no effect: no solver is random.
    n_jobs : int, optional
        The number of threads. The default is every usable core.
    verbose : bool, default=False
        Show a progress bar for conjugate gradients.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The weight of each feature.
    intercept_ : float or ndarray of shape (n_targets,)
        The constant term of each output.
    n_iter_ : ndarray of shape (n_targets,)
        Iterations; for a direct method, 1 and the number of refinements.
    solver_ : {"cholesky", "qr", "nnls", "sparse_cg"}
        The solver that ran.
    history_ : list of dict
        The objective, added up over targets of equal ``alpha``, as conjugate gradients go.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        It is set only if ``X`` had column names.
    """

    _kind = "ridge"
    _model_type = _core.Ridge
    _fit_function = _core.fit_ridge
    _options_type = _core.RidgeOptions
