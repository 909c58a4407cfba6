"""``parlearn train``: a file of events to a model file."""

from argparse import Namespace
from typing import Any

from ..recommend import ImplicitALS, MatrixFactorization, RoBiRank, evaluate, read_interactions
from ..recommend._base import BaseRecommender
from .arguments import SOLVERS
from .files import check_output, reader_options
from .messages import count, note, warn_on_ranking

_ESTIMATORS = {"robirank": RoBiRank, "ials": ImplicitALS, "mf": MatrixFactorization}


def run(args: Namespace) -> None:
    """Train on every row and save, after a held-out trial if one is asked for."""

    def say(text: str) -> None:
        if not args.quiet:
            note(text)

    model = _estimator(args)
    check_output(args.output, args.data, may_stream=False)
    data = read_interactions(args.data, **reader_options(args))
    users, items = count(data.n_users, "user"), count(data.n_items, "item")
    say(f"Read {count(len(data), 'rating' if model._predicts_ratings else 'event')} of {items} by {users}.")
    if args.model is None and not model._predicts_ratings:
        likes = "; each value above 0 counts as a like" if data._has_values else ""
        say(f"The model is RoBiRank, which ranks items{likes}. To predict ratings, pass --model mf.")
    report = None
    if args.test_size is not None:
        train, test = data.split(args.test_size, random_state=args.seed)
        say(f"Training on {len(train):,}, with {len(test):,} held out.")
        report = evaluate(model.fit(train), test)
        del train, test
        say("Training on every row with the same settings.")
        model.set_params(**model.best_params_)
    model.fit(data).save(args.output)
    # Only now, so that a closed pipe cannot cost the model.
    if report is not None:
        print(report, flush=True)
        warn_on_ranking(report)
    say(f"Saved the model to {args.output}.")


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
