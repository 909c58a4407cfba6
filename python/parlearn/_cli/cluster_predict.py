"""``parlearn predict`` with a clustering: a label for each row of a new table."""

import sys
from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

from .._support.messages import warn
from .._tables.point_columns import ColumnChoice
from .._tables.points import read_points
from .._tables.scan import ReadContext
from .._tables.sources import Dialect
from .._tables.writer import write_frames
from . import cluster_input

_EVENT_FLAGS = ("user_column", "item_column", "value_column", "time_column", "event_column", "event_weight")


def run(args: Namespace, model: Any) -> None:
    """Find the model's columns, by name where it has names, and write the labels in the file's order."""
    if not model.__sklearn_is_fitted__():
        raise ValueError(f"{args.model} holds a model that has not been trained.")
    if str(getattr(model, "affinity", "")).startswith("precomputed"):
        raise ValueError(
            f"{args.model} holds the clusters of a graph, so it cannot label a table. "
            "For new nodes, open it with parlearn.load and pass a Graph to predict."
        )
    for name in (*_EVENT_FLAGS, "duplicates", "date_order"):
        if getattr(args, name) is not None:
            raise ValueError(
                f"--{name.replace('_', '-')} is for a recommender, but {args.model} holds clusters."
            )
    table = model._notes.get("table") or {"id": None, "columns": model._notes["feature_names"] or ()}
    points = read_points(
        args.pairs,
        ColumnChoice(table["id"], table["columns"], is_id_optional=True),
        None,
        Dialect(args.sep, args.decimal, args.encoding, args.header, args.quoting),
        ReadContext(args.threads),
    )
    if len(points.names) != model.n_features_in_:
        raise ValueError(
            f"{args.model} was trained on {model.n_features_in_} columns, "
            f"but {args.pairs} has {len(points.names)}."
        )
    if table.get("width") not in (None, points.width):
        raise ValueError(
            f"{args.model} knows its columns only by position, in a table of {table['width']} columns, "
            f"but {args.pairs} has {points.width}."
        )
    if points.has_header and model._notes["feature_names"] is None:
        warn(f"{args.model} has no names for its columns, so they are matched by position.")
    is_scaled = model._scaling is not None
    cluster_input.check_domain(points, getattr(model, "metric", "euclidean"), is_scaled=is_scaled)
    labels = model.set_params(n_jobs=args.threads).predict(np.ascontiguousarray(points.values))
    id_name, ids = cluster_input.row_ids(points)
    write_frames([pd.DataFrame({id_name: ids, "cluster": labels})], args.output or sys.stdout)
