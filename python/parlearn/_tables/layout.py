"""How a text file is laid out, judged from its first rows: separator, title, header and width."""

import re
from collections import Counter
from typing import NamedTuple, Protocol

from .._support.messages import EmptyFileError, LineError, Message, either, warn
from .records import WHITESPACE, MaskedRows, Record, Syntax, split_records
from .sources import Dialect
from .table import SAMPLE_ROWS
from .values import is_number

MAX_TITLE_ROWS = 30  # the most rows that are searched for a header; not tuned

_SAMPLE_CELLS = 20_000  # of wide rows, fewer will do
_SEPARATORS = ("::", "\t", ";", ",", "|")  # the earlier wins a tie
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?[,;]*(?=[\r\n])', re.I)  # Excel's first line


class Layout(NamedTuple):
    """The shape of a file's rows."""

    syntax: Syntax
    width: int
    header: Record | None
    rows: list[Record]  # the first data rows; empty if there are none
    first_line: int  # of the data

    @property
    def names(self) -> list[str] | None:
        """The header's cells."""
        return None if self.header is None else self.header.fields[: self.width]

    def sample(self, position: int) -> list[str]:
        """List a column's first cells."""
        return [row.fields[position] for row in self.whole_rows]

    @property
    def whole_rows(self) -> list[Record]:
        """The first rows that have every column."""
        return [
            row for row in self.rows if len(row.fields) >= self.width and not any(row.fields[self.width :])
        ]


class HeaderRule(Protocol):
    """What depends on the kind of table."""

    comments: str
    spaced_decimal_commas: re.Pattern[str]  # a row whose commas are decimal marks, between spaces

    def count_usual_names(self, cells: list[str]) -> int:
        """Count the kinds of column that ``cells`` name."""

    def find(self, records: list[Record], width: int) -> int | None:
        """Find the header among the first records."""

    def is_header_comment(self, record: Record) -> bool:
        """Return whether the comment just above the rows, which is as wide as they are, names the columns."""


def detect_layout(head: str, dialect: Dialect, rule: HeaderRule) -> Layout:
    """Work out the layout from the text at the start of a file."""
    hint = _SEPARATOR_HINT.match(head)
    syntax = Syntax(dialect.sep or (hint[1] if hint else ""), dialect.quoting, rule.comments)
    syntax = syntax._replace(sep=syntax.sep or _detect_separator(head, syntax, rule))
    syntax = syntax._replace(quoting=syntax.quoting or _detect_quoting(head, syntax))
    records = [record for record in _first_records(head, syntax) if not (hint and record.line == 1)]
    if not records:
        raise EmptyFileError("The file has no rows.")
    if len(records) > 1 and records[0].filled == 1 and re.fullmatch(r"\d+:", records[0].fields[0]):
        raise LineError(
            "this is the Netflix Prize's layout, with a line such as '1:' above each item's ratings. "
            "Write the item on each row instead.",
            records[0].line,
        )
    width = _usual_width([record for record in records if not record.is_commented] or records)
    while len(records) > 1 and records[0].is_commented and records[0].filled != width:
        del records[0]

    if dialect.header is None:
        at = rule.find(records, width)
    else:
        at = first_full(records, width) if dialect.header else None
    if at is None:
        first, is_open = records[0], dialect.header is None
        if is_open and syntax.sep == "," and width > 2 and first.fields == list(map(str, range(width))):
            warning = "was read as a row, but it is also the header that pandas gives unnamed columns."
            cure = either("header", True, "it is data", False)
            warn(Message(f"Line {first.line} {warning} If it is that", cure))
        header = _commented_header(head, syntax, first, width, rule) if is_open else None
        return Layout(syntax, width, header, records, first.line)
    later = {cell for record in records[at + 1 :] for cell in record.fields[:2] if cell}
    for title in records[:at]:
        if title.filled >= width and (any(map(is_number, title.fields)) or title.fields[0] in later):
            warn(f"Skipped line {title.line} as a title, since the header is on line {records[at].line}.")
    header = records[at]
    width = max(header.filled, min(width, len(header.fields)))
    return Layout(syntax, width, header, records[at + 1 :], header.end_line + 1)


