"""The clusters in words: their sizes, and what sets each apart."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._arrays.ids import Ids
from .._tables.point_columns import Points
from .messages import count, printable

Labels = NDArray[np.integer[Any]]

MAX_LISTED = 50
_MAX_CENTER_COLUMNS = 8
_N_TRAITS = 3
_N_TOP_MEMBERS = 4
_N_EIGENVALUES = 10
_MIN_TRAIT_Z_SCORE = 0.25  # standard deviations from the overall mean


class EdgeList(NamedTuple):
    """A graph's edges between different nodes, each once."""

    first: NDArray[np.integer[Any]]
    second: NDArray[np.integer[Any]]
    weights: NDArray[np.float64]


def edge_list_of(adjacency: Any) -> EdgeList:
    """List the entries above the diagonal."""
    upper = sp.triu(adjacency, 1, format="coo")
    return EdgeList(upper.row, upper.col, upper.data)


def by_size(labels: Labels) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """List the clusters that have members, largest first; and give every cluster's size."""
    sizes = np.bincount(labels)
    return np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)], sizes


def of_table(
    points: Points,
    labels: Labels,
    mean: NDArray[np.float64],
    spread: NDArray[np.float64],
    medians: NDArray[np.float64] | None,
    clustered: NDArray[np.float64],
) -> list[str]:
    """Return each cluster's centre in the table's own units: its mean, unless ``medians`` are given.

    What sets it apart is judged in the rows as they were ``clustered``, where no tail inflates a spread.
    """
    order, sizes = by_size(labels)
    members = sp.csc_array(
        (np.ones(len(labels)), labels, np.arange(len(labels) + 1)), (len(sizes), len(labels))
    )
    centers = members @ points.values / np.maximum(sizes, 1)[:, np.newaxis] if medians is None else medians
    is_narrow = len(points.names) <= _MAX_CENTER_COLUMNS
    shown = range(len(points.names) if is_narrow else 0)
    names = [printable(name) for name in points.names]

    if clustered is points.values:
        deviations = (centers - mean) / np.where(spread > 0, spread, np.inf)
    else:
        deviations = members @ clustered / np.maximum(sizes, 1)[:, np.newaxis]

    def traits(center: NDArray[np.float64], scores: NDArray[np.float64]) -> str:
        words = [
            f"{'high' if scores[at] > 0 else 'low'} {names[at]}"
            + (
                ""
                if is_narrow
                else f" ({_number(center[at], spread[at])} vs {_number(mean[at], spread[at])})"
            )
            for at in np.argsort(-np.abs(scores), kind="stable")[:_N_TRAITS]
            if abs(scores[at]) >= _MIN_TRAIT_Z_SCORE
        ]
        return ", ".join(words) or "near the mean"

    rows = [["cluster", "rows", "share", *(names[at] for at in shown), "what sets it apart"]]
    for cluster in order[:MAX_LISTED]:
        center = centers[cluster]
        rows.append(
            [
                *_size_cells(cluster, sizes),
                *(_number(center[at], spread[at]) for at in shown),
                traits(center, deviations[cluster]),
            ]
        )
    if is_narrow and medians is None:
        rows.append(
            ["all", f"{len(labels):,}", "100.0%", *(_number(mean[at], spread[at]) for at in shown), ""]
        )
    figures = "mean" if medians is None else "median"
    figures += "" if is_narrow else " against the overall mean"
    return [
        f"{count(len(order), 'cluster')}, largest first. Figures are each cluster's {figures}.",
        *_table(rows, order, sizes),
    ]


def of_graph(edge_list: EdgeList, ids: Ids, labels: Labels) -> list[str]:
    """Return each cluster's internal and cut edges, and the members with the most weight inside it."""
    order, sizes = by_size(labels)
    first, second = labels[edge_list.first], labels[edge_list.second]
    is_inside, is_negative = first == second, edge_list.weights < 0
    kinds = (
        {"": ~is_negative} if not is_negative.any() else {"positive ": ~is_negative, "negative ": is_negative}
    )
    counts, shares = {}, []
    for kind, is_kind in kinds.items():
        inside, cut = is_kind & is_inside, is_kind & ~is_inside
        counts[f"{kind}internal"] = np.bincount(first[inside], minlength=len(sizes))
        counts[f"{kind}cut"] = np.bincount(np.concatenate([first[cut], second[cut]]), minlength=len(sizes))
        if total := int(is_kind.sum()):
            shares.append(f"{inside.sum() / total:.1%} of the {count(total, kind + 'edge')}")
    inner = np.where(is_inside, edge_list.weights, 0)
    strength = np.bincount(edge_list.first, inner, len(ids)) + np.bincount(edge_list.second, inner, len(ids))

    rows = [["cluster", "nodes", "share", *counts, "leading members"]]
    for cluster in order[:MAX_LISTED]:
        members = np.flatnonzero(labels == cluster)
        top_members = ids[members[np.argsort(-strength[members], kind="stable")[:_N_TOP_MEMBERS]]]
        edges = (f"{column[cluster]:,}" for column in counts.values())
        rows.append(
            [*_size_cells(cluster, sizes), *edges, ", ".join(printable(str(node)) for node in top_members)]
        )
    title = f"{count(len(order), 'cluster')}, largest first. Internal to a cluster: {' and '.join(shares)}."
    return [title, *_table(rows, order, sizes)]


def eigengap_hint(model: Any) -> list[str]:
    """Say how many clusters the spectrum suggests; nothing for k-means."""
    if not hasattr(model, "suggested_n_clusters_"):
        return []
    lowest = ", ".join(
        f"{max(0.0, round(value, 12)):.3g}" for value in model.eigenvalues_[:_N_EIGENVALUES].tolist()
    )
    suggested = count(model.suggested_n_clusters_, "cluster")
    return [f"The eigengap suggests {suggested}. The lowest eigenvalues are {lowest}."]


def _size_cells(cluster: int, sizes: NDArray[np.intp]) -> list[str]:
    return [str(cluster), f"{sizes[cluster]:,}", f"{sizes[cluster] / sizes.sum():.1%}"]


def _number(value: float, spread: float) -> str:
    """Write a value to a hundredth of its column's spread, so that centres far from 0 still differ."""
    if spread == 0:
        return f"{value:.10g}"
    decimals = max(2 - math.floor(math.log10(spread)), 0)
    if decimals > 8 or abs(value) >= 1e15:
        return f"{value:.4g}"
    return f"{round(float(value), decimals) + 0.0:,.{decimals}f}"  # adding 0.0 turns -0.0 into 0.0


def _table(rows: Sequence[Sequence[str]], order: NDArray[np.intp], sizes: NDArray[np.intp]) -> list[str]:
    """Align all but the last column to the right, and account for the clusters that are not listed."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([*map(str.rjust, row[:-1], widths), row[-1]]).rstrip() for row in rows]
    if len(rest := order[MAX_LISTED:]):
        share = sizes[rest].sum() / sizes.sum()
        lines.append(f"Not listed: {count(len(rest), 'more cluster')}, with a share of {share:.1%}.")
    return lines
