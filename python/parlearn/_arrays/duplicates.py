"""Merging the rows that repeat a (user, item) pair."""

from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._support.messages import Message, Option, RowError, show, warn
from .._support.parameters import thread_request
from .occurrences import Rows

Duplicates = Literal["last", "sum", "mean", "error"]


def check_policy(duplicates: object) -> None:
    """Refuse an unknown ``duplicates`` argument."""
    if duplicates is not None and duplicates not in get_args(Duplicates):
        raise ValueError(f"duplicates must be 'last', 'sum', 'mean' or 'error', not {duplicates!r}.")


class Repeats(NamedTuple):
    """What became of rows in which some pair repeats."""

    pairs: Rows  # each where its last row stood
    n_rows: int  # whose pair has occurred before
    first: int  # the earliest of those


def merge_repeats(
    rows: Rows, times: NDArray[Any] | None = None, duplicates: Duplicates = "last", n_jobs: int | None = None
) -> Repeats | None:
    """Leave one row for each pair; None if no pair repeats."""
    merged = _core.merge_rows(rows.to_core(times, duplicates=duplicates), thread_request(n_jobs))
    if merged is None:
        return None
    users, items, values, first = merged
    if not np.isfinite([values.min(), values.max()]).all():
        raise ValueError("The values of a repeated pair sum to more than float64 holds.")
    if rows.values is not None and rows.values.dtype == np.float32:
        with np.errstate(over="ignore"):
            narrow = values.astype(np.float32)
        values = narrow if np.array_equal(narrow, values) else values
    return Repeats(Rows(users, items, values), len(rows.users) - len(users), first)


def report_repeats(
    duplicates: Duplicates | None, are_counts: bool, n_rows: int, first: tuple[object, object], row: int
) -> None:
    """Refuse repeats or warn of them, as the policy says. ``first`` is the pair that recurs at ``row``."""
    pair = f"user {show(first[0])} and item {show(first[1])}"
    if duplicates == "error":
        raise RowError(f"{pair} occur together again (duplicate rows: {n_rows:,}).", row)
    if duplicates is None and not are_counts:
        found = f"Found {n_rows:,} duplicate {'row' if n_rows == 1 else 'rows'}, the first for {pair}; "
        kept = "kept the last value of each pair. Set "
        warn(Message(found, kept, Option.bare("duplicates"), " to 'last', 'sum', 'mean' or 'error'."))
