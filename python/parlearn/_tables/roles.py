"""Which column is the user, the item, the value, the time and the kind of event: one rule for all tables.

A column gets a role only on evidence: the caller's word, a usual name, or a plain layout whose contents fit.
"""

import re
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import NamedTuple

from .._support.messages import LineError, Message, Option, either, message_of, show, show_some, warn
from .event_weights import DEFAULT_WEIGHTS
from .table import Table
from .times import is_date, looks_like_time
from .values import are_initials, is_missing, is_quantity
from .vocabulary import (
    ID_NAME,
    NOT_ID_NAMES,
    NOT_ITEM_NAMES,
    NOT_TIME_NAME,
    NOT_USER_NAMES,
    ORDER_NAMES,
    ROW_NUMBER_NAMES,
    Vocabulary,
    normalize_name,
)

# A name, a position from 0, None to look for the column, or False for "there is none".
ColumnKey = str | int | None

_IDS = ("user", "item")
_MAX_PLAIN_WIDTH = 4  # besides times; a wider table of numbers is a matrix
_PLACEHOLDER = re.compile(r"[a-z]|(?:[a-z]|col|column|field|var|unnamed)?\d+")
_FRACTION = re.compile(r"-?\d+[.,]\d*[1-9]")
_LABEL_NAME = re.compile(r".*(?:no|nr|number|code)|rank")
_REMARK_NAMES = ("note", "nota", "label")
_RATING = re.compile(r"-?(?:\d|10|\d*[.,]\d+)")


class ColumnSpec(NamedTuple):
    """The caller's choice of column for each role."""

    user: ColumnKey = None
    item: ColumnKey = None
    value: ColumnKey = None
    time: ColumnKey = None
    event: ColumnKey = None


class Roles(NamedTuple):
    """The columns to read."""

    positions: dict[str, int]
    constants: list[int]  # left out because their first cells are all alike


def choose_roles(
    table: Table, wanted: ColumnSpec, vocabulary: Vocabulary, kinds: Sequence[str] = ()
) -> Roles:
    """Find the columns, or ask for them. ``kinds`` are the kinds of event that the caller has weighed."""
    try:
        return _Chooser(table, wanted, vocabulary, kinds).choose()
    except ValueError as error:
        if table.header_line is None:
            raise
        first, *rest = message_of(error).parts
        lowered = first[0].lower() + first[1:] if isinstance(first, str) else first
        raise LineError(Message(lowered, *rest), table.header_line) from None


