"""A pandas frame, or any other that narwhals knows, as a table."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

from .._arrays.arrow import as_arrow, as_plain_array, is_text
from .._ranks.group import Group
from .columns import sample_of
from .table import SAMPLE_ROWS, Block, Blocks, Place, Table
from .vocabulary import Vocabulary

_BLOCK_ROWS = 1 << 18  # large enough to amortise the Python calls for a block; not tuned


def is_frame(table: Any) -> bool:
    """Return whether ``table`` is a data frame, eager or lazy."""
    if isinstance(table, pd.DataFrame):
        return True
    if isinstance(table, np.ndarray | list) or sp.issparse(table):
        return False  # narwhals takes longer to say so than a small query does
    return isinstance(nw.from_native(table, pass_through=True), nw.DataFrame | nw.LazyFrame)


class FrameTable(Table):
    """Ids in pandas' index, where ``groupby`` leaves them, are columns too."""

    names: list[str]

    def __init__(self, frame: Any, vocabulary: Vocabulary) -> None:
        if isinstance(frame, pd.DataFrame):
            in_index = vocabulary.named_roles(list(map(str, frame.index.names))) & {"user", "item"}
            if in_index - vocabulary.named_roles(list(map(str, frame.columns))):
                frame = frame.reset_index()
        elif is_frame(frame):
            frame = nw.from_native(frame)
            frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
        else:
            raise TypeError(f"Expected a data frame, not {type(frame).__name__}.")
        self._frame, self.names = frame, list(map(str, frame.columns))
        self.width = len(self.names)
        self._columns: dict[int, Any] = {}

    def column(self, position: int, rows: slice = slice(None)) -> Any:
        """Return a column as pandas or Arrow holds it."""
        if not isinstance(self._frame, pd.DataFrame):
            return as_plain_array(
                self._frame[rows].select(self._frame.columns[position]).to_arrow().column(0)
            )
        if position not in self._columns:  # by name is several times faster, which counts on a small frame
            frame, name = self._frame, self._frame.columns[position]
            is_plain = frame.columns.is_unique and isinstance(name, str)
            self._columns[position] = (frame[name] if is_plain else frame.iloc[:, position]).array
        return self._columns[position][rows]

    def sample(self, position: int) -> list[str]:
        return sample_of(as_arrow(self.column(position, slice(SAMPLE_ROWS))))

    def stores_text(self, position: int) -> bool:
        cells = as_arrow(self.column(position, slice(SAMPLE_ROWS)))
        return isinstance(cells, np.ndarray) or is_text(cells.type) or pa.types.is_null(cells.type)

    def blocks(self, positions: Sequence[int], group: Group | None) -> Blocks:
        columns = [as_arrow(self.column(position)) for position in positions]
        for start in range(0, len(self._frame), _BLOCK_ROWS):
            rows = [column[start : start + _BLOCK_ROWS] for column in columns]
            yield Block(rows.copy, partial(_locate, start), 0)


def _locate(start: int, row: int) -> Place:
    return Place(None, "position", start + row)