def first_full(records: list[Record], width: int) -> int:
    """Find the first record that fills the width, or is a header with no name for the last column."""

    def is_full(record: Record) -> bool:
        lacks_a_name = len(record.fields) >= width and 1 < record.filled == width - 1
        return record.filled == width or (lacks_a_name and not any(map(is_number, record.fields)))

    return next(at for at, record in enumerate(records) if is_full(record))


def _first_records(head: str, syntax: Syntax) -> list[Record]:
    records: list[Record] = []
    for record in split_records(head, syntax):
        n_rows = len(records)
        if n_rows == SAMPLE_ROWS or (n_rows > MAX_TITLE_ROWS and n_rows * len(record.fields) > _SAMPLE_CELLS):
            break
        # Comments in the style of KONECT may open any file.
        if records or not re.match(r"%+(?:\s|$)", record.fields[0]):
            records.append(record)
    return records


def _usual_width(records: list[Record]) -> int:
    counts = Counter(len(record.fields) for record in records)
    width = max(counts, key=lambda count: (counts[count], count))
    return max(record.filled for record in records if len(record.fields) == width)


def _detect_separator(head: str, syntax: Syntax, rule: HeaderRule) -> str:
    candidates = [sep for sep in _SEPARATORS if sep in head]
    split = {sep: _first_records(head, syntax._replace(sep=sep)) for sep in (*candidates, WHITESPACE)}

    def separator_score(sep: str) -> tuple[int, bool, bool, int, bool, int]:
        records = [record for record in split[sep] if not record.is_commented] or split[sep]
        if not records:
            return 0, False, False, 0, False, 0
        titles = [record.fields for record in records[:MAX_TITLE_ROWS]]
        splits = 2 * sum(len(record.fields) > 1 for record in records) >= len(records)
        if sep == WHITESPACE:  # ids, dates and prose hold spaces too, so only a bare header speaks for it
            bare = [
                cells for cells in titles if not any(other in cell for cell in cells for other in candidates)
            ]
            n_names = max(map(rule.count_usual_names, bare), default=0)
            return n_names if n_names > 1 and splits else 0, False, False, 0, False, 0
        n_names = max(map(rule.count_usual_names, titles))
        counts = [sum(map(is_number, record.fields)) for record in records]
        # 1,5;2,5 holds two numbers at either separator, but at the semicolon it holds nothing else.
        n_pure = sum(count == record.filled for count, record in zip(counts, records, strict=True))
        # A separator that stands only inside quoted fields cuts them in two.
        n_cut = sum(any(cell.count('"') % 2 for cell in record.fields) for record in records)
        return (
            n_names if n_names > 1 else 0,
            splits,
            2 * n_cut < len(records),
            sum(counts),
            2 * n_pure > len(records),
            _usual_width(records),
        )

    scores = {sep: separator_score(sep) for sep in split}
    best = max(scores, key=scores.__getitem__)
    n_names, splits, *_ = scores[best]
    if n_names:
        return best
    if best == ",":
        rows = [",".join(record.fields) for record in split[best] if len(record.fields) > 1]
        if all(map(rule.spaced_decimal_commas.match, rows)):
            return WHITESPACE
    if splits:
        return best
    is_one_column = len(split[WHITESPACE]) > 2 and all(len(row.fields) == 1 for row in split[WHITESPACE][1:])
    return "\t" if is_one_column else WHITESPACE  # whose name may hold spaces


def _detect_quoting(head: str, syntax: Syntax) -> str | None:
    """Take the way that leaves fewer stray quotes. A separator in a field shows that quotes enclose."""
    if '"' not in head:
        return None
    if '\\"' in head:
        double, backslash = (
            MaskedRows(head, syntax._replace(quoting=way)).rows for way in (None, "backslash")
        )
        if "".join(backslash).count('"') < "".join(double).count('"'):
            return "backslash"
    records = (record for record in _first_records(head, syntax) if record.line == record.end_line)
    return "double" if any(syntax.sep in "\n".join(each.fields) for each in records) else None


def _commented_header(
    head: str, syntax: Syntax, first: Record, width: int, rule: HeaderRule
) -> Record | None:
    """Find a header written as the last comment above the rows: ``# item user rating``."""
    above = "\n".join(re.split("\r\n|\r|\n", head)[: first.line - 1]).rstrip().split("\n")
    for record in split_records(above[-1].lstrip("#% "), syntax):
        if record.filled == width and rule.is_header_comment(record):
            return record._replace(line=len(above), end_line=len(above))
    return None
