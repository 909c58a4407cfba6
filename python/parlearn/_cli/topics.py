"""``parlearn topics``: a text file to topics, each document's mix and a picture."""

import sys
import time
from argparse import Namespace
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._estimators.row_partition import RowPartition
from .._ranks.group import group_of
from .._ranks.mpi import import_mpi
from .._support.messages import warn
from .._tables.writer import write_frames
from ..decomposition import LatentDirichletAllocation
from ..text._corpus import document_batches
from . import topic_summary
from .files import check_results
from .messages import count, note
from .topic_words import BUILT_IN_LISTS, choose_words, count_words, with_columns

_CHUNK_CELLS = 1 << 21  # bounds the mixes that are held at once


def run(args: Namespace) -> None:
    """Train, write the files, and print the topics. Under MPI the ranks take turns at the lines."""
    comm = import_mpi()[0].COMM_WORLD if args.mpi else None
    partition = RowPartition(None if comm is None else group_of(comm))

    def say(text: str) -> None:
        if partition.is_root and not args.quiet:
            note(text)

    if partition.is_root:
        check_results(
            args, args.corpus, *(name for name in args.stop_words or () if name not in BUILT_IN_LISTS)
        )
    counts, words, notes = _read(args, partition)
    lengths = np.diff(counts.indptr)
    own = (len(lengths), int(np.count_nonzero(lengths)), int(counts.data.sum(dtype=float)))
    n_lines, n_documents, n_tokens = map(sum, zip(*partition.allgather(own), strict=True))
    say(f"Read {count(n_lines, 'line')}, and kept {count(n_tokens, 'token')} of {count(len(words), 'word')}.")
    for line in notes:
        say(line)
    if n_documents < n_lines:
        say(f"No word is left on {count(n_lines - n_documents, 'line')}.")
    if args.n_components > len(words):
        raise ValueError(
            f"-k is {args.n_components}, but {args.corpus} has only {count(len(words), 'word')} left."
        )
    if partition.is_root and n_tokens < 2 * n_documents:
        warn(
            "Most documents have only one word, and topics come from words that occur together. If the text "
            "has no spaces, as in Chinese or Japanese, split it into words first."
        )

    start = time.monotonic()
    model = LatentDirichletAllocation(
        args.n_components,
        learn_priors=True,
        max_iter=args.max_iter,
        random_state=args.seed,
        n_jobs=args.threads,
        verbose=not args.quiet and sys.stderr.isatty(),
    ).fit(counts if lengths.all() else counts[lengths > 0], comm=comm)  # so blank lines change no topic
    model._set_state(model._fitted, words, tokenize=args.tokenize)
    ranks = "" if comm is None else f", on {count(comm.size, 'rank')}"
    say(
        f"Found {count(args.n_components, 'topic')} in {count(model.n_iter_, 'sweep')} and "
        f"{time.monotonic() - start:,.1f} s{ranks}."
    )

    if partition.is_root and args.save_model is not None:
        model.save(args.save_model)
        say(f"Saved the model to {args.save_model}.")
    if args.output is not None:
        frames = _mixes(model, counts, n_lines, partition)
        if partition.is_root:
            write_frames(frames, args.output)
        else:
            deque(frames, 0)
        say(f"Wrote each document's mix to {args.output}.")
    if partition.is_root:
        topics = topic_summary.topics_of(model, args.words)
        if args.plot is not None:
            topic_summary.draw(args.plot, Path(args.corpus).name, topics)
            say(f"Drew the topics in {args.plot}.")
        takes_standard_output = args.output in ("/dev/stdout", "/dev/fd/1")
        (say if takes_standard_output else print)(topic_summary.as_table(topics))


def predict(args: Namespace, model: LatentDirichletAllocation) -> None:
    """``parlearn predict``: write the mix of each line of a text file."""
    if not hasattr(model, "feature_names_in_"):
        raise ValueError(
            f"{args.model} does not name its words, so it cannot read text. Use a model from parlearn topics."
        )
    tokenize = bool(model._notes.get("tokenize", True))
    documents = count_words(document_batches(args.pairs, tokenize=tokenize, encoding=args.encoding))
    counts = with_columns(documents, model.feature_names_in_.tolist())
    if n_empty := int(np.count_nonzero(np.diff(counts.indptr) == 0)):
        note(f"The model knows no word of {count(n_empty, 'line')}.")
    model.set_params(n_jobs=args.threads)
    write_frames(_mixes(model, counts, counts.shape[0], RowPartition()), args.output or sys.stdout)


def _read(args: Namespace, partition: RowPartition) -> tuple[Any, list[str], list[str]]:
    """Return this rank's counts, their words, and notes on the words that were left out."""
    group = partition.group
    rank, n_ranks = (0, 1) if group is None else (group.rank, group.size)
    if group is not None:
        path = Path(args.corpus).expanduser()
        if path.exists() and not path.is_file() and n_ranks > 1:
            raise ValueError(f"With --mpi every rank reads {args.corpus}, so it must be a regular file.")
        group.require_same({"The corpus": args.corpus, "Its size": path.stat().st_size, "-o": args.output})
    documents = count_words(
        document_batches(
            args.corpus,
            tokenize=args.tokenize,
            encoding=args.encoding,
            errors=args.errors,
            rank=rank,
            n_ranks=n_ranks,
        )
    )
    words, notes = choose_words(documents, args, partition.allgather)
    return with_columns(documents, words), words, notes


def _mixes(model: Any, counts: Any, n_lines: int, partition: RowPartition) -> Iterator[pd.DataFrame]:
    """Give rank 0 a row for each line, in order. A line with no word has empty cells."""
    group = partition.group
    n_ranks = 1 if group is None else group.size
    names = [f"topic_{number}" for number in range(model._n_features_out)]
    step = max(1, _CHUNK_CELLS // (len(names) * n_ranks))
    for first in range(0, max(1, -(-n_lines // n_ranks)), step):
        rows = counts[first : first + step]
        own = model.transform(rows) if rows.shape[0] else np.empty((0, len(names)))
        own[np.diff(rows.indptr) == 0] = np.nan
        parts = [own] if group is None else group.alltoall_objects([own] + [own[:0]] * (n_ranks - 1))
        if not partition.is_root:
            continue
        mixes = np.empty((sum(map(len, parts)), len(names)))
        for rank, part in enumerate(parts):
            mixes[rank::n_ranks] = part
        main = pd.array(mixes.argmax(axis=1), "Int32")
        main[np.isnan(mixes[:, 0])] = pd.NA
        lead = pd.DataFrame({"line": 1 + first * n_ranks + np.arange(len(mixes)), "topic": main})
        yield pd.concat([lead, pd.DataFrame(mixes.round(4), columns=names)], axis=1)
