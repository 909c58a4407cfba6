"""``parlearn recommend``: the best items for each user, or for a history."""

import sys
from argparse import Namespace

from .._support.messages import show
from .._tables.writer import write_frames
from .files import check_table_output, load_model
from .list_flags import catalog_options, typed_ids
from .messages import count, note


def run(args: Namespace) -> None:
    """Write the list of a history or the lists of the users named, or stream everybody's."""
    check_table_output(args.output, args.model)
    model = load_model(args.model, args.threads)
    target = args.output or sys.stdout
    options = {"n": args.n, "exclude_seen": not args.include_seen, "explain": args.explain}
    options |= catalog_options(args, model)
    if args.history is not None:
        lists = model.recommend_for(typed_ids(args.history, model.item_ids_, "--history", "item"), **options)
        if lists["cold"].any():
            note("The model can use no item of this history; listing popular items (cold=True).")
        write_frames([lists], target)
        return
    if args.user is None:
        model.write_recommendations(target, **options)
        return
    lists = model.recommend(typed_ids(args.user, model.user_ids_, "--user", "user"), **options)
    if cold := lists["user"][lists["cold"]].unique().tolist():
        others = f" and {count(len(cold) - 1, 'other')}" if len(cold) > 1 else ""
        events = "ratings" if model._predicts_ratings else "likes"
        note(
            f"The model has no {events} from user {show(cold[0])}{others}; listing popular items (cold=True)."
        )
    write_frames([lists], target)
