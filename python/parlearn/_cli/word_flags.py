"""The flags of ``parlearn embed-words`` and ``parlearn topics``. A setting goes under its name in Python."""

import argparse
from collections.abc import Callable

from .._core import WordRankOptions
from . import flag_types, shared_flags

_COUNT = flag_types.integer(1)
# By parameter: the flag, its reader, its placeholder and its meaning.
SETTINGS: dict[str, tuple[str, Callable[[str], object], str, str]] = {
    "n_factors": ("--factors", _COUNT, "K", "numbers in each vector"),
    "window": ("--window", _COUNT, "N", "words of context on each side"),
    "min_count": ("--min-count", _COUNT, "N", "leave out rarer words"),
    "max_words": ("--max-words", _COUNT, "N", "keep only so many of the commonest words"),
    "max_iter": ("--max-iter", _COUNT, "N", "passes; left out, it follows the size of the corpus"),
    "loss": ("--loss", str, "NAME", "hinge or logistic"),
    "rank_transform": ("--rank-transform", str, "NAME", "log, dcg or power"),
    "alpha": ("--alpha", flag_types.positive, "A", "the scale of ranks"),
    "beta": ("--beta", flag_types.finite, "B", "the offset of ranks"),
    "learning_rate": ("--learning-rate", flag_types.positive, "R", "left out, it follows the other flags"),
    "memory_budget": ("--memory-budget", flag_types.positive, "BYTES", "for counting, on each rank"),
}


def add_embed_words(parser: argparse.ArgumentParser) -> None:
    """Take a corpus, the outputs and the settings."""
    add = parser.add_argument
    add("corpus", metavar="CORPUS", help="text, compressed or not, with a sentence or paragraph on each line")
    add("-o", "--output", required=True, metavar="VECTORS", help="the file to write, in word2vec's format")
    add(
        "--binary",
        action=argparse.BooleanOptionalAction,
        help="word2vec's binary format (default: if VECTORS ends in .bin)",
    )
    add("--save-model", metavar="MODEL", help="write a model file too, for parlearn.load")
    defaults = WordRankOptions()
    for name, (flag, reader, placeholder, meaning) in SETTINGS.items():
        default = getattr(defaults, name)
        shown = f"{default:g}" if isinstance(default, float) else default
        meaning += "" if default is None else f" (default: {shown})"
        add(flag, dest=name, type=reader, default=default, metavar=placeholder, help=meaning)
    _add_reading_and_running(parser)


def add_topics(parser: argparse.ArgumentParser) -> None:
    """Take a corpus, the outputs, the choice of words and the settings."""
    add = parser.add_argument
    add("corpus", metavar="CORPUS", help="text, compressed or not, with a document on each line")
    add(
        "-k",
        "--topics",
        dest="n_components",
        type=flag_types.integer(1, 65535),
        required=True,
        metavar="K",
        help="how many",
    )
    add("-o", "--output", metavar="FILE", help="write each document's mix of topics, as CSV or Parquet")
    add("--plot", metavar="FILE", help="draw the topics, as .png, .svg, .pdf or .jpg")
    add("--save-model", metavar="MODEL", help="write a model file, for parlearn predict and parlearn.load")
    add("--words", type=_COUNT, default=10, metavar="N", help="words to show for each topic (default: 10)")
    add(
        "--stop-words",
        action="append",
        metavar="LIST",
        help="english (default), none, or a UTF-8 file of words to leave out; may be repeated",
    )
    add(
        "--min-documents",
        type=_COUNT,
        metavar="N",
        help="leave out words that fewer documents have (default: 1 to 5, by the size of the corpus)",
    )
    add(
        "--max-share",
        type=flag_types.positive,
        metavar="F",
        help="leave out words that a larger share of the documents have (default: 0.5, or 1 if it is small)",
    )
    add(
        "--sweeps",
        dest="max_iter",
        type=flag_types.integer(50),
        metavar="N",
        help="default: until the likelihood levels off",
    )
    _add_reading_and_running(parser)


def _add_reading_and_running(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--no-tokenize",
        dest="tokenize",
        action="store_false",
        help="split at white space only, keeping case and punctuation",
    )
    add("--encoding", default="utf-8", help="of CORPUS (default: UTF-8)")
    add(
        "--errors",
        choices=("strict", "replace", "ignore"),
        default="strict",
        help="refuse, replace or drop bytes that are not of that encoding (default: strict)",
    )
    shared_flags.add_seed(parser, "training")
    shared_flags.add_mpi(parser)
    shared_flags.add_quiet(parser)
    shared_flags.add_threads(parser)
