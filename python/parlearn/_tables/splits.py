"""Choosing the events to hold out."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._parameters import draw_seed
from .ids import Codes

Seed = int | np.random.Generator | np.random.RandomState | None


def held_out(
    users: Codes, times: NDArray[Any] | None, test_size: float, by: str, random_state: Seed
) -> NDArray[np.bool_]:
    """Mark the test events, as `Interactions.split` describes."""
    if by not in ("random", "user", "time"):
        raise ValueError(f"by must be 'random', 'user' or 'time', not {by!r}.")
    rng = np.random.default_rng(draw_seed(random_state))
    n_events = len(users)
    in_test = np.zeros(n_events, bool)
    if by == "user":
        counts = np.bincount(users)
        n_test = np.minimum(_test_count(test_size, counts), np.maximum(counts - 1, 0))
        order = rng.permutation(n_events)
        order = order[np.argsort(users[order], kind="stable")]
        runs = np.column_stack([n_test, counts - n_test]).ravel()
        in_test[order] = np.repeat(np.tile([True, False], len(counts)), runs)
    else:
        in_test[max(n_events - int(_test_count(test_size, n_events)), 0) :] = True
        if by == "random":
            rng.shuffle(in_test)
        elif times is None:
            raise ValueError("Splitting by time needs times, and these interactions have none.")
        else:
            in_test[np.argsort(times, kind="stable")] = in_test.copy()
    if in_test.all() or not in_test.any():
        raise ValueError(
            f"Splitting {n_events:,} events with test_size={test_size} and by={by!r} leaves one side empty."
        )
    return in_test


def _test_count(test_size: object, total: Any) -> Any:
    if isinstance(test_size, Integral):
        if int(test_size) >= 1 and not isinstance(test_size, bool):
            return int(test_size)
    elif isinstance(test_size, Real) and 0 < float(test_size) < 1:
        return np.maximum(np.floor(float(test_size) * total + 0.5), 1).astype(np.int64)
    raise ValueError(f"test_size must be a share between 0 and 1 or a positive integer, not {test_size!r}.")
