"""The flags of the commands that update a recommender, and that write its lists and factors."""

import argparse

from . import flag_types, shared_flags


def add_update(parser: argparse.ArgumentParser) -> None:
    """Take the flags of ``update``."""
    add = parser.add_argument
    shared_flags.add_model(parser)
    add("data", nargs="?", metavar="NEW_DATA", help="a file or a folder of new events")
    add("-o", "--output", metavar="MODEL", help="the model file to write (default: replace MODEL)")
    add("--catalog", metavar="FILE", help="today's table of items, in place of the model's")
    add("--add-known", action="store_true", help="also add the rows and files that the model has had already")
    shared_flags.add_quiet(parser)
    shared_flags.add_threads(parser)
    shared_flags.add_reader(parser, takes_id_type=False)


def add_recommend(parser: argparse.ArgumentParser) -> None:
    """Take the flags of ``recommend``."""
    add = parser.add_argument
    shared_flags.add_model(parser)
    either = parser.add_mutually_exclusive_group()
    _add_ids(either, "user")
    either.add_argument(
        "--history",
        type=flag_types.names,
        action="extend",
        metavar="ITEM,ITEM",
        help="a visitor's items, oldest first",
    )
    add("-n", type=flag_types.integer(1), default=10, help="items for each user (default: 10)")
    add("--include-seen", action="store_true", help="also list items that the user has seen")
    add("--explain", action="store_true", help="add the columns reason and because")
    shared_flags.add_table_output(parser)
    shared_flags.add_threads(parser)
    _add_catalog_flags(parser)


def add_similar(parser: argparse.ArgumentParser) -> None:
    """Take the flags of ``similar``."""
    shared_flags.add_model(parser)
    _add_ids(parser, "item")
    parser.add_argument("-n", type=flag_types.integer(1), default=10, help="items in each list (default: 10)")
    shared_flags.add_table_output(parser)
    shared_flags.add_threads(parser)
    _add_catalog_flags(parser)


def add_export(parser: argparse.ArgumentParser) -> None:
    """Take the flags of ``export``."""
    shared_flags.add_model(parser)
    parser.add_argument("--users", action="store_true", help="the users' factors, in place of the items'")
    shared_flags.add_table_output(parser)
    shared_flags.add_threads(parser)


def _add_ids(flags: argparse._ActionsContainer, what: str) -> None:
    flags.add_argument(
        f"--{what}",
        action="append",
        type=flag_types.nonempty_id,
        metavar="ID",
        help=f"may be repeated (default: every {what})",
    )


def _add_catalog_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the model's catalogue", "Each flag may be repeated.").add_argument
    add(
        "--where",
        type=flag_types.condition,
        action="append",
        metavar="COL=VALUE",
        help="only such items, as in in_stock=true or price=5..20",
    )
    add(
        "--max-per",
        type=flag_types.limit,
        action="append",
        metavar="COL=N",
        help="the most items in a list that share a value",
    )
    add("--show", type=flag_types.names, action="extend", metavar="COL", help="add this column to the lists")
