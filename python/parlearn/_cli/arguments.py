"""The commands and their flags. Nothing slow is imported, so that ``--help`` is instant."""

import argparse
from collections.abc import Sequence
from typing import NoReturn

from . import flag_types, serving_flags, shared_flags, word_flags

MODELS = ("auto", "robirank", "ials", "ease", "knn", "popular", "mf", "bayes")
SOLVERS = {  # of each --model that has any
    "mf": ("auto", "sgd", "dsgd", "hogwild", "nomad", "als", "ccd", "ccd++"),
    "ials": ("auto", "cg", "cholesky"),
    "ease": ("auto", "dense", "sparse"),
}
DEFAULT_FACTORS = 64
COMPARED = ("auto", "robirank", "ials", "ease", "knn")  # unless --model names others


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """Parse a command line. A mistake raises ValueError."""
    return make_parser().parse_args(argv)


def make_parser() -> argparse.ArgumentParser:
    """Build the parser of every command."""
    parser = _Parser(
        prog="parlearn",
        description="Recommendations from clicks or ratings, clusters in tables or graphs, "
        "word vectors and topics.",
        allow_abbrev=False,
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND", title="commands")
    for name, summary, add_arguments in (
        ("demo", "train and recommend on generated ratings", shared_flags.add_threads),
        ("train", "train a model on a file of clicks, plays or ratings", _add_train),
        ("update", "add new events, or today's catalogue, to a model", serving_flags.add_update),
        ("recommend", "list the best items for users or for a history, as CSV", serving_flags.add_recommend),
        ("similar", "list the items that are most like each item, as CSV", serving_flags.add_similar),
        ("export", "write a model's factors, for a vector store", serving_flags.add_export),
        (
            "predict",
            "score user-item pairs, label a table's rows with clusters, or find a text's topics, as CSV",
            _add_predict,
        ),
        ("evaluate", "score a model on held-out events", _add_evaluate),
        ("compare", "measure several models on the same held-out events", _add_compare),
        ("cluster", "group the rows of a table, or the nodes of a graph", _add_cluster),
        ("embed-words", "learn word vectors from a text file", word_flags.add_embed_words),
        ("topics", "find the topics of a text file, and each document's mix", word_flags.add_topics),
        ("info", "describe a model, or this installation", _add_info),
    ):
        description = f"{summary[0].upper()}{summary[1:]}."
        add_arguments(commands.add_parser(name, help=summary, description=description, allow_abbrev=False))
    return parser


def _add_train(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_events(parser)
    add("-o", "--output", required=True, metavar="MODEL", help="the model file to write")
    add(
        "--model",
        choices=MODELS,
        help="auto (default) blends many signals; mf and bayes predict ratings; all others rank",
    )
    add(
        "--like",
        metavar="MODEL",
        help="reuse every setting of this model, with no search; other flags override",
    )
    add("--catalog", metavar="FILE", help="a table of items, for filters, titles and new items")
    add("--no-events", action="store_true", help="leave the users' histories out of the model file")
    add(
        "--solver",
        choices=dict.fromkeys(solver for solvers in SOLVERS.values() for solver in solvers),
        metavar="S",
        help=f"{', '.join(SOLVERS['mf'])}, which imply --model mf; "
        "for ials, cg or cholesky; for ease, dense or sparse",
    )
    _add_factors(parser)
    add(
        "--regularization",
        action=shared_flags.StoreGiven,
        type=flag_types.regularization,
        default="auto",
        metavar="L",
        help="lambda, or auto to search (default); a number implies --model robirank",
    )
    add(
        "--half-life",
        metavar="AGE",
        help="when an event counts half, as in 14d, or none; these imply --model robirank (default: auto)",
    )
    add(
        "--max-iter",
        type=flag_types.integer(1),
        metavar="N",
        help="passes over the data (default: chosen by validation); implies --model robirank",
    )
    add("--nonnegative", action="store_true", help="keep the factors at or above 0; implies --model mf")
    shared_flags.add_seed(parser, "splits and training")
    add("--checkpoint", metavar="PATH", help="keep the work so far in this file, for --resume")
    add(
        "--checkpoint-interval",
        type=flag_types.seconds,
        metavar="S",
        help="seconds between checkpoints; 0 for every pass (default: 60, or more if writing is slow)",
    )
    add(
        "--resume",
        nargs="?",
        const=True,
        default=False,
        metavar="PATH",
        help="go on from the checkpoint, or start afresh if there is none yet",
    )
    shared_flags.add_mpi(parser)
    shared_flags.add_quiet(parser)
    shared_flags.add_threads(parser)

    trial = parser.add_argument_group(
        "a trial", "Report metrics on held-out events. The saved model is then trained on every row."
    )
    either = trial.add_mutually_exclusive_group()
    either.add_argument(
        "--test-size", type=flag_types.share, metavar="F", help="hold out this share: the latest, given times"
    )
    either.add_argument("--split-at", metavar="DATE", help="hold out the events from this date or time on")
    _add_split(trial)
    _add_include_seen(trial)
    _add_report(trial)
    shared_flags.add_reader(parser, takes_id_type=True)


def _add_compare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_events(parser)
    add("--model", action="append", choices=MODELS, help=f"may be repeated (default: {', '.join(COMPARED)})")
    _add_factors(parser)
    add(
        "--splits",
        dest="n_splits",
        type=flag_types.integer(1),
        default=3,
        metavar="N",
        help="times that each model is trained and measured (default: 3)",
    )
    add("--test-size", type=flag_types.share, metavar="F", help="the share held out each time (default: 0.1)")
    _add_split(parser)
    add(
        "--users",
        choices=["known", "cold", "all"],
        default="known",
        help="measure those with a history (default), those without, or both",
    )
    _add_metrics(parser)
    _add_report(parser)
    add("--catalog", metavar="FILE", help="a table of items, for the titles in the report")
    shared_flags.add_seed(parser, "splits and training")
    shared_flags.add_quiet(parser)
    shared_flags.add_threads(parser)
    shared_flags.add_reader(parser, takes_id_type=True)


def _add_events(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", metavar="DATA", help="user, item and any value: text, Matrix Market, Parquet, or a folder"
    )


def _add_factors(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--factors",
        action=shared_flags.StoreGiven,
        type=flag_types.integer(1),
        default=DEFAULT_FACTORS,
        metavar="K",
        help="factors for each user and item (default: 64, or 32 for bayes)",
    )


def _add_split(flags: argparse._ActionsContainer) -> None:
    flags.add_argument(
        "--split",
        choices=["time", "last", "random"],
        help="hold out the latest events, each user's last, or any (default: the first that suits the data)",
    )


def _add_report(flags: argparse._ActionsContainer) -> None:
    flags.add_argument(
        "--report",
        metavar="FILE.html",
        help="write a page about the data and the held-out results; it shows a few users' histories",
    )


def _add_include_seen(flags: argparse._ActionsContainer) -> None:
    flags.add_argument(
        "--include-seen",
        action="store_true",
        help="rank the items that a user has seen too, and count repeats",
    )


def _add_predict(parser: argparse.ArgumentParser) -> None:
    shared_flags.add_model(parser)
    parser.add_argument(
        "pairs",
        metavar="PAIRS",
        help="a file with a user and an item on each row; for clusters, a table; for topics, text",
    )
    shared_flags.add_table_output(parser)
    shared_flags.add_threads(parser)
    shared_flags.add_reader(parser, takes_id_type=False)


def _add_evaluate(parser: argparse.ArgumentParser) -> None:
    shared_flags.add_model(parser)
    parser.add_argument("test", metavar="TEST", help="a file of events that the model was not trained on")
    _add_metrics(parser)
    shared_flags.add_threads(parser)
    shared_flags.add_reader(parser, takes_id_type=False)


def _add_metrics(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-k", type=flag_types.integer(1), default=10, help="list length for the ranking metrics (default: 10)"
    )
    add(
        "--min-value",
        type=flag_types.finite,
        metavar="V",
        help="the least relevant value (default: any above 0)",
    )
    _add_include_seen(parser)
    add("--json", action="store_true", help="print JSON in place of a table")


def _add_cluster(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a table of numbers, or with --graph a list of edges")
    add(
        "-k",
        "--clusters",
        dest="k",
        type=flag_types.clusters,
        required=True,
        metavar="K",
        help="how many, or auto: by the eigengap",
    )
    add("--graph", action="store_true", help="DATA holds edges: source, target and any weight")
    shared_flags.add_table_output(parser)
    add("--plot", metavar="FILE", help="draw the clusters, as .png, .svg, .pdf or .jpg")
    add("--save-model", metavar="MODEL", help="write a model file, for parlearn predict and parlearn.load")
    add("--method", choices=["kmeans", "spectral"], help="default: kmeans for a table, spectral for a graph")
    add(
        "--laplacian",
        choices=["normalized", "unnormalized", "signed", "signed_normalized", "signed_unnormalized"],
        help="implies --method spectral (default: normalized, or signed if a weight is negative)",
    )
    add(
        "--min-component-size",
        type=flag_types.integer(1),
        metavar="N",
        help="spectral: set smaller connected components aside (default: by the graph's size)",
    )
    add(
        "--max-iter",
        type=flag_types.integer(1),
        metavar="N",
        help="the most iterations of k-means or the eigensolver",
    )
    shared_flags.add_seed(parser, "the starting points")
    shared_flags.add_quiet(parser)
    shared_flags.add_threads(parser)

    table = parser.add_argument_group(
        "a table", "COL is a name or a position from 0, and COLS a list: a,b,c."
    )
    either = table.add_mutually_exclusive_group()
    either.add_argument(
        "--id", type=flag_types.column, metavar="COL", help="labels the rows (default: found by name)"
    )
    either.add_argument("--no-id", dest="id", action="store_const", const=False, help="number the rows")
    either = table.add_mutually_exclusive_group()
    either.add_argument(
        "--columns", type=flag_types.columns, action="extend", metavar="COLS", help="use only these"
    )
    either.add_argument(
        "--drop", type=flag_types.columns, action="extend", metavar="COLS", help="leave these out"
    )
    add = table.add_argument
    add(
        "--standardize",
        action=argparse.BooleanOptionalAction,
        help="compress heavy tails, and scale each column to variance 1 (default: where the table needs it)",
    )
    add(
        "--metric",
        choices=["euclidean", "cosine", "manhattan", "kl", "itakura_saito"],
        help="for k-means (default: euclidean)",
    )
    add("--neighbors", type=flag_types.integer(1), metavar="N", help="of each row; implies --method spectral")

    graph = parser.add_argument_group("a graph", "Columns are detected unless given.")
    shared_flags.add_columns(graph, ("source", "target"), ("weight",))
    add = graph.add_argument
    add("--reciprocal", choices=["mean", "sum"], help="for an edge listed in both directions (default: mean)")
    add(
        "--duplicates",
        choices=shared_flags.DUPLICATES,
        help="for an edge repeated in one direction (default: sum)",
    )

    file = parser.add_argument_group("reading the file", "The layout is detected unless given.")
    shared_flags.add_dialect(file, takes_id_type=True)


def _add_info(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", metavar="MODEL", help="a model file (default: the installation)")
