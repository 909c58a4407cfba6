from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .._core import Features
from .._progress import OnProgress
from .group import Group
from .least_squares import LinearExtras, LinearModel

class LogisticRegressionOptions:
    C: float
    l1_ratio: float
    tol: float
    fit_intercept: bool
    intercept_scaling: float
    solver: str
    max_iter: int
    multi_class: str
    random_state: int

class LogisticRegression(LinearModel):
    def probabilities(
        self, features: Features, as_logarithms: bool, n_jobs: int, /
    ) -> NDArray[np.float64]: ...

def fit_logistic_regression(
    features: Features,
    labels: NDArray[np.int64],
    options: LogisticRegressionOptions,
    extras: LinearExtras,
    n_jobs: int,
    on_progress: OnProgress | None,
    group: Group | None,
    /,
) -> LogisticRegression: ...

class LogisticRegressionCVOptions:
    C: float
    l1_ratio: float
    tol: float
    fit_intercept: bool
    intercept_scaling: float
    solver: str
    max_iter: int
    multi_class: str
    random_state: int
    Cs: int | None
    cv: int
    scoring: str
    refit: bool

class LogisticRegressionCV(LinearModel):
    def probabilities(
        self, features: Features, as_logarithms: bool, n_jobs: int, /
    ) -> NDArray[np.float64]: ...

def fit_logistic_regression_cv(
    features: Features,
    labels: NDArray[np.int64],
    options: LogisticRegressionCVOptions,
    extras: LinearExtras,
    n_jobs: int,
    on_progress: OnProgress | None,
    Cs: NDArray[np.float64],
    l1_ratios: NDArray[np.float64],
    folds: list[tuple[NDArray[np.int64], NDArray[np.int64]]],
    scorer: Callable[[LogisticRegression, int], float] | None,
    /,
) -> LogisticRegressionCV: ...
