"""Which column is the user, the item, the value and the time: one rule for files and frames."""

import re
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import NamedTuple

from .messages import show, warn
from .times import looks_like_time
from .values import is_number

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


def _id_names(main: str, others: str) -> list[set[str]]:
    def spell(nouns: str, endings: str) -> set[str]:
        return {noun + ending for noun in nouns.split() for ending in endings.split(",")}

    keys, labels = "id,ids,idx,key,no,number,code", ",s"
    return [spell(main, keys), spell(main, labels), spell(others, keys), spell(others, labels)]


# For each role, tiers of usual names. A name in an earlier tier wins: user_id over user_name.
_USUAL_NAMES = {
    "user": [
        *_id_names(
            "user", "customer cust client visitor member reviewer buyer shopper listener reader player"
        ),
        {"uid", "username", "customername"},
        {"sessionid", "session", "accountid", "personid", "profileid"},
    ],
    "item": [
        *_id_names("item", "product movie film book song track article game video anime recipe business"),
        {"iid", "sku", "asin", "isbn", "stockcode", "contentid"},
        {"artistid", "artist", "albumid", "album"},
        {"itemname", "productname", "trackname", "artistname", "title"},
    ],
    "value": [
        {"rating", "ratings", "value"},
        {"score", "stars", "overall", "weight", "prediction", "bookrating", "starrating", "userrating"},
        {"count", "counts", "plays", "playcount", "quantity", "qty", "clicks", "views", "purchases", "hours"},
    ],
    "time": [
        {"timestamp", "ts", "unixtime", "epoch", "datetime", "unixreviewtime"},
        {"date", "createdat", "ratedat", "eventtime", "orderdate", "invoicedate", "purchasedate"},
        {"time"},
    ],
}
_ROW_NUMBER_NAMES = {"", "unnamed0", "index", "indexlevel0"}
_ID_LIKE_NAME = re.compile(r".*(?:[\W_][iI][dD]|[a-z]I[dD])|[iI][dD]|rank")


def simplify(name: str) -> str:
    """Drop a column name's case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


def named_roles(names: Sequence[str]) -> set[str]:
    """List the roles for which ``names`` hold a usual name."""
    keys = set(map(simplify, names))
    return {role for role, tiers in _USUAL_NAMES.items() if any(keys & tier for tier in tiers)}


def choose_columns(
    names: Sequence[str] | None, width: int, sample: Callable[[int], list[str]], wanted: Wanted
) -> Chosen:
    """Find each column by the caller's word, else by its usual names, else by order.

    ``names`` is None for a table without a header. ``sample`` gives a column's first cells as text.
    """
    if width < 2:
        raise ValueError(f"A user column and an item column are needed, but the table has {width} column.")
    found: dict[str, int] = {}
    for role, column in wanted._asdict().items():
        if column is not None and not (column is False and role in ("value", "time")):
            position = _locate(column, role, names, width)
            for other in found:
                if found[other] == position:
                    raise ValueError(f"The {other} and {role} options give the same column, {show(column)}.")
            found[role] = position

    def unclaimed() -> list[int]:
        return [position for position in range(width) if position not in found.values()]

    if names is not None:
        for role, column in wanted._asdict().items():
            matches = _usual_matches(role, names, unclaimed()) if role not in found else []
            if len(matches) > 1 and column is None:
                raise _ambiguity(role, names, matches)
            if matches:  # claimed even if unwanted, so that it is not taken for an id
                found[role] = matches[0]

    open_ids = [role for role in ("user", "item") if role not in found]
    by_order = len(open_ids) == 2 or names is None
    free = unclaimed()
    if names is not None:
        free = [position for position in free if simplify(names[position]) not in _ROW_NUMBER_NAMES]
    if open_ids and names is not None:
        # Order is trusted for the usual layout, or when no other column could be meant.
        plausible = [p for p in free[len(open_ids) :] if not _mostly(looks_like_time, sample(p))]
        spare = plausible[1:] if "value" not in found else plausible
        if spare and (not by_order or found):
            raise _ambiguity(open_ids[0], names, free)
    if len(free) < len(open_ids):
        raise ValueError(f"No column is left for the {open_ids[-1]}; set the {open_ids[-1]} option.")
    found.update(zip(open_ids, free, strict=False))

    rest = [position for position in free[len(open_ids) :] if any(sample(position))]
    times = [position for position in rest if _mostly(looks_like_time, sample(position))]
    has_spare_column = len(rest) - len(times) == 2  # as in: row number, user, item, value
    if "user" in open_ids and has_spare_column and _counts_rows(sample(found["user"])):
        warn(
            f"Took column {found['user']} (counting from 0) for the user, but it seems to number the rows. "
            "Set the user and item options to the columns that are meant."
        )
    if times and "time" not in found and (names is None or len(times) == 1):
        found["time"] = times[0]
    if wanted.value is None and "value" not in found:
        candidates = [position for position in rest if position not in times]
        if names is not None:
            candidates = [
                position
                for position in candidates
                if _mostly(is_number, sample(position)) and not _ID_LIKE_NAME.fullmatch(names[position])
            ]
            if len(candidates) > 1 and not by_order:
                raise _ambiguity("value", names, candidates)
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


def _counts_rows(cells: list[str]) -> bool:
    return len(cells) > 3 and any(
        cells == [str(row) for row in range(first, first + len(cells))] for first in (0, 1)
    )


def _usual_matches(role: str, names: Sequence[str], positions: list[int]) -> list[int]:
    for tier in _USUAL_NAMES[role]:
        if matches := [position for position in positions if simplify(names[position]) in tier]:
            return matches
    return []


def _locate(column: object, role: str, names: Sequence[str] | None, width: int) -> int:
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
        raise ValueError(f"There is no {role} column {column!r}; the columns are {_list(names)}.")
    return matches[0]


def _ambiguity(role: str, names: Sequence[str], positions: list[int]) -> ValueError:
    none = ", or to False for none" if role in ("value", "time") else ""
    return ValueError(
        f"Cannot tell which of the columns {_list([names[position] for position in positions])} is the "
        f"{role}; set the {role} option to a name or position{none}."
    )


def _list(names: Sequence[str]) -> str:
    return ", ".join(map(show, names[:12])) + (", ..." if len(names) > 12 else "")
