"""Which column is the user, the item, the value, the time and the kind of event: one rule for all tables.

A column gets a role only on evidence: the caller's word, a usual name, or a plain layout whose contents fit.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from numbers import Integral
from typing import NamedTuple

from .kinds import USUAL_WEIGHTS
from .messages import LineError, Message, Option, message_of, show, show_some, warn
from .tables import Table
from .times import is_date, looks_like_time
from .values import is_missing, is_quantity
from .vocabulary import ID_NAME, NOT_ID_NAMES, ORDER_NAMES, ROW_NUMBER_NAMES, Vocabulary, simplify

# A name, a position from 0, None to look for the column, or False for "there is none".
ColumnKey = str | int | None

_IDS = ("user", "item")
_MAX_PLAIN_WIDTH = 4  # besides times; a wider table of numbers is a matrix
_PLACEHOLDER = re.compile(r"[a-z]|(?:[a-z]|col|column|field|var|unnamed)?\d+")
_RATING = re.compile(r"-?(?:\d|10|\d*[.,]\d+)")


class Wanted(NamedTuple):
    """What the caller said about each column."""

    user: ColumnKey = None
    item: ColumnKey = None
    value: ColumnKey = None
    time: ColumnKey = None
    event: ColumnKey = None


class Roles(NamedTuple):
    """The columns to read."""

    positions: dict[str, int]
    constants: list[int]  # left out because their first cells are all alike


def choose_roles(table: Table, wanted: Wanted, vocabulary: Vocabulary, kinds: Sequence[str] = ()) -> Roles:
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
    def __init__(self, table: Table, wanted: Wanted, vocabulary: Vocabulary, kinds: Sequence[str]) -> None:
        self._table, self._vocabulary, self._nouns = table, vocabulary, vocabulary.nouns
        self._wanted = {role: key for role, key in wanted._asdict().items() if role in self._nouns}
        self._kinds = {*USUAL_WEIGHTS, *map(simplify, kinds)}
        self._sample = cache(lambda at: [cell for cell in table.sample(at) if cell and not is_missing(cell)])
        self._keys = [simplify(name) for name in table.names or [""] * table.width]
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
        rest = self._take_ids_by_order()
        rest = self._take_time_and_event(rest)
        if self._wanted["value"] is None and not self._found.keys() & {"value", "event"}:
            self._question_numbers(rest) if self._is_named else self._take_value_by_order(rest)
        return Roles(
            {role: at for role, at in self._found.items() if self._wanted[role] is not False}, self._constants
        )

    def _option(self, role: str) -> Option:
        return Option(self._nouns[role])

    def _free(self) -> list[int]:
        positions = [at for at in range(self._table.width) if at not in self._found.values()]
        if self._table.names is None:
            return positions
        return [at for at in positions if self._keys[at] not in ROW_NUMBER_NAMES]

    def _mostly(self, test: Callable[[str], object], position: int, share: float = 0.5) -> bool:
        cells = self._sample(position)[:40]
        return bool(cells) and sum(bool(test(cell)) for cell in cells) >= share * len(cells)

    def _is_time(self, position: int) -> bool:
        is_id = self._table.names is not None and ID_NAME.fullmatch(self._table.names[position])
        return not is_id and self._mostly(looks_like_time, position)

    def _take_stated(self) -> None:
        for role, key in self._wanted.items():
            if key is not None and (key is not False or role in _IDS):
                position = locate(key, self._nouns[role], self._table.names, self._table.width)
                for other in (other for other, at in self._found.items() if at == position):
                    raise ValueError(
                        Message(
                            "Both ",
                            self._option(other),
                            " and ",
                            self._option(role),
                            f" give the column {show(key)}.",
                        )
                    )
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
                    found = [at for at in found if not self._sample(at) or self._mostly(is_quantity, at)]
                if len(found) > 1 and self._wanted[role] is None:
                    raise self._ambiguity([role], found)
                if found:
                    self._found[role] = found[0]
                    break

    def _has_ratings(self) -> bool:
        at = self._found.get("value")
        return (
            self._wanted["value"] is not False
            and at is not None
            and not self._vocabulary.counts(self._keys[at])
        )

    def _take_ids_by_order(self) -> list[int]:
        """Give the columns that are left."""
        roles, free = [role for role in _IDS if role not in self._found], self._free()
        if not roles:
            return free
        columns = [at for at in free if not self._mostly(is_date, at, 0.9)]
        columns = [*columns[: len(roles)], *(at for at in columns[len(roles) :] if not self._is_time(at))]
        n_columns = len(columns) + len(self._found.keys() - {"time", "event"})
        if n_columns > _MAX_PLAIN_WIDTH and "item" in roles:
            self._refuse_matrix(columns[len(roles) - 1 :])
        if self._is_named:
            columns = [at for at in columns if self._may_be_id(at)]
            is_plain = n_columns <= 3 and len(columns) == len(roles)
        else:
            is_numbered = n_columns > 3 and "user" in roles and counts_rows(self._sample(columns[0]))
            is_plain = len(columns) >= len(roles) and not is_numbered
        # An epoch time may stand where an id is expected, and the id where the value is.
        times = [at for at in free if self._is_time(at)]
        if is_plain and len(times) == 1 and times[0] in columns[: len(roles)]:
            is_plain = all(self._mostly(_RATING.fullmatch, at, 1) for at in columns[len(roles) :][:1])
        if not is_plain:
            raise self._ambiguity(roles, columns if len(columns) > len(roles) else free)
        self._found.update(zip(roles, columns, strict=False))
        return self._free()

    def _may_be_id(self, position: int) -> bool:
        has_fractions = any(re.fullmatch(r"-?\d+[.,]\d*[1-9]", cell) for cell in self._sample(position))
        return self._keys[position] not in NOT_ID_NAMES and not has_fractions

    def _refuse_matrix(self, columns: list[int]) -> None:
        if all(not self._sample(at) or self._mostly(is_quantity, at) for at in columns[:100]):
            raise ValueError(
                Message(
                    f"These {self._table.width} columns look like a table or a matrix in wide form, but each "
                    f"row must be {self._vocabulary.row}. Reshape it, as pandas.melt does, or set ",
                    *(self._option("user"), " and ", self._option("item"), "."),
                )
            )

    def _take_time_and_event(self, rest: list[int]) -> list[int]:
        rest = [at for at in rest if self._sample(at) or at == 2]
        times = [at for at in rest if self._is_time(at)]
        if times and (len(times) == 1 or not self._is_named):
            self._found.setdefault("time", times[0])
        kinds = [at for at in rest if self._mostly(lambda cell: simplify(cell) in self._kinds, at, 1)]
        is_plain = self._is_named or len(rest) - len(times) == 1
        if len(kinds) == 1 and is_plain and "event" in self._wanted and not self._has_ratings():
            self._found.setdefault("event", kinds[0])
        return [at for at in rest if at not in times and at not in self._found.values()]

    def _take_value_by_order(self, rest: list[int]) -> None:
        rest = [at for at in rest if not self._mostly(lambda cell: cell.count(" ") > 2, at)]  # prose
        self._constants = [at for at in rest if at != 2 and len(set(self._table.sample(at))) == 1]
        rest = [at for at in rest if at not in self._constants and any(self._table.sample(at))]
        if len(rest) > 1 or (rest and _are_like_ids(self._sample(rest[0]))):
            raise self._ambiguity(["value"], rest)
        if rest:
            self._found["value"] = rest[0]

    def _question_numbers(self, rest: list[int]) -> None:
        names, noun = self._table.names or [], self._nouns["value"]
        is_id = re.compile(r".*(?:no|nr|number|code)|rank")
        rest = [at for at in rest if not (ID_NAME.fullmatch(names[at]) or is_id.fullmatch(self._keys[at]))]
        if numbers := [
            names[at] for at in rest if self._keys[at] not in ORDER_NAMES and self._mostly(is_quantity, at)
        ]:
            warn(
                Message(
                    f"Did not take the column{'s' * (len(numbers) > 1)} {show_some(numbers)} for {noun}s, so "
                    f"every {noun} is 1. If a larger number means a stronger tie, pass ",
                    *(Option(noun, numbers[0]), "; if not, pass ", Option(noun, False), "."),
                )
            )

    def _ambiguity(self, roles: list[str], positions: list[int]) -> ValueError:
        def spell(position: int) -> str:
            cells = self._sample(position)
            return show(self._table.label(position)) + (f" ({show(cells[0])})" if cells else "")

        listed = ", ".join(map(spell, positions[:12])) + (", ..." if positions[12:] else "")
        which = " and which is the ".join(self._nouns[role] for role in roles)
        options = [part for role in roles for part in (" and ", self._option(role))][1:]
        none = () if roles[0] in _IDS else (", or pass ", Option(self._nouns[roles[0]], False))
        start = f"Cannot tell which of the columns {listed} is the {which}"
        if len(positions) < len(roles):
            start = f"No column is left for the {self._nouns[roles[-1]]}"
        elif len(positions) == 1:
            start = f"Cannot tell whether column {listed} is the {which}"
        return ValueError(Message(f"{start}; set ", *options, " to a name or a position from 0", *none, "."))


def _are_like_ids(cells: list[str]) -> bool:
    """Tell large integers of one magnitude, such as codes or years, from ratings and counts."""
    if len(set(cells)) < 3 or not all(cell.isascii() and cell.isdigit() for cell in cells):
        return False
    return min(map(len, cells)) >= 4 and len(set(map(len, cells))) == 1


def counts_rows(cells: list[str]) -> bool:
    """Tell whether cells are the numbers of their rows."""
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
        at for at, name in enumerate(names) if simplify(name) == simplify(key)
    ]
    if len(found) > 1:
        raise ValueError(f"Cannot tell which column {key!r} is the {noun} column; give a position from 0.")
    if not found:
        raise ValueError(f"There is no {noun} column {key!r}; the columns are {show_some(names)}.")
    return found[0]
