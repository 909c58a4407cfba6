"""The commands and their flags. Only the standard library is imported, so that ``--help`` is instant."""

import argparse
import csv
import math
from collections.abc import Callable, Sequence
from typing import NoReturn

SOLVERS = {  # of each --model
    "robirank": (),
    "ials": ("auto", "cg", "cholesky"),
    "mf": ("auto", "sgd", "dsgd", "hogwild", "nomad", "als", "ccd", "ccd++"),
}
_DUPLICATES = ("last", "sum", "mean", "error")
_INT32_MAX = 2**31 - 1


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """Parse a command line. A mistake raises ValueError."""
    parser = _Parser(
        prog="parlearn",
        description="Recommendations from clicks or ratings, and clusters in tables or graphs.",
        allow_abbrev=False,
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND", title="commands")
    for name, summary, add_arguments in (
        ("demo", "train and recommend on generated ratings", _add_threads),
        ("train", "train a model on a file of clicks, plays or ratings", _add_train),
        ("recommend", "list the best items for users, as CSV", _add_recommend),
        ("predict", "score user-item pairs, as CSV", _add_predict),
        ("evaluate", "score a model on held-out events", _add_evaluate),
        ("cluster", "group the rows of a table, or the nodes of a graph", _add_cluster),
        ("info", "describe a model, or this installation", _add_info),
    ):
        description = f"{summary[0].upper()}{summary[1:]}."
        add_arguments(commands.add_parser(name, help=summary, description=description, allow_abbrev=False))
    return parser.parse_args(argv)


def _add_train(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="user, item and any value: delimited text, Matrix Market or Parquet")
    add("-o", "--output", required=True, metavar="MODEL", help="the model file to write")
    add("--model", choices=SOLVERS, help="robirank (default) and ials rank items; mf predicts ratings")
    add(
        "--solver",
        choices=dict.fromkeys(SOLVERS["mf"] + SOLVERS["ials"]),
        metavar="S",
        help=f"{', '.join(SOLVERS['mf'])}, which imply --model mf; with --model ials, cg or cholesky",
    )
    add(
        "--factors",
        type=_integer(1),
        default=64,
        metavar="K",
        help="factors for each user and item (default: 64)",
    )
    add(
        "--regularization",
        type=_lambda,
        default="auto",
        metavar="L",
        help="lambda, or auto to search (default)",
    )
    add(
        "--max-iter",
        type=_integer(1),
        metavar="N",
        help="passes over the data (default: chosen by validation)",
    )
    add("--nonnegative", action="store_true", help="keep the factors at or above 0; implies --model mf")
    _add_seed(parser, "splits and training")
    add(
        "--test-size",
        type=_share,
        metavar="F",
        help="report metrics on this held-out share, then train on every row",
    )
    _add_quiet(parser)
    _add_threads(parser)
    _add_reader(parser, takes_id_type=True)


def _add_recommend(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_model(parser)
    add("--user", action="append", type=_id, metavar="ID", help="may be repeated (default: every user)")
    add("-n", type=_integer(1), default=10, help="items for each user (default: 10)")
    add("--include-seen", action="store_true", help="also list items that the user has seen")
    _add_table_output(parser)
    _add_threads(parser)


def _add_predict(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    parser.add_argument("pairs", metavar="PAIRS", help="a file with a user and an item on each row")
    _add_table_output(parser)
    _add_threads(parser)
    _add_reader(parser, takes_id_type=False)


def _add_evaluate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_model(parser)
    add("test", metavar="TEST", help="a file of events that the model was not trained on")
    add("-k", type=_integer(1), default=10, help="list length for the ranking metrics (default: 10)")
    add("--min-value", type=_finite, metavar="V", help="the least relevant value (default: any above 0)")
    add("--json", action="store_true", help="print JSON in place of a table")
    _add_threads(parser)
    _add_reader(parser, takes_id_type=False)


def _add_cluster(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a table of numbers, or with --graph a list of edges")
    add(
        "-k",
        "--clusters",
        dest="k",
        type=_clusters,
        required=True,
        metavar="K",
        help="how many, or auto: by the eigengap",
    )
    add("--graph", action="store_true", help="DATA holds edges: source, target and any weight")
    _add_table_output(parser)
    add("--plot", metavar="FILE", help="draw the clusters, as .png, .svg, .pdf or .jpg")
    add("--save-model", metavar="MODEL", help="write a model file, for parlearn.load")
    add("--method", choices=["kmeans", "spectral"], help="default: kmeans for a table, spectral for a graph")
    add(
        "--laplacian",
        choices=["normalized", "unnormalized", "signed", "signed_unnormalized"],
        help="implies --method spectral (default: normalized, or signed if a weight is negative)",
    )
    add(
        "--min-component-size",
        type=_integer(1),
        metavar="N",
        help="spectral: set smaller connected components aside (default: by the graph's size)",
    )
    add("--max-iter", type=_integer(1), metavar="N", help="the most iterations of k-means or the eigensolver")
    _add_seed(parser, "the starting points")
    _add_quiet(parser)
    _add_threads(parser)

    table = parser.add_argument_group(
        "a table", "COL is a name or a position from 0, and COLS a list: a,b,c."
    )
    either = table.add_mutually_exclusive_group()
    either.add_argument("--id", type=_column, metavar="COL", help="labels the rows (default: found by name)")
    either.add_argument("--no-id", dest="id", action="store_const", const=False, help="number the rows")
    either = table.add_mutually_exclusive_group()
    either.add_argument("--columns", type=_columns, action="extend", metavar="COLS", help="use only these")
    either.add_argument("--drop", type=_columns, action="extend", metavar="COLS", help="leave these out")
    add = table.add_argument
    add("--standardize", action="store_const", const=True, help="scale each column to mean 0 and variance 1")
    add(
        "--metric",
        choices=["euclidean", "cosine", "manhattan", "kl", "itakura_saito"],
        help="for k-means (default: euclidean)",
    )
    add("--neighbors", type=_integer(1), metavar="N", help="of each row; implies --method spectral")

    graph = parser.add_argument_group("a graph", "Columns are detected unless given.")
    _add_columns(graph, ("source", "target"), ("weight",))
    add = graph.add_argument
    add("--reciprocal", choices=["mean", "sum"], help="for an edge listed in both directions (default: mean)")
    add("--duplicates", choices=_DUPLICATES, help="for an edge repeated in one direction (default: sum)")

    file = parser.add_argument_group("reading the file", "The layout is detected unless given.")
    file.add_argument(
        "--header", action=argparse.BooleanOptionalAction, help="the first row names the columns"
    )
    _add_dialect(file, takes_id_type=True)


def _add_info(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", metavar="MODEL", help="a model file (default: the installation)")


def _add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file written by parlearn train")


def _add_table_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="CSV or Parquet, by suffix (default: standard output)"
    )


def _add_seed(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument(
        "--seed", type=_integer(0, 2**32 - 1), default=0, metavar="N", help=f"for {purpose} (default: 0)"
    )


def _add_quiet(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-q", "--quiet", action="store_true", help="no progress or notes; warnings still show"
    )


def _add_threads(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=_integer(1), metavar="N", help="default: every usable core")


def _add_reader(parser: argparse.ArgumentParser, *, takes_id_type: bool) -> None:
    group = parser.add_argument_group("reading the file", "Layout and columns are detected unless given.")
    _add_columns(group, ("user", "item"), ("value", "time"))
    group.add_argument(
        "--duplicates", choices=_DUPLICATES, help="for a repeated pair (default: last, warning)"
    )
    _add_dialect(group, takes_id_type=takes_id_type)


def _add_columns(group: argparse._ArgumentGroup, needed: Sequence[str], optional: Sequence[str]) -> None:
    for role in (*needed, *optional):
        either = group.add_mutually_exclusive_group()
        dest = f"{role}_column"
        either.add_argument(
            f"--{role}-column", type=_column, metavar="COL", help="a name, or a position from 0"
        )
        if role in optional:
            either.add_argument(
                f"--no-{role}", dest=dest, action="store_const", const=False, help=f"read no {role}s"
            )


def _add_dialect(group: argparse._ArgumentGroup, *, takes_id_type: bool) -> None:
    add = group.add_argument
    add("--sep", help="the separator; also 'tab' or 'space'")
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ','")
    add("--encoding", default="utf-8-sig", help="default: UTF-8")
    if takes_id_type:  # the other commands take the model's
        add("--id-type", choices=["int", "str"], help="default: integers if every id is written as one")


def _id(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("the id is empty")
    return text


def _column(text: str) -> int | str:
    return int(text) if text.removeprefix("-").isdecimal() else text


def _columns(text: str) -> list[int | str]:
    names = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
    if not names or not all(names):
        raise argparse.ArgumentTypeError(f"expected names or positions with commas between, not {text!r}")
    return [_column(name) for name in names]


def _integer(least: int, most: int = _INT32_MAX) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"expected an integer from {least} to {most}, not {text!r}")
        return int(text)

    return convert


def _number(expected: str, allowed: Callable[[float], bool]) -> Callable[[str], float]:
    def convert(text: str) -> float:
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not allowed(number):
            raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}")
        return number

    return convert


_finite = _number("a number", math.isfinite)
_share = _number("a share between 0 and 1", lambda number: 0 < number < 1)
_penalty = _number("auto or a number from 0", lambda number: 0 <= number < math.inf)


def _clusters(text: str) -> int | str:
    return text if text == "auto" else _integer(1)(text)


def _lambda(text: str) -> float | str:
    return text if text == "auto" else _penalty(text)
