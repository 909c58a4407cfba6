"""How a text file is laid out, judged from its first rows: separator, title, header and width."""

import re
from collections import Counter
from typing import NamedTuple, Protocol

from .messages import warn
from .records import WHITESPACE, EmptyFileError, Record, split_records
from .values import is_number

MAX_TITLE_ROWS = 30

_SAMPLE_ROWS = 200
_SAMPLE_CHARS = 1 << 16  # of wide rows, fewer will do
_SEPARATORS = ("::", "\t", ";", ",", "|")  # the earlier wins a tie
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?[,;]*(?=[\r\n])', re.I)  # Excel's first line


class Layout(NamedTuple):
    """The shape of a file's rows."""

    sep: str
    width: int
    header: Record | None
    rows: list[Record]  # the first data rows; empty if there are none
    comments: str = "#"  # the characters that start one

    @property
    def names(self) -> list[str] | None:
        """The header's cells."""
        return None if self.header is None else self.header.fields[: self.width]

    def sample(self, position: int) -> list[str]:
        """List a column's first cells."""
        return [row.fields[position] for row in self.rows if position < len(row.fields)]


class HeaderRule(Protocol):
    """What depends on the kind of table."""

    comments: str
    spaced_decimal_commas: re.Pattern[str]  # a row whose commas are decimal marks, between spaces

    def count_usual_names(self, cells: list[str]) -> int:
        """Count the kinds of column that ``cells`` name."""

    def find(self, records: list[Record], width: int) -> int | None:
        """Find the header among the first records."""

    def is_header_comment(self, record: Record) -> bool:
        """Tell whether the comment just above the rows, which is as wide as they are, names the columns."""


def detect_layout(head: str, sep: str | None, rule: HeaderRule, has_header: bool | None = None) -> Layout:
    """Work out the layout from the text at the start of a file."""
    hint = _SEPARATOR_HINT.match(head)
    sep = sep or (hint[1] if hint else _detect_separator(head, rule))
    records = [record for record in _first_records(head, sep, rule) if not (hint and record.line == 1)]
    if not records:
        raise EmptyFileError("The file has no rows.")
    width = _usual_width([record for record in records if not record.hashed] or records)
    while len(records) > 1 and records[0].hashed and records[0].filled != width:
        del records[0]

    if has_header is None:
        at = rule.find(records, width)
    else:
        at = first_full(records, width) if has_header else None
    if at is None:
        if has_header is False:
            return Layout(sep, width, None, records, rule.comments)
        if sep == "," and width > 2 and records[0].fields == [str(position) for position in range(width)]:
            warn(
                f"Line {records[0].line} was read as a row, but it is also the header that pandas gives "
                "unnamed columns. If it is that, remove it; if it is data, add a header above it."
            )
        return Layout(
            sep, width, _commented_header(head, sep, records[0], width, rule), records, rule.comments
        )
    later = {cell for record in records[at + 1 :] for cell in record.fields[:2] if cell}
    for title in records[:at]:
        if title.filled >= width and (any(map(is_number, title.fields)) or title.fields[0] in later):
            warn(f"Skipped line {title.line} as a title, since the header is on line {records[at].line}.")
    header = records[at]
    width = max(header.filled, min(width, len(header.fields)))
    return Layout(sep, width, header, records[at + 1 :], rule.comments)


def first_full(records: list[Record], width: int) -> int:
    """Find the first record that fills the table's width."""
    return next(at for at, record in enumerate(records) if record.filled == width)


def _first_records(head: str, sep: str, rule: HeaderRule) -> list[Record]:
    records: list[Record] = []
    for record in split_records(head, sep, comments=rule.comments):
        if len(records) == _SAMPLE_ROWS or (len(records) > MAX_TITLE_ROWS and record.start > _SAMPLE_CHARS):
            break
        # Comments in the style of KONECT may open any file.
        if records or not re.match(r"%+(?:\s|$)", head[record.start : record.start + 80]):
            records.append(record)
    return records


def _usual_width(records: list[Record]) -> int:
    counts = Counter(len(record.fields) for record in records)
    width = max(counts, key=lambda count: (counts[count], count))
    return max(record.filled for record in records if len(record.fields) == width)


def _detect_separator(head: str, rule: HeaderRule) -> str:
    def merit(sep: str) -> tuple[int, bool, int, bool, int]:
        records = _first_records(head, sep, rule)
        records = [record for record in records if not record.hashed] or records
        if not records:
            return 0, False, 0, False, 0
        n_names = max(rule.count_usual_names(record.fields) for record in records[:MAX_TITLE_ROWS])
        splits = 2 * sum(len(record.fields) > 1 for record in records) >= len(records)
        if sep == WHITESPACE:  # ids and dates hold spaces too, so only a header speaks for it
            return n_names if n_names > 1 and splits else 0, False, 0, False, 0
        counts = [sum(map(is_number, record.fields)) for record in records]
        # 1,5;2,5 holds two numbers at either separator, but at the semicolon it holds nothing else.
        n_pure = sum(count == record.filled for count, record in zip(counts, records, strict=True))
        return (
            n_names if n_names > 1 else 0,
            splits,
            sum(counts),
            2 * n_pure > len(records),
            _usual_width(records),
        )

    merits = {sep: merit(sep) for sep in (*_SEPARATORS, WHITESPACE)}
    best = max(merits, key=merits.__getitem__)
    n_names, splits, *_ = merits[best]
    if n_names:
        return best
    if best == ",":
        starts = [record.start for record in _first_records(head, ",", rule) if len(record.fields) > 1]
        if all(rule.spaced_decimal_commas.match(head, start) for start in starts):
            return WHITESPACE
    if splits:
        return best
    records = _first_records(head, WHITESPACE, rule)
    is_one_column = len(records) > 2 and all(len(record.fields) == 1 for record in records[1:])
    return "\t" if is_one_column else WHITESPACE  # whose name may hold spaces


def _commented_header(head: str, sep: str, first: Record, width: int, rule: HeaderRule) -> Record | None:
    """Find a header written as the last comment above the rows: ``# item user rating``."""
    above = head[: first.start].rstrip().splitlines()
    for record in split_records(above[-1].lstrip("#% ") if above else "", sep, len(above)):
        if record.filled == width and rule.is_header_comment(record):
            return record
    return None
