"""Converting a catalogue between a data frame and the columns that C++ holds."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .. import _core
from .._arrays.arrow import as_arrow, as_plain_array, buffers_of, is_text, to_numpy
from .._arrays.ids import Ids, encode_ids, is_plain_integer
from .._support.messages import show, warn
from .._tables.catalog import last_rows, usual_id_column
from .._tables.frames import is_frame

_LARGEST_EXACT = 2**53  # of the integers that a float64 holds
_MICROSECONDS = 1e6


class ColumnType(IntEnum):
    """As in C++."""

    TEXT, NUMBER, INTEGER, FLAG, DATE = range(5)


def encode_catalog(frame: Any, known: _core.IdMap) -> _core.Catalog:
    """Check a frame, and return it ids of the type of a model's items, which are ``known``."""
    frame = _indexed(frame, known)
    codes, distinct = encode_ids(frame.index, "item")
    columns = [_as_cells(frame.iloc[:, at]) for at in range(frame.shape[1])]
    rows = last_rows(codes, distinct, columns)
    ids = distinct[codes[rows]]
    if known.is_text and ids.dtype != object:
        ids = ids.astype(str).astype(object)
    elif not known.is_text and ids.dtype == object:
        fits = np.fromiter(map(is_plain_integer, ids), bool, len(ids))
        if not fits.any():
            raise _mismatch(ids, known)
        if not fits.all():
            warn(
                f"Left out {np.count_nonzero(~fits):,} rows of the catalogue whose ids are text, such as "
                f"{show(ids[fits.argmin()])}, since the model's are integers. Text ids would keep them."
            )
        ids, rows = ids[fits].astype(np.int64), rows[fits]
    if len(ids) and (known.find(ids) < 0).all():
        raise _mismatch(ids, known)
    encoded = [_encode(str(name), each.take(rows)) for name, each in zip(frame.columns, columns, strict=True)]
    return _core.Catalog(_core.IdMap(ids), encoded)


def decode_column(catalog: _core.Catalog, name: str) -> Any:
    """Return a column as an Arrow array, with a cell for each of the catalogue's rows."""
    _, kind, data, starts, numbers, offsets = catalog.column(name)
    if kind == ColumnType.TEXT:
        buffers = pa.py_buffer(starts), pa.py_buffer(data)
        cells = pa.LargeStringArray.from_buffers(len(starts) - 1, *buffers)
        try:
            cells.validate(full=True)
        except pa.ArrowInvalid:  # C++ takes any bytes
            cells = pa.array(
                [each.decode(errors="replace") for each in cells.view(pa.large_binary()).tolist()]
            )
        cells = pc.if_else(np.diff(starts) == 0, None, cells)
    elif kind == ColumnType.DATE:
        cells = pa.array(np.rint(numbers * _MICROSECONDS), from_pandas=True).cast(pa.int64(), safe=False)
        cells = cells.cast(pa.timestamp("us"))
    else:
        types = {ColumnType.NUMBER: pa.float64(), ColumnType.INTEGER: pa.int64(), ColumnType.FLAG: pa.bool_()}
        cells = pa.array(numbers, from_pandas=True).cast(types[ColumnType(kind)])
    return pa.LargeListArray.from_arrays(offsets, cells) if len(offsets) else cells


def as_seconds(dates: Any) -> Any:
    """Count the seconds from 1970 to each of an Arrow array's dates. A zone's are in UTC."""
    ticks = dates.cast(pa.timestamp("us", getattr(dates.type, "tz", None)), safe=False).cast(pa.int64())
    return to_numpy(ticks.cast(pa.float64(), safe=False)) / _MICROSECONDS


def holds_several(cell: object) -> bool:
    """Tell a list, a set or an array from one value."""
    return pd.api.types.is_list_like(cell) and not isinstance(cell, Mapping)


def _mismatch(ids: Ids, known: _core.IdMap) -> ValueError:
    return ValueError(
        f"The catalogue has none of the model's items: it has ids such as {show(ids.item(0))}, and the model "
        f"such as {show(known.to_array().item(0))}. Index it by item id."
    )


