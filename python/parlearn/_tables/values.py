"""The value column: finite numbers, given as such or written as text."""

import contextlib
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._arrays.arrow import Mask, buffers_of, is_text, matches, to_numpy
from .._support.messages import Message, Option, RowError, show
from .columns import Explain, ParsedColumn
from .vocabulary import normalize_name

_GROUPING = {".": "[, '\u2019\xa0\u202f]", ",": "[. '\u2019\xa0\u202f]"}  # of thousands, by decimal mark
_NUMBER = {
    mark: re.compile(
        f"[-+\u2212]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{3}})+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
        "(?:[eE][-+]?[0-9]+)?"
    )
    for mark, grouping in _GROUPING.items()
}
_MISSING = {"", "na", "nan", "null", "none", "inf"}
_TRUTH = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_INITIALS = {word[0]: number for word, number in _TRUTH.items()}  # as PostgreSQL writes them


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
        raise RowError(f"{_value_error(array.item(row))}.", row)
    return numbers


def is_number(text: str) -> bool:
    """Return whether ``text`` is a number with either decimal mark."""
    return (_NUMBER["."].fullmatch(text) or _NUMBER[","].fullmatch(text)) is not None


def is_quantity(text: str) -> bool:
    """Return whether ``text`` is a number or a truth value."""
    return is_number(text) or text.lower() in _TRUTH


def are_initials(texts: Iterable[str]) -> bool:
    """Return whether all cells are truth values of one letter. Among other cells, a letter means nothing."""
    return {text.lower() for text in texts if not is_missing(text)} <= _INITIALS.keys()


def decimal_marks(text: str) -> set[str]:
    """List the decimal marks under which ``text`` is a number."""
    return {mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)}


def is_missing(text: str) -> bool:
    """Return whether ``text`` is empty, or a usual stand-in for a number that is not known."""
    return normalize_name(text) in _MISSING


def parse_numbers(cells: Any, decimal: str) -> NDArray[Any]:
    """Read an Arrow array as floats, with NaN for a cell that is no number."""
    if cells.type in (pa.float32(), pa.float64()):
        return to_numpy(cells)
    with contextlib.suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        if pa.types.is_decimal(cells.type):  # Arrow's direct cast does not give the nearest float
            return to_numpy(cells.cast(pa.string()).cast(pa.float64()))
        if decimal == "." or not is_text(cells.type):
            return to_numpy(cells.cast(pa.float64(), safe=False))
        if not (buffers_of(cells)[1] == ord(".")).any():
            has_commas = (buffers_of(cells)[1] == ord(",")).any()
            return to_numpy(
                (pc.replace_substring(cells, ",", ".") if has_commas else cells).cast(pa.float64())
            )
    if not is_text(cells.type):
        return np.full(len(cells), np.nan)
    encoded = cells.dictionary_encode()
    texts = pc.utf8_trim_whitespace(encoded.dictionary)
    plain = pc.replace_substring_regex(texts, _GROUPING[decimal] + r"|^\+", "")
    plain = pc.replace_substring(pc.replace_substring(plain, "\u2212", "-"), ",", ".")
    words = _INITIALS if len(texts) < 10 and are_initials(texts.to_pylist()) else _TRUTH
    truths = pa.array(words.values()).take(pc.index_in(pc.ascii_lower(texts), pa.array(words.keys())))
    numbers = pc.if_else(matches(texts, _NUMBER[decimal]), plain, truths).cast(pa.float64())
    return to_numpy(numbers.take(encoded.indices))


class ValueColumn(ParsedColumn):
    """``1,234`` is ambiguous until a cell shows the decimal mark; ``1.234`` only if no point is usual."""

    noun = "value"

    def __init__(self, decimal: str | None, point_is_usual: bool, explain: Explain) -> None:
        self._formats = decimal or ".,"
        self._conventional = "^[^,]*$" if point_is_usual else None
        super().__init__(explain)

    def _parse(self, cells: Any, format: str) -> tuple[NDArray[Any], Mask]:
        numbers = parse_numbers(cells, format)
        return numbers, np.isfinite(numbers)

    def _parse_error(self, cell: Any, format: str) -> tuple[str, str | None]:
        if isinstance(cell, str) and decimal_marks(cell) == {".", ","} - {format}:
            fault = f"the value {show(cell)} does not use the column's decimal mark"
            return fault, Message("Mend it, or set ", Option("decimal"), ".")
        return _value_error(cell), None

    def _ambiguity(self, cell: str, first: str, second: str) -> tuple[str, str]:
        one, other = (parse_numbers(pa.array([cell]), mark)[0] for mark in (first, second))
        cure = Message("Set ", Option("decimal"), " to '.' or ','.")
        return f"the value {show(cell)} could be {one:g} or {other:g}", cure


def _value_error(value: Any) -> str:
    if value is None or value is pd.NA or value == "":
        return "the value is missing"
    if isinstance(value, float) and np.isnan(value):
        return "the value is missing (NaN)"
    return f"the value {show(value)} is not a finite number"
