"""METIS graph files: a line ``NODES EDGES [FORMAT [COUNT]]``, then a line of neighbours for each node.

Nothing marks such a file, and a cycle's has two numbers on each line, like an edge list. So a file is taken
for one only if all of it bears out its first line, with each edge listed from both ends.
"""

import re

import numpy as np

from .._support.messages import LineError, Message, warn
from .adjacency import Edges
from .compression import content_suffix
from .records import WHITESPACE, Syntax, split_records
from .sources import Source, as_text

_SUFFIXES = (".graph", ".metis")
_FIRST_LINE = re.compile(r"([0-9]{1,10}) ([0-9]{1,18})(?: ([01]{1,3})(?: ([0-9]{1,3}))?)?")
_PIECE_BYTES = 1 << 20
_LINE_END = re.compile(r"\r\n|\r|\n")


def read_metis(source: Source) -> Edges | None:
    """Read the edges, between nodes numbered from 1; None if the file is of another kind."""
    records = (
        record
        for record in split_records(source.head, Syntax(WHITESPACE, "none", "%"))
        if not record.is_commented
    )
    first = next(records, None)
    sizes = first and _FIRST_LINE.fullmatch(" ".join(first.fields))
    if not first or not sizes:
        return None
    has_metis_suffix = content_suffix(source.path) in _SUFFIXES and any(
        len(record.fields) != len(first.fields) for record in records
    )
    pieces, n_lines = [], 0
    with source.open(source.offset_of(first.line)) as stream:
        while piece := stream.read(_PIECE_BYTES):
            pieces.append(piece)
            n_lines += piece.strip().count(b"\n") - piece.count(b"%")  # at least these hold neighbours
            if n_lines > int(sizes[1]) and not has_metis_suffix:
                return None
    try:
        return _parse(as_text(b"".join(pieces)), first.line, sizes)
    except LineError as error:
        if has_metis_suffix:
            raise LineError(
                Message("this seems to be a METIS graph, but ", error.cause), error.line
            ) from None
        return None


def _parse(text: str, first_line: int, sizes: re.Match[str]) -> Edges:
    n_nodes, n_edges = int(sizes[1]), int(sizes[2])
    has_sizes, has_node_weights, has_edge_weights = map(int, (sizes[3] or "").zfill(3))
    n_leading = has_sizes + has_node_weights * max(
        int(sizes[4] or 1), 1
    )  # numbers before a line's neighbours
    step = 1 + has_edge_weights

    lines = _LINE_END.split(text)
    kept = [at for at in range(1, len(lines)) if not lines[at].lstrip().startswith("%")]
    while len(kept) > n_nodes and not lines[kept[-1]].strip():
        kept.pop()
    if len(kept) != n_nodes or not n_edges:
        cause = f"it promises {n_nodes:,} nodes and {n_edges:,} edges, and has lines for {len(kept):,} nodes."
        raise LineError(cause, first_line)
    counts = np.array([len(lines[at].split()) for at in kept])
    expected = n_nodes * n_leading + 2 * n_edges * step
    if counts.sum() != expected:
        raise LineError(f"its sizes call for {expected:,} numbers, and it has {counts.sum():,}.", first_line)
    try:
        numbers = np.array(" ".join(lines[at] for at in kept).split(), np.int64)
    except (ValueError, OverflowError):
        raise LineError("it holds something other than integers.", first_line) from None

    nodes = np.repeat(np.arange(n_nodes, dtype=np.int32), counts)
    is_edge = np.arange(len(numbers)) - (np.cumsum(counts) - counts)[nodes] >= n_leading
    sources, entries = nodes[is_edge][::step], numbers[is_edge]
    targets = entries[::step] - 1
    is_bad = (counts < n_leading) | ((counts - n_leading) % step != 0)
    is_bad[sources[(targets < 0) | (targets >= n_nodes) | (targets == sources)]] = True
    if is_bad.any():
        raise LineError(
            f"this is no list of other nodes from 1 to {n_nodes}.", first_line + kept[is_bad.argmax()]
        )
    forward, backward = sources.astype(np.int64) * n_nodes + targets, targets * n_nodes + sources
    if not np.array_equal(np.sort(forward), np.sort(backward)):
        raise LineError("not every edge is listed from both of its ends.", first_line)
    if n_leading:
        warn("Left out the sizes and weights that this METIS graph gives its nodes; only edges are read.")
    weights = entries[1::2].astype(np.float64) if has_edge_weights else None
    return Edges(sources, targets.astype(np.int32), weights, np.arange(1, n_nodes + 1, dtype=np.int64))
