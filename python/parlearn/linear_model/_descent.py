"""The parameters that the lasso, its paths and its cross-validation share."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._support.messages import show
from .._support.parameters import (
    INT32_MAX,
    Converters,
    as_count,
    as_flag,
    as_integer,
    as_real,
    as_text,
    draw_seed,
)

_Options = TypeVar("_Options")

_CONVERTERS: Converters = {
    "alpha": as_real,
    "eps": as_real,
    "fit_intercept": as_flag,
    "max_iter": as_count,
    "tol": as_real,
    "positive": as_flag,
    "selection": as_text,
}


def descent_options(options: _Options, parameters: Mapping[str, Any]) -> _Options:
    """Copy the plain parameters into C++ options, and check those that are only hints."""
    values = {
        name: convert(parameters[name], name) for name, convert in _CONVERTERS.items() if name in parameters
    }
    seed = draw_seed(parameters["random_state"])
    values["random_state"] = seed if values["selection"] == "random" else 0
    for name, value in values.items():
        setattr(options, name, value)
    as_flag(parameters["copy_X"], "copy_X")
    hint = parameters["precompute"]
    if not (
        hint == "auto" if isinstance(hint, str) else isinstance(hint, bool | np.bool_) or np.ndim(hint) == 2
    ):
        raise ValueError(f"precompute must be True, False, 'auto' or a Gram matrix, not {show(hint)}.")
    return options


def as_numbers(values: Any, name: str) -> NDArray[np.float64]:
    """Check for a list of one or more numbers."""
    array = np.asarray(values)
    if array.dtype.kind not in "iuf" or array.ndim != 1 or not array.size:
        error = ValueError if array.dtype.kind in "iuf" else TypeError
        raise error(f"{name} must be a list of one or more numbers, not {show(values)}.")
    return np.ascontiguousarray(array, np.float64)


def read_alphas(alphas: Any, n_alphas: Any) -> tuple[NDArray[np.float64], int]:
    """Return the alphas that were listed, if any, and how many there are to be."""
    count = 100 if n_alphas is None else as_integer(n_alphas, "n_alphas", highest=INT32_MAX)
    if alphas is None:
        return np.empty(0), count
    if isinstance(alphas, Integral):
        asked = as_integer(alphas, "alphas", highest=INT32_MAX)
        if n_alphas is not None and asked not in (100, count):
            raise ValueError(f"alphas={asked} and n_alphas={count} disagree; give only one of them.")
        return np.empty(0), asked if n_alphas is None else count
    listed = as_numbers(alphas, "alphas")
    return listed, len(listed)
