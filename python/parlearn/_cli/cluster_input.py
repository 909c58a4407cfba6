"""What ``parlearn cluster`` says about its input: what it read, and what may be a mistake."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._arrays.ids import Ids
from .._support.messages import show, show_some, warn
from .._tables.point_columns import Points
from .._tables.vocabulary import EDGES, normalize_name
from ..graph import Graph
from .messages import count

MAX_VALUE = 1e30  # as in the estimators
_LABEL_NAMES = {"label", "labels", "class", "target", "cluster"}
_CHUNK_CELLS = 1 << 18


def describe_table(points: Points) -> list[str]:
    """Say which columns are used, and for what."""
    n_rows, n_columns = points.values.shape
    names = f": {show_some(points.names)}" if points.has_header else ", with no header"
    lines = [f"Clustering {count(n_rows, 'row')} on {count(n_columns, 'column')}{names}."]
    if points.ids is None:
        lines.append("There is no id column, so rows are numbered from 0.")
    else:
        lines.append(
            f"The ids are in the column {show(points.id_name)}."
            if points.id_name
            else "The ids are in a column with no name."
        )
    if points.other_ids:
        lines.append(
            f"Also left out as ids: {show_some(points.other_ids)}. To use one, list it in --columns."
        )
    if points.free_text:
        lines.append(f"Left out as free text: {show_some(points.free_text)}.")
    if _resembles_edges(points):
        lines.append("If each row is an edge between two nodes, pass --graph.")
    return lines


def row_ids(points: Points) -> tuple[str, Ids]:
    """Return the name and the cells of the column that goes beside the labels."""
    if points.ids is None:
        return "row", np.arange(len(points.values))
    return points.id_name if points.id_name not in ("", "cluster") else "id", points.ids


def describe_graph(graph: Graph) -> str:
    """Return a graph's size and weights."""
    weights, n_loops = graph.adjacency.data, int(np.count_nonzero(graph.adjacency.diagonal()))
    text = f"Clustering {count(graph.n_nodes, 'node')} with {count(graph.n_edges - n_loops, 'edge')}"
    if (weights != 1).any():
        text += f", of weights {weights.min():g} to {weights.max():g}"
    return text + (f"; ignoring {count(n_loops, 'self-loop')}." if n_loops else ".")


def moments(values: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each column's mean and standard deviation, which is exactly 0 if it is constant."""
    lowest, highest = values.min(axis=0), values.max(axis=0)
    unit = np.where(lowest < highest, np.maximum(-lowest, highest), 1)  # keeps the squares finite
    mean = np.where(lowest < highest, values.mean(axis=0), lowest)
    step = 1 + _CHUNK_CELLS // values.shape[1]
    squares = sum(
        np.square((values[start : start + step] - mean) / unit).sum(axis=0)
        for start in range(0, len(values), step)
    )
    return mean, unit * np.sqrt(squares / len(values))


def check_domain(points: Points, metric: str, *, is_scaled: bool) -> None:
    """Refuse a number that is too large, or that a divergence is not defined for, by its column's name."""

    def refuse(outside: NDArray[np.bool_], rule: str) -> None:
        if not outside.any():
            return
        row, column = divmod(int(outside.argmax()), outside.shape[1])
        place = (
            f"row {row} (counting from 0)" if points.ids is None else f"the row {show(points.ids.item(row))}"
        )
        raise ValueError(
            f"{rule}, but {show(points.names[column])} is {points.values[row, column]:g} in {place}."
        )

    if metric == "kl":
        refuse(points.values < 0, "--metric kl needs numbers of at least 0")
    if metric == "itakura_saito":
        refuse(points.values <= 0, "--metric itakura_saito needs numbers above 0")
    if not is_scaled and max(points.values.max(), -points.values.min()) > MAX_VALUE:
        refuse(
            np.abs(points.values) > MAX_VALUE,
            f"Without --standardize, numbers are at most {MAX_VALUE:g} in size",
        )


def warn_of_label_columns(points: Points, *, is_chosen: bool) -> None:
    """Warn of features that are named like known classes, unless the user listed them."""
    if is_chosen or _resembles_edges(points):
        return
    if labels := [name for name in points.names if normalize_name(name) in _LABEL_NAMES]:
        warn(f"Clustering on {show_some(labels)} too. If that holds known classes, leave it out with --drop.")


def _resembles_edges(points: Points) -> bool:
    """Return whether the header names a source and a target, or two columns repeat the same integers."""
    if points.has_header:
        return EDGES.named_roles([points.id_name, *points.other_ids, *points.names]) >= {"user", "item"}
    ends = points.values[:100_000, :2]
    if not 2 <= len(points.names) <= 4 or (ends != np.rint(ends)).any():
        return False
    sources, targets = (set(pd.unique(column)) for column in ends.T)
    return 2 * len(sources & targets) > min(len(sources), len(targets)) and len(sources | targets) < len(ends)
