"""Flags that several commands take."""

import argparse
from collections.abc import Sequence
from typing import Any

from . import flag_types

DUPLICATES = ("last", "sum", "mean", "error")


class StoreGiven(argparse.Action):
    """Stores a value, and adds the flag to ``given``, since a value that equals the default may be meant."""

    def __call__(
        self, parser: argparse.ArgumentParser, args: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        """Take the flag."""
        setattr(args, self.dest, value)
        args.given = {*getattr(args, "given", ()), flag}


def add_model(parser: argparse.ArgumentParser) -> None:
    """Take a trained recommender."""
    parser.add_argument("model", metavar="MODEL", help="a file written by parlearn train")


def add_table_output(parser: argparse.ArgumentParser) -> None:
    """Take a file for the resulting table."""
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="CSV or Parquet, by suffix (default: standard output)"
    )


def add_seed(parser: argparse.ArgumentParser, purpose: str) -> None:
    """Take a seed."""
    parser.add_argument(
        "--seed",
        action=StoreGiven,
        type=flag_types.integer(0, 2**32 - 1),
        default=0,
        metavar="N",
        help=f"for {purpose} (default: 0)",
    )


def add_mpi(parser: argparse.ArgumentParser) -> None:
    """Take --mpi and --no-mpi."""
    parser.add_argument(
        "--mpi",
        action=argparse.BooleanOptionalAction,
        help="the processes that mpiexec starts train one model; with --no-mpi, one each",
    )


def add_quiet(parser: argparse.ArgumentParser) -> None:
    """Take -q."""
    parser.add_argument(
        "-q", "--quiet", action="store_true", help="no progress or notes; warnings still show"
    )


def add_threads(parser: argparse.ArgumentParser) -> None:
    """Take a number of threads."""
    parser.add_argument(
        "--threads", type=flag_types.integer(1), metavar="N", help="default: every usable core"
    )


def add_reader(parser: argparse.ArgumentParser, *, takes_id_type: bool) -> None:
    """Take the options of `read_interactions`."""
    group = parser.add_argument_group("reading the file", "Layout and columns are detected unless given.")
    add_columns(group, ("user", "item"), ("value", "time", "event"))
    add = group.add_argument
    add(
        "--event-weight",
        type=flag_types.weighted_kind,
        action="append",
        metavar="KIND=VALUE",
        help="the value of a kind of event; may be repeated (default: view=1, cart=3, purchase=5, ...)",
    )
    add("--ordered", action="store_true", help="with no times, each user's rows are oldest first")
    add(
        "--missing",
        choices=["skip", "error"],
        default="skip",
        help="for rows with no user or item (default: skip)",
    )
    add(
        "--duplicates",
        choices=DUPLICATES,
        help="for a repeated pair (default: counts sum, ratings keep the last)",
    )
    add("--date-order", choices=["ymd", "dmy", "mdy"], help="for dates such as 01/02/2024")
    add_dialect(group, takes_id_type=takes_id_type)


def add_columns(group: argparse._ArgumentGroup, needed: Sequence[str], optional: Sequence[str]) -> None:
    """Take a column for each role."""
    for role in (*needed, *optional):
        either = group.add_mutually_exclusive_group()
        dest = f"{role}_column"
        either.add_argument(
            f"--{role}-column", type=flag_types.column, metavar="COL", help="a name, or a position from 0"
        )
        if role in optional:
            either.add_argument(
                f"--no-{role}", dest=dest, action="store_const", const=False, help=f"read no {role}s"
            )


def add_dialect(group: argparse._ArgumentGroup, *, takes_id_type: bool) -> None:
    """Take how a text file is written."""
    add = group.add_argument
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row names the columns")
    add("--sep", help="the separator; also 'tab' or 'space'")
    add("--quoting", choices=["double", "backslash", "none"], help="how a quote is written in a quoted field")
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ','")
    add("--encoding", default="utf-8-sig", help="default: UTF-8")
    if takes_id_type:  # the other commands take the model's
        add("--id-type", choices=["int", "str"], help="default: integers if every id is written as one")
