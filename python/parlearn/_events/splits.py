"""Holding out events for a test."""

from __future__ import annotations

import contextlib
import datetime
import math
from fractions import Fraction
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import _core
from .._arrays.arrow import Mask
from .._arrays.ids import Codes
from .._arrays.occurrences import Rows, as_ticks
from .._ranks.group import Allgather, Group, allgather_local
from .._support.messages import Hint, Message, Option, show
from .._support.parameters import Seed, draw_seed
from .._tables.times import as_epoch_date, epoch_unit
from .store import EventStore

_Events = TypeVar("_Events", bound=EventStore)
Time = str | float | datetime.date | np.datetime64


def split(
    data: _Events, test_size: float, by: str, at: Time | None, random_state: Seed
) -> tuple[_Events, _Events]:
    """Do what `Interactions.split` says."""
    group = data._group
    with group.collective_scope("split") if group else contextlib.nullcontext():
        if by not in ("random", "user", "time", "last"):
            raise ValueError(f"by must be 'random', 'user', 'time' or 'last', not {by!r}.")
        if at is not None and by != "time":
            raise ValueError(Message("With ", Option("at"), ", pass ", Option("by", "time"), "."))
        if group:
            group.require_same({"test_size": test_size, "by": by, "at": at})
        if by == "time":
            return _split_by_time(data, test_size, at)
        if by == "last":
            return _split_by_last(data)
        if by == "user":
            hashes = _hash_pairs(data, random_state) if group else None
            in_test = mark_of_each_user(data._users, test_size, random_state, hashes)
        elif group:
            return split_by_hash(data, test_size, random_state)
        else:
            in_test = mark_random(len(data), test_size, random_state)
        return _checked_sides(data, in_test, _asked(test_size, by))


def split_by_hash(data: _Events, test_size: float, random_state: Seed) -> tuple[_Events, _Events]:
    """Split at random, with one result in a single process and on any number of ranks."""
    with data._group.collective_scope("split") if data._group else contextlib.nullcontext():
        in_test = mark_latest(data._events, _hash_pairs(data, random_state), test_size, data._group)
        return _checked_sides(data, in_test, _asked(test_size, "random"))


def _checked_sides(data: _Events, in_test: Mask, asked: Message) -> tuple[_Events, _Events]:
    _require_both_sides(data, in_test, asked)
    return split_events(data, in_test)


def split_events(data: _Events, in_test: Mask) -> tuple[_Events, _Events]:
    """Hold out events that were drawn at random."""
    train, test = data._as_part(data._subset(~in_test)), data._as_part(data._subset(in_test))
    train._held_out = "random"
    return train, test


def _split_by_time(data: _Events, test_size: float, at: Time | None) -> tuple[_Events, _Events]:
    times, allgather = data._times, data._allgather
    if times is None:
        lacking = "Splitting by time needs times, and these interactions have none."
        instead = (" An order says nothing across users; pass ", Option("by", "last"), ".")
        raise ValueError(Message(lacking, *(instead if data._ordered else ())))
    first, last = time_range(times, allgather)
    if at is None:
        in_test = mark_latest(data._occurrences, times, test_size, data._group)
        cut, asked = time_range(times[in_test], allgather)[0], _asked(test_size, "time")
    else:
        in_test, cut = mark_from(times, at, allgather)
        asked = Message(Option("at", str(at), f"at={at!r}"))
        if isinstance(cut, pd.Timestamp):
            first, last = as_epoch_date(first), as_epoch_date(last)
    _require_both_sides(data, in_test, asked, f" The times run from {first} to {last}.")
    train, test = data._merged_side(~in_test), data._merged_side(in_test)
    test._cut = cut
    return train, test


def _split_by_last(data: _Events) -> tuple[_Events, _Events]:
    data._require_order("Holding out each user's last event")
    in_test = mark_last_of_users(data._occurrences, data._times)
    cause = " No user has two events" + ("." if data._times is None else " at different times.")
    _require_both_sides(data, in_test, Message(Option("by", "last")), cause)
    train, test = data._merged_side(~in_test), data._merged_side(in_test)
    train._held_out = "last"
    return train, test


def _require_both_sides(data: EventStore, in_test: Mask, asked: Message, cause: str = "") -> None:
    n_test, total = np.sum(data._allgather([int(np.count_nonzero(in_test)), len(in_test)]), axis=0)
    if n_test in (0, total):
        raise ValueError(
            Message(f"Splitting {total:,} events with ", asked, f" leaves one side empty.{cause}")
        )


def _asked(test_size: float, by: str) -> Message:
    return Message(Option("test_size", test_size, f"test_size={test_size}"), Hint(" and ", Option("by", by)))


def _hash_pairs(data: EventStore, random_state: Seed) -> NDArray[np.int64]:
    """Put pairs in a random order that follows from their ids, so it does not matter which rank has them."""
    seed, hash_array = data._allgather(draw_seed(random_state))[0], pd.util.hash_array
    users, items = hash_array(hash_array(data._user_ids) + np.uint64(seed)), hash_array(data._item_ids)
    return hash_array(users[data._users] + items[data._items]).view(np.int64)


