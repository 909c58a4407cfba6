"""Reading a table of numbers, a point on each row."""

import os
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .adjacency import Edges
from .blocks import Selection, TextColumns
from .compression import content_suffix
from .frames import sample_cells
from .ids import cast_ids, encode_ids
from .layout import Layout
from .matrix_market import read_preamble
from .messages import RowError, warn
from .metis import read_metis
from .point_columns import Choice, PointColumns, Points
from .records import empty_rows
from .sources import Dialect, Source, blaming_lines, open_source
from .table_header import table_layout
from .text_ids import refuse_missing, typed_ids
from .values import as_values, decimal_marks, parse_values


def read_points(
    path: str | os.PathLike[str], choice: Choice, id_type: type | None, dialect: Dialect
) -> Points:
    """Read delimited text or Parquet. Every cell of every feature must be a finite number."""
    with open_source(path, dialect) as source:
        return (_parquet_points if source.is_parquet else _text_points)(source, choice, id_type)


def _text_points(source: Source, choice: Choice, id_type: type | None) -> Points:
    with source.text() as opened:
        text = read_metis(opened, content_suffix(source.path))
        if isinstance(text, Edges) or read_preamble(text.head):
            kind = "METIS" if isinstance(text, Edges) else "Matrix Market"
            raise ValueError(f"A {kind} file is read only as a graph; pass --graph.")
        layout = table_layout(text.head, source.dialect.sep, source.dialect.header)
        if not layout.rows:
            raise ValueError("The file has no rows of data.")
        whole = [row for row in layout.rows if row.filled <= layout.width <= len(row.fields)]
        names = layout.names
        if names and layout.header and layout.header.hashed and names[0] != "#":
            names = [names[0].lstrip("#"), *names[1:]]
        columns = PointColumns(names, layout.width, layout._replace(rows=whole).sample, choice)
        with blaming_lines(lambda row: whole[row].line):
            columns.refuse_text()
        decimal = source.dialect.decimal or _decimal_mark(layout, columns.features)
        # Where the first rows leave the mark open, a point is safe to try, except between semicolons.
        first_try = decimal or (None if layout.sep == ";" else ".")
        selection = Selection(
            [] if columns.id is None else [columns.id],
            columns.features,
            decimal=None if first_try == layout.sep else first_try,
        )
        table = text.columns(layout, selection, "one point")
    with blaming_lines(table.line_of):
        values, faults = table.pop_matrix(lambda cells: parse_values(cells, decimal, layout.sep != ";"))
        columns.refuse_faults(faults)
        if columns.id is None:
            _question_empty_rows(text.head, layout, table)
            return columns.points(values, None)
        ids = table.pop_ids(columns.id)
        refuse_missing(ids, "row")
        return columns.points(values, typed_ids(ids, id_type, "row", table.line_of))


def _question_empty_rows(head: str, layout: Layout, table: TextColumns) -> None:
    """Warn of rows with no values. Without ids, leaving one out moves the numbers of those below."""
    lines = [*empty_rows(head[: layout.rows[0].start], layout.sep, layout.width), *table.empty_lines]
    top, bottom = layout.header.line if layout.header else 0, table.line_of(len(table) - 1)
    if lines := [line for line in lines if top < line < bottom]:
        warn(
            f"Every cell is empty on line {lines[0]} ({len(lines):,} such in all). Such a line gets no "
            "label, and does not count when the rows are numbered."
        )


def _decimal_mark(layout: Layout, features: list[int]) -> str | None:
    """Find the mark that the first rows show beyond doubt, as ``0,5`` does and ``1,234`` does not."""
    cells = {cell for at in features for cell in layout.sample(at) if "." in cell or "," in cell}
    marks = {found.pop() for found in map(decimal_marks, cells) if len(found) == 1}
    return marks.pop() if len(marks) == 1 else None


def _parquet_points(source: Source, choice: Choice, id_type: type | None) -> Points:
    with source.parquet() as parquet:
        frame = parquet.read().to_pandas()
        if not len(frame):
            raise ValueError("The file has no rows of data.")
        has_index = frame.index.name is not None or not frame.index.equals(pd.RangeIndex(len(frame)))
        if has_index:
            frame = frame.reset_index(allow_duplicates=True)
        names = [str(name) for name in frame.columns]
        columns = PointColumns(
            names, len(names), partial(sample_cells, frame), choice, 0 if has_index else None
        )
        columns.refuse_text()
        values, faults = np.empty((len(frame), len(columns.features))), {}
        for place, at in enumerate(columns.features):
            try:
                values[:, place] = as_values(frame.iloc[:, at])
            except RowError as error:
                faults[at] = error
        columns.refuse_faults(faults)
        if columns.id is None:
            return columns.points(values, None)
        ids: Any = frame.iloc[:, columns.id]
        is_date = ids.dtype.kind == "M" or pd.api.types.infer_dtype(ids) == "date"
        return columns.points(
            values, cast_ids(encode_ids(ids.astype("string") if is_date else ids, "row"), id_type, "row")
        )
