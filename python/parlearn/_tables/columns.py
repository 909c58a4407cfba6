"""Which column is the user, the item, the value and the time: one rule for files and frames."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import NamedTuple

from .messages import show, show_some, warn
from .times import looks_like_time
from .values import is_number
from .vocabulary import EVENTS, ID_NAME, ROW_NUMBER_NAMES, Vocabulary, simplify

# A name, a position from 0, None to look for the column, or False for "there is none".
Column = str | int | None


class Wanted(NamedTuple):
    """What the caller said about each column."""

    user: Column = None
    item: Column = None
    value: Column = None
    time: Column = None


class Chosen(NamedTuple):
    """The position of each column."""

    user: int
    item: int
    value: int | None
    time: int | None


def choose_columns(
    names: Sequence[str] | None,
    width: int,
    sample: Callable[[int], list[str]],
    wanted: Wanted,
    vocabulary: Vocabulary = EVENTS,
) -> Chosen:
    """Find each column by the caller's word, else by its usual names, else by order.

    ``names`` is None for a table without a header. ``sample`` gives a column's first cells as text.
    """
    nouns = vocabulary.nouns
    if width < 2:
        raise ValueError(
            f"Each row must be {vocabulary.row}, which takes two columns; the table has {width} column."
        )
    found: dict[str, int] = {}
    for role, column in wanted._asdict().items():
        if column is not None and not (column is False and role in ("value", "time")):
            position = locate(column, nouns[role], names, width)
            for other in found:
                if found[other] == position:
                    raise ValueError(
                        f"The {nouns[other]} and {nouns[role]} options give the same column, {show(column)}."
                    )
            found[role] = position

    def unclaimed() -> list[int]:
        return [position for position in range(width) if position not in found.values()]

    if names is not None:
        for role, column in wanted._asdict().items():
            matches = (
                _usual_matches(vocabulary.usual_names[role], names, unclaimed()) if role not in found else []
            )
            if len(matches) > 1 and column is None:
                raise _ambiguity(nouns[role], names, matches)
            if matches:  # claimed even if unwanted, so that it is not taken for an id
                found[role] = matches[0]

    open_ids = [role for role in ("user", "item") if role not in found]
    by_order = len(open_ids) == 2 or names is None
    free = unclaimed()
    if names is not None:
        free = [position for position in free if simplify(names[position]) not in ROW_NUMBER_NAMES]
    if open_ids and names is not None:
        # Order is trusted for the usual layout, or when no other column could be meant.
        plausible = [p for p in free[len(open_ids) :] if not _mostly(looks_like_time, sample(p))]
        spare = plausible[1:] if "value" not in found else plausible
        if spare and (not by_order or found):
            raise _ambiguity(nouns[open_ids[0]], names, free)
    if len(free) < len(open_ids):
        noun = nouns[open_ids[-1]]
        raise ValueError(f"No column is left for the {noun}; set the {noun} option.")
    found.update(zip(open_ids, free, strict=False))

    rest = [position for position in free[len(open_ids) :] if any(sample(position))]
    times = [position for position in rest if _mostly(looks_like_time, sample(position))]
    has_spare_column = len(rest) - len(times) == 2  # as in: row number, user, item, value
    if "user" in open_ids and has_spare_column and counts_rows(sample(found["user"])):
        warn(
            f"Took column {found['user']} (counting from 0) for the {nouns['user']}, but it seems to number "
            f"the rows. Set the {nouns['user']} and {nouns['item']} options to the columns that are meant."
        )
    if times and "time" not in found and (names is None or len(times) == 1):
        found["time"] = times[0]
    if wanted.value is None and "value" not in found:
        candidates = [position for position in rest if position not in times]
        if names is not None:
            candidates = [
                position
                for position in candidates
                if _mostly(is_number, sample(position))
                and not (ID_NAME.fullmatch(names[position]) or names[position] == "rank")
            ]
            if len(candidates) > 1 and not by_order:
                raise _ambiguity(nouns["value"], names, candidates)
        if candidates:
            found["value"] = candidates[0]
    return Chosen(
        found["user"],
        found["item"],
        None if wanted.value is False else found.get("value"),
        None if wanted.time is False else found.get("time"),
    )


def _mostly(test: Callable[[str], bool], cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return bool(filled) and 2 * sum(map(test, filled)) >= len(filled)


def counts_rows(cells: list[str]) -> bool:
    """Tell whether cells are the numbers of their rows."""
    return len(cells) > 3 and any(
        cells == [str(row) for row in range(first, first + len(cells))] for first in (0, 1)
    )


def _usual_matches(tiers: list[set[str]], names: Sequence[str], positions: list[int]) -> list[int]:
    for tier in tiers:
        if matches := [position for position in positions if simplify(names[position]) in tier]:
            return matches
    return []


def locate(column: object, role: str, names: Sequence[str] | None, width: int) -> int:
    """Find a column by its name or position. ``role`` is its word in messages."""
    if isinstance(column, Integral) and not isinstance(column, bool):
        if not -width <= int(column) < width:
            raise ValueError(f"The {role} column is {column}, but positions run from 0 to {width - 1}.")
        return int(column) % width
    if not isinstance(column, str):
        raise ValueError(f"The {role} option must be a column's name or position, not {show(column)}.")
    if names is None:
        raise ValueError(f"There is no header with the {role} column {column!r}; give a position from 0.")
    matches = [position for position, name in enumerate(names) if name == column] or [
        position for position, name in enumerate(names) if simplify(name) == simplify(column)
    ]
    if len(matches) > 1:
        raise _ambiguity(role, names, matches)
    if not matches:
        raise ValueError(f"There is no {role} column {column!r}; the columns are {show_some(names)}.")
    return matches[0]


def _ambiguity(role: str, names: Sequence[str], positions: list[int]) -> ValueError:
    none = ", or to False for none" if role in ("value", "weight", "time") else ""
    return ValueError(
        f"Cannot tell which of the columns {show_some([names[position] for position in positions])} is the "
        f"{role}; set the {role} option to a name or position{none}."
    )