class _Chooser:
    def __init__(
        self, table: Table, wanted: ColumnSpec, vocabulary: Vocabulary, kinds: Sequence[str]
    ) -> None:
        self._table, self._vocabulary, self._nouns = table, vocabulary, vocabulary.nouns
        self._wanted = {role: key for role, key in wanted._asdict().items() if role in self._nouns}
        self._kinds = {*DEFAULT_WEIGHTS, *map(normalize_name, kinds)}
        self._samples: dict[int, list[str]] = {}
        self._keys = [normalize_name(name) for name in table.names or [""] * table.width]
        names = [key for key in self._keys if key not in ROW_NUMBER_NAMES]
        self._is_named = not all(map(_PLACEHOLDER.fullmatch, names))  # a,b,c says no more than no header
        self._found: dict[str, int] = {}
        self._constants: list[int] = []

    def choose(self) -> Roles:
        if self._table.width < 2:
            row = self._vocabulary.row
            raise ValueError(
                f"Each row must be {row}, which takes two columns; the table has {self._table.width}."
            )
        self._take_stated()
        self._take_usual_names()
        self._take_ids_by_order()
        rest = self._take_time_and_event(self._free())
        if self._wanted["value"] is None and not self._found.keys() & {"value", "event"}:
            if self._is_named:
                self._warn_of_unused_values(rest)
            else:
                self._take_value_by_order(rest)
        positions = {role: at for role, at in self._found.items() if self._wanted[role] is not False}
        return Roles(positions, self._constants)

    def _sample(self, position: int) -> list[str]:
        """List a column's first cells that are not missing."""
        if position not in self._samples:
            cells = self._table.sample(position)
            missing = set(filter(is_missing, set(cells)))
            self._samples[position] = [cell for cell in cells if cell not in missing]
        return self._samples[position]

    def _options(self, roles: Sequence[str]) -> Message:
        return Message(*[part for role in roles for part in (" and ", Option(self._nouns[role]))][1:])

    def _free(self) -> list[int]:
        taken = self._found.values()
        return [at for at in range(self._table.width) if at not in taken and not self._numbers_rows(at)]

    def _numbers_rows(self, position: int) -> bool:
        has_such_name = self._table.names is not None and self._keys[position] in ROW_NUMBER_NAMES
        return has_such_name and all(map(is_quantity, self._sample(position)[:5]))

    def _mostly(self, test: Callable[[str], object], position: int, share: float = 0.5) -> bool:
        cells = self._sample(position)[:40]
        return bool(cells) and sum(bool(test(cell)) for cell in cells) >= share * len(cells)

    def _is_time(self, position: int) -> bool:
        is_id = self._table.names is not None and ID_NAME.fullmatch(self._table.names[position])
        return not is_id and self._mostly(looks_like_time, position)

    def _holds_values(self, position: int) -> bool:
        return self._mostly(is_quantity, position) or are_initials(self._sample(position))

    def _holds_kinds(self, position: int) -> bool:
        """Beside two usual kinds there may be unknown ones, whose weights are then asked for."""
        known = self._kinds.intersection(map(normalize_name, set(self._sample(position))))
        share = 0.5 if len(known) > 1 else 1
        return "event" in self._wanted and self._mostly(
            lambda cell: normalize_name(cell) in known, position, share
        )

    def _event_times(self, positions: list[int]) -> list[int]:
        return [at for at in positions if self._is_time(at) and not NOT_TIME_NAME.search(self._keys[at])]

    def _take_stated(self) -> None:
        for role, key in self._wanted.items():
            if key is None or (key is False and role not in _IDS):
                continue
            position = locate(key, self._nouns[role], self._table.names, self._table.width)
            for other, taken in self._found.items():
                if taken == position:
                    both = Message("Both ", self._options([other, role]))
                    raise ValueError(Message(both, f" give the column {show(key)}."))
            self._found[role] = position

    def _take_usual_names(self) -> None:
        """A role that is not wanted still takes its column, which is then not mistaken for an id."""
        for role in (role for role in self._wanted if role not in self._found):
            free = self._free()
            if role == "event" and (self._has_ratings() or len(free) <= len(set(_IDS) - self._found.keys())):
                continue
            for level, tier in enumerate(self._vocabulary.usual_names[role]):
                found = [at for at in free if self._keys[at] in tier]
                if role == "value" and level:  # a note or a label may be text
                    found = [at for at in found if self._holds_values(at)]
                if role == "time" and found and self._is_duration(found[0], free):
                    continue
                if len(found) > 1 and self._wanted[role] is None:
                    raise self._ambiguity([role], found)
                if found:
                    self._found[role] = found[0]
                    break

    def _is_duration(self, position: int, free: list[int]) -> bool:
        """Beside a column of dates, a "time" that holds none is a duration or a time of day."""
        has_ids = self._found.keys() >= set(_IDS)
        if self._keys[position] != "time" or not has_ids or self._is_time(position):
            return False
        return bool(self._event_times(free))

    def _has_ratings(self) -> bool:
        at = self._found.get("value")
        if at is None or self._wanted["value"] is False:
            return False
        return not self._vocabulary.counts(self._keys[at])

    def _take_ids_by_order(self) -> None:
        roles, free = [role for role in _IDS if role not in self._found], self._free()
        if not roles:
            return
        undated = [at for at in free if not self._mostly(is_date, at, 0.9)]
        first, spare = undated[: len(roles)], [at for at in undated[len(roles) :] if not self._is_time(at)]
        columns = first + spare
        width = len(columns) + len(self._found.keys() - {"time", "event"})
        if width > _MAX_PLAIN_WIDTH and "item" in roles:
            self._refuse_matrix(columns[len(roles) - 1 :])
        if self._is_named:
            columns = [at for at in columns if self._may_be_id(at, roles)]
            is_plain = width <= 3 and len(columns) == len(roles)
        else:
            is_plain = len(first) == len(roles) and (width <= 3 or self._start_with_ids(first, roles))
        # An epoch time may stand where an id is expected, and the id where the value is.
        times = [at for at in free if self._is_time(at)]
        if is_plain and len(times) == 1 and times[0] in columns[: len(roles)] and len(columns) > len(roles):
            is_plain = self._mostly(_RATING.fullmatch, columns[len(roles)], 1)
        if not is_plain:
            raise self._ambiguity(roles, columns if len(columns) > len(roles) else free)
        self._found.update(zip(roles, columns, strict=False))

    def _start_with_ids(self, columns: list[int], roles: list[str]) -> bool:
        """Tell ids from the row numbers or the coordinates that may come before them."""
        is_numbered = "user" in roles and counts_rows(self._sample(columns[0]))
        return not is_numbered and not any(self._mostly(_FRACTION.fullmatch, at) for at in columns)

    def _may_be_id(self, position: int, roles: list[str]) -> bool:
        key = self._keys[position]
        if key in NOT_ID_NAMES or any(map(_FRACTION.fullmatch, self._sample(position))):
            return False
        return len(roles) > 1 or key not in (NOT_USER_NAMES if "user" in roles else NOT_ITEM_NAMES)

    def _refuse_matrix(self, columns: list[int]) -> None:
        names = self._table.names or []
        if sum(ID_NAME.fullmatch(name) is not None for name in names) > 1:
            return
        if all(not self._sample(at) or self._mostly(is_quantity, at) for at in columns[:100]):
            fault = wide_form(self._table.width, self._vocabulary)
            raise ValueError(Message(f"These {fault}, or set ", self._options(_IDS), "."))

    def _take_time_and_event(self, rest: list[int]) -> list[int]:
        """Return the columns that are left."""
        rest = [at for at in rest if self._sample(at) or at == 2]
        others = [at for at in rest if not self._is_time(at)]
        if "time" not in self._found and (times := self._event_times(rest)):
            if len(times) == 1 or not self._is_named:
                self._found["time"] = times[0]
            elif self._wanted["time"] is None and "event" in self._wanted:  # a graph has no use for times
                warn(Message("Read no times. ", message_of(self._ambiguity(["time"], times))))
        kinds = [at for at in others if self._holds_kinds(at)]
        if len(kinds) == 1 and self._has_ratings():
            self._refuse_valued_removals(kinds[0])
        elif len(kinds) == 1 and (self._is_named or len(others) == 1):
            self._found.setdefault("event", kinds[0])
        return [at for at in others if at not in self._found.values()]

    def _refuse_valued_removals(self, position: int) -> None:
        """A removal with a value beside it, which may be a price, would pass for a like."""
        if self._wanted["value"] is not None or self._wanted["event"] is not None:
            return
        value, kinds = self._table.label(self._found["value"]), self._table.label(position)
        for cell in self._sample(position):
            if DEFAULT_WEIGHTS.get(normalize_name(cell), 0) < 0:
                fault = f"With the values in {show(value)}, {show(cell)} in {show(kinds)} would be a like."
                weigh = Message(" To weigh the kinds of event instead, pass ", Option("value", False))
                raise ValueError(Message(fault, weigh, "; if not, pass ", Option("value", value), "."))

    def _take_value_by_order(self, rest: list[int]) -> None:
        rest = [at for at in rest if not self._mostly(lambda cell: cell.count(" ") > 2, at)]  # prose
        self._constants = [at for at in rest if at != 2 and len(set(self._table.sample(at))) == 1]
        rest = [at for at in rest if at not in self._constants and any(self._table.sample(at))]
        if len(rest) > 1 or (rest and _are_like_ids(self._sample(rest[0]))):
            question = message_of(self._ambiguity(["value"], rest))
            for at in list(filter(self._holds_kinds, rest + self._constants))[:1]:
                question = Message(question, " To weigh the kinds of event, pass ", Option("event", at), ".")
            raise ValueError(question)
        if rest:
            self._found["value"] = rest[0]

    def _warn_of_unused_values(self, rest: list[int]) -> None:
        """Warn of numbers under an unusual name, and of words under a usual one."""
        names, noun, passed = self._table.names or [], self._nouns["value"], []
        for at in rest:
            name, key = names[at], self._keys[at]
            if ID_NAME.fullmatch(name) or _LABEL_NAME.fullmatch(key) or key in ORDER_NAMES:
                continue
            is_usual = "value" in self._vocabulary.named_roles([name]) and key not in _REMARK_NAMES
            if is_usual or self._mostly(is_quantity, at):
                passed.append(name)
        if passed:
            columns = f"column{'s' * (len(passed) > 1)} {show_some(passed)}"
            found = f"Did not take the {columns} for {noun}s, so every {noun} is 1."
            cure = either(noun, passed[0], "not", False)
            warn(Message(found, " If a larger number means a stronger tie", cure))

    def _ambiguity(self, roles: list[str], positions: list[int]) -> ValueError:
        def spell(position: int) -> str:
            cells = self._sample(position)
            return show(self._table.label(position)) + (f" ({show(cells[0])})" if cells else "")

        listed = ", ".join(map(spell, positions[:12])) + (", ..." if positions[12:] else "")
        which = " and which is the ".join(self._nouns[role] for role in roles)
        none = () if roles[0] in _IDS else (", or pass ", Option(self._nouns[roles[0]], False))
        start = f"Cannot tell which of the columns {listed} is the {which}"
        if len(positions) < len(roles):
            start = f"No column is left for the {self._nouns[roles[-1]]}"
        elif len(positions) == 1:
            start = f"Cannot tell whether column {listed} is the {which}"
        cure = Message("set ", self._options(roles), " to a name or a position from 0", *none)
        return ValueError(Message(f"{start}; ", cure, "."))


