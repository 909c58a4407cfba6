"""``parlearn embed-words``: a text file to word vectors."""

import time
from argparse import Namespace
from pathlib import Path

from .._ranks.mpi import import_mpi
from .._tables.compression import content_suffix
from ..text import WordRank
from ..text._word2vec import check_word2vec_suffix, write_word2vec
from .files import check_output
from .messages import count, note
from .word_flags import SETTINGS


def run(args: Namespace) -> None:
    """Train, and write the vectors. Under MPI the first rank writes, since each has the whole model."""
    comm = import_mpi()[0].COMM_WORLD if args.mpi else None
    is_root = comm is None or comm.rank == 0
    if is_root:
        _check_outputs(args)
    start = time.monotonic()
    model = WordRank(
        **{name: getattr(args, name) for name in SETTINGS},
        tokenize=args.tokenize,
        encoding=args.encoding,
        errors=args.errors,
        random_state=args.seed,
        n_jobs=args.threads,
        verbose=not args.quiet,
    ).fit(args.corpus, comm=comm)
    seconds = time.monotonic() - start
    if not is_root:
        return
    if args.save_model is not None:  # first, so that a closed pipe cannot cost the model
        model._write(str(Path(args.save_model).expanduser()))
    binary = content_suffix(Path(args.output)) == ".bin" if args.binary is None else args.binary
    write_word2vec(model._fitted, args.output, binary, args.threads)
    if not args.quiet:
        ranks = "" if comm is None else f", on {count(comm.size, 'rank')}"
        note(
            f"Learned {count(args.n_factors, 'factor')} for each of {count(len(model.counts_), 'word')} in "
            f"{seconds:,.1f} s{ranks}. They make up {model.counts_.sum() / model.n_tokens_:.1%} of "
            f"{count(model.n_tokens_, 'token')}."
        )
        also = "" if args.save_model is None else f", and the model to {args.save_model}"
        note(
            f"Saved the vectors to {args.output} in word2vec's {'binary' if binary else 'text'} format{also}."
        )


def _check_outputs(args: Namespace) -> None:
    check_output(args.output, args.corpus)
    check_word2vec_suffix(Path(args.output))
    check_output(args.save_model, args.corpus, may_stream=False)
    if args.save_model is not None:
        vectors, model = (Path(name).expanduser().resolve() for name in (args.output, args.save_model))
        if vectors == model:
            raise ValueError(f"-o and --save-model both name {args.output}; give each its own file.")
