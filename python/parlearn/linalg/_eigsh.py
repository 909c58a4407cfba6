"""SciPy's ``eigsh``, over the C++ eigensolver."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from scipy.sparse.linalg import ArpackNoConvergence, aslinearoperator

from .. import _core
from .._estimators.features import as_matrix, view
from .._support.parameters import as_flag, as_integer, as_real, as_text, draw_seed, thread_request

_Doubles = NDArray[np.float64]


class NoConvergenceError(ArpackNoConvergence):
    """Some eigenpairs did not converge. ``except scipy.sparse.linalg.ArpackNoConvergence`` catches it.

    Attributes
    ----------
    eigenvalues : ndarray of shape (n_converged,)
        The values that did converge, ascending.
    eigenvectors : ndarray of shape (n, n_converged)
        Their vectors.
    residuals : ndarray of shape (k,)
        The residuals of all the pairs, converged or not, in ascending order of value.
    """

    def __init__(
        self, message: str, eigenvalues: NDArray[Any], eigenvectors: NDArray[Any], residuals: _Doubles
    ) -> None:
        super().__init__(message, eigenvalues, eigenvectors)
        self.args = (message,)
        self.residuals = residuals

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.args[0], self.eigenvalues, self.eigenvectors, self.residuals)


def eigsh(
    A: Any,
    k: int = 6,
    M: None = None,
    sigma: None = None,
    which: str = "LM",
    v0: ArrayLike | None = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: None = None,
    OPinv: None = None,
    mode: str = "normal",
    rng: Any = None,
    *,
    return_residuals: bool = False,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Any:
    """Find ``k`` eigenpairs of a real symmetric matrix, with every copy of a repeated eigenvalue.

    Parameters
    ----------
    A : sparse matrix, array or LinearOperator of shape (n, n)
        Results are float32 if it is, and else float64.
    k : int, default=6
        How many pairs, from 1 to ``n``.
    M, sigma, Minv, OPinv, mode
        Refused unless left alone: there is no generalised problem and no shift-invert mode.
    which : {"LM", "SM", "LA", "SA", "BE"}, default="LM"
        The largest or smallest in magnitude, the largest or smallest, or half from each end.
    v0 : array of shape (n,), optional
        A vector to add to the random start.
    ncv : int, optional
        How many basis vectors to keep. It is kept within what works well.
    maxiter : int, optional
        The limit on how many times the basis is extended. By default the solver goes on while it makes
        progress.
    tol : float, default=0
        The largest residual ``norm(A @ x - value * x)`` allowed, as a share of the 2-norm of ``A``.
        0 means the precision of its type.
    return_eigenvectors : bool, default=True
        Return the vectors after the values.
    rng : int, Generator or RandomState, optional
        SciPy's name for ``random_state``, which it overrides.
    return_residuals : bool, default=False
        Return each pair's residual last. They are measured before any rounding to float32.
    n_jobs : int, optional
        The number of threads. ``None`` and -1 mean every usable core. The result does not depend on it.
    random_state : int, Generator, RandomState or None, default=0
        Drives the start, so by default a call gives the same bits each time.

    Returns
    -------
    values : ndarray of shape (k,)
        Ascending. Without the vectors they come in SciPy's order, which is the most wanted last.
    vectors : ndarray of shape (n, k)
        Orthonormal columns, each with its largest entry positive.
    residuals : ndarray of shape (k,)
        Only if ``return_residuals``.

    Raises
    ------
    NoConvergenceError
        If a residual is still too large. It carries the pairs that did converge.
    """
    _refuse_other_problems(M=M, Minv=Minv, sigma=sigma, OPinv=OPinv, mode=None if mode == "normal" else mode)
    with_vectors = as_flag(return_eigenvectors, "return_eigenvectors")
    with_residuals = as_flag(return_residuals, "return_residuals")
    options = _core.EigshOptions()
    options.k = as_integer(k, "k")
    options.which = as_text(which, "which")
    options.tol = as_real(tol, "tol")
    options.ncv = None if ncv is None else as_integer(ncv, "ncv")
    options.maxiter = None if maxiter is None else as_integer(maxiter, "maxiter")
    options.seed = draw_seed(random_state if rng is None else rng)
    start = None if v0 is None else _as_start(v0)
    threads = thread_request(n_jobs)

    if hasattr(A, "matvec"):
        matrix = aslinearoperator(A)
        _check_real_square(matrix)
        is_float = matrix.dtype == np.float32
        found = _core.operator_eigsh(
            _row_products(matrix), matrix.shape[0], is_float, options, start, threads
        )
    else:
        _check_real_square(A if sp.issparse(A) else np.asarray(A))
        matrix = as_matrix(A, "A")
        found = _core.matrix_eigsh(view(matrix), options, start, threads)
    values, vectors, residuals, tolerance, converged, n_iter = found
    dtype = np.float32 if matrix.dtype == np.float32 else np.float64
    values, vectors = values.astype(dtype), vectors.reshape(-1, options.k).astype(dtype, copy=False)

    if not converged:
        good = residuals <= tolerance
        raise NoConvergenceError(
            f"No convergence after {n_iter} iterations: {good.sum()} of {k} pairs have a residual within "
            f"{tolerance:.3g}, and the largest is {residuals.max():.3g}. Raise maxiter, ncv or tol.",
            values[good],
            vectors[:, good],
            residuals,
        )
    if not with_vectors:
        keys = {"LM": np.abs(values), "SM": -np.abs(values), "SA": -values}.get(which, values)
        order = np.argsort(keys, kind="stable")
        values, residuals = values[order], residuals[order]
    results = [values, *[vectors] * with_vectors, *[residuals] * with_residuals]
    return tuple(results) if len(results) > 1 else values


def _refuse_other_problems(**arguments: Any) -> None:
    for name, value in arguments.items():
        if value is None:
            continue
        advice = (
            "For a diagonal M, pass M^-1/2 A M^-1/2 and multiply the vectors by M^-1/2."
            if name.startswith("M")
            else "For the values nearest sigma, pass A - sigma I with which='SM'; for the lowest, which='SA'."
        )
        raise ValueError(
            f"{name} is not supported: eigsh solves A x = value x with no factorisation. {advice}"
        )


def _as_start(v0: ArrayLike) -> _Doubles:
    start = np.asarray(v0)
    if start.dtype.kind not in "biuf" or start.size == 0 or start.size != max(start.shape, default=0):
        raise ValueError(f"v0 must be a vector of real numbers, not {start.dtype} of shape {start.shape}.")
    return start.astype(np.float64).ravel()


def _check_real_square(matrix: Any) -> None:
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"A must be square, not of shape {matrix.shape}.")
    if np.dtype(matrix.dtype).kind == "c":
        raise ValueError(f"A must be real: complex matrices ({matrix.dtype}) are not supported.")


def _row_products(operator: Any) -> Callable[[_Doubles], _Doubles]:
    """Wrap an operator's product, after trying it for symmetry."""
    dtype = np.float32 if operator.dtype == np.float32 else np.float64

    def multiply(rows: _Doubles) -> _Doubles:
        # One vector at a time, as ARPACK calls it: many a matvec is wrong on anything but one dimension.
        images = np.empty_like(rows)
        for image, row in zip(images, rows, strict=True):
            np.copyto(image, operator.matvec(row.astype(dtype)))
        return images

    probes = np.random.default_rng(0).standard_normal((4, operator.shape[0]))
    images = multiply(probes)
    products = probes @ images.T
    skew = np.abs(products - products.T).max()
    if skew > (1e-4 if dtype == np.float32 else 1e-6) * np.linalg.norm(images):
        raise ValueError(f"A is not symmetric: for random vectors, x'Ay and y'Ax differ by {skew:.3g}.")
    return multiply
