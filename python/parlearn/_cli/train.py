"""``parlearn train``: a file of events to a model file."""

from argparse import Namespace
from typing import Any

import numpy as np
from sklearn.base import clone

from .._group import group_of
from .._mpi_support import import_mpi
from .._tables.parts import count_ids
from ..recommend import ImplicitALS, Interactions, MatrixFactorization, RoBiRank, evaluate, read_interactions
from ..recommend._base import BaseRecommender
from .arguments import SOLVERS
from .checkpoints import Checkpoints
from .evaluate import warn_on_ranking
from .files import check_output, reader_options
from .messages import count, note

_ESTIMATORS = {"robirank": RoBiRank, "ials": ImplicitALS, "mf": MatrixFactorization}


def run(args: Namespace) -> None:
    """Train on every row and save, after a held-out trial if one is asked for."""
    comm = import_mpi()[0].COMM_WORLD if args.mpi else None
    is_first = comm is None or comm.rank == 0

    def total(events: Interactions) -> int:
        return len(events) if comm is None else sum(group_of(comm).gather(len(events)))

    def say(text: str) -> None:
        if is_first and not args.quiet:
            note(text)

    model = _estimator(args)
    if is_first:
        check_output(args.output, args.data, may_stream=False)
    checkpoints = Checkpoints(args, comm)
    data = read_interactions(args.data, **reader_options(args), comm=comm)
    if comm is not None:
        _shrink(data)
    n_users, n_items = (
        len(ids) if comm is None else count_ids(ids, group_of(comm)) for ids in (data.user_ids, data.item_ids)
    )
    events = count(total(data), "rating" if model._predicts_ratings else "event")
    ranks = "" if comm is None else f", on {count(comm.size, 'rank')}"
    say(f"Read {events} of {count(n_items, 'item')} by {count(n_users, 'user')}{ranks}.")
    if args.model is None and not model._predicts_ratings:
        likes = "; each value above 0 counts as a like" if data._has_values else ""
        say(f"The model is RoBiRank, which ranks items{likes}. To predict ratings, pass --model mf.")
    checkpoints.clear_finished()
    report = None
    if args.test_size is not None:
        train, test = _split(data, args)
        say(f"Training on {total(train):,}, with {total(test):,} held out.")
        model.set_params(**checkpoints.of_trial())
        report = evaluate(model.fit(train, comm=comm, gather=False), test, comm=comm)
        del train, test
        say("Training on every row with the same settings.")
        model = clone(model).set_params(**model.best_params_)
    model.set_params(**checkpoints.of_final_fit()).fit(data, comm=comm, gather=False)
    del data
    model.save(args.output)
    # Only now, so that a closed pipe cannot cost the model.
    if report is not None and is_first:
        print(report, flush=True)
        warn_on_ranking(report)
    say(f"Saved the model to {args.output}.")


def _split(data: Interactions, args: Namespace) -> tuple[Interactions, Interactions]:
    """Hold out a random share. Ranks go by a hash of each pair, so any number of them draw the same."""
    if not args.mpi:
        return data.split(args.test_size, random_state=args.seed)
    return data._split_by_hash(args.test_size, args.seed)


def _shrink(part: Interactions) -> None:
    """Keep a part small, since a rank holds it beside the events that it is dealt. No value changes."""
    if not part._has_values:
        return
    with np.errstate(over="ignore"):
        narrow = part._values.astype(np.float32)
    if np.array_equal(narrow, part._values):
        part._values = narrow


def _estimator(args: Namespace) -> BaseRecommender:
    """Choose the model, and refuse the flags that it cannot honour."""
    name = args.model or ("mf" if args.solver or args.nonnegative else "robirank")
    own: dict[str, Any] = {}
    if args.solver:
        if args.solver not in SOLVERS[name]:
            owner = "mf" if args.solver in SOLVERS["mf"] else "ials"
            raise ValueError(f"--solver {args.solver} needs --model {owner}.")
        own["solver"] = args.solver
    if args.nonnegative:
        if name != "mf":
            raise ValueError("--nonnegative needs --model mf.")
        own["nonnegative"] = True
    model: BaseRecommender = _ESTIMATORS[name](
        args.factors,
        regularization=args.regularization,
        max_iter=args.max_iter,
        random_state=args.seed,
        n_jobs=args.threads,
        verbose=not args.quiet,
        **own,
    )
    return model
