"""One call's options for its lists, and the frame that it returns."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from .._support.parameters import as_flag, as_integer
from ._filters import ItemFilter
from ._fitted import Fitted, is_sequence
from ._results import as_column, as_frame

_REASONS = ("taste", "similar", "next", "again", "trending", "content", None)  # as in C++
_OWN_COLUMNS = {"user", "source", "item", "score", "rank", "cold", "reason", "because"}


class ListRequest:
    """Checks the arguments that all lists share. ``arguments`` ends a call of the model."""

    def __init__(
        self,
        fitted: Fitted,
        n_jobs: int,
        n: int,
        exclude_seen: bool = False,
        among: Any = None,
        exclude: Any = None,
        where: Any = None,
        max_per: Any = None,
        show: Any = None,
        explain: bool = False,
    ) -> None:
        self.fitted, self.n = fitted, as_integer(n, "n")
        self._explain = as_flag(explain, "explain")
        prepared = None
        if isinstance(among, ItemFilter):
            among, prepared = None, among._prepared(fitted, n_jobs)
        if conditions := fitted.conditions(where):
            prepared = fitted.narrow(conditions, prepared, n_jobs)
        options = (
            self.n,
            as_flag(exclude_seen, "exclude_seen"),
            None if among is None else fitted.items.find(among),
            None if exclude is None else fitted.items.find(exclude),
            prepared,
            [] if max_per is None or max_per == {} else fitted.catalog("max_per").limits(max_per),
            self._explain,
        )
        self.arguments = options, n_jobs
        shown = () if show is None else show if is_sequence(show) else [show]
        self._shown = [fitted.catalog("show").name(column, "show") for column in shown]

    def frame(self, found: Any, has_cold: bool = True, **first: Any) -> pd.DataFrame:
        """Make the frame of the model's columns. ``first`` go before the others, or in place of ``item``."""
        _, items, scores, ranks, cold, reasons, because, _ = found
        ids = self.fitted.items.column
        columns = first if "item" in first else first | {"item": ids.take(items)}
        columns |= {"score": scores, "rank": ranks}
        if has_cold:
            columns["cold"] = cold
        for name in self._shown:
            label = name
            while label in _OWN_COLUMNS or (label != name and label in self._shown):
                label = f"catalog_{label}"
            columns[label] = _take(self.fitted.catalog("show").by_item(name), items)
        if self._explain:
            columns["reason"] = _reason_names().take(reasons)
            if ids.dtype == np.int64:
                columns["because"] = pd.arrays.IntegerArray(ids.take(because), because < 0)
            else:
                columns["because"] = _take(ids, because)
        return as_frame(**columns)


@cache
def _reason_names() -> Any:
    return as_column(np.array(_REASONS, object))


def _take(cells: Any, places: Any) -> Any:
    """Take cells, with a missing one for -1."""
    if places.min(initial=0) >= 0:
        return cells.take(places)
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "ib":
        cells = pd.array(cells)
    return pd.api.extensions.take(cells, places, allow_fill=True)
