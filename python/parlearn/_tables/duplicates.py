"""Finding the rows that repeat a (user, item) pair."""

from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .ids import Codes
from .messages import RowError, show, warn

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

    @property
    def n_rows(self) -> int:
        """The rows whose pair has occurred before."""
        return len(self.order) - len(self.starts)

    def first_repeat(self) -> int:
        """Find the earliest row whose pair has occurred before."""
        return int(self.order[self.starts[self.ends - self.starts > 1] + 1].min())

    def last_rows(self) -> NDArray[np.intp]:
        """Find each group's last row."""
        return self.order[self.ends - 1]


def report_repeats(
    duplicates: Duplicates | None, has_values: bool, n_rows: int, first: tuple[object, object], row: int
) -> None:
    """Refuse repeats or warn of them, as the policy says. ``first`` is the pair that recurs at ``row``."""
    pair = f"user {show(first[0])} and item {show(first[1])}"
    if duplicates == "error":
        raise RowError(f"{pair} occur together again (duplicate rows: {n_rows:,}).", row)
    if duplicates is None and has_values:
        warn(
            f"Found {n_rows:,} duplicate {'row' if n_rows == 1 else 'rows'}, the first for {pair}; "
            "kept the last value of each pair. Set duplicates to 'last', 'sum', 'mean' or 'error'."
        )


def find_repeats(users: Codes, items: Codes, n_items: int) -> Repeats | None:
    """Group the rows by pair; None if no pair repeats."""
    if not _core.has_repeats(users, items):
        return None
    keys = users.astype(np.int64) * n_items + items
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    bounds = np.flatnonzero(np.concatenate(([True], keys[1:] != keys[:-1], [True])))
    return Repeats(order, bounds[:-1], bounds[1:])
