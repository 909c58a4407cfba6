"""``parlearn train``: a file of events to a model file."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np
from sklearn.base import clone

from .._events.splits import split_by_hash
from .._events.user_partition import count_ids
from .._ranks.group import group_of
from .._ranks.mpi import import_mpi
from ..recommend import Interactions, evaluate, read_interactions
from ..recommend._base import BaseRecommender
from ..recommend._factors import FactorRecommender
from ..recommend._holdout import Split, choose_split
from ..recommend._report import format_time
from .checkpoints import Checkpoints
from .evaluate import warn_on_ranking
from .files import check_output, load_catalog, reader_options
from .html_report.page import Report
from .info import as_text, describe_signals
from .messages import count, note
from .models import estimator_to_train, with_parameters
from .sources import Sources

_TEST_SIZE = 0.2  # where --split or --report comes alone
_NEAR_TUNED = 2  # a ratio; searches on like data end a step or two of 1.35 apart


def run(args: Namespace) -> None:
    """Train on every row and save, after a held-out trial if one is asked for."""
    comm = import_mpi()[0].COMM_WORLD if args.mpi else None
    is_root = comm is None or comm.rank == 0

    def say(text: str) -> None:
        if is_root and not args.quiet:
            note(text)

    (model, cause), has_trial = estimator_to_train(args), _asks_for_trial(args)
    if is_root:
        check_output(args.output, args.data, args.catalog, may_stream=False)
    sources = Sources()
    if args.like is not None:
        Sources(args.like).apply_saved_flags(args)
    sources.record_flags(args)
    page = None if args.report is None else Report(args)
    checkpoints = Checkpoints(args, comm, has_trial)
    with page.reading() if page else nullcontext():
        data = read_interactions(args.data, **reader_options(args), comm=comm)
    catalog = load_catalog(args, data.item_ids)
    if comm is None:
        sources.add(data)
    else:
        _downcast_values(data)
    n_users, n_items = (
        len(ids) if comm is None else count_ids(ids, group_of(comm)) for ids in (data.user_ids, data.item_ids)
    )
    events = count(sum(data._allgather(len(data))), "rating" if model._predicts_ratings else "event")
    ranks = "" if comm is None else f", on {count(comm.size, 'rank')}"
    say(f"Read {events} of {count(n_items, 'item')} by {count(n_users, 'user')}{ranks}.")
    if args.like is not None:
        say(f"The model is {type(model).__name__}, with the settings of {args.like}.")
    elif args.model is None and not model._predicts_ratings:
        why = "" if cause is None else f", since {cause} is for a factor model. It"
        likes = "; each value above 0 counts as a like" if data._has_values else ""
        say(
            f"The model is {type(model).__name__}{why or ', which'} ranks items{likes}. "
            "To predict ratings, pass --model mf."
        )
    checkpoints.clear_finished()
    on_ranks: dict[str, Any] = {} if comm is None else {"comm": comm, "gather": False}
    report = None
    if has_trial:
        train, test, by = _split(data, args, model, say)
        _complete_regularization(model, train, args, on_ranks, say)
        with_parameters(model, **checkpoints.of_trial()).fit(train, catalog=catalog, **on_ranks)
        report = evaluate(model, test, exclude_seen=not args.include_seen, comm=comm)
        if page:
            page.add_split(train, test)
            page.add_model(type(model).__name__, model, report)
            say(page.write(data, by, [test._cut] if by == "time" else [], catalog))
        del train, test
        say("Training on every row with the same settings.")
        model = clone(model).set_params(**model.best_params_)
    else:
        _complete_regularization(model, data, args, on_ranks, say)
    with_parameters(model, **checkpoints.of_final_fit()).fit(data, catalog=catalog, **on_ranks)
    del data
    sources.save(model, args.output, events=not args.no_events)
    if signals := describe_signals(model):
        say(signals)
    # Only now, so that a closed pipe cannot cost the model.
    if report is not None and is_root:
        print(report, flush=True)
        warn_on_ranking(report)
    seen = " Unlike the one that was measured, it has seen every row." if has_trial else ""
    if not args.no_events:
        say(
            "The model file holds each user's history, so keep it as private as the log, or pass --no-events."
        )
    say(f"Saved the model to {args.output}.{seen}")


def _complete_regularization(
    model: BaseRecommender,
    data: Interactions,
    args: Namespace,
    on_ranks: dict[str, Any],
    say: Callable[[str], None],
) -> None:
    """Give a tuned --regularization the exponent and the other settings that it was tuned with.

    At another exponent the same number is another penalty, by orders of magnitude.
    """
    value = args.regularization
    if value == "auto" or args.like is not None or not isinstance(model, FactorRecommender):
        return
    is_plain_run = (
        args.max_iter is not None and float(f"{value:.2g}") == value
    )  # no search gives a round number
    if not is_plain_run:
        say("Searching for the settings that go with this --regularization. --like MODEL needs no search.")
        searched = clone(model).set_params(regularization="auto", max_iter=None).fit(data, **on_ranks)
        found = searched.best_params_["regularization"]
        if found / _NEAR_TUNED <= value <= found * _NEAR_TUNED:
            model.set_params(**found.companions)
            listed = ", ".join(f"{name} {as_text(each)}" for name, each in found.companions.items())
            say(f"It is near the tuned {found:.4g}, so it takes that one's settings: {listed}.")
            return
    say(
        f"--regularization {value:g} is taken at the fixed exponent, with the other settings at their fixed "
        "values. To reuse a model's tuned settings, pass --like MODEL."
    )


def _asks_for_trial(args: Namespace) -> bool:
    """Return whether events are to be held out, and refuse flags that contradict each other."""
    if args.split_at is not None and args.split not in (None, "time"):
        raise ValueError(f"--split-at cuts by time, so it cannot go with --split {args.split}.")
    has_trial = any(flag is not None for flag in (args.test_size, args.split_at, args.split, args.report))
    if args.include_seen and not has_trial:
        raise ValueError(
            "--include-seen is about held-out events; it needs --test-size, --split-at or --split."
        )
    return has_trial


def _split(
    data: Interactions, args: Namespace, model: BaseRecommender, say: Callable[[str], None]
) -> tuple[Interactions, Interactions, Split]:
    """Hold events out, and say which."""
    test_size = args.test_size or _TEST_SIZE
    by: Split = args.split or ("random" if args.split_at is None else "time")
    if args.split is None and args.split_at is None and not model._predicts_ratings:
        by = choose_split(data, test_size)
        if by != "time" and data._times is not None:
            say("Few users have events on both sides of a cut in time. To cut anyway, pass --split time.")
    if by == "random" and args.mpi:  # any number of ranks, even one, draws the same, and so can resume
        train, test = split_by_hash(data, test_size, args.seed)
    else:
        train, test = data.split(test_size, by=by, at=args.split_at, random_state=args.seed)
    if by == "random":
        sizes, which = [len(train), len(test)], "drawn at random"
    else:
        sizes = [train._n_occurrences, test._n_occurrences]
        which = (
            f"the rows from {format_time(test._cut)} on"
            if by == "time"
            else "each user's last event or basket"
        )
    n_train, n_test = np.sum(data._allgather(sizes), axis=0)
    say(f"Training on {n_train:,} rows, with {n_test:,} held out: {which}.")
    return train, test, by


def _downcast_values(part: Interactions) -> None:
    """Keep a part small, since a rank holds it beside the events that it receives. No value changes."""
    if not part._has_values:
        return
    with np.errstate(over="ignore"):
        narrow = part._values.astype(np.float32)
    if np.array_equal(narrow, part._values):
        part._values = narrow
