"""Turning parameters into values that C++ can take. What the values mean is checked there."""

import copy
import datetime
import json
import math
import secrets
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Literal, TypeVar

import numpy as np

from .. import _core
from .messages import Message, Option, show

INT32_MAX = 2**31 - 1
INT64_MAX = 2**63 - 1
_SEED_MAX = 2**64 - 1

_T = TypeVar("_T")

Seed = int | np.random.Generator | np.random.RandomState | None
Auto = Literal["auto"] | None  # a parameter whose value the fit chooses
HalfLife = datetime.timedelta | np.timedelta64 | str | float | None
Converters = dict[str, Callable[[Any, str], Any]]  # by the parameter's name


def as_integer(value: Any, name: str, lowest: int = 1, highest: int = INT64_MAX) -> int:
    """Check for an integer within bounds."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {show(value)}.")
    number = int(value)
    if not lowest <= number <= highest:
        bound = f"at least {lowest}" if number < lowest else f"at most {highest}"
        raise ValueError(Message(Option.bare(name), f" must be {bound}, not {number}."))
    return number


def as_count(value: Any, name: str) -> int:
    """Check for a positive integer that fits in int32, such as a number of passes."""
    return as_integer(value, name, highest=INT32_MAX)


def as_real(value: Any, name: str) -> float:
    """Check for a finite number."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {show(value)}.")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}.")
    return float(value)


def as_flag(value: Any, name: str) -> bool:
    """Check for a truth value; the text ``"False"`` is none."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {show(value)}.")
    return bool(value)


def as_text(value: Any, name: str) -> str:
    """Check for a string."""
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {show(value)}.")
    return value


def as_half_life(value: Any, name: str = "half_life") -> str | float | None:
    """Convert a half-life to the form that C++ gives: None, "auto", a number, or a text such as "14d"."""
    if isinstance(value, np.timedelta64):
        value = f"{float(value.astype('m8[us]') / np.timedelta64(1, 's'))!r}s"
    elif isinstance(value, datetime.timedelta):
        value = f"{value.total_seconds()!r}s"
    elif isinstance(value, Real) and not isinstance(value, bool):
        value = float(value)
    elif value is not None and not isinstance(value, str):
        raise TypeError(
            f"{name} must be a timedelta, a text such as '14d', a number or None, not {show(value)}."
        )
    return _core.parse_half_life(value)


def unless_auto(convert: Callable[[Any, str], _T], value: Any, name: str) -> _T | None:
    """Convert a parameter unless it is ``None`` or ``"auto"``, for which the result is ``None``."""
    if value is None or (isinstance(value, str) and value == "auto"):
        return None
    try:
        return convert(value, name)
    except TypeError as error:
        refusal = ValueError if isinstance(value, str) else TypeError
        raise refusal(f"{error} To leave it open, pass 'auto' or None.") from None


def thread_request(n_jobs: Any) -> int:
    """Convert ``n_jobs``: ``None`` and -1 mean every usable core, -2 all but one."""
    if n_jobs is None:
        return -1
    request = as_integer(n_jobs, "n_jobs", -INT32_MAX, INT32_MAX)
    if request == 0:
        raise ValueError("n_jobs must not be 0; pass a number of threads, or None for every core.")
    return request


def draw_seed(random_state: Any) -> int:
    """Convert ``random_state``. An integer is the seed itself, so it means the same in C++."""
    if random_state is None:
        return secrets.randbits(63)
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(8), "little") >> 1
    if not isinstance(random_state, Integral):
        raise TypeError(
            f"random_state must be None, an integer, a Generator or a RandomState, not {show(random_state)}."
        )
    return as_integer(random_state, "random_state", 0, _SEED_MAX)


def parameters_to_json(parameters: dict[str, Any]) -> str:
    """Write parameters for a model file. A random generator becomes the seed that it would give next."""

    def plain(value: Any) -> Any:
        if isinstance(value, np.random.Generator | np.random.RandomState):
            return draw_seed(copy.deepcopy(value))
        if isinstance(value, datetime.timedelta | np.timedelta64):
            return as_half_life(value)
        if isinstance(value, np.bool_ | np.integer | np.ndarray):
            return value.tolist()
        if isinstance(value, Real):
            return float(value)
        raise TypeError(f"A parameter with the value {show(value)} cannot be saved.")

    return json.dumps(parameters, default=plain)
