"""From listed edges to a matrix: the rules for repeats, for the two directions and for self-loops."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._arrays.duplicates import Duplicates, check_policy, merge_repeats
from .._arrays.ids import Codes, Encoded, Ids, encode_ids
from .._arrays.occurrences import Rows
from .._support.messages import Message, Option, RowError, show, warn

Reciprocal = Literal["mean", "sum"]


class Edges(NamedTuple):
    """Edges as they were listed. Both ends are positions in ``node_ids``."""

    sources: Codes
    targets: Codes
    weights: NDArray[Any] | None
    node_ids: Ids

    def ends(self, source: int, target: int) -> str:
        """Name an edge in a message."""
        return f"from {show(self.node_ids.item(source))} to {show(self.node_ids.item(target))}"


class EdgeRules(NamedTuple):
    """What the caller said about edges that join the same nodes."""

    directed: bool
    reciprocal: Reciprocal
    duplicates: Duplicates | None

    def checked(self) -> EdgeRules:
        """Refuse an unknown argument."""
        check_policy(self.duplicates)
        if not isinstance(self.directed, bool | np.bool_):
            raise TypeError(f"directed must be True or False, not {show(self.directed)}.")
        if self.reciprocal not in ("mean", "sum"):
            raise ValueError(f"reciprocal must be 'mean' or 'sum', not {show(self.reciprocal)}.")
        return self


def join_ends(sources: Encoded, targets: Encoded, weights: NDArray[Any] | None) -> Edges:
    """Number the nodes of two id columns together."""
    (source_codes, source_ids), (target_codes, target_ids) = sources, targets
    for name, column in (("targets", target_codes), ("weights", weights)):
        if column is not None and len(column) != len(source_codes):
            raise ValueError(
                f"The columns differ in length: {len(source_codes):,} sources, {len(column):,} {name}."
            )
    if source_ids.dtype != target_ids.dtype:
        raise ValueError(
            f"The sources and targets mix integers and text ({show(source_ids.item(0))} and "
            f"{show(target_ids.item(0))}); convert them to one type."
        )
    nodes, node_ids = encode_ids(np.concatenate([source_ids, target_ids]), "node")
    return Edges(nodes[source_codes], nodes[len(source_ids) :][target_codes], weights, node_ids)


def build_adjacency(edges: Edges, rules: EdgeRules) -> sp.csr_array[Any]:
    """Return a float64 matrix with sorted indices and no stored zero."""
    weights = np.ones(len(edges.sources)) if edges.weights is None else edges.weights
    rows = Rows(edges.sources, edges.targets, weights)
    if rules.duplicates == "last" and (repeats := merge_repeats(rows)):
        rows = repeats.pairs
    # The imaginary part counts the weights in a sum, and keeps SciPy from dropping one that comes to 0.
    matrix = sp.csr_array(
        (np.asarray(rows.values, np.complex128) + 1j, (rows.users, rows.items)),
        shape=(len(edges.node_ids),) * 2,
    )
    if matrix.nnz < len(weights):
        _report_repeats(edges, len(weights) - matrix.nnz, rules.duplicates)
        if rules.duplicates == "mean":
            matrix.data.real /= matrix.data.imag
        matrix.data.imag = 1
    if not rules.directed:
        _warn_on_opposite_signs(matrix, edges, rules.reciprocal)
        matrix = matrix + matrix.T
        if rules.reciprocal == "mean":
            matrix.data.real /= matrix.data.imag
        else:  # a self-loop has met itself
            is_loop = matrix.indices == np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
            matrix.data.real[is_loop] /= 2
    adjacency = sp.csr_array((matrix.data.real.copy(), matrix.indices, matrix.indptr), shape=matrix.shape)
    if not np.isfinite(adjacency.data).all():
        raise ValueError("The weights of an edge sum to more than float64 holds.")
    adjacency.eliminate_zeros()
    return adjacency


def _report_repeats(edges: Edges, count: int, duplicates: Duplicates | None) -> None:
    if duplicates != "error" and (duplicates is not None or edges.weights is None):
        return
    repeats = merge_repeats(Rows(edges.sources, edges.targets))
    assert repeats is not None
    row = repeats.first
    ends = edges.ends(edges.sources[row], edges.targets[row])
    if duplicates == "error":
        raise RowError(f"the edge {ends} occurs again (duplicate rows: {count:,}).", row)
    warn(
        Message(
            f"Found {count:,} duplicate {'row' if count == 1 else 'rows'}, the first for the edge {ends}; "
            "added up the weights of each edge. Set ",
            Option.bare("duplicates"),
            " to 'sum', 'last', 'mean' or 'error'.",
        )
    )


def _warn_on_opposite_signs(matrix: sp.csr_array[Any], edges: Edges, reciprocal: Reciprocal) -> None:
    if not (matrix.data.real < 0).any():
        return
    positive, negative = (
        sp.csr_array((sign * matrix.data.real > 0, matrix.indices, matrix.indptr), shape=matrix.shape)
        for sign in (1, -1)
    )
    sources, targets = negative.multiply(positive.T).nonzero()
    if len(sources):
        warn(
            f"{len(sources):,} {'edge is' if len(sources) == 1 else 'edges are'} negative one way and "
            f"positive the other, the first {edges.ends(sources[0], targets[0])}. Took the {reciprocal} of "
            "the two weights; where that is 0, there is no edge."
        )
