import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from .._core import Features, ModelFile

class LinearExtras:
    def __init__(
        self,
        sample_weight: NDArray[np.float64] | None,
        coef: NDArray[np.float64] | None,
        intercept: NDArray[np.float64] | None,
        balanced: bool,
        class_weight: dict[int, float],
        /,
    ) -> None: ...

class LinearModel:
    @property
    def n_features(self) -> int: ...
    @property
    def n_outputs(self) -> int: ...
    @property
    def coef(self) -> NDArray[np.float64]: ...
    @property
    def intercept(self) -> NDArray[np.float64]: ...
    @property
    def classes(self) -> NDArray[np.int64]: ...
    @property
    def n_iter(self) -> NDArray[np.int32]: ...
    @property
    def dual_gap(self) -> NDArray[np.float64]: ...
    @property
    def converged(self) -> bool: ...
    @property
    def solver(self) -> str: ...
    @property
    def history(self) -> list[dict[str, Any]]: ...
    def finding(self, name: str, /) -> NDArray[np.float64]: ...
    def scores(self, features: Features, out: NDArray[Any], n_jobs: int, /) -> None: ...

    # Each subclass has these.
    @property
    def settings(self) -> Any: ...
    def with_coefficients(self, coef: NDArray[np.float64], intercept: NDArray[np.float64], /) -> Self: ...
    @classmethod
    def from_coefficients(
        cls, coef: NDArray[np.float64], intercept: NDArray[np.float64], settings: dict[str, Any], /
    ) -> Self: ...
    def save(self, path: str | os.PathLike[str], annotations: dict[str, str], /) -> None: ...
    @classmethod
    def read(cls, file: ModelFile, /) -> Self: ...

class LinearRegressionOptions:
    fit_intercept: bool
    positive: bool
    tol: float | None

class RidgeOptions:
    alpha: float
    target_alphas: list[float]
    fit_intercept: bool
    positive: bool
    solver: str
    max_iter: int | None
    tol: float

class RidgeClassifierOptions(RidgeOptions): ...

class RidgeCVOptions:
    fit_intercept: bool
    alpha_per_target: bool
    store_cv_results: bool

class RidgeClassifierCVOptions(RidgeCVOptions): ...

class LinearRegression(LinearModel):
    @property
    def rank(self) -> int | None: ...
    @property
    def singular_values(self) -> NDArray[np.float64]: ...

class Ridge(LinearModel): ...
class RidgeCV(LinearModel): ...
class RidgeClassifier(LinearModel): ...
class RidgeClassifierCV(LinearModel): ...

def fit_linear_regression(
    features: Features,
    targets: NDArray[np.float64],
    options: LinearRegressionOptions,
    extras: LinearExtras,
    n_jobs: int,
    on_progress: Callable[[dict[str, Any], int], None] | None,
    /,
) -> LinearRegression: ...
def fit_ridge(
    features: Features,
    targets: NDArray[np.float64],
    options: RidgeOptions,
    extras: LinearExtras,
    n_jobs: int,
    on_progress: Callable[[dict[str, Any], int], None] | None,
    /,
) -> Ridge: ...
def fit_ridge_classifier(
    features: Features,
    labels: NDArray[np.int64],
    options: RidgeClassifierOptions,
    extras: LinearExtras,
    n_jobs: int,
    on_progress: Callable[[dict[str, Any], int], None] | None,
    /,
) -> RidgeClassifier: ...
def fit_ridge_cv(
    features: Features,
    targets: NDArray[np.float64],
    options: RidgeCVOptions,
    extras: LinearExtras,
    n_jobs: int,
    on_progress: Callable[[dict[str, Any], int], None] | None,
    alphas: NDArray[np.float64],
    score_predictions: Callable[[NDArray[np.float64]], list[float]] | None,
    score_alphas: Callable[[list[float]], list[float]] | None,
    /,
) -> RidgeCV: ...
def fit_ridge_classifier_cv(
    features: Features,
    labels: NDArray[np.int64],
    options: RidgeClassifierCVOptions,
    extras: LinearExtras,
    n_jobs: int,
    on_progress: Callable[[dict[str, Any], int], None] | None,
    alphas: NDArray[np.float64],
    score_predictions: Callable[[NDArray[np.float64]], list[float]] | None,
    score_alphas: Callable[[list[float]], list[float]] | None,
    /,
) -> RidgeClassifierCV: ...
