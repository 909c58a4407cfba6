"""Columns of UTF-8 cells, held at a fixed width so that no row costs a Python object."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import _core
from .ids import Codes

Cells = NDArray[Any]

# Whole 8-byte words. Longer cells are kept as bytes objects, so that one outlier cannot inflate a column.
_WIDTHS = (8, 16, 24, 40, 72)


def cell_dtype(length: int) -> np.dtype[Any]:
    """Choose the storage for cells of up to ``length`` bytes."""
    return np.dtype(next((f"S{width}" for width in _WIDTHS if width >= length), "O"))


def pack_cells(texts: Any) -> Cells:
    """Encode a sequence of ``str``."""
    cells = [text.encode() for text in texts]
    return np.array(cells, cell_dtype(max(map(len, cells), default=0)))


def cell_bytes(cells: Cells) -> NDArray[np.uint8]:
    """View fixed-width cells as a matrix of bytes, padded with zeros."""
    return cells.view(np.uint8).reshape(len(cells), cells.itemsize)


def distinct_cells(cells: Cells) -> tuple[Codes, Cells]:
    """Factorize cells, numbering them in order of first appearance."""
    if cells.dtype == object:
        codes, distinct = pd.factorize(cells)
        return codes.astype(np.int32), distinct
    numbers, firsts = _core.distinct_rows(cell_bytes(cells).view(np.uint64))
    return numbers, cells[firsts]
