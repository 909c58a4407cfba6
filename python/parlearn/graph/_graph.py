"""Graphs with their own node ids, and reading them from files."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from .._arrays.duplicates import Duplicates
from .._arrays.ids import Ids, OneIdType, as_id_type, as_ids, encode_ids
from .._arrays.sparse import stored_entries
from .._support.memory import require_index_memory
from .._support.messages import RowError, show
from .._tables.adjacency import EdgeRules, Edges, Reciprocal, build_adjacency, join_ends
from .._tables.edges import listed_edges
from .._tables.events import EventOptions, frame_events
from .._tables.roles import ColumnKey, ColumnSpec
from .._tables.scan import ReadContext
from .._tables.sources import Dialect, Quoting
from .._tables.values import as_values
from .._tables.vocabulary import EDGES


class Graph:
    """Weighted edges between nodes with ids. A larger weight means more similar; a negative one, opposed.

    An edge that is listed in one direction holds in both. Self-loops stay on the diagonal. A weight of 0 is
    no edge, but its nodes are kept.

    Parameters
    ----------
    adjacency : SciPy sparse matrix or array-like of shape (n_nodes, n_nodes)
        Finite weights. They are copied.
    node_ids : array-like of shape (n_nodes,), optional
        Distinct integers or text, kept exactly and in this order. If omitted, a pandas frame's labels, or
        else the row numbers.
    directed : bool, default=False
        Keep the two directions apart, so that the adjacency need not be symmetric.
    reciprocal : {"mean", "sum"}, default="mean"
        The weight of an edge that is listed in both directions. With ``"mean"``, listing an edge once or
        both ways gives the same graph; ``"sum"`` suits counts of messages. A warning counts the edges whose
        two directions differ in sign.

    Examples
    --------
    >>> Graph.from_edges(["ann", "bob"], ["bob", "cy"], [2, -1])
    <Graph: 3 nodes, 2 edges, weights -1 to 2>
    """

    _adjacency: sp.csr_array[Any]
    _node_ids: Ids
    _directed: bool

    def __init__(
        self, adjacency: Any, node_ids: Any = None, *, directed: bool = False, reciprocal: Reciprocal = "mean"
    ) -> None:
        rules = EdgeRules(directed, reciprocal, "sum").checked()
        matrix: Any = adjacency if sp.issparse(adjacency) else np.asarray(adjacency)
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise ValueError(
                f"The adjacency must be a square matrix, not of shape {matrix.shape}. "
                "For a list of edges, use Graph.from_edges, Graph.from_frame or read_edges."
            )
        if not isinstance(matrix, np.ndarray):
            rows, columns, stored = stored_entries(matrix)
        else:
            rows, columns = (numbers.astype(np.int32) for numbers in np.nonzero(matrix != 0))
            stored = matrix[rows, columns]
        try:
            weights = as_values(stored)
        except RowError as error:
            raise ValueError(
                f"At row {rows[error.row]}, column {columns[error.row]}: {error.cause}"
            ) from None
        listed = weights != 0
        if node_ids is None and isinstance(adjacency, pd.DataFrame):
            node_ids = _labels_of(adjacency)
        ids = _own_ids(node_ids, matrix.shape[0])
        self._set_state(Edges(rows[listed], columns[listed], weights[listed], ids), rules)

    @classmethod
    def from_edges(
        cls,
        sources: Any,
        targets: Any,
        weights: Any = None,
        *,
        directed: bool = False,
        reciprocal: Reciprocal = "mean",
        duplicates: Duplicates | None = None,
    ) -> Graph:
        """Take edges from arrays.

        Parameters
        ----------
        sources, targets : array-like of shape (n_rows,)
            Node ids: integers or text, kept exactly.
        weights : array-like of shape (n_rows,), optional
            Finite numbers. If omitted, every row weighs 1.
        directed, reciprocal
            As for `Graph`.
        duplicates : {"sum", "last", "mean", "error"}, optional
            How to treat an edge that is repeated in the same direction. If omitted, the weights add up,
            with a warning if ``weights`` is given.

        Returns
        -------
        Graph
            Its nodes are in the order of their ids.
        """
        rules = EdgeRules(directed, reciprocal, duplicates).checked()
        ends = encode_ids(sources, "source"), encode_ids(targets, "target")
        return cls._from_listed(join_ends(*ends, None if weights is None else as_values(weights)), rules)

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        *,
        source: ColumnKey = None,
        target: ColumnKey = None,
        weight: ColumnKey = None,
        directed: bool = False,
        reciprocal: Reciprocal = "mean",
        duplicates: Duplicates | None = None,
    ) -> Graph:
        """Take edges from a data frame.

        Parameters
        ----------
        frame : data frame
            From pandas, Polars, Arrow or another library that narwhals supports.
        source, target, weight : str or int, optional
            As for `read_edges`.
        directed, reciprocal, duplicates
            As for `from_edges`.

        Returns
        -------
        Graph
        """
        rules = EdgeRules(directed, reciprocal, duplicates).checked()
        rows = frame_events(frame, ColumnSpec(source, target, weight, False), EventOptions(EDGES))
        return cls._from_listed(join_ends(rows.users, rows.items, rows.values), rules)

    @property
    def adjacency(self) -> sp.csr_array[Any]:
        """The weights, as a square float64 CSR array. Row and column ``i`` are ``node_ids[i]``."""
        return self._adjacency

    @property
    def node_ids(self) -> Ids:
        """The ids, as a read-only array of int64 or of ``str`` objects."""
        view = self._node_ids.view()
        view.flags.writeable = False
        return view

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return len(self._node_ids)

    @property
    def n_edges(self) -> int:
        """The number of edges, self-loops included. Unless the graph is directed, a pair counts once."""
        n_stored = int(self._adjacency.nnz)
        return (
            n_stored
            if self._directed
            else (n_stored + int(np.count_nonzero(self._adjacency.diagonal()))) // 2
        )

    def to_frame(self) -> pd.DataFrame:
        """Return the edges.

        Returns
        -------
        pandas.DataFrame
            Columns ``source``, ``target`` and ``weight``, with ``n_edges`` rows.
        """
        entries = self._adjacency.tocoo() if self._directed else sp.triu(self._adjacency, format="coo")
        ids = self._node_ids
        return pd.DataFrame({"source": ids[entries.row], "target": ids[entries.col], "weight": entries.data})

    def __repr__(self) -> str:
        parts = [f"{self.n_nodes:,} nodes", f"{self.n_edges:,} {'directed ' * self._directed}edges"]
        if ((weights := self._adjacency.data) != 1).any():
            parts.append(f"weights {weights.min():g} to {weights.max():g}")
        return f"<Graph: {', '.join(parts)}>"

    @classmethod
    def _from_listed(cls, edges: Edges, rules: EdgeRules) -> Graph:
        graph = cls.__new__(cls)
        graph._set_state(edges, rules)
        return graph

    def _set_state(self, edges: Edges, rules: EdgeRules) -> None:
        self._adjacency = build_adjacency(edges, rules)
        self._node_ids = edges.node_ids
        self._directed = bool(rules.directed)


def read_edges(
    path: str | os.PathLike[str],
    *,
    source: ColumnKey = None,
    target: ColumnKey = None,
    weight: ColumnKey = None,
    directed: bool = False,
    reciprocal: Reciprocal = "mean",
    duplicates: Duplicates | None = None,
    id_type: OneIdType = None,
    header: bool | None = None,
    sep: str | None = None,
    quoting: Quoting | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Graph:
    """Read a graph from an edge list (delimited text, JSON lines, Parquet), Matrix Market or METIS.

    Parameters
    ----------
    path : str or path-like
        A local file, which may be compressed, or a folder of edge lists. A Matrix Market file's ids
        count from 0, as SciPy gives them, and a METIS file's from 1, as it writes them.
    source, target, weight : str or int, optional
        A column's name, or its position from 0. If omitted, it is found by its usual names, else by order; a
        column of dates or epoch times is never the weight. With ``weight=False``, every row weighs 1.
    directed, reciprocal, duplicates
        As for `Graph.from_edges`.
    id_type : {int, str, "int", "str"}, optional
        If omitted, ids are integers only if all of them, in both columns, are written as a plain int64.
    header, sep, quoting, decimal, encoding, n_jobs, verbose
        As for `parlearn.recommend.read_interactions`.

    Returns
    -------
    Graph
        Its nodes are in the order of their ids.

    Raises
    ------
    ValueError
        If the file is malformed, ambiguous or has no edges. The message gives the line and the cause.
    """
    rules, node_type = EdgeRules(directed, reciprocal, duplicates).checked(), as_id_type(id_type)
    wanted, dialect = (
        ColumnSpec(source, target, weight, False),
        Dialect(sep, decimal, encoding, header, quoting),
    )
    with listed_edges(path, wanted, node_type, dialect, ReadContext(n_jobs, None, verbose)) as (
        edges,
        is_mirrored,
    ):
        if not len(edges.sources):
            raise ValueError("The file has no rows of data.")
        return Graph._from_listed(edges, rules._replace(reciprocal="mean") if is_mirrored else rules)


def _labels_of(frame: pd.DataFrame) -> pd.Index[Any]:
    """Return the labels that a square frame's rows and columns share, or the names that only one side has."""
    rows, columns = frame.axes
    differs = rows.map(str) != columns.map(str)  # a CSV file turns the columns' integers into text
    if not differs.any():
        return rows
    for numbers, names in ((rows, columns), (columns, rows)):
        if numbers.equals(pd.RangeIndex(len(frame))) and not all(str(name).isdigit() for name in names):
            return names
    at = int(differs.argmax())
    raise ValueError(
        f"Row {at} of the adjacency is {show(rows.tolist()[at])}, but column {at} is "
        f"{show(columns.tolist()[at])}. Give both the same labels in the same order, or pass node_ids."
    )


def _own_ids(node_ids: Any, n_nodes: int) -> Ids:
    if node_ids is None:
        require_index_memory(n_nodes, "nodes")
        return np.arange(n_nodes, dtype=np.int64)
    ids = as_ids(node_ids, "node").copy()
    if len(ids) != n_nodes:
        raise ValueError(f"There are {len(ids):,} node ids, but the adjacency has {n_nodes:,} rows.")
    repeated = pd.Index(ids).duplicated()
    if repeated.any():
        raise ValueError(f"The node id {show(ids.item(repeated.argmax()))} occurs twice.")
    return ids
