"""Reading a table of numbers, a point on each row."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from .._support.messages import RowError, warn
from .columns import Column, without_column
from .formats import is_json
from .id_column import IdColumn
from .json_table import JsonTable
from .matrix_market import is_matrix_market
from .metis import read_metis
from .parquet_table import ParquetTable, is_parquet
from .point_columns import ColumnChoice, PointColumns, Points
from .scan import ReadContext, Scan, Selection
from .sources import Dialect, Source, errors_in_file
from .table import Place, Table
from .table_header import table_layout
from .text_table import TextTable
from .values import ValueColumn, decimal_marks


class _RowIdColumn(IdColumn):
    """Dates may name rows."""

    def add(self, block: int, cells: Any) -> None:
        if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
            cells = pa.array(cells.to_pandas().astype("string"), pa.string())
        super().add(block, cells)


def read_points(
    path: str | os.PathLike[str],
    choice: ColumnChoice,
    id_type: type | None,
    dialect: Dialect,
    resources: ReadContext | None = None,
) -> Points:
    """Read delimited text, JSON lines or Parquet. Every cell of every feature must be a finite number."""
    source = Source(path, dialect)
    with errors_in_file(path, dialect.encoding):
        table = _open_table(source)
        if not table.sample(0) and not (isinstance(table, TextTable) and table.layout.rows):
            raise ValueError("The file has no rows of data.")
        columns = PointColumns(table, choice, table.index if isinstance(table, ParquetTable) else None)
        try:
            columns.refuse_text()
        except RowError as error:
            raise _sample_place(table, source, error.row).error(error.cause) from None
        decimal = dialect.decimal or _decimal_mark(columns.sample, columns.features)
        features = {at: ValueColumn(decimal, table.point_is_usual, without_column) for at in columns.features}
        selected: dict[int, Column] = dict(features)
        if columns.id is not None:
            selected[columns.id] = ids = _RowIdColumn("row", id_type, without_column)
            ids.is_stored_as_text = table.stores_text(columns.id)
        scan = Scan([Selection(table, selected)], resources or ReadContext())
        with scan.locating_errors():
            values = np.empty((scan.n_rows, len(features)))
            faults: dict[int, RowError] = {}
            for first in range(0, len(features), 8):  # a cache line of each row at a time
                some = list(features.items())[first : first + 8]
                finished = [_finish(scan, faults, feature) for feature in some]
                values[:, first : first + 8] = np.array(finished).T
            columns.refuse_faults(faults)
            if columns.id is None:
                _warn_of_empty_rows(table, scan)
                return columns.points(values, None)
            if (is_missing := ids.collect(scan.n_threads, scan.allgather)) is not None:
                raise RowError("the row id is missing.", int(is_missing.argmax()))
            encoded = ids.typed(None, scan.allgather, scan.where)
            if ids.warning:
                warn(ids.warning)
            return columns.points(values, encoded)


def _open_table(source: Source) -> Table:
    if is_parquet(source):
        return ParquetTable(source)
    if is_matrix_market(source) or read_metis(source):
        kind = "Matrix Market" if is_matrix_market(source) else "METIS"
        raise ValueError(f"A {kind} file is read only as a graph; pass --graph.")
    if is_json(source):
        return JsonTable(source)
    layout = table_layout(source.head, source.dialect)
    table = TextTable(source, layout, "one point")
    if table.names and layout.header and layout.header.is_commented and table.names[0] != "#":
        table.names[0] = table.names[0].lstrip("#")
    return table


def _finish(scan: Scan, faults: dict[int, RowError], feature: tuple[int, ValueColumn]) -> Any:
    try:
        return feature[1].finish(scan.starts, scan.allgather)
    except RowError as error:
        faults[feature[0]] = error
        return np.zeros(scan.n_rows)


def _sample_place(table: Table, source: Source, row: int) -> Place:
    if isinstance(table, TextTable):
        return Place(source.name, "line", table.layout.whole_rows[row].line)
    return Place(source.name, "row", row + 1)


def _warn_of_empty_rows(table: Table, scan: Scan) -> None:
    """Warn of rows with no values. Without ids, leaving one out moves the numbers of those below."""
    if not isinstance(table, TextTable) or not table.empty_rows or not scan.n_rows:
        return
    first, last = table.line_of(*min(table.empty_rows)), scan.place(scan.n_rows - 1).number
    if first < last:
        offset = max(table.empty_rows)[0]
        start = table.line_of(offset, 1)
        count = sum(at < offset or start + line <= last for at, line in table.empty_rows)
        warn(
            f"Every cell is empty on line {first} ({count:,} such in all). Such a line gets no label, and "
            "does not count when the rows are numbered."
        )


def _decimal_mark(sample: Callable[[int], list[str]], features: list[int]) -> str | None:
    """Find the mark that the first rows show beyond doubt, as ``0,5`` does and ``1,234`` does not."""
    cells = {cell for at in features for cell in sample(at) if "." in cell or "," in cell}
    marks = {found.pop() for found in map(decimal_marks, cells) if len(found) == 1}
    return marks.pop() if len(marks) == 1 else None
