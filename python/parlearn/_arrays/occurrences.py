"""The rows of a log, in which a pair may occur many times."""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .ids import Codes


class Rows(NamedTuple):
    """Users and items as positions among their ids, and the values, unless all are 1."""

    users: Codes
    items: Codes
    values: NDArray[Any] | None = None

    def take(self, rows: slice | NDArray[Any]) -> "Rows":
        """Select some rows."""
        values = None if self.values is None else np.ascontiguousarray(self.values[rows])
        return Rows(self.users[rows], self.items[rows], values)

    def to_core(
        self, times: NDArray[Any] | None = None, ordered: bool = False, duplicates: str = "last"
    ) -> _core.Occurrences:
        """View the rows from C++."""
        ticks, per_second = (np.empty(0, np.int64), 1) if times is None else as_ticks(times)
        values = np.empty(0) if self.values is None else self.values
        kind = time_kind(times, ordered)
        return _core.Occurrences(self.users, self.items, values, ticks, kind, float(per_second), duplicates)


def time_kind(times: NDArray[Any] | None, ordered: bool) -> _core.TimeKind:
    """Tell what is known of when rows happened."""
    if times is None:
        return _core.TimeKind.ORDER if ordered else _core.TimeKind.NONE
    return _core.TimeKind.DATES if times.dtype.kind == "M" else _core.TimeKind.NUMBERS


def as_ticks(times: NDArray[Any]) -> tuple[NDArray[Any], Fraction]:
    """View times as int64 or float64. For dates, also give the ticks in a second."""
    if times.dtype.kind != "M":
        return times.view(np.int64) if times.dtype.kind == "m" else times, Fraction(1)
    unit, _ = np.datetime_data(np.result_type(times.dtype, "M8[s]"))  # months differ in length
    per_second = int(np.timedelta64(1, "s") // np.timedelta64(1, unit))  # type: ignore[call-overload]
    return times.astype(f"M8[{unit}]", copy=False).view(np.int64), Fraction(per_second)


def ones(size: int) -> NDArray[np.float64]:
    """Return read-only values of 1 that take no memory."""
    return np.broadcast_to(1.0, size)
