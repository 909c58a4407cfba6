"""Least squares with an L1 penalty."""

from __future__ import annotations

from typing import Any, ClassVar, TypeVar

import numpy as np
import scipy.sparse as sp
from sklearn.utils.metadata_routing import UNUSED

from .. import _core
from .._estimators.features import sparse_result
from .._support.parameters import as_real
from ._base import LinearRegressor
from ._descent import descent_options
from ._paths import enet_path

_Self = TypeVar("_Self", bound="DescentRegressor")


class DescentRegressor(LinearRegressor):
    """A regressor that is fitted by coordinate descent."""

    precompute: Any

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        attributes = super()._attributes_of(model, notes)
        n_iter, gap = model.n_iter.tolist(), model.dual_gap.astype(attributes["coef_"].dtype)
        if len(n_iter) == len(gap) == 1:
            n_iter, gap = n_iter[0], gap[0]
        return attributes | {"n_iter_": n_iter, "dual_gap_": gap}

    def _for_saving(self: _Self) -> _Self:
        saved = super()._for_saving()
        if np.ndim(self.precompute) == 2:  # a mere hint is not worth a matrix in the file
            saved.precompute = True
        return saved


class ElasticNet(DescentRegressor):
    """Least squares with L1 and L2 penalties, by coordinate descent on working sets.

    It minimises ``mean((y - X w - b)**2) / 2 + alpha * (l1_ratio * |w|_1 + (1 - l1_ratio) * |w|**2 / 2)``.

    Parameters
    ----------
    alpha : float, default=1.0
        The penalty's strength; 0 gives least squares.
    l1_ratio : float, default=0.5
        The L1 penalty's share: 1 is the lasso, and 0 is ridge regression.
    fit_intercept : bool, default=True
        Fit ``b``, which is not penalised.
    precompute : bool or array, default=False
        A hint. The solver forms a Gram matrix whenever that pays.
    max_iter : int, default=1000
        The most sweeps over working sets.
    copy_X : bool, default=True
        A hint. ``X`` is never changed.
    tol : float, default=1e-4
        A fit has converged once ``dual_gap_`` is at most this times the variance of ``y``, or without an
        intercept its mean square. It aims for a tenth of that.
    warm_start : bool, default=False
        Start from ``coef_``.
    positive : bool, default=False
        Keep coefficients at or above 0.
    random_state : int, Generator or RandomState, optional
        For ``selection="random"``.
    selection : {"cyclic", "random"}, default="cyclic"
        The order of features in a sweep.
    verbose : bool or int, default=False
        Show a progress bar.
    n_jobs : int, optional
        The number of threads. The default is every usable core.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The weight of each feature.
    sparse_coef_ : sparse matrix of shape (n_targets, n_features)
        ``coef_`` as a sparse matrix.
    intercept_ : float or ndarray of shape (n_targets,)
        The constant term of each output.
    dual_gap_ : float or ndarray of shape (n_targets,)
        The objective is within this of its minimum. With ``alpha=0`` there is no gap, and it measures the
        gradient.
    n_iter_ : int or list of int
        The sweeps, for each target.
    solver_ : str
        The solver that ran.
    history_ : list of dict
        The objective (``loss``) and gap (``validation``) after each working set, or of several targets, each.
    """

    _kind = "elastic_net"
    _model_type: ClassVar[Any] = _core.ElasticNet
    __metadata_request__fit = {"check_input": UNUSED}  # noqa: RUF012

    path = staticmethod(enet_path)

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        verbose: bool | int = False,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.verbose = verbose
        self.n_jobs = n_jobs

    def fit(self: _Self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> _Self:
        """Fit each target on its own.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array of shape (n_samples,) or (n_samples, n_targets)
        sample_weight : array of shape (n_samples,), optional
            The mean in the objective is weighted by these.
        check_input : bool, default=True
            A hint. Input is always checked.

        Returns
        -------
        self
        """
        solve, options = self._solver()
        model, notes = self._train(solve, options, X, y, sample_weight)
        self._set_state(model, **notes)
        return self

    @property
    def sparse_coef_(self) -> Any:
        """``coef_`` as CSR rows."""
        rows = sp.csr_array(np.atleast_2d(self.coef_))
        return sparse_result((rows.data, rows.indices, rows.indptr), rows.shape)

    def _solver(self) -> tuple[Any, Any]:
        options = descent_options(_core.ElasticNetOptions(), vars(self))
        options.l1_ratio = as_real(self.l1_ratio, "l1_ratio")
        return _core.fit_elastic_net, options


class Lasso(ElasticNet):
    """Least squares with an L1 penalty: it minimises ``mean((y - X w - b)**2) / 2 + alpha * |w|_1``.

    The parameters and attributes are those of ``ElasticNet``, with ``l1_ratio`` fixed at 1.
    """

    _kind = "lasso"
    _model_type = _core.Lasso

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        verbose: bool | int = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            alpha,
            l1_ratio=1.0,
            fit_intercept=fit_intercept,
            precompute=precompute,
            max_iter=max_iter,
            copy_X=copy_X,
            tol=tol,
            warm_start=warm_start,
            positive=positive,
            random_state=random_state,
            selection=selection,
            verbose=verbose,
            n_jobs=n_jobs,
        )

    def _solver(self) -> tuple[Any, Any]:
        if self.l1_ratio != 1:
            raise ValueError(f"Lasso has l1_ratio=1, not {self.l1_ratio}; use ElasticNet.")
        return _core.fit_lasso, descent_options(_core.LassoOptions(), vars(self))
