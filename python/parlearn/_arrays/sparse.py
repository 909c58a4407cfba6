"""The stored entries of a SciPy sparse matrix, checked before SciPy's unchecked loops see them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .ids import MAX_IDS, Codes


def stored_entries(matrix: Any) -> tuple[Codes, Codes, NDArray[Any]]:
    """Return new arrays of rows and columns, and the values (maybe a view), in storage order."""
    if matrix.ndim != 2 or max(matrix.shape) > MAX_IDS:
        raise ValueError(
            f"The sparse matrix must have two dimensions of at most {MAX_IDS:,}, not shape {matrix.shape}."
        )
    if matrix.format == "lil":
        lengths = list(map(len, matrix.rows))
        if len(lengths) != matrix.shape[0] or lengths != list(map(len, matrix.data)):
            raise ValueError("The sparse matrix has rows whose indices and values differ in number.")
        matrix = matrix.tocsr()
    if matrix.format in ("csr", "csc", "bsr"):
        _check_compressed(matrix)
    if matrix.format in ("csr", "csc"):
        count = matrix.indptr[-1]
        major = np.repeat(np.arange(len(matrix.indptr) - 1, dtype=np.int32), np.diff(matrix.indptr))
        minor = matrix.indices[:count].astype(np.int32)
        rows, columns = (major, minor) if matrix.format == "csr" else (minor, major)
        return rows, columns, matrix.data[:count]
    entries = matrix if matrix.format == "coo" else matrix.tocoo()
    if not len(entries.row) == len(entries.col) == len(entries.data):
        raise ValueError("The sparse matrix has indices and values that differ in number.")
    _check_range(entries.row, matrix.shape[0])
    _check_range(entries.col, matrix.shape[1])
    return entries.row.astype(np.int32), entries.col.astype(np.int32), entries.data


def _check_compressed(matrix: Any) -> None:
    block = matrix.blocksize if matrix.format == "bsr" else (1, 1)
    n_major, n_minor = matrix.shape[0] // block[0], matrix.shape[1] // block[1]
    if matrix.format == "csc":
        n_major, n_minor = n_minor, n_major
    offsets = matrix.indptr
    if len(offsets) != n_major + 1 or offsets[0] != 0:
        raise ValueError(f"The sparse matrix needs {n_major + 1} offsets (indptr), starting at 0.")
    falls = offsets[1:] < offsets[:-1]
    if falls.any():
        raise ValueError(f"The sparse matrix's offsets (indptr) fall at position {falls.argmax() + 1}.")
    if offsets[-1] > min(len(matrix.indices), len(matrix.data)):
        raise ValueError("The sparse matrix's offsets (indptr) run past its stored entries.")
    _check_range(matrix.indices[: offsets[-1]], n_minor)


def _check_range(indices: NDArray[Any], size: int) -> None:
    if len(indices) and (indices.min() < 0 or indices.max() >= size):
        at = ((indices < 0) | (indices >= size)).argmax()
        raise ValueError(
            f"The sparse matrix's index {indices[at]} at position {at} is out of range (0 to {size - 1})."
        )
