"""Filters that are prepared once, for many requests."""

from __future__ import annotations

import copy
from typing import Any

from .. import _core
from ._fitted import Fitted


class ItemFilter:
    """A set of items from a recommender's ``item_filter``, to pass as ``among``. ``len`` counts them.

    Another model that is given it, such as one with a newer catalogue, applies its arguments afresh.
    """

    def __init__(self, fitted: Fitted, among: Any, exclude: Any, where: Any, n_jobs: int) -> None:
        self._within = among if isinstance(among, ItemFilter) else None
        self._ids = [
            None if ids is None or ids is self._within else fitted.items.convert(ids).copy()
            for ids in (among, exclude)
        ]
        if isinstance(where, dict):  # an iterator can be read only once
            where = {key: list(each) if hasattr(each, "__next__") else each for key, each in where.items()}
        self._where = copy.deepcopy(where)
        self._latest: tuple[_core.Recommender, _core.PreparedFilter] | None = None
        self._size = len(self._prepared(fitted, n_jobs))

    def __len__(self) -> int:
        return self._size

    def __repr__(self) -> str:
        return f"<ItemFilter of {self._size:,} items>"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_latest": None}

    def _prepared(self, fitted: Fitted, n_jobs: int) -> _core.PreparedFilter:
        latest = self._latest
        if latest is None or latest[0] is not fitted.model:
            among, exclude = (None if ids is None else fitted.items.look_up(ids) for ids in self._ids)
            where = [_core.Condition(*each) for each in fitted.conditions(self._where)]
            within = None if self._within is None else self._within._prepared(fitted, n_jobs)
            latest = fitted.model, fitted.model.item_filter(among, exclude, where, within, n_jobs)
            self._latest, self._size = latest, len(latest[1])
        return latest[1]
