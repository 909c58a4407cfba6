"""``parlearn cluster``: a table or a graph to labels, a summary and a picture."""

import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._arrays.ids import Ids, as_id_type
from .._support.messages import capitalized, warn
from .._tables.point_columns import ColumnChoice
from .._tables.points import read_points
from .._tables.scan import ReadContext
from .._tables.sources import Dialect
from .._tables.writer import write_frames
from ..cluster import KMeans, SpectralClustering
from ..graph import read_edges
from . import cluster_input, cluster_plot, cluster_scaling, cluster_summary
from .files import check_results
from .messages import count, note

Say = Callable[[str], None]

_TABLE_FLAGS = {
    "id": "--id and --no-id",
    "columns": "--columns",
    "drop": "--drop",
    "metric": "--metric",
    "neighbors": "--neighbors",
    "standardize": "--standardize and --no-standardize",
}
_GRAPH_FLAGS = {
    "source_column": "--source-column",
    "target_column": "--target-column",
    "weight_column": "--weight-column and --no-weight",
    "reciprocal": "--reciprocal",
    "duplicates": "--duplicates",
}


class _Result(NamedTuple):
    model: Any
    id_name: str
    ids: Ids
    summary: list[str]
    draw: cluster_plot.Draw


def run(args: Namespace) -> None:
    """Check everything that can be checked, cluster, and write the files before anything is printed."""

    def say(text: str) -> None:
        if not args.quiet:
            note(text)

    _check_flags(args)
    check_results(args, args.data)
    result = (_cluster_graph if args.graph else _cluster_table)(args, say)
    labels = pd.DataFrame({result.id_name: result.ids, "cluster": result.model.labels_})
    has_label_file = args.output is not None and not _is_standard_output(args.output)
    if has_label_file:
        write_frames([labels], args.output)
        say(f"Wrote the labels to {args.output}.")
    if args.save_model is not None:
        result.model.save(args.save_model)
        say(f"Saved the model to {args.save_model}.")
    if args.plot is not None:
        cluster_plot.save(args.plot, Path(args.data).name, result.model.labels_, result.draw)
        say(f"Drew the clusters in {args.plot}.")
    summary = "\n".join([*result.summary, *cluster_summary.eigengap_hint(result.model)])
    if has_label_file:
        print(summary, flush=True)
    else:
        say(summary)
        write_frames([labels], sys.stdout)


def _check_flags(args: Namespace) -> None:
    """Refuse the flags that would have no effect."""
    for name, flag in (_TABLE_FLAGS if args.graph else _GRAPH_FLAGS).items():
        if getattr(args, name) is not None:
            place = "a table, not with --graph" if args.graph else "a graph; pass --graph"
            raise ValueError(f"{flag} can be used only on {place}.")
    if args.graph and args.method == "kmeans":
        raise ValueError("--method kmeans needs a table; a graph is clustered by the spectral method.")
    if reason := _reason_for_spectral(args):
        if args.method == "kmeans":
            raise ValueError(f"{reason} needs --method spectral.")
        if args.metric not in (None, "euclidean"):
            raise ValueError(f"--metric {args.metric} is for k-means, so it cannot go with {reason}.")
    if args.standardize and args.metric in ("kl", "itakura_saito"):
        raise ValueError(f"--standardize makes negative numbers, which --metric {args.metric} cannot take.")


def _is_standard_output(name: str) -> bool:
    return name in ("/dev/stdout", "/dev/fd/1")


def _reason_for_spectral(args: Namespace) -> str | None:
    """Name a flag that calls for the spectral method."""
    reasons = {
        "--method spectral": args.method == "spectral",
        "--laplacian": args.laplacian,
        "--neighbors": args.neighbors,
        "--min-component-size": args.min_component_size,
        "-k auto": args.k == "auto",
    }
    return next((flag for flag, is_given in reasons.items() if is_given), None)


def _options(args: Namespace, n_members: int, noun: str) -> dict[str, Any]:
    """Return the estimator's arguments, less those that are left to its defaults."""
    if args.k != "auto" and args.k > n_members:
        raise ValueError(f"-k is {args.k}, but {args.data} has only {count(n_members, noun)}.")
    options = {
        "n_clusters": args.k,
        "laplacian": args.laplacian,
        "n_neighbors": args.neighbors,
        "min_component_size": args.min_component_size,
        "max_iter": args.max_iter,
        "random_state": args.seed,
        "n_jobs": args.threads,
        "verbose": not args.quiet and sys.stderr.isatty(),
    }
    return {name: value for name, value in options.items() if value is not None}


