"""Edges from each kind of file, with warnings for a file that may have been misread."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

from .._arrays.arrow import matches
from .._arrays.ids import MAX_IDS, cast_ids
from .._support.memory import require_index_memory
from .._support.messages import Message, Option, capitalized, either, warn
from .adjacency import Edges, join_ends
from .events import EventOptions, Events
from .formats import PairFormat, PairTables
from .matrix_market import MatrixTable
from .metis import read_metis
from .parquet_table import is_parquet
from .roles import ColumnSpec
from .scan import ReadContext
from .sources import Dialect, Source, errors_in_file
from .table import Table
from .text_table import TextTable
from .values import is_number
from .vocabulary import EDGES


@contextmanager
def listed_edges(
    path: str | os.PathLike[str],
    wanted: ColumnSpec,
    id_type: type | None,
    dialect: Dialect,
    resources: ReadContext,
) -> Iterator[tuple[Edges, bool]]:
    """Return the edges, and whether the format itself put each in both directions.

    A `RowError` raised inside the context is given its place.
    """
    format = PairFormat(wanted, EDGES, dialect)
    source = None if Path(path).expanduser().is_dir() else Source(path, dialect)
    with errors_in_file(path, dialect.encoding):
        if source and not is_parquet(source):
            _refuse_bipartite(source)
            if wanted.user is None and wanted.item is None and (edges := read_metis(source)):
                yield _cast(edges._replace(weights=None) if wanted.value is False else edges, id_type), True
                return
        tables = PairTables(only := format.open_source(source, {}), [only]) if source else format.open(path)
        table = tables.first.table
        if not source and isinstance(table, TextTable):
            _refuse_bipartite(table.source)
        if isinstance(table, MatrixTable):
            yield from _matrix_edges(tables, table, id_type, resources)
            return
        events = Events(tables, EventOptions(EDGES, (id_type, id_type), dialect), resources)
        ends = events.users, events.items
        if ends[0][1].dtype != ends[1][1].dtype and isinstance(table, TextTable):
            ends = cast_ids(ends[0], str, "node"), cast_ids(ends[1], str, "node")
        edges = join_ends(*ends, events.values)
        if isinstance(table, TextTable):
            _warn_if_misread(edges, events, table, id_type, dialect.header)
        with events.locating_errors():
            yield edges, False


def _refuse_bipartite(source: Source) -> None:
    if re.match(r"%\s*bip\b", source.head):
        raise ValueError(
            "KONECT marks this graph as bipartite, so its two columns number different nodes. Read it with "
            "read_interactions, or give one column's ids a prefix and remove the first line."
        )


def _cast(edges: Edges, id_type: type | None) -> Edges:
    nodes, ids = cast_ids((np.arange(len(edges.node_ids), dtype=np.int32), edges.node_ids), id_type, "node")
    return Edges(nodes[edges.sources], nodes[edges.targets], edges.weights, ids)


def _matrix_edges(
    tables: PairTables, matrix: MatrixTable, id_type: type | None, resources: ReadContext
) -> Iterator[tuple[Edges, bool]]:
    n_rows, n_columns = matrix.shape
    if n_rows != n_columns or n_rows > MAX_IDS:
        raise ValueError(
            f"The matrix is {n_rows:,} x {n_columns:,}, but a graph's is square, of up to {MAX_IDS:,} rows."
        )
    require_index_memory(n_rows, "nodes")
    events = Events(tables, EventOptions(EDGES, dialect=matrix.source.dialect), resources)
    rows, columns = (ids.astype(np.int32)[codes] for codes, ids in (events.users, events.items))
    with events.locating_errors():
        yield (
            _cast(Edges(rows, columns, events.values, np.arange(n_rows, dtype=np.int64)), id_type),
            matrix.mirror_sign == 1,
        )


def _warn_if_misread(
    edges: Edges, events: Events, table: Table, id_type: type | None, has_header: bool | None
) -> None:
    if len(edges.sources) > 2 and table.names is None and has_header is None:
        _warn_if_first_row_is_header(edges, table.header_line)
    if id_type is None and edges.node_ids.dtype == object:
        for warning in [*_text_id_warnings(edges, events), *events.pending_warnings][:1]:
            warn(warning)


def _warn_if_first_row_is_header(edges: Edges, line: int | None) -> None:
    """Warn if the first edge may be a header of unusual names, or the numbers of nodes and edges."""
    sources, targets, _, ids = edges
    ends = [sources[0], targets[0]]
    first, second = ids[ends].tolist()
    if ids.dtype == object:
        is_doubtful = edges.weights is None and len(sources) > len(ids)
        is_doubtful = is_doubtful and not (
            np.isin(sources[1:], ends).any() or np.isin(targets[1:], ends).any()
        )
        warning = "its ids occur nowhere else"
    else:
        is_doubtful = (
            second == len(sources) - 1 and 0 <= first - ids[max(sources[1:].max(), targets[1:].max())] <= 1
        )
        warning = "these are also the numbers of nodes and edges"
    if is_doubtful:
        found = f"Line {line} was read as the edge {edges.ends(*ends)}, but {warning}."
        warn(Message(found, " If it is no edge", either("header", True, "it is one", False)))


def _text_id_warnings(edges: Edges, events: Events) -> Iterator[str]:
    """Tell if the ids seem to be measurements, integers spelled in two ways, or the words of a comment."""
    ids, texts = edges.node_ids, pa.array(edges.node_ids, pa.large_string())
    odd = np.flatnonzero(~matches(texts, "-?[0-9]+"))
    if (
        all(is_number(ids[code]) or ids[code].isdigit() for code in odd)
        and not matches(texts, r".*\.0").all()
    ):
        advice = Message(
            "Ids are kept as written, so 1 and 1.0 are two nodes. If these are ids, write them as integers "
            "or pass ",
            *(Option("id_type", "str"), "; if they are measurements, the file is no list of edges."),
        )
    elif 2 * len(odd) < len(ids):
        odd = np.flatnonzero(matches(texts, r"[#%].*\D.*"))
        advice = Message("A comment needs a space after its mark.")
    else:
        return
    if (is_odd := np.isin(edges.sources, odd) | np.isin(edges.targets, odd)).any():
        row = int(is_odd.argmax())
        ends, place = edges.ends(edges.sources[row], edges.targets[row]), events.where(row)
        yield Message(f"{capitalized(place)} was read as the edge {ends}. ", advice)
