"""Writing word2vec's formats, compressed if the name says so."""

import os
from pathlib import Path

from .. import _core
from .._support.parameters import thread_request
from .._tables.compression import COMPRESSED_SUFFIXES, check_suffix, content_suffix, through_compression
from .._tables.writer import replacing


def check_word2vec_suffix(path: Path) -> None:
    """Refuse a name that promises another format."""
    try:
        check_suffix(path)
    except ValueError:
        pass
    else:
        if content_suffix(path) not in (".parquet", ".pq"):
            return
    raise ValueError(
        f"{path}: vectors are written in word2vec's format, not as {content_suffix(path)}. Name the file "
        f".txt, .vec or .bin; {', '.join(COMPRESSED_SUFFIXES)} after that compresses it."
    )


def write_word2vec(
    model: _core.WordRank, path: str | os.PathLike[str], binary: bool, n_jobs: int | None
) -> None:
    """Replace a file, once the new one is whole."""
    target, threads = Path(path).expanduser(), thread_request(n_jobs)
    check_word2vec_suffix(target)
    model.check_word2vec_words()
    with replacing(target) as file, through_compression(file, target, "w") as stream:
        model.write_word2vec(binary, stream.write, threads)
