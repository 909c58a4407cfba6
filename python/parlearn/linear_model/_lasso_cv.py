"""The lasso and the elastic net, with the penalty chosen by cross-validation."""

from __future__ import annotations

from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.model_selection import check_cv
from sklearn.utils import column_or_1d
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from .. import _core
from .._estimators.row_partition import RowPartition
from .._support.parameters import INT32_MAX, as_integer
from ._descent import as_numbers, descent_options, read_alphas
from ._folds import read_folds, saved_cv
from ._lasso import DescentRegressor
from ._paths import enet_path, lasso_path
from ._targets import Targets, read_targets

_Self = TypeVar("_Self", bound="_PenaltySearch")


class _PenaltySearch(DescentRegressor):
    def __init__(
        self,
        *,
        eps: float = 1e-3,
        n_alphas: int | None = None,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Any = None,
        verbose: bool | int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.eps = eps
        self.n_alphas = n_alphas
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.copy_X = copy_X
        self.cv = cv
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state
        self.selection = selection

    def fit(self: _Self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> _Self:
        """Run a path on each fold, then fit all rows with the penalty whose mean test error is least.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            It weights the fits and the test errors.
        **params
            For the ``split`` method of ``cv``, such as ``groups``.

        Returns
        -------
        self
        """
        search, options, ratios = self._solver()
        alphas, options.n_alphas = read_alphas(self.alphas, self.n_alphas)
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, "fit", sample_weight=sample_weight, **params).splitter.split
        is_plain = self.cv is None or isinstance(self.cv, Integral)
        if is_plain and params:
            raise ValueError(f"fit got {min(params)}, which only a splitter as cv could use.")
        if is_plain and self.cv is not None:
            options.cv = as_integer(self.cv, "cv", 2, INT32_MAX)

        def fit(features: _core.Features, targets: NDArray[np.float64], *rest: Any) -> Any:
            folds = []
            if not is_plain:
                folds = read_folds(check_cv(self.cv).split(X, targets[:, 0], **params), len(targets))
            return search(features, targets, *rest, alphas, folds, ratios)

        model, notes = self._train(fit, options, X, y, sample_weight)
        self._set_state(model, **notes, listed_alphas=bool(len(alphas)))
        return self

    def get_metadata_routing(self) -> Any:
        """Tell scikit-learn's router that ``fit`` passes metadata on to ``cv``."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(
            splitter=check_cv(self.cv), method_mapping=MethodMapping().add(caller="fit", callee="split")
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags

    def _solver(self) -> tuple[Any, Any, NDArray[np.float64]]:
        """Return the C++ function, its options, and the values of ``l1_ratio``."""
        raise NotImplementedError

    def _read_y(self, y: Any, partition: RowPartition) -> Targets:
        targets = read_targets(y)
        if targets.notes["y_ndim"] == 2 and targets.values.shape[1] == 1:
            return read_targets(column_or_1d(targets.values, warn=True))
        return targets

    def _convergence_warning(self, model: Any) -> str:
        return (
            f"{type(self).__name__} did not converge within max_iter={self.max_iter}, on a fold or in "
            "the last fit. Raise max_iter, tol or eps, or scale the features."
        )

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        alphas = model.finding("alphas").reshape(len(model.finding("l1_ratios")), -1)
        return super()._attributes_of(model, notes) | {
            "alpha_": model.finding("alpha")[0],
            "alphas_": alphas[0] if len(alphas) == 1 or notes.get("listed_alphas") else alphas,
            "mse_path_": model.finding("mse_path").reshape(*alphas.shape, -1).squeeze(),
        }

    def _for_saving(self: _Self) -> _Self:
        saved = super()._for_saving()
        for name in ("alphas", "l1_ratio"):  # they may be a range or a series
            if np.ndim(getattr(self, name, 0)):
                setattr(saved, name, np.asarray(getattr(self, name)))
        saved.cv = saved_cv(self.cv)
        return saved


class LassoCV(_PenaltySearch):
    """``Lasso``, with ``alpha`` chosen by cross-validation. Folds run side by side, on one copy of the data.

    Parameters
    ----------
    eps : float, default=1e-3
        The last alpha over the first, which is the least at which every coefficient is 0. Left at
        the default, it is lowered for as long as that lowers the error.
    n_alphas : int, optional
        The older name for a number of ``alphas``.
    alphas : int or array, default=100
        The number of values to try, or the values themselves.
    cv : int, splitter or iterable of (train, test), optional
        A number, by default 5, holds out that many runs of consecutive rows in turn.
    fit_intercept, precompute, max_iter, tol, copy_X, verbose, n_jobs, positive, random_state, selection
        As for ``Lasso``.

    Attributes
    ----------
    alpha_ : float
        The value that cross-validation chose.
    alphas_ : ndarray of shape (n_alphas,)
        The values that were tried, in descending order.
    mse_path_ : ndarray of shape (n_alphas, n_folds)
        The mean squared test errors.
    coef_, intercept_, dual_gap_, n_iter_, solver_
        These describe the final fit to all rows.
    history_ : list of dict
        Each fold's least error, as the stage ``"search"``; then the fit to all rows.
    """

    _kind = "lasso_cv"
    _model_type = _core.LassoCV

    path = staticmethod(lasso_path)

    def _solver(self) -> tuple[Any, Any, NDArray[np.float64]]:
        return _core.fit_lasso_cv, descent_options(_core.LassoCVOptions(), vars(self)), np.ones(1)


class ElasticNetCV(_PenaltySearch):
    """``ElasticNet``, with ``alpha`` and ``l1_ratio`` chosen by cross-validation.

    It has the parameters and attributes of ``LassoCV``, and these.

    Parameters
    ----------
    l1_ratio : float or list of float, default=0.5
        With several, ``mse_path_`` gains a first axis for them, and so does ``alphas_`` unless it was listed.

    Attributes
    ----------
    l1_ratio_ : float
        The value that cross-validation chose.
    """

    _kind = "elastic_net_cv"
    _model_type = _core.ElasticNetCV

    path = staticmethod(enet_path)

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        eps: float = 1e-3,
        n_alphas: int | None = None,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        copy_X: bool = True,
        verbose: bool | int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        super().__init__(
            eps=eps,
            n_alphas=n_alphas,
            alphas=alphas,
            fit_intercept=fit_intercept,
            precompute=precompute,
            max_iter=max_iter,
            tol=tol,
            copy_X=copy_X,
            cv=cv,
            verbose=verbose,
            n_jobs=n_jobs,
            positive=positive,
            random_state=random_state,
            selection=selection,
        )
        self.l1_ratio = l1_ratio

    def _solver(self) -> tuple[Any, Any, NDArray[np.float64]]:
        ratios = as_numbers(self.l1_ratio if np.ndim(self.l1_ratio) else [self.l1_ratio], "l1_ratio")
        options = descent_options(_core.ElasticNetCVOptions(), vars(self))
        options.l1_ratio = ratios[0]
        return _core.fit_elastic_net_cv, options, ratios

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        return super()._attributes_of(model, notes) | {"l1_ratio_": model.finding("l1_ratio")[0]}