def wide_form(width: int, vocabulary: Vocabulary) -> str:
    """Describe the fault of a table with a column for each item."""
    fault = f"{width} columns look like a table or a matrix in wide form"
    return f"{fault}, but each row must be {vocabulary.row}. Reshape it, as pandas.melt does"


def _are_like_ids(cells: list[str]) -> bool:
    """Tell large integers of one magnitude, such as codes or years, from ratings and counts."""
    if len(set(cells)) < 3 or not all(cell.isascii() and cell.isdigit() for cell in cells):
        return False
    return min(map(len, cells)) >= 4 and len(set(map(len, cells))) == 1


def counts_rows(cells: list[str]) -> bool:
    """Return whether cells are the numbers of their rows."""
    return len(cells) > 3 and any(
        cells == list(map(str, range(first, first + len(cells)))) for first in (0, 1)
    )


def locate(key: object, noun: str, names: Sequence[str] | None, width: int) -> int:
    """Find a column by its name or position."""
    if isinstance(key, Integral) and not isinstance(key, bool):
        if not -width <= int(key) < width:
            raise ValueError(f"The {noun} column is {key}, but positions run from 0 to {width - 1}.")
        return int(key) % width
    if not isinstance(key, str):
        raise ValueError(f"The {noun} column must be given by its name or position, not as {show(key)}.")
    if names is None:
        raise ValueError(f"There is no header with the {noun} column {key!r}; give a position from 0.")
    found = [at for at, name in enumerate(names) if name == key] or [
        at for at, name in enumerate(names) if normalize_name(name) == normalize_name(key)
    ]
    if len(found) > 1:
        raise ValueError(f"Cannot tell which column {key!r} is the {noun} column; give a position from 0.")
    if not found:
        raise ValueError(f"There is no {noun} column {key!r}; the columns are {show_some(names)}.")
    return found[0]
