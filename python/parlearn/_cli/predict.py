"""``parlearn predict``: a rating, a score, a cluster or a mix of topics for each row of a file."""

import os
import sys
from argparse import Namespace

import pandas as pd

from .. import _core, load
from .._events.reader import read_pairs
from .._tables.writer import write_frames
from . import cluster_predict, topics
from .files import check_table_output, load_model, reader_options
from .messages import count, note

_CLUSTERINGS = ("kmeans", "mini_batch_kmeans", "spectral_clustering")


def run(args: Namespace) -> None:
    """Write every pair, in the file's order, with its prediction."""
    check_table_output(args.output, args.model, args.pairs)
    kind = _core.ModelFile(os.path.expanduser(args.model)).kind
    if kind == "latent_dirichlet_allocation":
        topics.predict(args, load(args.model))
        return
    if kind in _CLUSTERINGS:
        cluster_predict.run(args, load(args.model))
        return
    model = load_model(args.model, args.threads)
    users, items = read_pairs(args.pairs, **reader_options(args, model))
    pairs = pd.DataFrame({"user": users, "item": items})
    known = pairs["user"].isin(model.user_ids_) & pairs["item"].isin(model.item_ids_)
    if not model._predicts_ratings:
        note("These scores order the items for one user. To predict ratings, train with --model mf.")
    if unknown := len(pairs) - int(known.sum()):
        fallback = "the mean and biases" if model._predicts_ratings else "the item's share of the likes"
        note(f"Used {fallback} for {count(unknown, 'pair')} with an unknown user or item.")
    pairs["prediction"] = model.predict(pairs) if len(pairs) else 0.0
    write_frames([pairs], args.output or sys.stdout)
