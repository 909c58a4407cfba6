"""The truncated singular value decomposition."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from .. import _core
from .._support.parameters import INT32_MAX, as_integer, as_text
from ._components import ComponentEstimator


class TruncatedSVD(ComponentEstimator):
    """Project rows on their leading singular vectors, without centring: latent semantic analysis, for text.

    Parameters
    ----------
    n_components : int, default=2
        At most ``n_features``. With fewer rows than this, it is their number.
    algorithm : {"auto", "arpack", "randomized"}, default="auto"
        A hint. "arpack" takes the quickest exact method. So does "auto", but on large dense data it may stop
        early, as "randomized". "randomized" takes an approximate one where that beats a direct one.
    n_iter : int, default=5
        The number of power iterations of "randomized".
    n_oversamples : int, default=10
        The number of vectors that "randomized" uses beyond ``n_components``.
    power_iteration_normalizer : {"auto", "QR", "LU", "none"}, default="auto"
        Has no effect: blocks are always made orthonormal.
    random_state : int, Generator or RandomState, optional
        The same seed gives the same bits on any number of threads.
    tol : float, default=0.0
        Lanczos aims for relative residuals of ``tol ** 2``, or with 0, for full accuracy.
    n_jobs : int, optional
        The number of threads. ``None`` and -1 mean every usable core.
    verbose : bool or int, default=0
        Show the progress of an iterative method on standard error.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Orthonormal rows, each with its largest entry positive. If you change it, the methods and ``save``
        follow.
    singular_values_ : ndarray of shape (n_components,)
        The singular value of each component.
    explained_variance_ : ndarray of shape (n_components,)
        The variance of the training rows' coordinates, which need not fall.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        Each component's share of the total variance.
    solver_ : {"covariance", "gram", "lanczos", "randomized"}
        The solver that ran.
    history_ : list of dict
        For the last two solvers, the largest relative residual, as ``loss``, at each convergence check.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        It is set only if ``X`` was a data frame with text for column names.
    """

    _kind = "truncated_svd"
    _model_type = _core.TruncatedSVD

    def __init__(
        self,
        n_components: int = 2,
        *,
        algorithm: str = "auto",
        n_iter: int = 5,
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
        tol: float = 0.0,
        n_jobs: int | None = None,
        verbose: bool | int = 0,
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.n_iter = n_iter
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.tol = tol
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> TruncatedSVD:
        """Find the components.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        self
        """
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> NDArray[Any]:
        """Fit, and return the rows' coordinates. The arguments are those of ``fit``."""
        matrix = self._fit(X)
        return self._map(matrix, inverts=False)

    def _fit(self, X: Any) -> Any:
        options = _core.TruncatedSVDOptions()
        options.n_components = as_integer(self.n_components, "n_components")
        options.algorithm = as_text(self.algorithm, "algorithm")
        options.n_iter = as_integer(self.n_iter, "n_iter", 0, INT32_MAX)
        matrix, model, notes = self._train(_core.fit_truncated_svd, options, X)
        self._set_state(model, **notes)
        return matrix
