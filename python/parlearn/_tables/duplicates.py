"""Finding the rows that repeat a (user, item) pair."""

from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from .ids import Codes

Duplicates = Literal["last", "sum", "mean", "error"]


def check_policy(duplicates: object) -> None:
    """Refuse an unknown ``duplicates`` argument."""
    if duplicates is not None and duplicates not in get_args(Duplicates):
        raise ValueError(f"duplicates must be 'last', 'sum', 'mean' or 'error', not {duplicates!r}.")


class Repeats(NamedTuple):
    """Rows grouped by pair: group g is ``order[starts[g]:ends[g]]``, in the input's order."""

    order: NDArray[np.intp]
    starts: NDArray[np.intp]
    ends: NDArray[np.intp]

    def first_repeat(self) -> int:
        """Find the earliest row whose pair has occurred before."""
        return int(self.order[self.starts[self.ends - self.starts > 1] + 1].min())

    def last_rows(self) -> NDArray[np.intp]:
        """Find each group's last row."""
        return self.order[self.ends - 1]


def find_repeats(users: Codes, items: Codes, n_users: int, n_items: int) -> Repeats | None:
    """Group the rows by pair; None, at the cost of one plain sort, if no pair repeats."""

    def pair_keys() -> NDArray[Any]:
        keys: NDArray[Any] = users.astype(np.int32 if n_users * n_items < 2**31 else np.int64)
        keys *= n_items
        keys += items
        return keys

    keys = pair_keys()
    keys.sort()
    differs = keys[1:] != keys[:-1]
    del keys
    if differs.all():
        return None
    bounds = np.flatnonzero(np.concatenate(([True], differs, [True])))
    return Repeats(np.argsort(pair_keys(), kind="stable"), bounds[:-1], bounds[1:])
