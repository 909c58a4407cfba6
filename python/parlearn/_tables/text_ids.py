"""Ids as a text file writes them: integers only if every one is a plain integer."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._group import Gather, alone
from .cells import Cells, cell_bytes
from .formulas import unguard
from .ids import Codes, Encoded, cast_ids, first_row, is_plain_integer, sort_ids
from .messages import RowError, show, warn

_ROUNDED_BY_A_SPREADSHEET = re.compile(r"\d[.,]\d+E\+\d\d")
_WHOLE_FLOAT = re.compile(r"-?\d+\.0")

Written = tuple[Codes, Cells]  # distinct cells, and each row's place among them


def refuse_missing(ids: Written, what: str) -> None:
    """Refuse an empty cell."""
    codes, cells = ids
    is_empty = cells == b""
    if is_empty.any() and (rows := is_empty[codes]).any():  # the cells may be another column's too
        raise RowError(f"the {what} id is missing.", int(rows.argmax()))


def typed_ids(
    ids: Written, id_type: type | None, what: str, line_of: Callable[[int], int], gather: Gather = alone
) -> Encoded:
    """Decode, type and sort ids. ``line_of`` finds a row's line, for warnings."""
    codes, cells = ids
    integers = None if id_type is str else _as_counts(cells)
    if all(gather(integers is not None)) and integers is not None:
        return sort_ids(codes, integers)
    texts = np.array([cell.decode() for cell in cells.tolist()], object)
    if id_type is int:
        return cast_ids((codes, texts), int, what)
    if id_type is None:
        odd = [code for code, text in enumerate(texts) if not is_plain_integer(text)]
        n_odd, n_ids = np.max(gather((len(odd), len(texts))), axis=0)
        if not n_odd:
            return sort_ids(codes, texts.astype(np.int64))
        message = ""
        if odd and (doubt := _doubt_about_text(texts, odd, are_few=50 * n_odd <= n_ids)):
            code, advice = doubt
            message = (
                f"Line {line_of(first_row(codes, code))} was read as a row with the {what} id "
                f"{show(texts[code])}, which makes these ids text. {advice}"
            )
        if message := next(filter(None, gather(message)), ""):
            warn(message)
    return sort_ids(codes, unguard(texts, gather))


def _as_counts(cells: Cells) -> NDArray[np.int64] | None:
    """Convert the usual ids at NumPy's speed: up to 18 digits, with no sign or leading zero."""
    if cells.dtype == object:
        return None
    places = cell_bytes(cells).T
    if not places[0].all() or places[18:].any() or ((places[0] == ord("0")) & (places[1] != 0)).any():
        return None
    integers = np.zeros(len(cells), np.int64)
    for place in places[:18]:
        digits, is_used = place - np.uint8(ord("0")), place != 0
        if not is_used.any():
            break
        if (is_used & (digits > 9)).any():
            return None
        integers = np.where(is_used, 10 * integers + digits, integers)
    return integers


def _doubt_about_text(texts: NDArray[Any], odd: list[int], are_few: bool) -> tuple[int, str] | None:
    """Find a sign that ids were meant as integers, and the advice. ``odd`` lists those that are not."""
    if len(odd) < len(texts) and all(texts[code][0] == "#" and texts[code][1:].isdigit() for code in odd):
        return odd[0], "A comment needs a space after '#'."
    for code in odd:
        if "+" in texts[code] and _ROUNDED_BY_A_SPREADSHEET.fullmatch(texts[code]):
            return code, "A spreadsheet seems to have rounded it, which merges ids; export them as text."
    if all(_WHOLE_FLOAT.fullmatch(text) for text in texts):
        return odd[0], "For integers, write them without '.0'; for text, set id_type to str."
    if are_few:
        return odd[0], "Nearly all the others are integers; mend the line, or set id_type to str."
    return None