def _indexed(frame: Any, known: _core.IdMap) -> pd.DataFrame:
    """Unless the index has a name or is text, a column with a usual name for item ids takes its place."""
    if not is_frame(frame):
        raise TypeError(
            f"catalog must be a data frame indexed by item id, not {type(frame).__name__}; "
            "read_catalog reads one from a file."
        )
    if not isinstance(frame, pd.DataFrame):
        frame = nw.from_native(frame).lazy().collect().to_arrow().to_pandas()
    table: pd.DataFrame = frame
    if table.index.name is None and table.index.dtype.kind in "iu":
        at = usual_id_column(list(map(str, table.columns)))
        if at is not None:
            return table.set_index(table.columns[at])
        _check_row_numbers(table, known)
    return table


def _check_row_numbers(table: pd.DataFrame, known: _core.IdMap) -> None:
    """Refuse to take a frame's row numbers for ids if its first column fits the model's items as well."""
    if not table.shape[1] or not table.index.equals(pd.RangeIndex(len(table))):
        return
    first, items = pd.Index(table.iloc[:, 0]), pd.Index(known.to_array()).astype(str)
    if first.dtype.kind != "i" or not first.is_unique or first.equals(table.index):
        return
    if items.isin(first.astype(str)).sum() >= max(1, items.isin(table.index.astype(str)).sum()):
        name = show(table.columns[0])
        raise ValueError(
            f"The catalogue is indexed by row number, but its column {name} may hold the item ids. If so, "
            f"pass catalog.set_index({name}); if the row numbers are the ids, catalog.rename_axis('item')."
        )


def _as_cells(column: Any) -> Any:
    """Convert to Arrow. What has no type of a catalogue's becomes text."""
    cells = as_plain_array(as_arrow(column.array))
    if not isinstance(cells, np.ndarray) and _type_of(_values_of(cells)) is not None:
        return cells
    objects = cells.tolist()
    if any(map(holds_several, objects)):
        lists = (map(_as_text, each if holds_several(each) else [each]) for each in objects)
        return pa.array([list(filter(None, each)) for each in lists], pa.list_(pa.string()))
    return pa.array(list(map(_as_text, objects)), pa.string())


def _as_text(cell: object) -> str | None:
    return None if pd.isna(cell) is True else str(cell).encode(errors="replace").decode()


def _is_list(cells: Any) -> bool:
    return isinstance(cells, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray)


def _values_of(cells: Any) -> Any:
    return as_plain_array(cells.flatten()) if _is_list(cells) else cells


def _type_of(values: Any) -> ColumnType | None:
    kind = values.type
    if pa.types.is_integer(kind):
        ends = pc.min_max(values).as_py().values()
        return ColumnType.INTEGER if all(abs(end or 0) <= _LARGEST_EXACT for end in ends) else None
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return ColumnType.NUMBER
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return ColumnType.DATE
    if pa.types.is_boolean(kind):
        return ColumnType.FLAG
    return ColumnType.TEXT if is_text(kind) or pa.types.is_null(kind) else None


def _encode(name: str, cells: Any) -> Any:
    values = _values_of(cells)
    kind = _type_of(values)
    data, starts, numbers, offsets = (
        np.empty(0, np.uint8),
        np.empty(0, np.int32),
        np.empty(0),
        np.empty(0, np.int64),
    )
    if _is_list(cells):
        offsets = np.append(0, np.cumsum(to_numpy(pc.list_value_length(cells).fill_null(0)), dtype=np.int64))
    if kind is ColumnType.TEXT:
        starts, data = buffers_of(values.cast(pa.string()))
    elif kind is ColumnType.DATE:
        numbers = as_seconds(values)
    else:  # a float32 or a decimal goes by its digits, so that 19.99 equals 19.99
        by_digits = values.type == pa.float32() or pa.types.is_decimal(values.type)
        numbers = to_numpy((values.cast(pa.string()) if by_digits else values).cast(pa.float64()))
    return name, kind, data, starts, numbers, offsets
