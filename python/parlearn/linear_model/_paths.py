"""The lasso and the elastic net at many values of alpha."""

import mmap
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from .. import _core
from .._estimators.base import as_sample_weights
from .._estimators.features import as_matrix, view
from .._support.parameters import as_flag, as_real, thread_request
from .._support.progress import progress_bars
from ._descent import descent_options, read_alphas
from ._targets import read_targets


def enet_path(
    X: Any,
    y: Any,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    n_alphas: int | None = None,
    alphas: Any = 100,
    precompute: Any = "auto",
    Xy: Any = None,
    copy_X: bool = True,
    coef_init: Any = None,
    verbose: bool | int = False,
    return_n_iter: bool = False,
    positive: bool = False,
    check_input: bool = True,
    do_screening: bool = True,
    tol: float = 1e-4,
    max_iter: int = 1000,
    selection: str = "cyclic",
    random_state: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> tuple[Any, ...]:
    """Fit ``ElasticNet`` without an intercept at each alpha, starting from the solution before.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
    y : array of shape (n_samples,)
        Several columns would mean the multi-task penalty, and are refused.
    l1_ratio : float, default=0.5
        The L1 penalty's share. At 0, ``alphas`` must be a list.
    eps : float, default=1e-3
        The last alpha over the first, which is the least at which every coefficient is 0.
    n_alphas : int, optional
        The older name for a number of ``alphas``.
    alphas : int or array, default=100
        The number of values to try, or the values themselves.
    precompute, Xy, copy_X, check_input, do_screening
        These are accepted for compatibility with scikit-learn, and have no effect.
    coef_init : array of shape (n_features,), optional
        Where the first solve starts.
    verbose : bool or int, default=False
        Show a progress bar.
    return_n_iter : bool, default=False
        Return the sweeps too.
    positive, tol, max_iter, selection, random_state, n_jobs
        As for ``ElasticNet``.
    sample_weight : array of shape (n_samples,), optional
        The weight of each row. By default all are 1.

    Returns
    -------
    alphas : ndarray of shape (n_alphas,)
        The values that were tried, in descending order.
    coefs : ndarray of shape (n_features, n_alphas)
        It is float32 if ``X`` is.
    dual_gaps : ndarray of shape (n_alphas,)
    n_iters : list of int
        Only with ``return_n_iter``.
    """
    parameters = {"eps": eps, "tol": tol, "max_iter": max_iter, "positive": positive, "selection": selection}
    parameters |= {"random_state": random_state, "precompute": precompute, "copy_X": copy_X}
    options = descent_options(_core.LassoPathOptions(), parameters)
    listed, options.n_alphas = read_alphas(alphas, n_alphas)
    n_results = 4 if as_flag(return_n_iter, "return_n_iter") else 3
    matrix, targets = as_matrix(X, "X"), read_targets(y)
    start = None if coef_init is None else np.array(coef_init, np.float64).reshape(1, -1)
    if start is not None and start.size != matrix.shape[1]:
        raise ValueError(f"coef_init has {start.size} values, but X has {matrix.shape[1]} features.")
    extras = _core.LinearExtras(as_sample_weights(sample_weight, matrix.shape[0]), start, None, False, {})
    ratio, threads = as_real(l1_ratio, "l1_ratio"), thread_request(n_jobs)

    coefs = _lazy_zeros((matrix.shape[1], options.n_alphas), matrix.dtype)  # first, in case it is too large
    with progress_bars(verbose, "gap") as report:
        tried, offsets, features, values, gaps, n_iters, converged = _core.enet_path(
            view(matrix), targets.values, options, extras, threads, report, listed, ratio
        )
    if not converged:
        warnings.warn(
            f"The path did not converge at every alpha: its largest duality gap is {gaps.max():.3g}. "
            "Raise max_iter, tol or eps, or scale the features.",
            ConvergenceWarning,
            stacklevel=2,
        )
    coefs[features, np.repeat(np.arange(len(tried)), np.diff(offsets))] = values
    return (tried, coefs if targets.notes["y_ndim"] == 1 else coefs[None], gaps, n_iters)[:n_results]


def lasso_path(X: Any, y: Any, **parameters: Any) -> tuple[Any, ...]:
    """Fit ``Lasso`` without an intercept at each alpha, starting from the solution before.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
    y : array of shape (n_samples,)
    **parameters
        Those of ``enet_path``, less ``l1_ratio``.

    Returns
    -------
    tuple
        As from ``enet_path``.
    """
    return enet_path(X, y, l1_ratio=1.0, **parameters)


def _lazy_zeros(shape: tuple[int, int], dtype: Any) -> NDArray[Any]:
    """Give zeros that take memory only where written. In NumPy's huge pages, a few writes would fill all."""
    zeros = np.zeros(shape, dtype)
    if zeros.nbytes < 2**24:
        return zeros
    return np.ndarray(shape, dtype, mmap.mmap(-1, zeros.nbytes, flags=mmap.MAP_PRIVATE))
