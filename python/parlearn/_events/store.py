"""The arrays behind ``Interactions``, on which splits and the exchange between ranks work."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arrays.arrow import Mask
from .._arrays.duplicates import Duplicates, Repeats, merge_repeats, report_repeats
from .._arrays.ids import Codes, Encoded, Ids, drop_unused
from .._arrays.occurrences import Rows, ones, time_kind
from .._ranks.group import Allgather, Group, allgather_local
from .._support.messages import Message, Option
from .._support.parameters import as_flag, thread_request

_Self = TypeVar("_Self", bound="EventStore")
_NO_COLUMNS: Mapping[str, str | int] = MappingProxyType({})


class EventStore:
    """Events, one for each (user, item) pair, and the occurrences that were merged into them."""

    _users: Codes
    _items: Codes
    _user_ids: Ids
    _item_ids: Ids
    _values: NDArray[Any]
    _has_values: bool
    _are_counts: bool  # they add up, to no less than 0
    _matrix_shape: tuple[int, int] | None
    _times: NDArray[Any] | None  # of the occurrences
    _ordered = False
    # The occurrences, unless they are the events themselves. With neither times nor an order: the events with
    # their totals, if some are below 0.
    _rows: Rows | None = None
    _duplicates: Duplicates = "last"  # how the occurrences merge
    _columns = _NO_COLUMNS
    # If this is the training side of a split that was not by time, what the other side holds.
    _held_out: Literal["random", "last"] | None = None
    _cut: Any = None  # if this is the test side of a split by time, where it starts: a number or a Timestamp
    _group: Group | None = None  # if this is one rank's part, with all the events of its users

    def __len__(self) -> int:
        return len(self._users)

    @classmethod
    def _from_encoded(
        cls: type[_Self],
        users: Encoded,
        items: Encoded,
        values: NDArray[Any] | None,
        times: NDArray[Any] | None,
        *,
        are_counts: bool = False,
        ordered: bool = False,
        columns: Mapping[str, str | int] = _NO_COLUMNS,
    ) -> _Self:
        """Take over checked arrays. For counts, or if pairs may repeat, `_merge_repeats` must follow."""
        data = cls.__new__(cls)
        data._set_state(users, items, values, times, are_counts)
        data._ordered, data._columns = as_flag(ordered, "ordered"), dict(columns)
        return data

    def _set_state(
        self,
        users: Encoded,
        items: Encoded,
        values: NDArray[Any] | None,
        times: NDArray[Any] | None,
        are_counts: bool = False,
    ) -> None:
        self._users, self._user_ids = users
        self._items, self._item_ids = items
        for name, column in (("items", self._items), ("values", values), ("times", times)):
            if column is not None and len(column) != len(self):
                raise ValueError(
                    f"The columns differ in length: {len(self):,} users, {len(column):,} {name}."
                )
        self._values = ones(len(self)) if values is None else values
        self._has_values = values is not None
        self._are_counts = are_counts or values is None
        self._duplicates = "sum" if self._are_counts else "last"
        self._times = times
        self._matrix_shape = None

    @property
    def _events(self) -> Rows:
        are_ones = not self._has_values and self._values.strides == (0,)
        return Rows(self._users, self._items, None if are_ones else self._values)

    @property
    def _occurrences(self) -> Rows:
        """The rows that `_times` belong to."""
        return self._rows or self._events

    @property
    def _n_occurrences(self) -> int:
        """With neither times nor an order, each event is one."""
        return len(self._occurrences.users)

    @property
    def _time_kind(self) -> _core.TimeKind:
        return time_kind(self._times, self._ordered)

    @property
    def _has_order(self) -> bool:
        return self._ordered or self._times is not None

    @property
    def _allgather(self) -> Allgather:
        return self._group.allgather if self._group else allgather_local

    def _pairs(self) -> tuple[Ids, Ids]:
        return self._user_ids[self._users], self._item_ids[self._items]

    def _pair_at(self, row: int) -> tuple[int | str, int | str]:
        return self._user_ids.item(self._users[row]), self._item_ids.item(self._items[row])

    def _merge_repeats(self, duplicates: Duplicates | None, n_jobs: int | None = None) -> None:
        """Leave one event for each pair, where its last row stood."""
        repeats = self._find_repeats(duplicates, n_jobs)
        if repeats:
            report_repeats(
                duplicates, self._are_counts, repeats.n_rows, self._pair_at(repeats.first), repeats.first
            )
        self._keep_pairs(repeats)

    def _find_repeats(self, duplicates: Duplicates | None, n_jobs: int | None) -> Repeats | None:
        if duplicates is not None and duplicates != "error":
            self._duplicates = duplicates
            self._are_counts &= duplicates == "sum"
        return merge_repeats(self._events, self._times, self._duplicates, n_jobs)

    def _keep_pairs(self, repeats: Repeats | None) -> None:
        if repeats:
            self._rows = self._events if self._has_order else None
            self._set_events(repeats.pairs)
        if self._are_counts and self._has_values and self._values.min(initial=0) < 0:
            self._rows = self._occurrences
            self._values = np.maximum(self._values, 0)

    def _set_events(self, events: Rows) -> None:
        self._users, self._items = events.users, events.items
        self._values = ones(len(self)) if events.values is None else events.values

    def _event_of_occurrences(self) -> NDArray[np.int64]:
        """Return the position of each occurrence's pair."""
        # Pairs are numbered in the order of their last rows, which here are the events.
        rows = self._occurrences
        users, items = np.concatenate([rows.users, self._users]), np.concatenate([rows.items, self._items])
        return _core.number_pairs(users, items, thread_request(None))[: len(rows.users)]

    def _latest_times(self) -> NDArray[Any] | None:
        if self._times is None or self._rows is None:
            return self._times
        events, latest = self._event_of_occurrences(), np.empty(len(self), self._times.dtype)
        latest[events] = self._times
        number = np.float64 if latest.dtype.kind == "f" else np.int64
        np.maximum.at(latest.view(number), events, self._times.view(number))
        return latest

    def _subset(self: _Self, positions: slice | NDArray[Any]) -> _Self:
        """Select events, with their occurrences, which keep their order."""
        events = self._events.take(positions)
        if isinstance(positions, slice):
            is_in_order = (positions.step or 1) > 0
        else:
            is_in_order = positions.dtype == bool or bool((np.diff(positions % max(len(self), 1)) > 0).all())
        if self._rows is None and (is_in_order or not self._has_order):
            return self._with_rows(events, None if self._times is None else self._times[positions])
        kept = np.zeros(len(self), bool)
        kept[positions] = True
        if self._rows is not None:
            kept = kept[self._event_of_occurrences()]
        rows = self._occurrences.take(kept)
        subset = self._with_rows(rows, None if self._times is None else self._times[kept])
        subset._rows = subset._events
        users, items = drop_unused(events.users, self._user_ids), drop_unused(events.items, self._item_ids)
        subset._set_events(Rows(users[0], items[0], events.values))
        return subset

    def _with_rows(self: _Self, rows: Rows, times: NDArray[Any] | None) -> _Self:
        """Make events of this kind from some of these rows, with only the ids that they use."""
        users, items = drop_unused(rows.users, self._user_ids), drop_unused(rows.items, self._item_ids)
        data = self._from_encoded(
            users, items, rows.values, times, ordered=self._ordered, columns=self._columns
        )
        data._has_values, data._are_counts = self._has_values, self._are_counts
        data._duplicates = self._duplicates
        return data

    def _as_part(self, side: _Self) -> _Self:
        side._group = self._group
        return side

    def _merged_side(self: _Self, kept: Mask) -> _Self:
        side = self._with_rows(
            self._occurrences.take(kept), None if self._times is None else self._times[kept]
        )
        side._keep_pairs(side._find_repeats(None, None) if self._n_occurrences > len(self) else None)
        return self._as_part(side)

    def _require_order(self, action: str) -> None:
        if not self._has_order:
            lacking = f"{action} needs times, and these interactions have none. "
            cure = "If each user's rows are in the order in which they happened, read them with "
            raise ValueError(Message(lacking, cure, Option("ordered", True), "."))
