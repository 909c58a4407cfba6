"""The Matrix Market coordinate format: its preamble, and the meaning of its entries."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._ranks.group import Allgather
from .._support.messages import LineError, RowError
from .layout import Layout
from .records import WHITESPACE, Syntax, split_records
from .sources import Source
from .text_table import TextTable

_BANNER = re.compile(
    r"%+MatrixMarket\s+matrix\s+coordinate\s+(real|double|(?:unsigned-)?integer|pattern)\s+"
    r"(general|symmetric|skew-symmetric)",
    re.I,
)
_SIZE = re.compile(r"\d{1,100}")
_MIRROR_SIGNS = {"general": 0, "symmetric": 1, "skew-symmetric": -1}  # entry (j, i) over (i, j); 0 for none


def is_matrix_market(source: Source) -> bool:
    """Go by the first line."""
    return re.match("%+MatrixMarket", source.head, re.I) is not None


class MatrixTable(TextTable):
    """The listed entries: a row, a column and any value."""

    def __init__(self, source: Source) -> None:
        banner, syntax = _BANNER.match(source.head), Syntax(WHITESPACE, "none", "%")
        if banner is None:
            raise LineError(
                "only real, integer and pattern Matrix Market files in coordinate form are read.", 1
            )
        records = [record for record in split_records(source.head, syntax) if not record.is_commented]
        if not records or len((size := records[0]).fields) != 3 or not all(map(_SIZE.fullmatch, size.fields)):
            raise LineError("expected the numbers of rows, columns and entries.", size.line if records else 1)
        *self.shape, self._n_entries = map(int, size.fields)
        self.mirror_sign = _MIRROR_SIGNS[banner[2].lower()]
        width = 2 if banner[1].lower() == "pattern" else 3
        super().__init__(source, Layout(syntax, width, None, records[1:], size.line + 1), "one entry")

    def entries(
        self, rows: NDArray[Any], columns: NDArray[Any], values: NDArray[Any] | None, allgather: Allgather
    ) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None, NDArray[np.intp] | None]:
        """Check the entries, and count them from 0 as SciPy does. Each is followed by any that it implies.

        The last array gives the listed entry behind each, if some are implied.
        """
        if (n_listed := sum(allgather(len(rows)))) != self._n_entries:
            raise ValueError(
                f"{self.source.name}: The size line promises {self._n_entries:,} entries, but there are "
                f"{n_listed:,}."
            )
        for what, numbers, size in zip(("row", "column"), (rows, columns), self.shape, strict=True):
            if (outside := (numbers < 1) | (numbers > size)).any():
                at = int(outside.argmax())
                raise RowError(f"the {what} number {numbers[at]} is not between 1 and {size}.", at)
        if not self.mirror_sign:
            return rows - 1, columns - 1, values, None
        origins = np.repeat(np.arange(len(rows)), 1 + (rows != columns))
        is_implied, rows, columns = np.diff(origins, prepend=-1) == 0, rows[origins] - 1, columns[origins] - 1
        if values is not None:
            values = values[origins] * np.where(is_implied, self.mirror_sign, 1)
        return np.where(is_implied, columns, rows), np.where(is_implied, rows, columns), values, origins
