"""The time column: numbers, or dates, which become UTC."""

import contextlib
import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from .._group import Gather, alone
from .messages import RowError, show

_YEAR_LAST = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(?:\d{4}|\d{2})(?!\d)")
_YEAR_FIRST = re.compile(r"\d{4}([-/.])\d{1,2}\1\d{1,2}")
_NAMED_MONTH = re.compile(
    r"(?=.*\d\D+\d)(?:\w+,? )?(?:\d{1,2}[- ])?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.I
)
_EPOCH = re.compile(r"(?:[6-9]\d{8}|[12]\d{9})(?:\d{3}){0,3}(?:[.,]\d*)?")  # 1989 to 2065, s to ns
_REMEDY = "fix it, or set the time option to False to leave times out."


def looks_like_time(text: str) -> bool:
    """Tell whether a cell is a date or a recent epoch time."""
    return _is_date(text) or _EPOCH.fullmatch(text) is not None


def as_times(times: Any, gather: Gather = alone) -> NDArray[Any]:
    """Copy times into a vector of int64, float64 or datetime64."""
    is_zoned = isinstance(getattr(times, "dtype", None), pd.DatetimeTZDtype)
    array = np.asarray(pd.DatetimeIndex(times).tz_convert(None) if is_zoned else times)
    if array.ndim != 1:
        raise ValueError(f"The times must be one-dimensional, but have shape {array.shape}.")
    if array.dtype.kind in "iub":
        return array.astype(np.int64)
    if array.dtype.kind not in "fmM":
        return parse_times(array.astype(str), gather)
    known = np.isfinite(array)
    if not known.all():
        raise RowError(f"the time is missing; {_REMEDY}", int(known.argmin()))
    return array.astype(np.float64) if array.dtype.kind == "f" else array.copy()


def parse_times(cells: NDArray[Any], gather: Gather = alone) -> NDArray[Any]:
    """Read a column of ``str`` or UTF-8 cells as numbers, or else as dates."""
    plain = _as_plain_times(cells)
    if all(gather(plain is not None)) and plain is not None:
        return plain
    codes, distinct = pd.factorize(cells.astype(object))
    texts = [(cell.decode() if isinstance(cell, bytes) else cell).strip() for cell in distinct]
    first = next(filter(None, gather(texts[:1])))[0]
    try:
        if any(gather(any(map(_is_date, texts)))) and not _EPOCH.fullmatch(first):
            return _parse_dates(texts, first, gather)[codes]
        numbers = pd.to_numeric(
            pd.Series(texts, dtype=object).str.replace(",", "."), errors="coerce"
        ).to_numpy(float)
        _require(np.isfinite(numbers), texts, "a number or a date like the others")
        return numbers[codes]
    except RowError as error:
        raise RowError(error.cause, int((codes == error.row).argmax())) from None


def _as_plain_times(cells: NDArray[Any]) -> NDArray[Any] | None:
    for dtype in (np.int64, np.float64):
        with contextlib.suppress(ValueError, OverflowError):
            return as_times(cells.astype(dtype))
    return None


def _is_date(text: str) -> bool:
    return bool(_YEAR_FIRST.match(text) or _YEAR_LAST.match(text) or _NAMED_MONTH.match(text))


def _require(valid: NDArray[np.bool_], texts: Sequence[str], expected: str) -> None:
    if not valid.all():
        row = int(valid.argmin())
        fault = f"{show(texts[row])} is not {expected}" if texts[row] else "is missing"
        raise RowError(f"the time {fault}; {_REMEDY}", row)


def _parse_dates(texts: list[str], first: str, gather: Gather) -> NDArray[Any]:
    _require(np.fromiter(map(_is_date, texts), bool), texts, "a date")
    day_first = _is_day_first(texts, gather)
    column = np.array(texts, object)
    dates = np.full(len(texts), np.datetime64("NaT", "us"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # pandas' advice about the order of day and month
        usual = guess_datetime_format(first, dayfirst=day_first and not _YEAR_FIRST.match(first))
        for style in ("ISO8601", usual or "ISO8601", "mixed"):  # the last takes one date at a time
            left = np.isnat(dates)
            parsed = pd.to_datetime(column[left], format=style, dayfirst=day_first, utc=True, errors="coerce")
            dates[left] = parsed.tz_convert(None).to_numpy()
    _require(~np.isnat(dates), texts, "a date")
    return dates


def _is_day_first(texts: list[str], gather: Gather) -> bool:
    """Settle 01/02/2024 by the rest of the column; dotted dates are day first everywhere."""
    dates = [(row, match) for row, text in enumerate(texts) if (match := _YEAR_LAST.match(text))]
    day_first = any(gather(any(int(match[1]) > 12 or match[2] == "." for _, match in dates)))
    month_first = any(gather(any(int(match[3]) > 12 for _, match in dates)))
    if day_first == month_first:
        for row, match in dates:
            if int(match[1]) != int(match[3]):
                raise RowError(
                    f"the dates, such as {show(texts[row])}, do not show whether the day or the month comes "
                    "first; write them as YYYY-MM-DD, or set the time option to False to leave times out.",
                    row,
                )
    return day_first
