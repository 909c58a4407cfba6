"""Turning the rows that ranks hold into parts, each with all the events of some users."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._arrays.duplicates import Duplicates, report_repeats
from .._arrays.ids import Encoded, Ids, cast_ids, drop_unused, look_up, merge_ids
from .._arrays.occurrences import Rows, ones
from .._ranks.group import Group
from .store import EventStore


def agree_on_id_types(data: EventStore, group: Group) -> None:
    """Make ids text on every rank if they are on one."""
    kinds = group.allgather([len(ids) and ids.dtype == object for ids in (data._user_ids, data._item_ids)])
    user, item = (str if is_text else int for is_text in np.any(kinds, axis=0))
    if rows := data._rows:
        users = cast_ids((rows.users, data._user_ids), user, "user")[0]
        data._rows = Rows(users, cast_ids((rows.items, data._item_ids), item, "item")[0], rows.values)
    data._users, data._user_ids = cast_ids((data._users, data._user_ids), user, "user")
    data._items, data._item_ids = cast_ids((data._items, data._item_ids), item, "item")


def count_ids(ids: Ids, group: Group) -> int:
    """Count the distinct ids of all ranks, without gathering them."""
    owners = _owners(ids, group)
    arrived = group.alltoall_objects([ids[owners == rank] for rank in range(group.size)])
    return sum(group.allgather(len(pd.unique(np.concatenate(arrived)))))


def partition_by_user(
    data: EventStore, duplicates: Duplicates | None, group: Group, n_jobs: int | None = None
) -> None:
    """Replace this rank's rows by its part, in which repeats are merged as one process merges them.

    Rows keep their order, that of the ranks. A `RowError` is raised on the rank that had the row.
    """
    agree_on_id_types(data, group)
    owners = _owners(data._user_ids, group)
    goes_to = look_up(owners, data._users, np.empty(len(data), owners.dtype))
    counts = _send_rows(data, goes_to, group)

    repeats = data._find_repeats(duplicates, n_jobs)
    if n_repeats := sum(group.allgather(repeats.n_rows if repeats else 0)):
        found = None
        if repeats:
            row = repeats.first
            sender = int(np.cumsum(counts).searchsorted(row, "right"))
            found = sender, row - sum(counts[:sender]), data._pair_at(row)
        # Each sender finds the rows that these were.
        own = []
        for receiver, repeat in enumerate(group.allgather(found)):
            if repeat and repeat[0] == group.rank:
                row = int(np.flatnonzero(goes_to == receiver)[repeat[1]])
                own.append((group.rank, row, repeat[2]))
        sender, row, pair = min(repeat for each in group.allgather(own) for repeat in each)
        if sender == group.rank:
            report_repeats(duplicates, data._are_counts, n_repeats, pair, row)
        group.allgather(None)  # a refusal comes first
    data._keep_pairs(repeats)
    data._group = group


def _owners(ids: Ids, group: Group) -> NDArray[Any]:
    hashes = pd.util.hash_array(ids, categorize=False)
    return (hashes % group.size).astype(np.min_scalar_type(group.size))


def _send_rows(data: EventStore, goes_to: NDArray[Any], group: Group) -> list[int]:
    """Exchange a column at a time, to need little room. Give the number of rows from each rank."""
    order = np.argsort(goes_to, kind="stable").astype(np.min_scalar_type(len(data)))
    counts = np.bincount(goes_to, minlength=group.size).tolist()

    def pop_sorted(name: str) -> NDArray[Any]:
        column = vars(data).pop(name)
        return look_up(column, order, np.empty_like(column))

    def send_ids(name: str, ids: NDArray[Any]) -> Encoded:
        codes, tables = pop_sorted(name), []
        for run in np.split(codes, np.cumsum(counts)[:-1]):
            run[:], table = drop_unused(run, ids)
            tables.append(table)
        return merge_ids(*group.alltoallv(codes, counts), group.alltoall_objects(tables))

    def send_numbers(name: str) -> NDArray[Any]:
        dtypes = group.allgather(getattr(data, name).dtype if len(order) else None)
        dtype = np.result_type(*(dtype for dtype in dtypes if dtype is not None))
        return group.alltoallv(pop_sorted(name).astype(dtype, copy=False), counts)[0]

    data._users, data._user_ids = send_ids("_users", data._user_ids)
    data._items, data._item_ids = send_ids("_items", data._item_ids)
    data._values = send_numbers("_values") if data._has_values else ones(len(data))
    if data._times is not None:
        data._times = send_numbers("_times")
    return group.alltoall_objects(counts)
