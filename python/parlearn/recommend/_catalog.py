"""A fitted model's catalogue, as lists use it: columns to show, and conditions to meet."""

import datetime
import math
from collections.abc import Mapping
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from .. import _core
from .._support.messages import Message, Option, show
from .._support.parameters import as_integer
from .._tables.cell_types import as_pandas
from ._catalog_codec import ColumnType, as_seconds, decode_column, holds_several

_NOUNS = ("text", "numbers", "numbers", "truth values", "dates")  # by ColumnType


class Condition(NamedTuple):
    """As in C++, and fit to be a key."""

    column: str
    texts: tuple[str, ...] = ()
    numbers: tuple[float, ...] = ()
    range: tuple[float, float] | None = None
    missing: bool = False


class Catalog:
    """The catalogue of a model whose items have the ids ``items``."""

    def __init__(self, core: _core.Catalog, items: _core.IdMap) -> None:
        self._core, self._items = core, items
        self._types = core.types
        self._by_item: dict[str, Any] = {}

    def name(self, column: object, argument: str) -> str:
        """Check that there is such a column."""
        if (name := str(column)) not in self._types:
            held = ", ".join(map(show, self._types)) or "only ids"
            raise ValueError(
                Message(Option.bare(argument), f" names {show(column)}, but the catalogue has {held}.")
            )
        return name

    def by_item(self, name: str) -> Any:
        """Return a column with a cell for each of the model's items."""
        if name not in self._by_item:
            self._by_item[name] = as_pandas(decode_column(self._core, name).take(self._rows))
        return self._by_item[name]

    def conditions(self, where: Any) -> tuple[Condition, ...]:
        """Check ``where`` against the columns' types."""
        pairs = _pairs(where, "where", '{"in_stock": True}')
        return tuple(self._condition(self.name(column, "where"), wanted) for column, wanted in pairs)

    def limits(self, max_per: Any) -> list[_core.MaxPer]:
        """Check ``max_per``."""
        return [
            _core.MaxPer(self.name(column, "max_per"), as_integer(most, f"max_per[{column!r}]"))
            for column, most in _pairs(max_per, "max_per", '{"brand": 2}')
        ]

    @cached_property
    def _rows(self) -> Any:
        rows = self._core.ids.find(self._items.to_array())
        return pa.array(rows, mask=rows < 0)

    def _condition(self, name: str, wanted: Any) -> Condition:
        is_text = self._types[name] == ColumnType.TEXT
        if isinstance(wanted, slice):
            if is_text or wanted.step is not None:
                raise self._type_error(name, wanted, " A slice is for numbers and dates, and has no step.")
            low = -math.inf if wanted.start is None else self._value(name, wanted.start)
            high = math.inf if wanted.stop is None else self._value(name, wanted.stop)
            if math.isnan(low) or math.isnan(high):
                raise self._type_error(name, wanted, " For an open end, write None.")
            return Condition(name, range=(low, high))
        given = list(wanted) if holds_several(wanted) else [wanted]
        values = tuple(self._value(name, each) for each in given if pd.isna(each) is not True)
        texts, numbers = (values, ()) if is_text else ((), values)
        return Condition(name, texts, numbers, None, len(values) < len(given))

    def _value(self, name: str, value: Any) -> Any:
        kind, is_flag = self._types[name], isinstance(value, bool | np.bool_)
        if kind == ColumnType.TEXT:
            if isinstance(value, str):
                return value.encode(errors="replace").decode()
        elif kind == ColumnType.DATE:
            if isinstance(value, str | datetime.date | np.datetime64):
                try:
                    return float(as_seconds(pa.array([pd.Timestamp(value)]))[0])
                except ValueError:
                    pass
        elif is_flag:
            if kind == ColumnType.FLAG or name in self._zero_one_columns:
                return float(value)
        elif isinstance(value, Real | Decimal) and (kind != ColumnType.FLAG or value in (0, 1)):
            return float(str(value) if isinstance(value, np.float32) else value)
        raise self._type_error(name, value)

    @cached_property
    def _zero_one_columns(self) -> set[str]:
        numeric = (name for name, kind in self._types.items() if kind != ColumnType.TEXT)
        return {name for name in numeric if np.isin(np.nan_to_num(self._core.column(name)[4]), (0, 1)).all()}

    def _type_error(self, name: str, value: object, advice: str = "") -> TypeError:
        held = f"the catalogue's column {show(name)} holds {_NOUNS[self._types[name]]}."
        return ConditionTypeError(
            Message(Option.bare("where"), f" asks for {show(value)}, but {held}{advice}")
        )


class ConditionTypeError(TypeError, ValueError):
    """A value of the wrong type for its column. It is both kinds of error, as for ids."""


def catalog_frame(catalog: _core.Catalog) -> pd.DataFrame:
    """Copy a catalogue into a frame that is indexed by item id."""
    columns = {name: as_pandas(decode_column(catalog, name)) for name in catalog.types}
    return pd.DataFrame(columns, index=pd.Index(catalog.ids.to_array(), name="item"))


def _pairs(mapping: Any, argument: str, example: str) -> Any:
    if not isinstance(mapping, Mapping):
        raise TypeError(f"{argument} must be a mapping such as {example}, not {show(mapping)}.")
    return mapping.items()
