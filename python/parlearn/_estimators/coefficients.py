"""Handing C++ an estimator's own fitted arrays, so that a call follows any edit without comparing them."""

from __future__ import annotations

from typing import Any, cast

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray


def densified(values: Any) -> Any:
    """Return a sparse matrix as an array, and anything else as it is."""
    return cast(Any, values).toarray() if sp.issparse(values) else values


def as_fitted_array(values: Any, name: str, ndim: int) -> NDArray[Any]:
    """Return a C-ordered array of float32 or float64, which is no copy if ``values`` is one."""
    array = np.asarray(densified(values), order="C")
    if array.ndim < ndim:
        array = array.reshape((1,) * (ndim - array.ndim) + array.shape)
    elif array.ndim > ndim:
        raise ValueError(f"{name} has too many dimensions: its shape is {array.shape}.")
    return array if array.dtype in (np.float64, np.float32) else array.astype(np.float64)


def with_full_precision(given: NDArray[Any], precise: NDArray[np.float64], dtype: Any) -> NDArray[np.float64]:
    """Return ``given`` in float64, with the fit's own value wherever it still shows that as ``dtype``."""
    if dtype is np.float64 or given.shape != precise.shape:
        return given.astype(np.float64, copy=False)
    return np.where(given == precise.astype(dtype), precise, given)
