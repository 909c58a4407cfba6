"""Edges from each kind of file: delimited text, Matrix Market, METIS and Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .._memory import require_numbering
from .adjacency import Edges, join_ends
from .columns import Wanted
from .compression import content_suffix
from .events import TextPairs, parquet_events
from .ids import MAX_IDS, cast_ids
from .matrix_market import Preamble
from .messages import RowError, show, warn
from .metis import read_metis
from .records import LineError
from .sources import Source, blaming_lines
from .text_ids import typed_ids
from .values import is_number
from .vocabulary import EDGES

_MAX_UNNAMED_COLUMNS = 4  # source, target, weight, time


@contextmanager
def listed_edges(source: Source, wanted: Wanted, id_type: type | None) -> Iterator[tuple[Edges, bool]]:
    """Give the edges, and whether the format itself put each in both directions.

    A `RowError` raised inside the context is given its line or row.
    """
    if source.is_parquet:
        with parquet_events(source, wanted, (id_type, id_type), vocabulary=EDGES) as events:
            yield join_ends(events.users, events.items, events.values), False
        return
    with source.text() as text:
        names_ends = wanted.user is not None or wanted.item is not None
        found = text if names_ends else read_metis(text, content_suffix(source.path))
        pairs = found if isinstance(found, Edges) else TextPairs(found, source.dialect, wanted, EDGES)
    if isinstance(pairs, Edges):
        yield _cast(pairs._replace(weights=None) if wanted.value is False else pairs, id_type), True
        return
    with blaming_lines(pairs.line_of):
        if pairs.preamble:
            yield _cast(_matrix_edges(pairs, pairs.preamble), id_type), pairs.preamble.mirror_sign == 1
        else:
            yield _row_edges(pairs, wanted, id_type, source.dialect.header), False


def _cast(edges: Edges, id_type: type | None) -> Edges:
    nodes, ids = cast_ids((np.arange(len(edges.node_ids), dtype=np.int32), edges.node_ids), id_type, "node")
    return Edges(nodes[edges.sources], nodes[edges.targets], edges.weights, ids)


def _matrix_edges(pairs: TextPairs, preamble: Preamble) -> Edges:
    n_rows, n_columns = preamble.shape
    if n_rows != n_columns or n_rows > MAX_IDS:
        raise ValueError(
            f"The matrix is {n_rows:,} x {n_columns:,}, but a graph's is square, of up to {MAX_IDS:,} rows."
        )
    require_numbering(n_rows, "nodes")
    rows, columns, weights = pairs.pop_entries(preamble)
    return Edges(rows.astype(np.int32), columns.astype(np.int32), weights, np.arange(n_rows, dtype=np.int64))


def _row_edges(pairs: TextPairs, wanted: Wanted, id_type: type | None, has_header: bool | None) -> Edges:
    _question_columns(pairs, wanted)
    n_rows = len(pairs.table)
    codes, cells = pairs.table.pop_ids(pairs.chosen.user, pairs.chosen.item)
    pairs.check_ids((codes[:n_rows], cells), (codes[n_rows:], cells))
    try:
        weights = pairs.pop_values()
    except RowError as error:
        remedy = "If this column holds no weights, set the weight option to False."
        raise RowError(f"{error.cause} {remedy}", error.row) from None
    try:
        codes, ids = typed_ids((codes, cells), id_type, "node", lambda row: pairs.line_of(row % n_rows))
    except RowError as error:
        raise RowError(error.cause, error.row % n_rows) from None
    edges = Edges(codes[:n_rows], codes[n_rows:], weights, ids)
    if n_rows > 2 and pairs.layout.header is None and has_header is None:
        _question_first_row(edges, pairs.line_of(0))
    if id_type is None and ids.dtype == object:
        _question_text_ids(edges, pairs)
    return edges


def _question_columns(pairs: TextPairs, wanted: Wanted) -> None:
    layout, weight = pairs.layout, pairs.chosen.value
    named = EDGES.named_roles(layout.names or [])
    if layout.width > _MAX_UNNAMED_COLUMNS and wanted.user is None and not named & {"user", "item"}:
        raise LineError(
            f"these {layout.width} columns look like a table or a matrix, not like edges. If two of them are "
            "the ends of edges, set the source and target options.",
            (layout.header or layout.rows[0]).line,
        )
    if layout.names and weight is not None and wanted.value is None and "value" not in named:
        warn(
            f"Took the column {show(layout.names[weight])} for weights, so that a larger number is a closer "
            "tie. If so, set the weight option to its name; if not, set the weight option to False."
        )


def _question_first_row(edges: Edges, line: int) -> None:
    """Warn if the first edge may be a header of unusual names, or the numbers of nodes and edges."""
    sources, targets, _, ids = edges
    ends = [sources[0], targets[0]]
    first, second = ids[ends].tolist()
    if ids.dtype == object:
        is_doubtful = edges.weights is None and len(sources) > len(ids)
        is_doubtful = is_doubtful and not (
            np.isin(sources[1:], ends).any() or np.isin(targets[1:], ends).any()
        )
        doubt = "its ids occur nowhere else"
    else:
        is_doubtful = (
            second == len(sources) - 1 and 0 <= first - ids[max(sources[1:].max(), targets[1:].max())] <= 1
        )
        doubt = "these are also the numbers of nodes and edges"
    if is_doubtful:
        warn(
            f"Line {line} was read as the edge {edges.ends(*ends)}, but {doubt}. If it is no edge, set "
            "header to True; if it is one, set header to False."
        )


def _question_text_ids(edges: Edges, pairs: TextPairs) -> None:
    """Warn if the ids seem to be measurements, integers spelled in two ways, or the words of a comment."""
    ids = edges.node_ids
    odd = [code for code, text in enumerate(ids) if not (text.isascii() and text.removeprefix("-").isdigit())]
    if len(odd) < len(ids) and 50 * len(odd) <= len(ids):
        return  # `typed_ids` has warned
    if all(is_number(ids[code]) or ids[code].isdigit() for code in odd):
        if len(odd) == len(ids) and all(text.endswith(".0") for text in ids):
            return  # likewise
        advice = (
            "Ids are kept as written, so 1 and 1.0 are two nodes. If these are ids, write them as integers "
            "or set id_type to str; if they are measurements, the file is no list of edges."
        )
    elif 2 * len(odd) < len(ids):
        odd = [code for code in odd if ids[code][0] in "#%" and not ids[code][1:].isdigit()]
        advice = "A comment needs a space after its mark."
    else:
        return
    if (is_odd := np.isin(edges.sources, odd) | np.isin(edges.targets, odd)).any():
        row = int(is_odd.argmax())
        ends = edges.ends(edges.sources[row], edges.targets[row])
        warn(f"Line {pairs.line_of(row)} was read as the edge {ends}. {advice}")