def mark_random(n_events: int, test_size: float, random_state: Seed) -> Mask:
    """Draw events."""
    in_test = np.zeros(n_events, bool)
    in_test[n_events - min(int(_test_count(test_size, n_events)), n_events) :] = True
    np.random.default_rng(draw_seed(random_state)).shuffle(in_test)
    return in_test


def mark_of_each_user(
    users: Codes, test_size: float, random_state: Seed, hashes: NDArray[Any] | None
) -> Mask:
    """Draw from each user's events, but never all: in the order of ``hashes``, if there are any."""
    counts = np.bincount(users)
    n_test = np.minimum(_test_count(test_size, counts), np.maximum(counts - 1, 0))
    if hashes is None:
        order = np.random.default_rng(draw_seed(random_state)).permutation(len(users))
    else:
        order = np.argsort(hashes)
    order = order[np.argsort(users[order], kind="stable")]
    runs = np.column_stack([n_test, counts - n_test]).ravel()
    in_test = np.zeros(len(users), bool)
    in_test[order] = np.repeat(np.tile([True, False], len(counts)), runs)
    return in_test


def mark_latest(rows: Rows, times: NDArray[Any], test_size: float, group: Group | None) -> Mask:
    """Mark the latest rows of all ranks, up to the cut between two times that is nearest to ``test_size``."""
    total = sum((group.allgather if group else allgather_local)(len(times)))
    wanted = int(_test_count(test_size, total))
    if wanted >= total:
        return np.ones(len(times), bool)
    return _core.mark_latest(rows.to_core(times), wanted, group.enter_core() if group else None).view(bool)


def mark_last_of_users(rows: Rows, times: NDArray[Any] | None) -> Mask:
    """Mark each user's last row and those at its time, unless the user has no other."""
    return _core.mark_last_of_users(rows.to_core(times, ordered=True)).view(bool)


def mark_from(times: NDArray[Any], at: Time, allgather: Allgather) -> tuple[Mask, Any]:
    """Mark the rows at ``at`` or later, and return it as a number or a ``Timestamp`` in UTC."""
    ticks, per_second = as_ticks(times)
    are_dates = times.dtype.kind == "M"
    cut = _as_number(at) if not are_dates else None
    if cut is None:
        cut = _as_date(at, are_dates)
        if not are_dates:
            start, end = time_range(ticks, allgather)
            if (unit := epoch_unit(start, end)) is None:
                fault = f"numbers from {start} to {end}, which do not look like times since 1970"
                cure = Message("set ", Option("at"), f" to such a number, not {show(at)}.")
                raise ValueError(Message(f"The times are {fault}; ", cure))
            per_second = Fraction(unit)
        nanoseconds = int(cut.floor("us").as_unit("us").asm8.view(np.int64)) * 1000 + cut.nanosecond
        first = per_second * nanoseconds / 10**9
    else:
        first = Fraction(cut)
    return ticks >= (float(first) if ticks.dtype.kind == "f" else math.ceil(first)), cut


def time_range(times: NDArray[Any], allgather: Allgather) -> tuple[Any, Any]:
    """Return the earliest and the latest time of all ranks, as numbers or timestamps."""
    ends = np.concatenate(allgather(np.array([times.min(), times.max()]) if len(times) else times))
    first, last = pd.Series(ends).sort_values().iloc[[0, -1]].tolist() if len(ends) else (0, 0)
    return first, last


def _as_number(at: object) -> float | None:
    if isinstance(at, str):
        for parse in (int, float):
            with contextlib.suppress(ValueError):
                return _as_number(parse(at))
    if isinstance(at, bool | np.timedelta64) or not isinstance(at, Real) or not math.isfinite(at):
        return None
    return int(at) if isinstance(at, Integral) else float(at)


def _as_date(at: object, are_dates: bool) -> Any:
    if isinstance(at, str | datetime.date | np.datetime64):
        with contextlib.suppress(ValueError):
            date = pd.to_datetime(at, format="ISO8601") if isinstance(at, str) else pd.Timestamp(at)
            if not pd.isna(date):
                return date if date.tz is None else date.tz_convert(None)
    expected = "a date" if are_dates else "a number or a date"
    like = "such as '2024-03-31' or '2024-03-31 18:00'"
    raise ValueError(Message("Set ", Option("at"), f" to {expected} {like}, not {show(at)}."))


def _test_count(test_size: object, total: Any) -> Any:
    if isinstance(test_size, Integral):
        if int(test_size) >= 1 and not isinstance(test_size, bool):
            return int(test_size)
    elif isinstance(test_size, Real) and 0 < float(test_size) < 1:
        return np.maximum(np.floor(float(test_size) * total + 0.5), 1).astype(np.int64)
    rule = f" must be a share between 0 and 1 or a positive integer, not {test_size!r}."
    raise ValueError(Message(Option.bare("test_size"), rule))
