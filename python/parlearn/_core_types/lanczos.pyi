from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._core import Features

_Doubles: TypeAlias = NDArray[np.float64]
# The values, the vectors (flat), the residuals, the tolerance, whether all converged, and the iterations.
_Eigenpairs: TypeAlias = tuple[_Doubles, _Doubles, _Doubles, float, bool, int]

class EigshOptions:
    k: int
    which: str
    tol: float
    ncv: int | None
    maxiter: int | None
    seed: int

def matrix_eigsh(
    matrix: Features, options: EigshOptions, v0: _Doubles | None, n_jobs: int, /
) -> _Eigenpairs: ...
def operator_eigsh(
    multiply: Callable[[_Doubles], _Doubles],
    size: int,
    is_float: bool,
    options: EigshOptions,
    v0: _Doubles | None,
    n_jobs: int,
    /,
) -> _Eigenpairs: ...
