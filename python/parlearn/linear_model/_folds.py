"""The parameter ``cv``, in the forms that C++ and model files take."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray


def read_folds(splits: Any, n_rows: int) -> list[tuple[NDArray[np.int64], NDArray[np.int64]]]:
    """Return each side as row numbers, whether it came as those, as a mask or as a slice."""
    rows = np.arange(n_rows, dtype=np.int64)
    try:
        folds = [(rows[train].ravel(), rows[test].ravel()) for train, test in splits]
    except IndexError as error:
        raise ValueError(f"cv gave something other than rows of X: {error}") from None
    if not folds:
        raise ValueError("cv gave no folds. A generator of them can be used only once.")
    return folds


def saved_cv(cv: Any) -> Any:
    """Return what a file keeps of ``cv``. It holds no code, so of a splitter that is only its description."""
    if isinstance(cv, list | tuple):
        return [[np.asarray(rows) for rows in fold] for fold in cv]
    return cv if isinstance(cv, Integral | None) else repr(cv)
