"""The ``Interactions`` container."""

from __future__ import annotations

from contextlib import nullcontext
from numbers import Integral
from typing import Any, Literal, cast, overload

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from .._group import Group
from .._memory import require_numbering
from .columns import Column, Wanted
from .duplicates import Duplicates, Repeats, check_policy, find_repeats, report_repeats
from .frames import frame_columns
from .ids import Codes, Encoded, Ids, drop_unused, encode_ids
from .messages import RowError
from .sparse import stored_entries
from .splits import Seed, held_out
from .times import as_times
from .values import as_values


class Interactions:
    """Events between users and items, in which no pair occurs twice.

    Indexing by a slice, positions or a mask gives those events, so scikit-learn's splitters work on it.
    Indexing by one position gives ``(user, item, value)``.

    Parameters
    ----------
    users, items : array-like of shape (n_events,)
        Ids: integers or text, kept exactly.
    values : array-like of shape (n_events,), optional
        Finite ratings, counts or weights. Left out, every value is 1.
    times : array-like of shape (n_events,), optional
        Numbers or dates, for ``split(by="time")``.
    duplicates : {"last", "sum", "mean", "error"}, optional
        What becomes of a repeated pair. Left out, the last value is kept, with a warning; without
        ``values``, repeats sum.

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
    _times: NDArray[Any] | None
    _has_values: bool
    _matrix_shape: tuple[int, int] | None
    _group: Group | None = None  # if this is one rank's part, with all the events of its users

    def __init__(
        self,
        users: Any,
        items: Any,
        values: Any = None,
        times: Any = None,
        *,
        duplicates: Duplicates | None = None,
    ) -> None:
        check_policy(duplicates)
        self._adopt(*encode_columns(users, items, values), None if times is None else as_times(times))
        self._merge_repeats(duplicates)

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        *,
        user: Column = None,
        item: Column = None,
        value: Column = None,
        time: Column = None,
        duplicates: Duplicates | None = None,
    ) -> Interactions:
        """Take events from a data frame.

        Parameters
        ----------
        frame : data frame
            From pandas, Polars, Arrow or another library that narwhals supports.
        user, item, value, time : str or int, optional
            A column's name or position. Left out, it is found by its usual names, else by order.
            ``value=False`` and ``time=False`` leave that column out.
        duplicates : {"last", "sum", "mean", "error"}, optional
            As for `Interactions`.

        Returns
        -------
        Interactions
        """
        return cls(*frame_columns(frame, Wanted(user, item, value, time)), duplicates=duplicates)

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

    def to_frame(self) -> pd.DataFrame:
        """Return the events in order.

        Returns
        -------
        pandas.DataFrame
            Columns ``user``, ``item``, ``value`` and, if there are times, ``time``.
        """
        users, items = self._pairs()
        columns = {"user": users, "item": items, "value": self._values}
        return pd.DataFrame(columns if self._times is None else {**columns, "time": self._times})

    def split(
        self,
        test_size: float = 0.2,
        *,
        by: Literal["random", "user", "time"] = "random",
        random_state: Seed = None,
    ) -> tuple[Interactions, Interactions]:
        """Hold out some events for testing.

        On a part that was read with ``comm``, every rank must call it, and it splits the whole.

        Parameters
        ----------
        test_size : float or int, default=0.2
            A share of the events, or their number. With ``by="user"`` it applies to each user.
        by : {"random", "user", "time"}, default="random"
            ``"user"`` draws from each user's events: at least one, but never the only one left to
            train on. ``"time"`` holds out the latest events; among equal times, the later rows.
        random_state : int, Generator or RandomState, optional
            Fixes the draw.

        Returns
        -------
        train, test : Interactions
            Each keeps the events' order, and only the ids that it uses.
        """
        with nullcontext() if self._group is None else self._group.together("split"):
            in_test = held_out(self._users, self._times, test_size, by, random_state, self._group)
            train, test = self._subset(~in_test), self._subset(in_test)
        train._group = test._group = self._group
        return train, test

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_group"}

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
        return f"<Interactions: {', '.join(parts)}>"

    @classmethod
    def _from_encoded(
        cls, users: Encoded, items: Encoded, values: NDArray[Any] | None, times: NDArray[Any] | None
    ) -> Interactions:
        """Take over checked arrays. If pairs may repeat, `_merge_repeats` must follow."""
        data = cls.__new__(cls)
        data._adopt(users, items, values, times)
        return data

    def _adopt(
        self, users: Encoded, items: Encoded, values: NDArray[Any] | None, times: NDArray[Any] | None
    ) -> None:
        self._users, self._user_ids = users
        self._items, self._item_ids = items
        for name, column in (("items", self._items), ("values", values), ("times", times)):
            if column is not None and len(column) != len(self):
                raise ValueError(
                    f"The columns differ in length: {len(self):,} users, {len(column):,} {name}."
                )
        self._values = np.ones(len(self)) if values is None else values
        self._has_values = values is not None
        self._times = times
        self._matrix_shape = None

    def _pairs(self) -> tuple[Ids, Ids]:
        return self._user_ids[self._users], self._item_ids[self._items]

    def _merge_repeats(self, duplicates: Duplicates | None) -> None:
        """Leave one event for each pair, where its last row stood."""
        repeats = find_repeats(self._users, self._items, self.n_items)
        if repeats is None:
            return
        row = repeats.first_repeat()
        report_repeats(duplicates, self._has_values, repeats.n_rows, self[row][:2], row)
        self._combine(repeats, duplicates)

    def _combine(self, repeats: Repeats, duplicates: Duplicates | None) -> None:
        last = repeats.last_rows()
        if duplicates != "last" and not (duplicates is None and self._has_values):
            totals = np.add.reduceat(self._values[repeats.order], repeats.starts, dtype=np.float64)
            self._values[last] = totals / (repeats.ends - repeats.starts) if duplicates == "mean" else totals
            if not np.isfinite(self._values).all():
                raise ValueError(
                    f"The values of a repeated pair sum to more than {self._values.dtype} holds."
                )
            if self._times is not None:
                self._times[last] = np.maximum.reduceat(self._times[repeats.order], repeats.starts)
        last.sort()
        self._users, self._items, self._values = self._users[last], self._items[last], self._values[last]
        if self._times is not None:
            self._times = self._times[last]

    def _subset(self, rows: slice | NDArray[Any]) -> Interactions:
        subset = self._from_encoded(
            drop_unused(self._users[rows], self._user_ids),
            drop_unused(self._items[rows], self._item_ids),
            np.ascontiguousarray(self._values[rows]),
            None if self._times is None else self._times[rows],
        )
        subset._has_values = self._has_values
        return subset


def encode_columns(users: Any, items: Any, values: Any) -> tuple[Encoded, Encoded, NDArray[Any] | None]:
    return encode_ids(users, "user"), encode_ids(items, "item"), None if values is None else as_values(values)


def _read_only(array: Ids) -> Ids:
    view = array.view()
    view.flags.writeable = False
    return view
