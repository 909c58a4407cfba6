"""Building the data frames that lists are returned in. For one user, that costs more than the list itself."""

import importlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from .._arrays.ids import Ids

_from_blocks: Callable[..., pd.DataFrame] | None
try:
    _from_blocks = importlib.import_module("pandas.api.internals").create_dataframe_from_blocks
except ImportError:  # before pandas 3
    _from_blocks = None


def as_column(ids: Ids) -> Any:
    """Convert ids to the array that a data frame would store them in."""
    if ids.dtype != object:
        return ids
    try:
        return pd.Index(ids).values
    except UnicodeEncodeError:  # pandas' text type holds only valid Unicode
        return pd.array(ids, dtype=pd.StringDtype("python"))


def as_frame(**columns: Any) -> pd.DataFrame:
    """Take over new arrays of one length, without checking or copying them."""
    if _from_blocks is None:
        return pd.DataFrame(columns, copy=False)
    blocks = [
        (column[np.newaxis] if isinstance(column, np.ndarray) else column, np.array([place], np.intp))
        for place, column in enumerate(columns.values())
    ]
    rows = pd.RangeIndex(blocks[0][0].shape[-1])
    # A view, so that naming one frame's columns does not name every frame's.
    return _from_blocks(blocks, index=rows, columns=_labels(*columns).view())


@cache
def _labels(*names: str) -> Any:
    return pd.Index(names)
