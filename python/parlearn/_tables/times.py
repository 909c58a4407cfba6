"""The time column: numbers, or dates, which become UTC."""

import contextlib
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .. import _core
from .._arrays.arrow import Mask, as_arrow, as_plain_array, buffers_of, is_text, to_numpy
from .._ranks.group import Allgather, allgather_local
from .._support.messages import Message, Option, RowError, show
from .columns import Explain, ParsedColumn, without_column
from .values import parse_numbers

_ORDERS = {"dmy": "day first", "ymd": "year first", "mdy": "month first"}
# Numbers count as Unix times if they fall between 1989 and 2065, in seconds or in ms, us or ns.
_EPOCH_SECONDS = 600_000_000, 3_000_000_000
_LONG_NUMBER = re.compile(r"([1-9][0-9]{8,18})(?:[.,][0-9]*)?")
_COMPACT_DATE = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])")
_MAY_BE_DATE = re.compile(r"(?=.*\d\D+\d).*[-/.a-z].*[-/. ]", re.I)


def epoch_unit(first: float, last: float) -> int | None:
    """Return the ticks per second under which both numbers are plausible Unix times, or None."""
    low, high = _EPOCH_SECONDS
    units = 1, 10**3, 10**6, 10**9
    return next((unit for unit in units if low * unit <= first and last < high * unit), None)


