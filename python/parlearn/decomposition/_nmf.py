"""Non-negative matrix factorisation."""

from __future__ import annotations

import warnings
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from .. import _core
from .._estimators.base import float_dtype
from .._estimators.features import as_dense_matrix, as_matrix, column_names, view
from .._support.memory import new_result
from .._support.messages import show
from .._support.parameters import (
    Auto,
    as_count,
    as_flag,
    as_real,
    as_text,
    draw_seed,
    thread_request,
    unless_auto,
)
from .._support.progress import progress_bars
from ._base import Decomposition

_BETAS = {"frobenius": 2.0, "kullback-leibler": 1.0, "itakura-saito": 0.0}


class NMF(Decomposition):
    """Factorise a non-negative matrix X as W H, with W and H non-negative, in parallel.

    It minimises ``loss(X, W H) + n_features alpha_W penalty(W) + n_samples alpha_H penalty(H)``, where
    ``penalty(A) = l1_ratio sum(A) + (1 - l1_ratio) |A|^2 / 2``. An entry that is NaN was not observed, and is
    left out; one that a sparse matrix does not store is an observed 0.

    Parameters
    ----------
    n_components : int, "auto" or None, default="auto"
        By default it is that of a custom start, or else the number of features.
    init : {"nndsvd", "nndsvda", "nndsvdar", "random", "custom"}, optional
        The start: the non-negative parts of an SVD, with its zeros kept, set to the mean of X, or set to
        small random values; random factors; or the ``W`` and ``H`` given to ``fit``. The default is "nndsvd",
        or "random" for more components than rows or columns.
    solver : {"cd", "mu"}, default="cd"
        A hint. The loss decides the solver.
    beta_loss : {"frobenius", "kullback-leibler", "itakura-saito"} or float, default="frobenius"
        The beta-divergence; the names stand for 2, 1 and 0. "frobenius" is ``|X - W H|^2 / 2``. At 0 and
        below, X may have no zeros.
    tol : float, default=1e-4
        The fit ends once ten iterations together lower the objective by less than ``tol / 10`` of itself;
        or with a loss other than "frobenius", by less than ``10 tol``.
    max_iter : int, default=200
        The most iterations after the search.
    random_state : int, Generator or RandomState, optional
        The same integer gives the same bits on any number of threads.
    alpha_W : float or "auto", default="auto"
        "auto" is 0. But if X has NaN and ``alpha_H`` is "same", both are chosen on held-out entries.
    alpha_H : float or "same", default="same"
    l1_ratio : float, default=0.0
        The L1 penalty's share, from 0 to 1.
    verbose : bool or int, default=0
        Show a progress bar.
    shuffle : bool, default=False
        A hint. Coordinates are always taken in order.
    refine : bool or "auto", default="auto"
        Search for a better local minimum, by adding components and dropping those that are missed least.
        "auto" does so unless the start is custom or X has NaN. It needs the Frobenius loss.
    n_jobs : int, optional
        The number of threads. The default is every usable core.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        H. It is float32 if X was. Transforms and saving follow any change to it.
    n_components_ : int
        The number of components that were kept.
    reconstruction_err_ : float
        ``sqrt(2 loss)`` over the observed entries: by default, the Frobenius norm of ``X - W H``.
    alpha_W_, alpha_H_ : float
        The penalties that were used.
    n_iter_ : int
        The number of iterations that ran.
    solver_ : str
        "hals", or "ccd" if X had NaN; "mu" with a loss other than "frobenius".
    history_ : list of dict
        The objective after each round of the search, and then after each iteration.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of str
        Only after a fit on a data frame.
    """

    _kind = "nmf"
    _model_type = _core.NMF

    def __init__(
        self,
        n_components: int | Auto = "auto",
        *,
        init: str | None = None,
        solver: str = "cd",
        beta_loss: str | float = "frobenius",
        tol: float = 1e-4,
        max_iter: int = 200,
        random_state: Any = None,
        alpha_W: float | Auto = "auto",
        alpha_H: float | Literal["same"] = "same",
        l1_ratio: float = 0.0,
        verbose: bool | int = 0,
        shuffle: bool = False,
        refine: bool | Auto = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.init = init
        self.solver = solver
        self.beta_loss = beta_loss
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.alpha_W = alpha_W
        self.alpha_H = alpha_H
        self.l1_ratio = l1_ratio
        self.verbose = verbose
        self.shuffle = shuffle
        self.refine = refine
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, W: Any = None, H: Any = None) -> NMF:
        """Find the components.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            At least 0, or NaN.
        y : ignored
        W : array of shape (n_samples, n_components), optional
        H : array of shape (n_components, n_features), optional
            With ``W``, the start for ``init="custom"``. Neither is changed.

        Returns
        -------
        self
        """
        self._fit(X, W, H)
        return self

    def fit_transform(self, X: Any, y: Any = None, W: Any = None, H: Any = None) -> NDArray[Any]:
        """Fit, and return what ``transform(X)`` would. The arguments are those of ``fit``."""
        return self._fit(X, W, H)

    def transform(self, X: Any) -> NDArray[Any]:
        """Return the W that minimises the objective for these rows, with the fitted components and penalty.

        After a fit to whole rows with ``alpha_W="auto"``, the training rows' W is the prior for a row with
        NaN.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            At least 0, or NaN.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            It is float32 if ``X`` is.
        """
        matrix = self._query_matrix(X)
        model = self._current_model()
        weights = _project(model, matrix, self.n_jobs)
        is_unbounded = model.settings.alpha_W == 0 and not model.has_prior
        if self.alpha_W in ("auto", None) and is_unbounded and _has_nan(matrix):
            warnings.warn(
                "X has NaN, but these components_ come with no penalty and no record of their training rows, "
                "so they may fill the gaps in wildly. Fit to whole rows, or give alpha_W a number.",
                UserWarning,
                stacklevel=3,
            )
        return weights

    def inverse_transform(self, X: Any) -> NDArray[Any]:
        """Return ``X @ components_``. For the W of rows with NaN, that fills them in.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_components)

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        if np.ndim(X) == 1:
            row: NDArray[Any] = self.inverse_transform(np.asarray(X)[None])[0]
            return row
        return self._map(as_matrix(X, "X"), inverts=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        tags.input_tags.allow_nan = True
        return tags

    def _options(self, random_state: Any) -> _core.NMFOptions:
        if as_text(self.solver, "solver") not in ("cd", "mu"):
            raise ValueError(f"solver must be 'cd' or 'mu', not {show(self.solver)}.")
        as_flag(self.shuffle, "shuffle")
        options = _core.NMFOptions()
        options.n_components = unless_auto(as_count, self.n_components, "n_components")
        options.init = None if self.init is None else as_text(self.init, "init")
        options.beta_loss = _as_beta(self.beta_loss)
        options.tol = as_real(self.tol, "tol")
        options.max_iter = as_count(self.max_iter, "max_iter")
        options.alpha_W = unless_auto(as_real, self.alpha_W, "alpha_W")
        is_same = isinstance(self.alpha_H, str) and self.alpha_H == "same"
        options.alpha_H = None if is_same else as_real(self.alpha_H, "alpha_H")
        options.l1_ratio = as_real(self.l1_ratio, "l1_ratio")
        options.refine = unless_auto(as_flag, self.refine, "refine")
        options.random_state = draw_seed(random_state)
        return options

    def _fit(self, X: Any, W: Any, H: Any) -> NDArray[Any]:
        options = self._options(self.random_state)
        matrix = self._training_matrix(X)
        if self.init != "custom" and (W is not None or H is not None):
            warnings.warn("W and H are ignored, since init is not 'custom'.", RuntimeWarning, stacklevel=3)
            W = H = None
        W, H = (
            None if start is None else as_dense_matrix(start, name) for start, name in ((W, "W"), (H, "H"))
        )
        if self.n_components is None:
            options.n_components = matrix.shape[1]
        with progress_bars(self.verbose, "held-out RMSE") as on_progress:
            n_jobs = thread_request(self.n_jobs)
            model, weights = _core.fit_nmf(view(matrix), options, W, H, n_jobs, on_progress)
        if not model.converged:
            message = f"Maximum number of iterations {self.max_iter} reached; raise max_iter, or tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self._set_state(model, column_names(X), float32=matrix.dtype == np.float32)
        return weights.reshape(matrix.shape[0], -1).astype(matrix.dtype, copy=False)

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        return {
            "components_": model.components.astype(float_dtype(notes), order="C"),
            "n_components_": len(model.components),
            "reconstruction_err_": model.reconstruction_err,
            "alpha_W_": model.settings.alpha_W,
            "alpha_H_": model.settings.alpha_H,
            "n_iter_": model.n_iter,
            "solver_": model.solver,
            "history_": model.history,
        }

    def _precise_components(self) -> NDArray[np.float64]:
        return np.ascontiguousarray(self._model.components)

    def _assigned_model(self) -> Any:
        options = self._options(random_state=0)
        options.n_components = None
        return _core.nmf_from_components(as_dense_matrix(self.components_, "components_"), options)

    def _edited_model(self, model: Any) -> Any:
        if np.array_equal(self.components_, model.components):
            return model
        return model.with_components(as_dense_matrix(self.components_, "components_"))


def non_negative_factorization(
    X: Any,
    W: Any = None,
    H: Any = None,
    n_components: int | Auto = "auto",
    *,
    update_H: bool = True,
    **options: Any,
) -> tuple[NDArray[Any], NDArray[Any], int]:
    """Factorise X as W H, with both non-negative.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
    W, H : arrays, optional
        The start, for ``init="custom"``.
    n_components : int, "auto" or None, default="auto"
    update_H : bool, default=True
        If false, ``H`` stays as given, and the best W for it is found exactly.
    **options
        The other arguments of `NMF`.

    Returns
    -------
    W : ndarray of shape (n_samples, n_components)
    H : ndarray of shape (n_components, n_features)
    n_iter : int
    """
    estimator = NMF(n_components, **options)
    if as_flag(update_H, "update_H"):
        return estimator._fit(X, W, H), estimator.components_, estimator.n_iter_
    if H is None:
        raise ValueError("update_H=False needs H.")
    if W is not None:
        warnings.warn("W is not used, since update_H is false.", RuntimeWarning, stacklevel=2)
    model = _core.nmf_from_components(as_dense_matrix(H, "H"), estimator._options(random_state=0))
    matrix = estimator._training_matrix(X)
    return _project(model, matrix, estimator.n_jobs), model.components.astype(matrix.dtype), 1


def _project(model: _core.NMF, matrix: Any, n_jobs: int | None) -> NDArray[Any]:
    weights = new_result((matrix.shape[0], len(model.components)), matrix.dtype)
    model.transform(view(matrix), weights, thread_request(n_jobs))
    return weights


def _has_nan(matrix: Any) -> bool:
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data
    return bool(np.isnan(values.max(initial=0)))


def _as_beta(loss: Any) -> float:
    if not isinstance(loss, str):
        return as_real(loss, "beta_loss")
    if loss not in _BETAS:
        raise ValueError(f"beta_loss must be a number or one of {tuple(_BETAS)}, not {show(loss)}.")
    return _BETAS[loss]
