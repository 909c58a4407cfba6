"""The ``Interactions`` container."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral
from typing import Any, Literal, cast, overload

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from .._arrays.duplicates import Duplicates, check_policy
from .._arrays.ids import Encoded, Ids, encode_ids
from .._arrays.occurrences import ones
from .._arrays.sparse import stored_entries
from .._support.memory import require_index_memory
from .._support.messages import RowError
from .._support.parameters import Seed, as_flag
from .._tables.event_weights import checked_weights
from .._tables.events import EventOptions, Events, Missing, checked_missing, frame_events
from .._tables.roles import ColumnKey, ColumnSpec
from .._tables.scan import ReadContext
from .._tables.sources import DateOrder, Dialect
from .._tables.times import as_times
from .._tables.values import as_values
from . import splits
from .splits import Time
from .store import EventStore
from .user_partition import partition_by_user


class Interactions(EventStore):
    """Events between users and items, merged into one for each pair.

    Indexing by a slice, positions or a mask gives those events, so scikit-learn's splitters work on it.
    Indexing by one position gives ``(user, item, value)``. With times or ``ordered=True``, every occurrence
    of a pair is kept too, for splits and for the model.

    Parameters
    ----------
    users, items : array-like of shape (n_events,)
        Ids: integers or text, kept exactly.
    values : array-like of shape (n_events,), optional
        Finite ratings, counts or weights. If omitted, every value is 1.
    times : array-like of shape (n_events,), optional
        Numbers or dates.
    duplicates : {"last", "sum", "mean", "error"}, optional
        How to treat a repeated pair. If omitted, the last value is kept, by time if there are times, with a
        warning; without ``values``, repeats sum.
    ordered : bool, default=False
        Without times, each user's rows are in the order in which they happened.

    Examples
    --------
    >>> Interactions(["ann", "ann", "bob"], [7, 8, 7], [5, 3, 4])
    <Interactions: 3 events, 2 users, 2 items, values 3 to 5>
    """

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
        self._set_state(*encode_columns(users, items, values), None if times is None else as_times(times))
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
        events = frame_events(frame, ColumnSpec(user, item, value, time, event), options, n_jobs)
        return cls._from_events(events, duplicates, ordered, ReadContext(n_jobs))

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
        require_index_memory(n_rows + n_columns, "users and items")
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

    @overload
    def __getitem__(self, key: int) -> tuple[int | str, int | str, float]: ...
    @overload
    def __getitem__(self, key: slice | list[int] | NDArray[Any] | tuple[Any, ...]) -> Interactions: ...
    def __getitem__(self, key: Any) -> Interactions | tuple[int | str, int | str, float]:
        if isinstance(key, tuple) and len(key) == 2 and key[1] is Ellipsis:  # scikit-learn's spelling
            key = key[0]
        if isinstance(key, Integral):
            row = int(key)
            return *self._pair_at(row), float(self._values[row])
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
        cls, events: Events, duplicates: Duplicates | None, ordered: bool, resources: ReadContext
    ) -> Interactions:
        """Take over a table's rows, and merge their repeats: with ranks, after partitioning by user."""
        events.emit_warnings()
        data = cls._from_encoded(
            *events.pop_arrays(), are_counts=events.are_counts, ordered=ordered, columns=events.columns
        )
        with events.locating_errors():
            if resources.group:
                partition_by_user(data, duplicates, resources.group, resources.n_jobs)
            else:
                data._merge_repeats(duplicates, resources.n_jobs)
        return data


def encode_columns(users: Any, items: Any, values: Any) -> tuple[Encoded, Encoded, NDArray[Any] | None]:
    return encode_ids(users, "user"), encode_ids(items, "item"), None if values is None else as_values(values)


def _read_only(array: Ids) -> Ids:
    view = array.view()
    view.flags.writeable = False
    return view
