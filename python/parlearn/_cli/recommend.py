"""``parlearn recommend``: each user's best items."""

import sys
from argparse import Namespace

from .._tables.ids import is_plain_integer
from .._tables.messages import show
from .._tables.writer import write_frames
from .files import check_table_output, id_type, load_model
from .messages import count, note


def run(args: Namespace) -> None:
    """Write the lists of the users named, or stream everybody's."""
    check_table_output(args.output, args.model)
    model = load_model(args.model, args.threads)
    target = args.output or sys.stdout
    if args.user is None:
        model.write_recommendations(target, n=args.n, exclude_seen=not args.include_seen)
        return
    users = [_integer_id(user) for user in args.user] if id_type(model.user_ids_) is int else args.user
    lists = model.recommend(users, n=args.n, exclude_seen=not args.include_seen)
    if cold := lists["user"][lists["cold"]].unique().tolist():
        others = f" and {count(len(cold) - 1, 'other')}" if len(cold) > 1 else ""
        events = "ratings" if model._predicts_ratings else "likes"
        note(
            f"The model has no {events} from user {show(cold[0])}{others}; listing popular items (cold=True)."
        )
    write_frames([lists], target)


def _integer_id(text: str) -> int:
    if not is_plain_integer(text):
        raise ValueError(
            f"--user {show(text)} is not a plain integer, but this model's user ids are integers."
        )
    return int(text)