def as_epoch_date(time: Any) -> Any:
    """Convert a number that looks like a Unix time to a ``Timestamp``. Any other time is unchanged."""
    per_second = epoch_unit(time, time) if isinstance(time, int | float) else None
    return time if per_second is None else pd.Timestamp(round(time * (10**9 // per_second)))


def is_date(text: str) -> bool:
    """Return whether a cell is a date, with its parts in any order."""
    if len(text) > 64 or not text.isascii() or not _MAY_BE_DATE.match(text):
        return False
    offsets, data = np.array([0, len(text)], np.int32), np.frombuffer(text.encode(), np.uint8)
    return any(not np.isnat(_parse_dates(offsets, data, order)[0]) for order in _ORDERS)


def looks_like_time(text: str) -> bool:
    """Return whether a cell is a recent epoch time, a number such as 20240131, or a date."""
    number = int(match[1]) if (match := _LONG_NUMBER.fullmatch(text)) else 0
    return bool(epoch_unit(number, number) or _COMPACT_DATE.fullmatch(text)) or is_date(text)


def as_times(times: Any) -> NDArray[Any]:
    """Copy times into a vector of int64, float64 or datetime64."""
    is_zoned = isinstance(getattr(times, "dtype", None), pd.DatetimeTZDtype)
    array = np.asarray(pd.DatetimeIndex(times).tz_convert(None) if is_zoned else times)
    if array.ndim != 1:
        raise ValueError(f"The times must be one-dimensional, but have shape {array.shape}.")
    if array.dtype.kind in "iub" or not len(array):
        return array.astype(np.int64)
    if array.dtype.kind not in "fmM":
        column = TimeColumn(None, without_column)
        column.add(0, as_plain_array(as_arrow(array.astype(str) if array.dtype.kind == "S" else array)))
        return column.finish([0], allgather_local)
    known = np.isfinite(array)
    if not known.all():
        raise RowError("the time is missing.", int(known.argmin()))
    return array.astype(np.float64) if array.dtype.kind == "f" else array.copy()


class TimeColumn(ParsedColumn):
    """Numbers, or dates with their parts in one order. Dotted dates are day first by convention."""

    noun = "time"
    _conventional = r"^\d+\."

    def __init__(self, date_order: str | None, explain: Explain) -> None:
        self._formats = ("number", date_order) if date_order else ("number", *_ORDERS)
        super().__init__(explain)

    def finish(
        self,
        starts: Sequence[int],
        allgather: Allgather,
        skipped: Mask | None = None,
        fill: float | None = None,
    ) -> NDArray[Any]:
        """A column of only numbers such as 20240131 becomes dates too."""
        times = super().finish(starts, allgather, skipped, fill)
        if times.dtype.kind in "if":
            self._refuse_mixed_units(times, allgather)
        days = _as_compact_dates(times)
        if all(allgather(days is not None)) and days is not None and any(allgather(times.any())):
            return days
        return times

    def _refuse_mixed_units(self, times: NDArray[Any], allgather: Allgather) -> None:
        """Epoch times in seconds beside others in milliseconds would be ordered by their unit."""
        known = times > 0  # a skipped row has 0
        ends = [
            end
            for own in allgather(
                [times.max(), times.min(where=known, initial=times.max())] if known.any() else []
            )
            for end in own
        ]
        if (
            not ends
            or max(ends) < 100 * float(min(ends))
            or not all(epoch_unit(int(end), int(end)) for end in ends)
        ):
            return
        is_finer = times > 100 * float(min(ends))
        n_between = np.count_nonzero(~is_finer & (times > 5 * float(min(ends))))
        if not any(allgather(n_between)) and is_finer.any():
            row = int(is_finer.argmax())
            fault = f"the time {times[row]} is in another unit than {min(ends)}"
            raise self.error(fault, row, "Write all of them in seconds, or all in milliseconds.")

    def _parse(self, cells: Any, format: str) -> tuple[NDArray[Any], Mask]:
        kind = cells.type
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_duration(kind):
            times = to_numpy(cells.cast(pa.timestamp("s")) if pa.types.is_date(kind) else cells)
            return times, ~np.isnat(times) & (pa.types.is_duration(kind) == (format == "number"))
        if format != "number":
            texts = cells if is_text(kind) else pa.nulls(len(cells), pa.string())
            dates = _parse_dates(*buffers_of(texts), format)
            return dates, ~np.isnat(dates)
        if is_text(kind) or pa.types.is_integer(kind):
            with contextlib.suppress(pa.ArrowInvalid):
                return to_numpy(cells.cast(pa.int64()).fill_null(0)), to_numpy(cells.is_valid())
        numbers = parse_numbers(pc.replace_substring(cells, ",", ".") if is_text(kind) else cells, ".")
        is_valid = np.isfinite(numbers)
        if is_text(kind) and not is_valid.all():  # integers around missing cells stay exact
            with contextlib.suppress(pa.ArrowInvalid):
                return to_numpy(pc.if_else(is_valid, cells, "0").cast(pa.int64())), is_valid
        return numbers.astype(np.float64, copy=False), is_valid

    def _parse_error(self, cell: Any, format: str) -> tuple[str, str | None]:
        if format == "number":
            return f"the time {show(cell)} is not a number or a date like the others", None
        return f"the time {show(cell)} is not a date with the {_ORDERS[format]}", None

    def _ambiguity(self, cell: str, first: str, second: str) -> tuple[str, str]:
        parts = " or the ".join(_ORDERS[order].split()[0] for order in (first, second))
        return (
            f"the dates, such as {show(cell)}, do not show whether the {parts} comes first",
            Message("Pass ", Option("date_order", first), " or ", Option("date_order", second), "."),
        )


def _as_compact_dates(times: NDArray[Any]) -> NDArray[Any] | None:
    """Read numbers such as 20240131, if all are dates or 0, which stands for a missing cell."""
    if times.dtype.kind != "i" or any(time and not 10**7 < time < 10**8 for time in times[:1]):
        return None
    codes, numbers = pd.factorize(times)
    if not all(_COMPACT_DATE.fullmatch(str(number)) for number in numbers if number):
        return None
    days = pd.to_datetime([str(number or 19700101) for number in numbers], format="%Y%m%d", errors="coerce")
    return None if days.hasnans else days.to_numpy("datetime64[us]")[codes]


def _parse_dates(offsets: NDArray[np.int32], data: NDArray[np.uint8], order: str) -> NDArray[np.datetime64]:
    return _core.parse_dates(offsets, data, getattr(_core.DateOrder, order)).view("datetime64[us]")
