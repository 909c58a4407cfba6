"""Reading a table of facts about items."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._arrays.ids import Codes, Ids, OneIdType, as_id_type
from .._support.messages import show, warn
from .cell_types import CellColumn, as_pandas
from .columns import Column, without_column
from .folders import Part, PartitionedTable, list_parts
from .formats import is_json
from .id_column import IdColumn
from .json_table import JsonTable
from .layout import detect_layout, first_full
from .parquet_table import ParquetTable, is_parquet
from .records import Record
from .scan import ReadContext, Scan, Selection
from .sources import Dialect, Quoting, Source, errors_in_file
from .table import Table
from .table_header import TableHeader
from .text_table import TextTable
from .vocabulary import EVENTS, normalize_name

_ITEM_NAMES = EVENTS.usual_names["item"]
# A bare "id" yields to "item_id" and "product_id", but not to "sku" or "item".
_ID_TIERS = [_ITEM_NAMES[0], _ITEM_NAMES[2], {"id"}, _ITEM_NAMES[4], _ITEM_NAMES[1]]
_USUAL_NAMES = {"name", "description", "category", "brand", "genre", "genres", "tags", "price"}.union(
    *_ID_TIERS, *_ITEM_NAMES
)


def read_catalog(
    path: str | os.PathLike[str],
    *,
    id: str | int | None = None,
    names: Sequence[str] | None = None,
    id_type: OneIdType = None,
    header: bool | None = None,
    sep: str | None = None,
    quoting: Quoting | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Read a table with a row for each item, from delimited text, JSON lines or Parquet.

    Parameters
    ----------
    path : str or path-like
        A local file, which may be compressed, or a folder of such files.
    id : str or int, optional
        The name of the column of item ids, or its position from 0. If omitted, it is found by its usual
        names, or else is the first.
    names : sequence of str, optional
        Names for the first columns. Without these or a header, a column's name is its position, as text.
    id_type, header, sep, quoting, decimal, encoding, n_jobs
        As for `read_interactions`.

    Returns
    -------
    pandas.DataFrame
        Indexed by item id. A column holds numbers, truth values or ISO dates if all its cells do, and
        otherwise text. Rows with no id are skipped, and of rows that share an id the last is kept, with a
        warning if they differ.
    """
    local = Path(path).expanduser()
    dialect = Dialect(sep, decimal, encoding, header, quoting)
    parts = list_parts(local) if local.is_dir() else [Part(Path(path), {})]
    tables = [_open(part, dialect, id) for part in parts]
    first = tables[0]
    with first.naming():
        labels = _labels(first, names)
        position = _id_position(first, labels, id)
    for table in tables[1:]:
        if (table.names, table.width) != (first.names, first.width):
            raise ValueError(f"The files of {path} must hold the same columns, in the same order.")
    ids = IdColumn("item", as_id_type(id_type), without_column)
    ids.is_stored_as_text = first.stores_text(position)
    cells = {at: CellColumn(first.stores_text(at)) for at in range(first.width) if at != position}
    columns: dict[int, Column] = {position: ids, **cells}
    scan = Scan([Selection(table, columns) for table in tables], ReadContext(n_jobs))
    lacks_id = ids.collect(scan.n_threads, scan.allgather)
    kept = np.arange(scan.n_rows) if lacks_id is None else np.flatnonzero(~lacks_id)
    if not len(kept):
        raise ValueError(f"{path}: The file has no rows with an item id.")
    if lacks_id is not None:
        where = scan.where(int(lacks_id.argmax()))
        warn(f"Skipped {where} ({lacks_id.sum():,} such in all), which has no item id.")
    with scan.locating_errors(lambda row: int(kept[row])):
        codes, distinct = ids.typed(
            None if lacks_id is None else ~lacks_id, scan.allgather, lambda row: scan.where(int(kept[row]))
        )
        if ids.warning:
            warn(ids.warning)
        typed = {labels[at]: each.typed(kept, decimal, first.point_is_usual) for at, each in cells.items()}
    rows = last_rows(codes, distinct, list(typed.values()))
    index = pd.Index(distinct[codes[rows]], name=labels[position])
    return pd.DataFrame({name: as_pandas(each.take(rows)) for name, each in typed.items()}, index=index)


def last_rows(codes: Codes, ids: Ids, columns: list[Any]) -> Any:
    """Return each id's last row, in the rows' order. Warn if that drops cells that differ."""
    last = np.zeros(len(ids), np.int64)
    np.maximum.at(last, codes, np.arange(len(codes)))
    dropped = np.flatnonzero(last[codes] != np.arange(len(codes)))
    if len(dropped) and not all(
        each.take(dropped).equals(each.take(last[codes[dropped]])) for each in columns
    ):
        repeated = np.unique(codes[dropped])
        warn(
            f"{len(repeated):,} of the catalogue's {len(ids):,} ids are on several rows, such as "
            f"{show(ids.item(repeated[0]))}, and not all those rows agree. Kept the last row of each."
        )
    return np.sort(last)


def usual_id_column(names: Sequence[str]) -> int | None:
    """Find the column whose name best suits item ids."""
    keys = list(map(normalize_name, names))
    return next((at for tier in _ID_TIERS for at, key in enumerate(keys) if key in tier), None)


class _CatalogHeader(TableHeader):
    """A header has a usual name, or words above numbers. Unlike most ids, its first cell has no digit."""

    def __init__(self, id_name: object) -> None:
        self._names = _USUAL_NAMES | ({normalize_name(id_name)} if isinstance(id_name, str) else set())

    def count_usual_names(self, cells: list[str]) -> int:
        return len(self._names.intersection(map(normalize_name, cells)))

    def find(self, records: list[Record], width: int) -> int | None:
        at = first_full(records, width)
        cells = records[at].fields
        if any(map(str.isdigit, cells[0])) and normalize_name(cells[0]) not in self._names:
            return None
        return at if self.count_usual_names(cells) else super().find(records, width)


def _open(part: Part, dialect: Dialect, id_name: object) -> Table:
    source = Source(part.path, dialect)
    table: Table
    with errors_in_file(source.name, dialect.encoding):
        if is_parquet(source):
            table = ParquetTable(source)
        elif is_json(source):
            table = JsonTable(source, joins_lists=True)
        else:
            layout = detect_layout(source.head, source.dialect, _CatalogHeader(id_name))
            table = TextTable(source, layout, "one item")
    return PartitionedTable(table, part.keys) if part.keys else table


def _labels(table: Table, names: Sequence[str] | None) -> list[str]:
    labels = [str(table.label(at)) for at in range(table.width)]
    if names is not None:
        if isinstance(names, str) or len(names) > table.width:
            raise ValueError(f"names must be a list of at most {table.width} names, not {show(names)}.")
        labels[: len(names)] = map(str, names)
    for label in labels:
        if labels.count(label) > 1:
            raise ValueError(f"Several columns are named {show(label)}; rename them.")
    return labels


def _id_position(table: Table, labels: list[str], key: object) -> int:
    if key is None:
        index = table.index if isinstance(table, ParquetTable) else None
        if index is not None and normalize_name(labels[index]) != "indexlevel0":
            return index
        return next(at for at in (usual_id_column(labels), index, 0) if at is not None)
    if type(key) is int and 0 <= key < table.width:
        return key
    with suppress(ValueError):
        return labels.index(str(key))
    raise ValueError(f"There is no column {show(key)}; the columns are {', '.join(map(show, labels))}.")
