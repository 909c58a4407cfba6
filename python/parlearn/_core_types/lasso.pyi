from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._core import Features
from .least_squares import LinearExtras, LinearModel

_Doubles: TypeAlias = NDArray[np.float64]
_Folds: TypeAlias = list[tuple[NDArray[np.int64], NDArray[np.int64]]]
_OnProgress: TypeAlias = Callable[[dict[str, Any], int], None] | None
# Alphas; the offsets, indices and values of their coefficients; gaps; sweeps; and whether all converged.
_Path: TypeAlias = tuple[_Doubles, NDArray[np.int64], NDArray[np.int32], _Doubles, _Doubles, list[int], bool]

class _DescentOptions:
    max_iter: int
    tol: float
    positive: bool
    selection: str
    random_state: int

class LassoOptions(_DescentOptions):
    alpha: float
    fit_intercept: bool

class ElasticNetOptions(LassoOptions):
    l1_ratio: float

class LassoPathOptions(_DescentOptions):
    n_alphas: int
    eps: float

class LassoCVOptions(LassoPathOptions):
    fit_intercept: bool
    cv: int

class ElasticNetCVOptions(LassoCVOptions):
    l1_ratio: float

class Lasso(LinearModel): ...
class ElasticNet(LinearModel): ...
class LassoCV(LinearModel): ...
class ElasticNetCV(LinearModel): ...

def fit_lasso(
    features: Features,
    y: _Doubles,
    options: LassoOptions,
    extras: LinearExtras,
    n_jobs: int,
    on_progress: _OnProgress,
    /,
) -> Lasso: ...
def fit_elastic_net(
    features: Features,
    y: _Doubles,
    options: ElasticNetOptions,
    extras: LinearExtras,
    n_jobs: int,
    on_progress: _OnProgress,
    /,
) -> ElasticNet: ...
def enet_path(
    features: Features,
    y: _Doubles,
    options: LassoPathOptions,
    extras: LinearExtras,
    n_jobs: int,
    on_progress: _OnProgress,
    alphas: _Doubles,
    l1_ratio: float,
    /,
) -> _Path: ...
def fit_lasso_cv(
    features: Features,
    y: _Doubles,
    options: LassoCVOptions,
    extras: LinearExtras,
    n_jobs: int,
    on_progress: _OnProgress,
    alphas: _Doubles,
    folds: _Folds,
    l1_ratios: _Doubles,
    /,
) -> LassoCV: ...
def fit_elastic_net_cv(
    features: Features,
    y: _Doubles,
    options: ElasticNetCVOptions,
    extras: LinearExtras,
    n_jobs: int,
    on_progress: _OnProgress,
    alphas: _Doubles,
    folds: _Folds,
    l1_ratios: _Doubles,
    /,
) -> ElasticNetCV: ...