def _cluster_table(args: Namespace, say: Say) -> _Result:
    points = read_points(
        args.data,
        ColumnChoice(args.id, args.columns or (), args.drop or ()),
        as_id_type(args.id_type),
        Dialect(args.sep, args.decimal, args.encoding, args.header, args.quoting),
        ReadContext(args.threads, verbose=not args.quiet),
    )
    options = _options(args, len(points.values), "row")
    metric = args.metric or "euclidean"
    mean, spread = cluster_input.moments(points.values)
    found = cluster_scaling.diagnose(points.values, spread, None if args.k == "auto" else args.k)
    # Centring would change what an angle or a divergence means, so those are scaled only on request.
    is_distance = metric in ("euclidean", "manhattan")
    is_scaled = is_distance and found.needs_scaling if args.standardize is None else args.standardize
    cluster_input.check_domain(points, metric, is_scaled=is_scaled)
    for line in cluster_input.describe_table(points):
        say(line)
    cluster_input.warn_of_label_columns(points, is_chosen=args.columns is not None)
    values = points.values
    notes: dict[str, Any] = {}
    if is_scaled:
        for line in cluster_scaling.describe(points.names, found, was_asked=bool(args.standardize)):
            say(line)
        notes["scaling"] = cluster_scaling.fit_scaling(values, found)
        values = notes["scaling"].transform(values)
    elif metric == "cosine" and args.standardize is None and found.dominant:
        dominant = capitalized(cluster_scaling.describe_dominant(points.names, found))
        warn(f"{dominant}. To weigh all columns alike, pass --standardize.")

    model = SpectralClustering(**options) if _reason_for_spectral(args) else KMeans(metric=metric, **options)
    model.fit(pd.DataFrame(values, columns=points.names, copy=False) if points.has_header else values)
    table: dict[str, Any] = {"id": points.choice.id, "columns": points.choice.columns}
    if any(isinstance(column, int) for column in points.choice.columns):
        table["width"] = points.width
    model._set_state(model._fitted, **model._notes, **notes, table=table)

    medians = model.cluster_centers_ if metric == "manhattan" else None
    summary = cluster_summary.of_table(points, model.labels_, mean, spread, medians, values)
    if not is_scaled and is_distance and found.tails_matter:  # for the picture's sake only
        values = cluster_scaling.fit_scaling(values, found).transform(values)
    draw = partial(cluster_plot.draw_table, points, values, found, metric == "cosine")
    return _Result(model, *cluster_input.row_ids(points), summary, draw)


def _cluster_graph(args: Namespace, say: Say) -> _Result:
    graph = read_edges(
        args.data,
        source=args.source_column,
        target=args.target_column,
        weight=args.weight_column,
        reciprocal=args.reciprocal or "mean",
        duplicates=args.duplicates,
        id_type=args.id_type,
        header=args.header,
        sep=args.sep,
        decimal=args.decimal,
        encoding=args.encoding,
        quoting=args.quoting,
        n_jobs=args.threads,
        verbose=not args.quiet,
    )
    options = _options(args, graph.n_nodes, "node")
    edge_list = cluster_summary.edge_list_of(graph.adjacency)
    if not len(edge_list.weights):
        raise ValueError(f"{args.data} has no edge between two different nodes.")
    if (largest := np.abs(graph.adjacency.data).max()) > cluster_input.MAX_VALUE:
        raise ValueError(
            f"Weights are at most {cluster_input.MAX_VALUE:g} in size, but {args.data} has {largest:g}."
        )
    n_negative = int(np.count_nonzero(edge_list.weights < 0))
    if n_negative and args.laplacian in ("normalized", "unnormalized"):
        raise ValueError(
            f"--laplacian {args.laplacian} cannot take the {count(n_negative, 'negative weight')} of "
            f"{args.data}; pass --laplacian signed, or --no-weight to count every edge as a tie."
        )
    say(cluster_input.describe_graph(graph))
    if n_negative and args.laplacian is None:
        say(f"Using the signed Laplacian, since the graph has {count(n_negative, 'negative edge')}.")
        options["laplacian"] = "signed"
    model = SpectralClustering(affinity="precomputed", **options).fit(graph)
    placed = np.flatnonzero(model.labels_ >= 0)
    if len(placed) < graph.n_nodes:
        edge_list = cluster_summary.edge_list_of(graph.adjacency[placed][:, placed])
    summary = cluster_summary.of_graph(edge_list, graph.node_ids[placed], model.labels_[placed])
    if n_aside := graph.n_nodes - len(placed):
        summary.append(f"Labelled -1: {count(n_aside, 'node')} set aside, and not counted above.")
    return _Result(model, "node", graph.node_ids, summary, partial(cluster_plot.draw_graph, edge_list))
