"""The histories that a caller gives to `recommend_for` and `recommend_for_each`."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays.ids import Codes, Ids
from .._support.messages import show, warn
from ._fitted import IdTable, is_sequence


def flatten_histories(histories: Any, items: IdTable) -> tuple[NDArray[np.int64], Ids]:
    """Return where each history starts and ends, and the ids of all in one array."""
    if isinstance(histories, Mapping) or not is_sequence(histories):
        raise TypeError(
            "histories must be a sequence with a list of item ids for each user, or Interactions, "
            f"not {type(histories).__name__}."
        )
    rows = [row if type(row) is list else _as_list(row, place) for place, row in enumerate(histories)]
    offsets = np.zeros(len(rows) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, rows), np.int64, len(rows)), out=offsets[1:])
    return offsets, items.convert(list(chain.from_iterable(rows)))


def _as_list(history: Any, place: int) -> list[Any]:
    if isinstance(history, Mapping) or not is_sequence(history):
        raise TypeError(
            f"histories[{place}] must be a list of item ids, not {show(history)}. For one history, "
            "use recommend_for; for values, pass Interactions."
        )
    return list(history.tolist() if hasattr(history, "tolist") else history)


def warn_of_unknown(ids: Ids, indices: Codes) -> None:
    """Say how many of these items the model does not know."""
    is_unknown = indices < 0
    if n_unknown := np.count_nonzero(is_unknown):
        warn(
            f"Left out {n_unknown:,} of {len(ids):,} items as unknown to the model, "
            f"such as {show(ids.item(is_unknown.argmax()))}."
        )
