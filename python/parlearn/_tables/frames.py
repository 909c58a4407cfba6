"""The columns of a pandas frame, or of any other that narwhals knows."""

from functools import partial
from typing import Any

import narwhals as nw
import pandas as pd

from .columns import Chosen, Wanted, choose_columns
from .vocabulary import EVENTS, Vocabulary

_SAMPLE_ROWS = 200


def is_frame(table: Any) -> bool:
    """Tell whether ``table`` is a data frame, eager or lazy."""
    if isinstance(table, pd.DataFrame):
        return True
    return isinstance(nw.from_native(table, pass_through=True), nw.DataFrame | nw.LazyFrame)


def sample_cells(frame: pd.DataFrame, position: int) -> list[str]:
    """List a column's first cells as text, less the missing ones."""
    column = frame.iloc[:_SAMPLE_ROWS, position].dropna()
    return [str(int(cell) if isinstance(cell, bool) else cell) for cell in column.tolist()]


def choose_frame_columns(head: pd.DataFrame, wanted: Wanted, vocabulary: Vocabulary) -> Chosen:
    """Find the columns from a frame's names and first rows."""
    names = [str(name) for name in head.columns]
    return choose_columns(names, len(names), partial(sample_cells, head), wanted, vocabulary)


def frame_columns(frame: Any, wanted: Wanted, vocabulary: Vocabulary = EVENTS) -> list[Any]:
    """Return the user, item, value and time columns; the last two may be None."""
    if isinstance(frame, pd.DataFrame):
        in_index = vocabulary.named_roles([str(name) for name in frame.index.names]) & {"user", "item"}
        if in_index - vocabulary.named_roles([str(name) for name in frame.columns]):  # as groupby leaves them
            frame = frame.reset_index()
        return [
            None if at is None else frame.iloc[:, at]
            for at in choose_frame_columns(frame, wanted, vocabulary)
        ]
    if not is_frame(frame):
        raise TypeError(f"Expected a data frame, not {type(frame).__name__}.")
    table = nw.from_native(frame)
    if isinstance(table, nw.LazyFrame):
        table = table.collect()
    head = pd.DataFrame(table.head(_SAMPLE_ROWS).to_dict(as_series=False), dtype=object)
    return [
        None if at is None else table.get_column(table.columns[at]).to_numpy()
        for at in choose_frame_columns(head, wanted, vocabulary)
    ]
