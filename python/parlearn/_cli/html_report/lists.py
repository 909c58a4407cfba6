"""What the report shows of a model's lists: their bias towards popular items, and a few users' own."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._tables.vocabulary import normalize_name
from ...recommend import Interactions

MAX_USERS = 2000  # whose lists are examined
_TIERS = (0.01, 0.1)  # the most popular shares of the items
_HISTORY_QUANTILES = (0.25, 0.5, 0.75, 0.9)
_MAX_SHOWN = 10
_TITLE_NAMES = ("title", "name", "description")


class Item(NamedTuple):
    """A line of a history or of a list."""

    id: Any
    value: float | None = None
    is_hit: bool = False
    reason: str | None = None
    because: Any = None


class Example(NamedTuple):
    """One user's latest items, list and held-out items."""

    user: Any
    n_history: int
    history: list[Item]
    listed: list[Item]
    n_held_out: int
    held_out: list[Item]


class Sample:
    """A fixed sample of the users who have a like in training, and a relevant held-out item."""

    def __init__(self, train: Interactions, test: Interactions, exclude_seen: bool, min_value: float | None):
        self._train, self._exclude_seen = train, exclude_seen
        future = test.to_frame()
        is_relevant = future["value"] > 0 if min_value is None else future["value"] >= min_value
        has_likes = np.bincount(train._users, train._values > 0) > 0
        future = future[is_relevant & future["user"].isin(train.user_ids[has_likes])]
        if exclude_seen:
            rows = pd.Index(train.user_ids).get_indexer(pd.Index(future["user"])).astype(np.int64)
            columns = pd.Index(train.item_ids).get_indexer(pd.Index(future["item"]))
            seen = train._users.astype(np.int64) * train.n_items + train._items
            future = future[(columns < 0) | ~np.isin(rows * train.n_items + columns, seen)]
        users = np.random.default_rng(0).permutation(future["user"].unique())[:MAX_USERS]
        self.users, self._future = users, future[future["user"].isin(users)]
        popular_first = np.argsort(-np.bincount(train._items), kind="stable")
        self._ranking = pd.Index(train.item_ids[popular_first])
        self.tier_ends = [int(np.ceil(share * train.n_items)) for share in _TIERS]

    def held_out_tiers(self) -> list[float]:
        """Return the share of the held-out events in each tier of popularity."""
        return self._tiers(self._future["item"])

    def listed_tiers(self, model: Any, k: int) -> list[float]:
        """Return the share of the places on a model's lists in each tier of popularity."""
        return self._tiers(model.recommend(self.users, k, exclude_seen=self._exclude_seen)["item"])

    def examples(self, model: Any, k: int) -> list[Example]:
        """Show users with short to long histories. How well their lists did has no say in the choice."""
        rows = pd.Index(self._train.user_ids).get_indexer(pd.Index(self.users))
        by_length = rows[np.argsort(np.bincount(self._train._users)[rows], kind="stable")]
        chosen = dict.fromkeys(by_length[int(share * len(rows))] for share in _HISTORY_QUANTILES)
        return [self._example(model, row, min(k, _MAX_SHOWN)) for row in chosen]

    def _example(self, model: Any, row: int, k: int) -> Example:
        user = self._train.user_ids.item(row)
        past = self._train[self._train._users == row].to_frame()
        past = (past.sort_values("time", kind="stable") if "time" in past else past)[::-1]
        future = self._future[self._future["user"] == user]
        lists = model.recommend(user, k, exclude_seen=self._exclude_seen, explain=True)
        hits = set(future["item"]) & set(lists["item"])

        def events(frame: pd.DataFrame, marked: set[Any]) -> list[Item]:
            shown = frame[:_MAX_SHOWN]
            return [
                Item(item, value if self._train._has_values else None, item in marked)
                for item, value in zip(shown["item"], shown["value"], strict=True)
            ]

        listed = [
            Item(line["item"], None, line["item"] in hits, line["reason"], line["because"])
            for line in lists.astype(object).where(lists.notna(), None).to_dict("records")
        ]
        hits_first = future.iloc[np.argsort(~future["item"].isin(hits).to_numpy(), kind="stable")]
        return Example(user, len(past), events(past, set()), listed, len(future), events(hits_first, hits))

    def _tiers(self, items: Any) -> list[float]:
        places: NDArray[np.intp] = self._ranking.get_indexer(items)
        tiers = np.where(places < 0, len(_TIERS) + 1, np.searchsorted(self.tier_ends, places, side="right"))
        return [*(np.bincount(tiers, minlength=len(_TIERS) + 2) / max(len(tiers), 1)).tolist()]


def titles_of(catalog: pd.DataFrame | None) -> dict[str, str]:
    """Map ids, as text, to a column that is named like a title, or else to the most varied one of text."""
    if catalog is None:
        return {}
    texts = [name for name in catalog if pd.api.types.infer_dtype(catalog[name]) == "string"]
    named = [name for word in _TITLE_NAMES for name in texts if normalize_name(str(name)).endswith(word)]
    varied = sorted(texts, key=lambda name: -catalog[name].nunique())
    # A brand's name repeats, as a title does not.
    usable = [name for name in (*named, *varied) if 2 * catalog[name].nunique() > catalog[name].count()]
    return {str(item): title for item, title in catalog[usable[0]].dropna().items()} if usable else {}
