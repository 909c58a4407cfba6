"""Finding the header above pairs of ids: events or edges."""

import re

from .._support.messages import LineError, Message, Option, either, show, warn
from .layout import MAX_TITLE_ROWS, first_full
from .records import Record
from .roles import ColumnSpec, wide_form
from .times import looks_like_time
from .values import is_missing, is_number
from .vocabulary import ID_NAME, Vocabulary, normalize_name


class PairHeader:
    """A header has the names that were asked for, or usual ones, or differs from the rows below it."""

    spaced_decimal_commas = re.compile(r"\s*[^,\s]+ +[^,\s]+ +-?\d+,\d+(?:\s|$)")

    def __init__(self, wanted: ColumnSpec, vocabulary: Vocabulary) -> None:
        self.comments = vocabulary.comments
        self._asked = {normalize_name(column) for column in wanted if isinstance(column, str)}
        self._vocabulary = vocabulary

    def count_usual_names(self, cells: list[str]) -> int:
        """Count the roles that ``cells`` name."""
        return len(self._vocabulary.named_roles(cells))

    def is_header_comment(self, record: Record) -> bool:
        """Return whether a comment names both id columns."""
        return self._names_both_ids(record)

    def find(self, records: list[Record], width: int) -> int | None:
        """Find the header among the first records."""
        n_data_rows = 0
        for at, record in enumerate(records[:MAX_TITLE_ROWS]):
            has_asked = (
                self._asked and self._asked <= set(map(normalize_name, record.fields)) and record.filled > 1
            )
            has_usual = self._names_both_ids(record) and not self._joins_nodes(record, records)
            following = records[at + 1].fields if at + 1 < len(records) else []
            is_prose = record.filled > width and self.count_usual_names(following)
            if (has_asked or has_usual) and not is_prose:
                return at
            n_data_rows += record.filled >= width and any(map(_is_datum, record.fields))
            if n_data_rows > 1:
                break
        if width < 2:
            cause = Message("there is only one column; if it holds several, set ", Option("sep"), ".")
            raise LineError(cause, records[0].line)
        at = first_full(records, width)
        below = [record.fields for record in records[at + 1 :] if len(record.fields) >= width]
        if self._joins_nodes(records[at], records):
            return None
        corner, *names = records[at].fields[:width]
        if width > 2 and self._is_user_id_name(corner) and all(map(is_number, names)):
            raise LineError(f"these {wide_form(width, self._vocabulary)}.", records[at].line)
        return at if self._is_unusual_header(records[at], below, width) else None

    def _is_user_id_name(self, cell: str) -> bool:
        return "user" in self._vocabulary.named_roles([cell]) and ID_NAME.fullmatch(cell) is not None

    def _names_both_ids(self, record: Record) -> bool:
        return self._vocabulary.named_roles(record.fields) >= {"user", "item"}

    def _joins_nodes(self, record: Record, records: list[Record]) -> bool:
        """Return whether a row such as ``u,v`` or ``node1,node2`` is an edge like the others."""
        if not self._vocabulary.shares_ids:
            return False
        ends = record.fields[:2]
        others = [
            other.fields[:2]
            for other in records
            if normalize_name(other.fields[0]) != normalize_name(ends[0]) or other.fields[1:2] != ends[1:]
        ]
        ids = [cell for cells in others for cell in cells]
        are_letters = all(len(cell) == 1 and cell.isalpha() for cell in (*ends, *ids))
        return are_letters or any(map(is_number, record.fields)) or all(_is_like(end, ids) for end in ends)

    def _is_unusual_header(self, record: Record, below: list[list[str]], width: int) -> bool:
        """Tell a header with names of its own from a first row of data, by how it differs from the rest."""
        cells = record.fields[:width]
        if any(map(_is_datum, cells)) or not below:
            return False
        columns = [[row[position] for row in below] for position in range(width)]
        numeric = [2 * sum(map(_is_datum, column)) > len(column) for column in columns]
        for position, (cell, column) in enumerate(zip(cells, columns, strict=True)):
            ids = columns[0] + columns[1] if self._vocabulary.shares_ids and position < 2 else column
            is_bad_value = cell and position > 0 and (is_missing(cell) or cell[0].isdigit())
            if is_bad_value if numeric[position] else _is_like(cell, ids):
                return False
        has_usual_name = self.count_usual_names(cells) > 0
        lacks_digits = [
            not _has_digit(cell) and all(map(_has_digit, column))
            for cell, column in zip(cells, columns, strict=True)
        ]
        if not (has_usual_name or any(numeric) or all(lacks_digits[:2])):
            return False
        if not (any(numeric) and (has_usual_name or all(lacks_digits[:2]))):
            took = f"Took line {record.line} ({show(cells)}) for a header."
            warn(Message(took, " If it is one", either("header", True, "it is data", False)))
        return True


def _is_datum(cell: str) -> bool:
    return is_number(cell) or looks_like_time(cell)


def _is_like(cell: str, ids: list[str]) -> bool:
    return cell in ids or (_has_digit(cell) and _shape(cell) in map(_shape, ids))


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)
