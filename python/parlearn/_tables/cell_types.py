"""Columns that may hold anything: finding their types, and handing them to pandas."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._arrays.arrow import is_text, matches, to_numpy
from .._ranks.group import allgather_local
from .columns import MISSING_WORDS, Column, without_column
from .values import ValueColumn, parse_numbers

_TRUTHS = [({"true", "yes"}, {"false", "no"}), ({"t"}, {"f"}), ({"y"}, {"n"})]
_CODE = r"[-+]?0\d.*|\d{16,}|\d+[eE]\d+"  # a number would lose what these spell
_ISO_DATE = r"\d{4}-\d\d-\d\d(?:[T ].*)?"


class CellColumn(Column):
    """Keeps a column's cells as they come."""

    def __init__(self, is_stored_as_text: bool) -> None:
        super().__init__()
        self._is_stored_as_text = is_stored_as_text
        self._pieces: dict[int, Any] = {}

    def add(self, block: int, cells: Any) -> None:
        self._pieces[block] = cells

    def typed(self, rows: Any, decimal: str | None, point_is_usual: bool) -> Any:
        """Return these rows as an Arrow array of the type that fits them all. An empty text is missing."""
        pieces = [piece for _, piece in sorted(self._pieces.items())]
        if len({piece.type for piece in pieces}) > 1:
            pieces = [piece.cast(pa.string()) for piece in pieces]
        cells = pa.concat_arrays(pieces).take(rows)
        if not is_text(cells.type):
            return cells
        texts = _without(cells, [""])
        if self._is_stored_as_text:
            return texts
        typed = _parsed(_without(texts, MISSING_WORDS), decimal, point_is_usual)
        return texts if typed is None else typed


def as_pandas(cells: Any) -> Any:
    """Convert an Arrow array. Integers and truth values stay so even if some are missing."""
    if pa.types.is_list(cells.type) or pa.types.is_large_list(cells.type):
        return np.fromiter(cells.to_pylist(), object, len(cells))
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    series = cells.to_pandas(types_mapper=nullable.get if cells.null_count else None)
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array


def _without(texts: Any, words: Any) -> Any:
    return pc.if_else(pc.is_in(texts, pa.array(words, texts.type)), None, texts)


def _parsed(cells: Any, decimal: str | None, point_is_usual: bool) -> Any:
    """Read text as truth values, dates or numbers; None if some cell is no such thing."""
    distinct = pc.unique(cells).drop_null()
    if not len(distinct):
        return None
    words = set(pc.utf8_lower(distinct[:20]).to_pylist())
    for true, false in _TRUTHS:
        if words <= true | false and (len(words) > 1 or len(min(words)) > 1):
            is_true = pc.is_in(pc.utf8_lower(cells), pa.array(true))
            return pc.if_else(cells.is_valid(), is_true, None)
    if matches(distinct, _ISO_DATE).all():
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                return cells.cast(pa.timestamp("us", zone)).cast(pa.timestamp("us"))
    if not matches(distinct, r".*\d.*").all() or matches(distinct, _CODE).any():
        return None
    if matches(distinct, r"-?\d+").all():
        return cells.cast(pa.int64())
    if not any(np.isfinite(parse_numbers(distinct, mark)).all() for mark in decimal or ".,"):
        return None
    numbers = ValueColumn(decimal, point_is_usual, without_column)
    numbers.add(0, cells)
    return pa.array(
        numbers.finish([0], allgather_local, fill=np.nan), pa.float64(), mask=to_numpy(cells.is_null())
    )
