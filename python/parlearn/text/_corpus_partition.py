"""Which part of a corpus a rank reads."""

import os
from collections.abc import Iterator
from typing import Any

from .._estimators.row_partition import RowPartition
from ._corpus import corpus_pieces


def local_pieces(
    corpus: Any, partition: RowPartition, *, tokenize: bool, encoding: str, errors: str
) -> Iterator[bytes | list[str]]:
    """Return this rank's pieces. Ranks that name the same file divide its lines; all else is a rank's own."""
    if partition.group is None:
        return corpus_pieces(corpus, tokenize=tokenize, encoding=encoding, errors=errors)
    own = _file_identity(corpus)
    sharers = [rank for rank, other in enumerate(partition.allgather(own)) if other == own]
    rank, n_ranks = (0, 1) if own is None else (sharers.index(partition.group.rank), len(sharers))
    part = () if corpus is None else corpus
    return corpus_pieces(
        part, tokenize=tokenize, encoding=encoding, errors=errors, rank=rank, n_ranks=n_ranks
    )


def _file_identity(corpus: Any) -> tuple[str, int] | None:
    """The size tells apart files that have one name on several machines. A pipe is never shared."""
    if not isinstance(corpus, str | os.PathLike) or not os.path.isfile(path := os.path.expanduser(corpus)):
        return None
    return os.path.realpath(path), os.path.getsize(path)
