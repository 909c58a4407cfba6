"""``parlearn train``: a ratings file to a model file."""

from argparse import Namespace

from ..recommend import MatrixFactorization, evaluate, read_interactions
from .files import check_output, reader_options
from .messages import count, note, note_on_ranking


def run(args: Namespace) -> None:
    """Train on every row and save, after a held-out trial if one is asked for."""

    def say(text: str) -> None:
        if not args.quiet:
            note(text)

    check_output(args.output, args.data, may_stream=False)
    data = read_interactions(args.data, **reader_options(args))
    users, items = count(data.n_users, "user"), count(data.n_items, "item")
    say(f"Read {count(len(data), 'rating')} of {items} by {users}.")
    model = MatrixFactorization(
        args.factors,
        solver=args.solver,
        regularization=args.regularization,
        max_iter=args.max_iter,
        nonnegative=args.nonnegative,
        random_state=args.seed,
        n_jobs=args.threads,
        verbose=not args.quiet,
    )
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
        if not args.quiet:
            note_on_ranking(report)
    say(f"Saved the model to {args.output}.")
