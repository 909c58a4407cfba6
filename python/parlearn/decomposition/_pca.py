"""Principal component analysis."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._estimators.base import float_dtype
from .._estimators.coefficients import as_fitted_array, with_full_precision
from .._estimators.features import view
from .._estimators.row_partition import fit_scope
from .._support.memory import new_result
from .._support.messages import show
from .._support.parameters import INT32_MAX, Auto, as_flag, as_integer, as_text, thread_request, unless_auto
from ._components import ComponentEstimator


class PCA(ComponentEstimator):
    """Find the directions in which rows vary most about their mean.

    Dense rows are not copied, sparse ones stay sparse, and an offset costs no accuracy.

    Parameters
    ----------
    n_components : int, float or "mle", optional
        A count; or between 0 and 1, the fewest that explain more than that share of the variance; or
        Minka's (2000) estimate. ``None`` keeps ``min(n_samples, n_features)``.
    copy : bool, default=True
        Has no effect: ``X`` is never changed.
    whiten : bool, default=False
        Scale coordinates to unit variance. Those of a component with no variance are 0.
    svd_solver : {"auto", "full", "covariance_eigh", "arpack", "randomized"}, default="auto"
        A hint. "arpack" takes the quickest exact method. So does "auto", but on large dense data it may stop
        early, as "randomized". "full" and "covariance_eigh" take a direct one unless memory is short.
        "randomized" takes an approximate one where that beats a direct one.
    tol : float, default=0.0
        Lanczos aims for relative residuals of ``tol ** 2``, or with 0, for full accuracy.
    iterated_power : int or "auto", default="auto"
        The number of power iterations of "randomized"; "auto" is 7.
    n_oversamples : int, default=10
        The number of vectors that "randomized" uses beyond ``n_components``.
    power_iteration_normalizer : {"auto", "QR", "LU", "none"}, default="auto"
        Has no effect: blocks are always made orthonormal.
    random_state : int, Generator or RandomState, optional
        The same seed gives the same bits on any number of threads.
    n_jobs : int, optional
        The number of threads. ``None`` and -1 mean every usable core.
    verbose : bool or int, default=0
        Show the progress of an iterative method on standard error.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        Orthonormal rows, each with its largest entry positive. If you change this or any of the next five,
        the methods and ``save`` follow.
    mean_ : ndarray of shape (n_features,)
        The mean of the training rows.
    explained_variance_ : ndarray of shape (n_components_,)
        With ``n_samples - 1`` degrees of freedom.
    explained_variance_ratio_ : ndarray of shape (n_components_,)
        Each component's share of the total variance.
    singular_values_ : ndarray of shape (n_components_,)
        The singular value of each component.
    noise_variance_ : float
        The mean variance of the components that were left out, or 0.
    n_components_ : int
        The number of components that were kept.
    n_samples_ : int
        The number of training rows.
    solver_ : {"covariance", "gram", "lanczos", "randomized"}
        The solver that ran.
    history_ : list of dict
        For the last two solvers, the largest relative residual, as ``loss``, at each convergence check.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        It is set only if ``X`` was a data frame with text for column names.
    """

    _kind = "pca"
    _model_type = _core.PCA
    _editable = (*ComponentEstimator._editable, "mean_", "noise_variance_")

    def __init__(
        self,
        n_components: float | Literal["mle"] | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | Auto = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = 0,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, *, comm: Any = None) -> PCA:
        """Find the components.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : ignored
        comm : mpi4py communicator, optional
            Fit the rows of all its ranks. Each passes any part of them, which may be empty or ``None``,
            and gets the same whole model.

        Returns
        -------
        self
        """
        self._fit(X, comm)
        return self

    def fit_transform(self, X: Any, y: Any = None, *, comm: Any = None) -> NDArray[Any]:
        """Fit, and return the rows' coordinates. The arguments are those of ``fit``."""
        matrix = self._fit(X, comm)
        return self._map(matrix, inverts=False)

    def score_samples(self, X: Any) -> NDArray[Any]:
        """Return each row's log-likelihood under probabilistic PCA (Tipping and Bishop, 1999).

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)

        Raises
        ------
        ValueError
            If the model leaves some direction no variance, so that it has no density.
        """
        self._require("explained_variance_", "noise_variance_")
        matrix = self._query_matrix(X)
        scores: NDArray[Any] = np.empty(0)
        if matrix.shape[0]:
            scores = self._current_model().score_samples(view(matrix), thread_request(self.n_jobs))
        return scores.astype(self._result_type(matrix), copy=False)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean of ``score_samples(X)``; ``y`` is ignored."""
        return float(self.score_samples(X).mean(dtype=np.float64))

    def get_covariance(self) -> NDArray[Any]:
        """Return the model's covariance: the components' variances along them, and the noise's elsewhere.

        Returns
        -------
        ndarray of shape (n_features, n_features)
        """
        return self._covariance(inverts=False)

    def get_precision(self) -> NDArray[Any]:
        """Return the inverse of ``get_covariance()``, or raise ValueError if it has none."""
        return self._covariance(inverts=True)

    def _covariance(self, *, inverts: bool) -> NDArray[Any]:
        self._require("explained_variance_", "noise_variance_")
        model = self._current_model()
        matrix = new_result((model.n_features, model.n_features))
        model.covariance(matrix, inverts, thread_request(self.n_jobs))
        return matrix.astype(float_dtype(self._notes), copy=False)

    def _fit(self, X: Any, comm: Any) -> Any:
        with fit_scope(self, comm) as partition:
            matrix, model, notes = self._train(
                partition.in_core(_core.fit_pca), self._options(), X, partition
            )
        self._set_state(model, **notes)
        if partition.group is not None:
            self._group = partition.group
        return matrix

    def _options(self) -> _core.PCAOptions:
        as_flag(self.copy, "copy")
        options = _core.PCAOptions()
        options.whiten = as_flag(self.whiten, "whiten")
        options.svd_solver = as_text(self.svd_solver, "svd_solver")
        options.iterated_power = unless_auto(
            lambda value, name: as_integer(value, name, 0, INT32_MAX), self.iterated_power, "iterated_power"
        )
        wanted: Any = self.n_components
        if isinstance(wanted, Integral):
            options.n_components = as_integer(wanted, "n_components", 0)
        elif isinstance(wanted, Real) and 0 < float(wanted) < 1:
            options.variance_share = float(wanted)
        elif isinstance(wanted, str) and wanted == "mle":
            options.mle = True
        elif wanted is not None:
            raise ValueError(
                "n_components must be an integer, a share of the variance between 0 and 1, 'mle' or None, "
                f"not {show(wanted)}."
            )
        return options

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        counts = {"n_components_": model.n_components, "n_samples_": model.n_samples}
        return super()._attributes_of(model, notes) | counts

    def _mean_and_variances(self) -> tuple[NDArray[np.float64] | None, NDArray[np.float64] | None]:
        whitens = as_flag(self.whiten, "whiten")
        self._require("mean_", *(["explained_variance_"] if whitens else []))
        return self._vector("mean_"), self._vector("explained_variance_") if whitens else None

    def _vector(self, name: str) -> NDArray[np.float64]:
        given = as_fitted_array(getattr(self, name), name, 1)
        if self._is_assigned or not self._notes.get("float32"):
            return given.astype(np.float64, copy=False)
        return with_full_precision(given, getattr(self._model, name[:-1]), np.float32)

    def _assigned_model(self) -> Any:
        self._require("mean_", *(["explained_variance_"] if self.whiten else []))
        return super()._assigned_model()

    def _current_model(self) -> Any:
        return super()._current_model().with_whiten(as_flag(self.whiten, "whiten"))

    @classmethod
    def _settings_of(cls, model: Any) -> dict[str, Any]:
        settings = model.settings
        wanted = "mle" if settings.mle else settings.variance_share or settings.n_components
        power = "auto" if settings.iterated_power is None else settings.iterated_power
        return super()._settings_of(model) | {"n_components": wanted, "iterated_power": power}
