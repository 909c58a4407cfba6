"""The ``Interactions`` container."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral
from types import MappingProxyType
from typing import Any, Literal, cast, overload

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from .. import _core
from .._group import Gather, Group, alone
from .._memory import require_numbering
from .._parameters import as_flag, thread_request
from . import splits
from .duplicates import Duplicates, Repeats, check_policy, merge_repeats, report_repeats
from .events import EventOptions, Events, Missing, checked_missing, frame_events
from .ids import Codes, Encoded, Ids, drop_unused, encode_ids
from .kinds import checked_weights
from .messages import Message, Option, RowError
from .occurrences import Rows, ones, time_kind
from .parts import deal_by_user
from .roles import ColumnKey, Wanted
from .scan import Resources
from .sources import DateOrder, Dialect
from .sparse import stored_entries
from .splits import Mask, Seed, Time
from .times import as_times
from .values import as_values

_NO_COLUMNS: Mapping[str, str | int] = MappingProxyType({})


class Interactions:
    """Events between users and items, merged into one for each pair.

    Indexing by a slice, positions or a mask gives those events, so scikit-learn's splitters work on it.
    Indexing by one position gives ``(user, item, value)``. With times or ``ordered=True``, every occurrence
    of a pair is kept too, for splits and for the model.

    Parameters
    ----------
    users, items : array-like of shape (n_events,)
        Ids: integers or text, kept exactly.
    values : array-like of shape (n_events,), optional
        Finite ratings, counts or weights. Left out, every value is 1.
    times : array-like of shape (n_events,), optional
        Numbers or dates.
    duplicates : {"last", "sum", "mean", "error"}, optional
        What becomes of a repeated pair. Left out, the last value is kept, by time if there are times, with a
        warning; without ``values``, repeats sum.
    ordered : bool, default=False
        Without times, each user's rows are in the order in which they happened.

    Examples
    --------
    >>> Interactions(["ann", "ann", "bob"], [7, 8, 7], [5, 3, 4])
    <Interactions: 3 events, 2 users, 2 items, values 3 to 5>
    """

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

    def __init__(
        self,
        users: Any,
        items: Any,
        values: Any = None,
        times: Any = None,
        *,
        duplicates: Duplicates | None = None,
        ordered: bool = False,
    ) -> None:
        check_policy(duplicates)
        self._ordered = as_flag(ordered, "ordered")
        self._adopt(*encode_columns(users, items, values), None if times is None else as_times(times))
        self._merge_repeats(duplicates)

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        *,
        user: ColumnKey = None,
        item: ColumnKey = None,
        value: ColumnKey = None,
        time: ColumnKey = None,
        event: ColumnKey = None,
        event_weights: Mapping[Any, float] | None = None,
        ordered: bool = False,
        missing: Missing = "skip",
        duplicates: Duplicates | None = None,
        date_order: DateOrder | None = None,
        n_jobs: int | None = None,
    ) -> Interactions:
        """Take events from a data frame.

        Parameters
        ----------
        frame : data frame
            From pandas, Polars, Arrow or another library that narwhals supports.
        user, item, value, time, event, event_weights, ordered, missing, duplicates, date_order, n_jobs
            As for `read_interactions`.

        Returns
        -------
        Interactions
        """
        check_policy(duplicates)
        options = EventOptions(
            dialect=Dialect(date_order=date_order).checked(),
            missing=checked_missing(missing),
            weights=checked_weights(event_weights),
        )
        events = frame_events(frame, Wanted(user, item, value, time, event), options, n_jobs)
        return cls._from_events(events, duplicates, ordered, Resources(n_jobs))

    @classmethod
    def from_sparse(cls, matrix: Any) -> Interactions:
        """Take the stored entries of a matrix, zeros included; repeated entries sum.

        Parameters
        ----------
        matrix : SciPy sparse matrix or array of shape (n_users, n_items)
            Every row and column number becomes an id, even if it has no entry.

        Returns
        -------
        Interactions
        """
        if not sp.issparse(matrix):
            raise TypeError(f"Expected a SciPy sparse matrix, not {type(matrix).__name__}.")
        rows, columns, stored = stored_entries(matrix)
        try:
            values = as_values(stored)
        except RowError as error:
            raise ValueError(
                f"At row {rows[error.row]}, column {columns[error.row]}: {error.cause}"
            ) from None
        n_rows, n_columns = map(int, cast(Any, matrix).shape)
        require_numbering(n_rows + n_columns, "users and items")
        users, items = (
            (rows, np.arange(n_rows, dtype=np.int64)),
            (columns, np.arange(n_columns, dtype=np.int64)),
        )
        data = cls._from_encoded(users, items, values, None)
        data._merge_repeats("sum")
        if stored.dtype == bool:  # to SciPy, True + True is True
            np.minimum(data._values, 1, out=data._values)
        data._matrix_shape = (n_rows, n_columns)
        return data

    @property
    def user_ids(self) -> Ids:
        """The distinct user ids, sorted and read-only."""
        return _read_only(self._user_ids)

    @property
    def item_ids(self) -> Ids:
        """The distinct item ids, sorted and read-only."""
        return _read_only(self._item_ids)

    @property
    def n_users(self) -> int:
        """The number of distinct users."""
        return len(self._user_ids)

    @property
    def n_items(self) -> int:
        """The number of distinct items."""
        return len(self._item_ids)

    @property
    def columns(self) -> dict[str, str | int]:
        """The column that each role came from: its name, or its position if there was no header."""
        return dict(self._columns)

    @property
    def shape(self) -> tuple[int]:
        """``(n_events,)``, by which scikit-learn knows to index this like an array."""
        return (len(self),)

    def to_csr(self) -> sp.csr_matrix[Any]:
        """Return the values as a matrix.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_users, n_items)
            Row ``r`` is ``user_ids[r]`` and column ``c`` is ``item_ids[c]``. Zeros stay stored.
        """
        return sp.csr_matrix((self._values, (self._users, self._items)), shape=(self.n_users, self.n_items))

    def to_frame(self, merged: bool = True) -> pd.DataFrame:
        """Return the events in order.

        Parameters
        ----------
        merged : bool, default=True
            False gives every occurrence, with its own value and time. It needs times or ``ordered=True``.

        Returns
        -------
        pandas.DataFrame
            Columns ``user``, ``item``, ``value`` and, if there are times, ``time``: a merged pair's latest.
        """
        if as_flag(merged, "merged"):
            rows, times = self._events, self._latest_times()
        else:
            self._require_order("Listing the occurrences")
            rows, times = self._occurrences, self._times
        values = ones(len(rows.users)) if rows.values is None else rows.values
        columns = {"user": self._user_ids[rows.users], "item": self._item_ids[rows.items], "value": values}
        return pd.DataFrame(columns if times is None else {**columns, "time": times})

    def split(
        self,
        test_size: float = 0.2,
        *,
        by: Literal["random", "user", "time", "last"] = "random",
        at: Time | None = None,
        random_state: Seed = None,
    ) -> tuple[Interactions, Interactions]:
        """Hold out some events for testing.

        On a part that was read with ``comm``, every rank must call it, and it splits the whole.

        Parameters
        ----------
        test_size : float or int, default=0.2
            A share of the events, or their number. With ``by="user"`` it applies to each user, and with
            ``by="time"`` it counts occurrences. ``at`` and ``by="last"`` do not use it.
        by : {"random", "user", "time", "last"}, default="random"
            ``"user"`` draws from each user's events: at least one, but never the only one left to train on.
            ``"time"`` holds out the latest occurrences, and ``"last"`` each user's last, unless it is the
            only one. These two never part equal times, and merge each side afterwards, so a pair may be on
            both.
        at : str, date, datetime or number, optional
            With ``by="time"``, hold out what happened at this time or later. A date with no zone is in UTC.
        random_state : int, Generator or RandomState, optional
            Fixes the draw.

        Returns
        -------
        train, test : Interactions
            Each keeps the events' order, and only the ids that it uses.
        """
        return splits.split(self, test_size, by, at, random_state)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_group"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_are_counts" not in state:  # an earlier release's pickle
            self._are_counts = not state["_has_values"]
            self._duplicates = "sum" if self._are_counts or state["_matrix_shape"] else "last"
        vars(self).update(state)

    def __len__(self) -> int:
        return len(self._users)

    @overload
    def __getitem__(self, key: int) -> tuple[int | str, int | str, float]: ...
    @overload
    def __getitem__(self, key: slice | list[int] | NDArray[Any] | tuple[Any, ...]) -> Interactions: ...
    def __getitem__(self, key: Any) -> Interactions | tuple[int | str, int | str, float]:
        if isinstance(key, tuple) and len(key) == 2 and key[1] is Ellipsis:  # scikit-learn's spelling
            key = key[0]
        if isinstance(key, Integral):
            row = int(key)
            user, item = self._user_ids.item(self._users[row]), self._item_ids.item(self._items[row])
            return user, item, float(self._values[row])
        if isinstance(key, slice):
            return self._subset(key)
        rows = np.asarray(key)
        if isinstance(key, tuple) or rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iub"):
            raise TypeError("Index Interactions by position, slice or mask; to_frame() gives the columns.")
        if rows.dtype != bool:
            rows = rows.astype(np.intp, copy=False)
            taken = np.zeros(len(self), bool)
            taken[rows] = True
            if np.count_nonzero(taken) < len(rows):
                raise ValueError("An event cannot be selected twice, since no pair may repeat.")
        return self._subset(rows)

    def __repr__(self) -> str:
        parts = [f"{len(self):,} events", f"{self.n_users:,} users", f"{self.n_items:,} items"]
        if self._has_values and len(self):
            parts.append(f"values {self._values.min():g} to {self._values.max():g}")
        if self._times is not None:
            parts.append("with times")
        elif self._ordered:
            parts.append("ordered")
        return f"<Interactions: {', '.join(parts)}>"

    @classmethod
    def _from_events(
        cls, events: Events, duplicates: Duplicates | None, ordered: bool, resources: Resources
    ) -> Interactions:
        """Take over a table's rows, and merge their repeats: with ranks, once they are dealt by user."""
        events.voice_doubts()
        data = cls._from_encoded(
            *events.pop_arrays(), are_counts=events.are_counts, ordered=ordered, columns=events.columns
        )
        with events.blaming():
            if resources.group:
                deal_by_user(data, duplicates, resources.group, resources.n_jobs)
            else:
                data._merge_repeats(duplicates, resources.n_jobs)
        return data

    @classmethod
    def _from_encoded(
        cls,
        users: Encoded,
        items: Encoded,
        values: NDArray[Any] | None,
        times: NDArray[Any] | None,
        *,
        are_counts: bool = False,
        ordered: bool = False,
        columns: Mapping[str, str | int] = _NO_COLUMNS,
    ) -> Interactions:
        """Take over checked arrays. For counts, or if pairs may repeat, `_merge_repeats` must follow."""
        data = cls.__new__(cls)
        data._adopt(users, items, values, times, are_counts)
        data._ordered, data._columns = as_flag(ordered, "ordered"), dict(columns)
        return data

    def _adopt(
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
    def _gather(self) -> Gather:
        return self._group.gather if self._group else alone

    def _pairs(self) -> tuple[Ids, Ids]:
        return self._user_ids[self._users], self._item_ids[self._items]

    def _merge_repeats(self, duplicates: Duplicates | None, n_jobs: int | None = None) -> None:
        """Leave one event for each pair, where its last row stood."""
        repeats = self._find_repeats(duplicates, n_jobs)
        if repeats:
            report_repeats(
                duplicates, self._are_counts, repeats.n_rows, self[repeats.first][:2], repeats.first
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
        """Give the position of each occurrence's pair."""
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

    def _subset(self, positions: slice | NDArray[Any]) -> Interactions:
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

    def _with_rows(self, rows: Rows, times: NDArray[Any] | None) -> Interactions:
        """Make events of this kind from some of these rows, with only the ids that they use."""
        users, items = drop_unused(rows.users, self._user_ids), drop_unused(rows.items, self._item_ids)
        data = self._from_encoded(
            users, items, rows.values, times, ordered=self._ordered, columns=self._columns
        )
        data._has_values, data._are_counts = self._has_values, self._are_counts
        data._duplicates = self._duplicates
        return data

    def _as_part(self, side: Interactions) -> Interactions:
        side._group = self._group
        return side

    def _merged_side(self, kept: Mask) -> Interactions:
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


def encode_columns(users: Any, items: Any, values: Any) -> tuple[Encoded, Encoded, NDArray[Any] | None]:
    return encode_ids(users, "user"), encode_ids(items, "item"), None if values is None else as_values(values)


def _read_only(array: Ids) -> Ids:
    view = array.view()
    view.flags.writeable = False
    return view
