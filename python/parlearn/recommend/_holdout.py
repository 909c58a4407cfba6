"""Choosing how to hold events out, where the caller has not said."""

from typing import Literal

import numpy as np

from .._arrays.arrow import Mask
from .._events import splits
from .._events.interactions import Interactions

Split = Literal["time", "last", "random"]

# A mean NDCG has a standard error of about 0.02 over 100 users, and of 0.006 over 1,000.
_MIN_USERS, _ENOUGH_USERS = 100, 1000


def choose_split(data: Interactions, test_size: float) -> Split:
    """Hold out the future: by time, or by last event where few users span the cut. Ranks all call it."""
    if not data._has_order:
        return "random"
    rows = data._occurrences

    def count_users(is_held: Mask) -> tuple[int, int, int]:
        """Return the users on both sides, on the test side, and on either."""
        tested, trained = (np.zeros(data.n_users, bool) for _ in range(2))
        tested[rows.users[is_held]] = trained[rows.users[~is_held]] = True
        counts = [np.count_nonzero(users) for users in (tested & trained, tested, tested | trained)]
        return tuple(np.sum(data._allgather(counts), axis=0))

    if data._times is not None:
        is_late = splits.mark_latest(rows, data._times, test_size, data._group)
        n_spanning, n_tested, n_users = count_users(is_late)
        if n_spanning >= min(max(_MIN_USERS, n_tested / 10), _ENOUGH_USERS, n_users / 2):
            return "time"
    if count_users(splits.mark_last_of_users(rows, data._times))[0]:
        return "last"
    # Each user's events are all at one time, so neither split leaves a test user any history.
    return "random"
