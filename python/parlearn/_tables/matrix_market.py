"""The Matrix Market coordinate format: its preamble, and the meaning of its entries."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._group import Gather, alone
from .layout import Layout
from .messages import RowError
from .records import WHITESPACE, LineError, split_records

_BANNER = re.compile(
    r"%%MatrixMarket\s+matrix\s+coordinate\s+(real|double|integer|pattern)\s+(general|symmetric|skew-symmetric)",
    re.I,
)
_SIZE = re.compile(r"\d{1,100}")
_MIRROR_SIGNS = {"general": 0, "symmetric": 1, "skew-symmetric": -1}


class Preamble(NamedTuple):
    """What a Matrix Market file says about itself."""

    layout: Layout
    shape: tuple[int, int]
    n_entries: int
    mirror_sign: int  # entry (j, i) is this times entry (i, j); 0 if it is listed in its own right


def read_preamble(head: str) -> Preamble | None:
    """Read the banner and the size line; None if this is no Matrix Market file."""
    if head[:14].lower() != "%%matrixmarket":
        return None
    banner = _BANNER.match(head)
    if banner is None:
        raise LineError("only real, integer and pattern Matrix Market files in coordinate form are read.", 1)
    records = (record for record in split_records(head, WHITESPACE) if not record.fields[0].startswith("%"))
    size, first = next(records, None), next(records, None)
    if size is None or len(size.fields) != 3 or not all(map(_SIZE.fullmatch, size.fields)):
        raise LineError("expected the numbers of rows, columns and entries.", size.line if size else 1)
    n_rows, n_columns, n_entries = map(int, size.fields)
    layout = Layout(WHITESPACE, 2 if banner[1].lower() == "pattern" else 3, None, [first] if first else [])
    return Preamble(layout, (n_rows, n_columns), n_entries, _MIRROR_SIGNS[banner[2].lower()])


def matrix_entries(
    preamble: Preamble,
    rows: NDArray[Any],
    columns: NDArray[Any],
    values: NDArray[Any] | None,
    gather: Gather = alone,
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]:
    """Check the listed entries, count them from 0 as SciPy does, and add those that symmetry implies."""
    if (n_listed := sum(gather(len(rows)))) != preamble.n_entries:
        raise ValueError(
            f"The size line promises {preamble.n_entries:,} entries, but there are {n_listed:,}."
        )
    for what, numbers, size in zip(("row", "column"), (rows, columns), preamble.shape, strict=True):
        outside = (numbers < 1) | (numbers > size)
        if outside.any():
            at = int(outside.argmax())
            raise RowError(f"the {what} number {numbers[at]} is not between 1 and {size}.", at)
    if preamble.mirror_sign:
        off = rows != columns
        rows, columns = np.concatenate([rows, columns[off]]), np.concatenate([columns, rows[off]])
        if values is not None:
            values = np.concatenate([values, preamble.mirror_sign * values[off]])
    return rows - 1, columns - 1, values
