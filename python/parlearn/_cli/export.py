"""``parlearn export``: a model's factors, for a vector store."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._tables.compression import PARQUET_SUFFIXES
from .._tables.writer import write_frames
from ..recommend._serving import BiasAttributes
from .files import check_table_output, load_model
from .messages import note


def run(args: Namespace) -> None:
    """Write a row for each item, or for each user."""
    check_table_output(args.output, args.model)
    model: Any = load_model(args.model, args.threads)
    name = type(model).__name__
    if not hasattr(model, "item_factors_"):
        raise ValueError(
            f"{name} has no factors to export. For each item's neighbours, use parlearn similar."
        )
    factors = model.user_factors_ if args.users else model.item_factors_[: model._fitted.items.n_scored]
    ids = model.user_ids_ if args.users else model.item_ids_
    table = pd.DataFrame({"user" if args.users else "item": ids[: len(factors)]})
    if not isinstance(model, BiasAttributes):
        note(f"These factors are one of {name}'s signals, so their products do not give its lists.")
        table["bias"] = np.float32(0)
    else:
        table["bias"] = model.user_biases_ if args.users else _item_offsets(model)[: len(factors)]
    if args.output is not None and Path(args.output).suffix.lower() in PARQUET_SUFFIXES:
        table["vector"] = list(factors)
    else:
        table = table.join(pd.DataFrame(factors).add_prefix("factor_"))
    write_frames([table], args.output or sys.stdout)


def _item_offsets(model: Any) -> NDArray[np.float32]:
    """Return what each item adds to every user's score: its bias, or a ranking model's popularity term."""
    if model._predicts_ratings or not model.best_params_.get("popularity_weight"):
        return np.asarray(model.item_biases_, np.float32)
    users, items = model.user_factors_, model.item_factors_.astype(np.float64)
    user = int(np.linalg.norm(users, axis=1).argmax())  # who is not cold
    pairs = pd.DataFrame({"user": model.user_ids_[user], "item": model.item_ids_[: len(items)]})
    return np.asarray(model.predict(pairs) - items @ users[user], np.float32)
