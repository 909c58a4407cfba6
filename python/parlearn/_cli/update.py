"""``parlearn update``: new events, or today's catalogue, into a model file."""

import os
from argparse import Namespace

from ..recommend import Interactions, read_interactions
from ..recommend._base import BaseRecommender
from .files import check_output, load_catalog, load_model, reader_options
from .messages import count, note, show_warning
from .sources import Sources, known_rows


def run(args: Namespace) -> None:
    """Update the model in memory, and only then replace the file."""

    def say(text: str) -> None:
        if not args.quiet:
            note(text)

    if args.data is None and args.catalog is None:
        raise ValueError("There is nothing to update the model with; give NEW_DATA, --catalog FILE or both.")
    output = args.output or args.model
    check_output(output, args.data, args.catalog, may_stream=False)
    version = _version(args.model)
    model, sources = load_model(args.model, args.threads), Sources(args.model)
    catalog = load_catalog(args, model.item_ids_)
    data = None if args.data is None else _new_events(args, model, sources)
    in_place = _version(output) == version
    if data is None and catalog is None and in_place:
        say(f"Left {args.model} as it was.")
        return
    if data is not None:
        before = model._fitted.model
        was_verbose = model.verbose
        model.set_params(verbose=not args.quiet)
        model.partial_fit(data, duplicates=None if args.duplicates == "mean" else args.duplicates)
        after = model.set_params(verbose=was_verbose)._fitted.model
        users = count(len(after.user_ids) - len(before.user_ids), "new user")
        items = count(after.n_scored_items - before.n_scored_items, "new item")
        say(f"Added {count(data._n_occurrences, 'row')}, with {users} and {items}.")
    if catalog is not None:
        model = model.with_catalog(catalog)
        say(f"The catalogue has {count(len(catalog), 'item')}.")
    if in_place and _version(args.model) != version:
        raise ValueError(f"Another program replaced {args.model} during this update; run the update again.")
    sources.save(model, output, model._fitted.model.has_events)
    say(f"Saved the model to {output}.")


def _new_events(args: Namespace, model: BaseRecommender, sources: Sources) -> Interactions | None:
    """Read the file, without what the model has had already: a job that runs twice must not count twice."""
    if not model._fitted.model.has_events:
        raise ValueError(
            f"{args.model} was saved without its events, so it cannot take new ones. "
            "Update a model that was trained without --no-events."
        )
    sources.apply_saved_flags(args)
    data = read_interactions(args.data, **reader_options(args, model))
    is_new_file = sources.add(data)
    if args.add_known:
        return data
    known = known_rows(model._fitted, data)
    if not is_new_file or known.all():
        show_warning(f"The model already has the events of {args.data}. To add them again, pass --add-known.")
        return None
    if not known.any():
        return data
    show_warning(
        f"Skipped {count(int(known.sum()), 'row')} whose user, item, time and value the model already has. "
        "To add such rows again, pass --add-known."
    )
    return data._merged_side(~known)


def _version(path: str) -> tuple[int, int, int] | None:
    """Identify a file as it is now."""
    try:
        status = os.stat(os.path.expanduser(path))
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_mtime_ns
