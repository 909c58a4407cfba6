"""Reading LETOR and SVMlight files. scikit-learn parses the lines."""

import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.datasets import load_svmlight_file

from .._support.parameters import as_flag, as_integer
from .._tables.compression import COMPRESSED_SUFFIXES, DECOMPRESSION_ERRORS, through_compression

_FORM = "a line is 'GRADE qid:INTEGER INDEX:VALUE ...'"


class _Lines:
    """A file as scikit-learn reads it, which knows the line being parsed and insists on its query id."""

    def __init__(self, stream: Iterable[str]) -> None:
        self._stream = stream
        self.current: int | None = None

    def __iter__(self) -> Iterator[bytes]:
        for number, line in enumerate(self._stream, 1):
            self.current = number
            content = line.partition("#")[0]
            if fields := content.split(None, 2):
                if len(fields) < 2 or not fields[1].startswith("qid:"):
                    raise ValueError("the second field is not a query id")
                if "_" in content:  # Python would read 1_0 as 10
                    raise ValueError("a number holds an underscore")
                yield content.encode()
        self.current = None

    def read(self) -> bytes:
        """Return the lines at once. scikit-learn tells a file from a path by this method."""
        return b"\n".join(self)


def read_letor(
    path: str | os.PathLike[str], *, n_features: int | None = None, zero_based: bool = False
) -> tuple["sp.csr_array[Any]", NDArray[np.float64], NDArray[np.int64]]:
    """Read a file whose lines are ``GRADE qid:QUERY INDEX:VALUE ... # comment``.

    Parameters
    ----------
    path : str or path-like
        Compressed if it ends in ``.gz``, ``.bz2``, ``.xz`` or ``.zip``.
    n_features : int, optional
        If omitted, up to the file's highest index. Give the training data's when reading test data.
    zero_based : bool, default=False
        Indices start at 0 rather than at 1.

    Returns
    -------
    X : scipy.sparse.csr_array of shape (n_documents, n_features)
    y : ndarray of shape (n_documents,)
    qid : ndarray of shape (n_documents,)

    Raises
    ------
    ValueError
        If the file is malformed or has no rows. The message gives the line and the cause.
    """
    width = None if n_features is None else as_integer(n_features, "n_features")
    zero_based = as_flag(zero_based, "zero_based")
    local, lines = Path(path).expanduser(), _Lines(())
    with local.open("rb") as file:
        try:
            with (
                through_compression(file, local, "r") as binary,
                io.TextIOWrapper(binary, "utf-8-sig", errors="replace") as stream,
            ):
                lines = _Lines(stream)
                X, y, qid = load_svmlight_file(lines, n_features=width, zero_based=zero_based, query_id=True)
        except (ValueError, OverflowError) as error:
            if lines.current is None:
                raise ValueError(f"{path}: {error}") from None
            cause = str(error).rstrip(".")
            advice = "if indices start at 0, pass zero_based=True" if "index 0 " in cause else _FORM
            raise ValueError(f"{path}, line {lines.current}: {cause}; {advice}.") from None
        except DECOMPRESSION_ERRORS as error:
            if local.suffix.lower() not in COMPRESSED_SUFFIXES:
                raise
            raise ValueError(f"{path} is truncated, corrupt or not a {local.suffix} file: {error}") from None
    if not len(y):
        raise ValueError(f"{path}: The file has no rows of data.")
    return sp.csr_array(X), y, qid
