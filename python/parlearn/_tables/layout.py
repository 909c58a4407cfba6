"""How a text file is laid out, judged from its first rows: separator, title, header and width."""

import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from .columns import Wanted, named_roles, simplify
from .messages import show, warn
from .records import WHITESPACE, LineError, Record, split_records
from .times import looks_like_time
from .values import is_number

_SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 30
_SEPARATORS = ("::", "\t", ";", ",", "|")  # the earlier wins a tie
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?[,;]*(?=[\r\n])', re.I)  # Excel's first line
_SPACED_DECIMAL_COMMA = re.compile(r"\s*[^,\s]+ +[^,\s]+ +-?\d+,\d+(?:\s|$)")
_MISSING = {"", "na", "nan", "null", "none", "inf"}


class Layout(NamedTuple):
    """The shape of a file's rows."""

    sep: str
    width: int
    header: Record | None
    rows: list[Record]  # the first data rows; empty if there are none

    @property
    def names(self) -> list[str] | None:
        """The header's cells."""
        return None if self.header is None else self.header.fields[: self.width]

    def sample(self, position: int) -> list[str]:
        """List a column's first cells."""
        return [row.fields[position] for row in self.rows if position < len(row.fields)]


def detect_layout(head: str, sep: str | None, wanted: Wanted) -> Layout:
    """Work out the layout from the text at the start of a file."""
    hint = _SEPARATOR_HINT.match(head)
    sep = sep or (hint[1] if hint else _detect_separator(head))
    records = [record for record in _first_records(head, sep) if not (hint and record.line == 1)]
    if not records:
        raise ValueError("The file has no rows.")
    width = _usual_width([record for record in records if not record.hashed] or records)
    while len(records) > 1 and records[0].hashed and records[0].filled != width:
        del records[0]

    at = _find_header(records, width, wanted)
    if at is None:
        if width < 2:
            raise LineError(
                "there is only one column; if it holds several, set the sep option.", records[0].line
            )
        if sep == "," and width > 2 and records[0].fields == [str(position) for position in range(width)]:
            warn(
                f"Line {records[0].line} was read as a row, but it is also the header that pandas gives "
                "unnamed columns. If it is that, remove it; if it is data, add a header above it."
            )
        return Layout(sep, width, _commented_header(head, sep, records[0], width), records)
    for title in records[:at]:
        if title.filled >= width and any(map(is_number, title.fields)):
            warn(f"Skipped line {title.line} as a title, since the header is on line {records[at].line}.")
    header = records[at]
    return Layout(sep, max(header.filled, min(width, len(header.fields))), header, records[at + 1 :])


def _first_records(head: str, sep: str) -> list[Record]:
    records = list(islice(split_records(head, sep), _SAMPLE_ROWS))
    while records and re.match(r"%+(?:\s|$)", head[records[0].start : records[0].start + 80]):
        del records[0]  # comments in the style of KONECT
    return records


def _usual_width(records: list[Record]) -> int:
    counts = Counter(len(record.fields) for record in records)
    width = max(counts, key=lambda count: (counts[count], count))
    return max(record.filled for record in records if len(record.fields) == width)


def _detect_separator(head: str) -> str:
    def merit(sep: str) -> tuple[int, bool, float, int]:
        records = _first_records(head, sep)
        records = [record for record in records if not record.hashed] or records
        if not records:
            return 0, False, 0, 0
        n_names = max(len(named_roles(record.fields)) for record in records[:_MAX_TITLE_ROWS])
        splits = 2 * sum(len(record.fields) > 1 for record in records) >= len(records)
        if sep == WHITESPACE:  # ids and dates hold spaces too, so only a header speaks for it
            return n_names if n_names > 1 and splits else 0, False, 0, 0
        n_numbers = sum(is_number(field) for record in records for field in record.fields)
        return n_names if n_names > 1 else 0, splits, n_numbers, _usual_width(records)

    merits = {sep: merit(sep) for sep in (*_SEPARATORS, WHITESPACE)}
    best = max(merits, key=merits.__getitem__)
    n_names, splits, _, _ = merits[best]
    if n_names:
        return best
    if best == ",":
        starts = [record.start for record in _first_records(head, ",") if len(record.fields) > 1]
        if all(_SPACED_DECIMAL_COMMA.match(head, start) for start in starts):
            return WHITESPACE
    return best if splits else WHITESPACE


def _find_header(records: list[Record], width: int, wanted: Wanted) -> int | None:
    asked = {simplify(column) for column in wanted if isinstance(column, str)}
    n_data_rows = 0
    for at, record in enumerate(records[:_MAX_TITLE_ROWS]):
        has_asked = bool(asked) and asked <= set(map(simplify, record.fields)) and record.filled > 1
        is_prose = record.filled > width and at + 1 < len(records) and named_roles(records[at + 1].fields)
        if (has_asked or named_roles(record.fields) >= {"user", "item"}) and not is_prose:
            return at
        n_data_rows += record.filled >= width and any(map(_is_datum, record.fields))
        if n_data_rows > 1:
            break
    at = next(at for at, record in enumerate(records) if record.filled == width)
    below = [record.fields for record in records[at + 1 :] if len(record.fields) >= width]
    return at if width > 1 and _is_unusual_header(records[at], below, width) else None


def _is_datum(cell: str) -> bool:
    return is_number(cell) or looks_like_time(cell)


def _is_unusual_header(record: Record, below: list[list[str]], width: int) -> bool:
    """Tell a header with names of its own from a first row of data, by how it differs from the rest."""
    cells = record.fields[:width]
    if any(map(_is_datum, cells)) or not below:
        return False
    columns = [[row[position] for row in below] for position in range(width)]
    numeric = [2 * sum(map(_is_datum, column)) > len(column) for column in columns]
    for position, (cell, column) in enumerate(zip(cells, columns, strict=True)):
        if numeric[position]:
            if position > 0 and (simplify(cell) in _MISSING or cell[0].isdigit()):
                return False  # a bad value
        elif cell in column or (_has_digit(cell) and _shape(cell) in map(_shape, column)):
            return False  # an id like those below
    has_usual_name = bool(named_roles(cells))
    lacks_digits = [
        not _has_digit(cell) and all(map(_has_digit, column))
        for cell, column in zip(cells, columns, strict=True)
    ]
    if not (has_usual_name or any(numeric) or all(lacks_digits[:2])):
        return False
    if not (any(numeric) and (has_usual_name or all(lacks_digits[:2]))):
        warn(
            f"Took line {record.line} ({show(cells)}) for a header. If it is one, set the user and item "
            "options to its names to silence this; if it is data, add a header above it."
        )
    return True


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _commented_header(head: str, sep: str, first: Record, width: int) -> Record | None:
    """Find a header written as the last comment above the rows: ``# item user rating``."""
    above = head[: first.start].rstrip().splitlines()
    for record in split_records(above[-1].lstrip("#% ") if above else "", sep, len(above)):
        if record.filled == width and named_roles(record.fields) >= {"user", "item"}:
            return record
    return None
