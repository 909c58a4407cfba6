"""The value column: finite numbers, given as such or written as text."""

import contextlib
import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._group import Gather, alone
from .cells import distinct_cells
from .ids import first_row
from .messages import RowError, show
from .vocabulary import simplify


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands} '\u2019\xa0\u202f][0-9]{{3}})+)"
    return re.compile(rf"[-+\u2212]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?")


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PYTHON = {
    ".": str.maketrans("\u2212", "-", ", '\u2019\xa0\u202f"),
    ",": str.maketrans("\u2212,", "-.", ". '\u2019\xa0\u202f"),
}
_MISSING = {"", "na", "nan", "null", "none", "inf"}
_TRUTH = {"true": 1.0, "false": 0.0}


def as_values(values: Any) -> NDArray[Any]:
    """Copy numbers into a finite float32 (if given so) or float64 vector."""
    array = np.ma.filled(values.astype(float), np.nan) if np.ma.isMaskedArray(values) else np.asarray(values)
    if array.ndim != 1:
        raise ValueError(f"The values must be one-dimensional, but have shape {array.shape}.")
    if array.dtype.kind in "cmM":
        raise ValueError(f"The values must be real numbers, not {array.dtype}.")
    try:
        numbers = array.astype(np.float32 if array.dtype == np.float32 else np.float64, order="C")
    except (TypeError, ValueError):
        numbers = pd.to_numeric(pd.Series(array), errors="coerce").to_numpy(np.float64, na_value=np.nan)
    finite = np.isfinite(numbers)
    if not finite.all():
        row = int(finite.argmin())
        raise RowError(_complaint(array.item(row)), row)
    return numbers


def is_number(text: str) -> bool:
    """Tell whether ``text`` is a number with either decimal mark."""
    return (_NUMBER["."].fullmatch(text) or _NUMBER[","].fullmatch(text)) is not None


def decimal_marks(text: str) -> set[str]:
    """List the decimal marks under which ``text`` is a number."""
    return {mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)}


def is_missing(text: str) -> bool:
    """Tell whether ``text`` is empty, or a usual stand-in for a number that is not known."""
    return simplify(text) in _MISSING


def parse_values(
    cells: NDArray[Any], decimal: str | None, point_is_usual: bool, gather: Gather = alone
) -> NDArray[np.float64]:
    """Read a column of UTF-8 cells as numbers.

    Without ``decimal``, the mark is the one under which the whole column makes sense. If both do and they
    disagree (``1,234``), that is an error, unless ``point_is_usual`` settles it (``1.234``).
    """
    point_is_safe = decimal == "." or (decimal is None and point_is_usual)
    if point_is_safe:
        plain = None
        with contextlib.suppress(ValueError):
            plain = _as_plain_numbers(cells)
        if all(gather(plain is not None)) and plain is not None:
            return plain

    codes, distinct = distinct_cells(cells)
    texts = [cell.decode().strip() for cell in distinct]
    readings = [np.array([_parse(text, mark) for text in texts], np.float64) for mark in decimal or ".,"]
    n_faults = np.sum(gather([(~np.isfinite(numbers))[codes].sum() for numbers in readings]), axis=0)
    best: NDArray[np.float64] = readings[n_faults.argmin()]
    if not np.isfinite(best).all():
        code = int(np.isfinite(best).argmin())
        raise RowError(_complaint(texts[code]), first_row(codes, code))
    for other, is_sound in zip(readings, n_faults == 0, strict=True):
        if is_sound and (other != best).any():
            code = int((other != best).argmax())
            raise RowError(
                f"the value {show(texts[code])} could be {best[code]:g} or {other[code]:g}; "
                "set the decimal option to '.' or ','.",
                first_row(codes, code),
            )
    return best[codes]


def _as_plain_numbers(cells: NDArray[Any]) -> NDArray[Any]:
    # Long numbers seldom repeat, so factorizing would not pay.
    codes, cells = (None, cells) if cells.itemsize > 8 else distinct_cells(cells)
    if b"_" in (b"".join(cells) if cells.dtype == object else cells.tobytes()):
        raise ValueError("Python would read 4_5 as 45.")
    numbers = as_values(cells.astype(np.float64))
    return numbers if codes is None else numbers[codes]


def _parse(text: str, decimal: str) -> float:
    if _NUMBER[decimal].fullmatch(text):
        return float(text.translate(_TO_PYTHON[decimal]))
    return _TRUTH.get(text.lower(), np.nan)


def _complaint(value: Any) -> str:
    if value is None or value is pd.NA or value == "":
        return "the value is missing."
    if isinstance(value, float) and np.isnan(value):
        return "the value is missing (NaN)."
    if isinstance(value, str) and is_number(value) and "e" not in value.lower():
        return f"the value {show(value)} does not use the column's decimal mark; see the decimal option."
    return f"the value {show(value)} is not a finite number."
