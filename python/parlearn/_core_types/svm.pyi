import numpy as np
from numpy.typing import NDArray

from .._core import Features
from .._progress import OnProgress
from .group import Group
from .least_squares import LinearExtras, LinearModel

class LinearSVCOptions:
    penalty: str
    loss: str
    tol: float
    C: float
    fit_intercept: bool
    intercept_scaling: float
    random_state: int
    max_iter: int
    solver: str

class LinearSVC(LinearModel): ...

def fit_linear_svc(
    features: Features,
    labels: NDArray[np.int64],
    options: LinearSVCOptions,
    extras: LinearExtras,
    n_jobs: int,
    on_progress: OnProgress | None,
    group: Group | None,
    /,
) -> LinearSVC: ...
