"""Finding the header above a table of numbers, and the columns that identify its rows."""

import re
from itertools import pairwise

from .._support.messages import LineError, Message, either, warn
from .layout import MAX_TITLE_ROWS, Layout, detect_layout, first_full
from .records import Record
from .roles import counts_rows
from .sources import Dialect
from .values import is_missing, is_number, is_quantity
from .vocabulary import EVENTS, ID_NAME, ROW_NUMBER_NAMES, normalize_name

_HEADER_SAMPLE_ROWS = 12
_YEAR = re.compile(r"(?:19|20)\d\d")
_WORD = r"(?:[^,\s]+|[-+]?\d+,\d+(?:[eE][-+]?\d+)?)"
_NOUNS = (
    *("row", "record", "sample", "obs", "observation", "case", "subject", "patient", "student", "employee"),
    *("person", "passenger", "account", "order", "store", "node", "point", "doc", "document", "cell", "cust"),
)
_ID_NAMES = {"uuid", "guid", "rownames", "rownumber", *(noun + "id" for noun in _NOUNS)}
_KEY_NAMES = {"name", "key", "no", "nr", "number", "code", "idx", "identifier", *_NOUNS, *ROW_NUMBER_NAMES}


class TableHeader:
    """A header has words where the rows have numbers, or numbers that count columns or years."""

    comments = "#"
    spaced_decimal_commas = re.compile(rf"[ \t]*{_WORD}(?: +{_WORD})+ *(?:[\r\n]|$)")

    def count_usual_names(self, cells: list[str]) -> int:
        """Return 0, since measurements have no usual names."""
        return 0

    def is_header_comment(self, record: Record) -> bool:
        """Return whether a comment is all words, as ``numpy.savetxt`` writes a header."""
        return not any(map(is_quantity, record.fields))

    def find(self, records: list[Record], width: int) -> int | None:
        """Find the header among the first records."""
        at = first_full(records, width)
        rows = [record.fields for record in records[at + 1 :] if len(record.fields) >= width]
        columns = [[row[position] for row in rows[-_HEADER_SAMPLE_ROWS:]] for position in range(width)]
        numeric = [position for position, column in enumerate(columns) if holds_numbers(column)]

        def is_header(record: Record) -> bool:
            cells = record.fields[:width]
            n_words = sum(not (is_quantity(cells[at]) or is_missing(cells[at])) for at in numeric)
            if not numeric or 2 * n_words > len(numeric):
                return bool(numeric) or not all(map(is_quantity, cells))
            return _are_numbered_names(cells, columns)

        full = [at for at, record in enumerate(records[:MAX_TITLE_ROWS]) if record.filled == width]
        # A title may be as wide as the table. A blank line under it, and then only names, give it away.
        for place, at in enumerate(full[1:4]):
            cells = records[at].fields[:width]
            is_apart = records[at].line > records[full[place]].line + 1
            if is_apart and numeric and is_header(records[at]) and not any(map(is_quantity, cells)):
                return at
        return full[0] if full and is_header(records[full[0]]) else None


def table_layout(head: str, dialect: Dialect) -> Layout:
    """Detect the layout. R's header has no cell above the row names, and a header may be all numbers."""
    bare = detect_layout(head, dialect._replace(header=False), TableHeader())
    if dialect.header is False:
        return bare
    layout = _with_short_header(bare) or detect_layout(
        head, dialect._replace(sep=bare.syntax.sep), TableHeader()
    )
    if dialect.header is None and layout.header is None and len(layout.rows) > 1:
        first, second = layout.rows[:2]
        if _steps_evenly(first) and not _steps_evenly(second):
            warning = "was read as a row, but its numbers rise evenly, as names of columns may."
            cure = either("header", True, "not", False)
            warn(Message(f"Line {first.line} {warning} If it is the header", cure))
    return layout


def _with_short_header(layout: Layout) -> Layout | None:
    """Take a first row of words, one cell short, for the header above row names and numbers."""
    top, below = layout.rows[0], layout._replace(rows=layout.rows[1:])
    if len(top.fields) != layout.width - 1 or any(map(is_quantity, top.fields)) or not below.rows:
        return None
    if (
        not holds_numbers(below.rows[0].fields[1:])
        or TableHeader().find(below.rows, layout.width) is not None
    ):
        return None  # a title
    ids = below.sample(0)
    if counts_rows(ids) or (not holds_numbers(ids) and len(set(ids)) == len(ids)):
        return below._replace(header=top._replace(fields=["", *top.fields]), first_line=top.end_line + 1)
    if (layout.syntax.sep, layout.width) == (",", 2):
        raise LineError(
            "this is one name above two columns. If it is a title, remove it; if the commas below are "
            "decimal marks, pass --sep ';'.",
            top.line,
        )
    return None


def _steps_evenly(record: Record) -> bool:
    cells = record.fields[not is_number(record.fields[0]) : record.filled]
    try:
        steps = {round(float(after) - float(before), 9) for before, after in pairwise(cells)}
    except ValueError:
        return False
    return len(cells) > 3 and len(steps) == 1 and min(steps) > 0


def holds_numbers(cells: list[str]) -> bool:
    """Return whether at least half of the known cells are numbers or truth values, and there is one."""
    n_numbers = n_words = 0
    for cell in cells:
        if is_quantity(cell):
            n_numbers += 1
            if 2 * n_numbers >= len(cells):
                return True
        else:
            n_words += not is_missing(cell)
    return n_numbers >= max(n_words, 1)


def is_id_name(name: str) -> bool:
    """Return whether a column of this name is an id, whatever it holds."""
    key = normalize_name(name)
    is_usual = key in _ID_NAMES or bool(EVENTS.named_roles([name]) & {"user", "item"} and key.endswith("id"))
    return is_usual or ID_NAME.fullmatch(name) is not None or re.match(r"id[\W_]", name, re.I) is not None


def is_id_column(name: str, cells: list[str]) -> bool:
    """Tell an id by its name. One named ``key`` or ``index`` also needs distinct cells, and no fractions."""
    if is_id_name(name):
        return True
    if not (name and (normalize_name(name) in _KEY_NAMES or EVENTS.named_roles([name]) & {"user", "item"})):
        return False
    has_fractions = any(is_number(cell) and not cell.lstrip("-").isdigit() for cell in cells)
    return not has_fractions and len(set(cells)) == len(cells)


def _may_name_ids(cell: str) -> bool:
    return is_id_name(cell) or (cell.isalpha() and cell.lower() in {"name", "sample", "subject", "patient"})


def _are_numbered_names(cells: list[str], columns: list[list[str]]) -> bool:
    """Tell whether a row is a header such as ``id,400,410``, pandas' ``,0,1,2``, or ``country,2019,2020``."""
    if _may_name_ids(cells[0]) and not any(map(_may_name_ids, columns[0])):
        return True
    first = int(not is_number(cells[0]))
    names, below = cells[first:], [cell for column in columns[first:] for cell in column]
    if names == [str(position) for position in range(len(names))]:
        return cells[0] == "" or (len(names) > 1 and not any(map(str.isdigit, below))) or len(names) > 3
    are_years = len(names) > 1 and all(map(_YEAR.fullmatch, names)) and names == sorted(set(names))
    return are_years and 10 * sum(_YEAR.fullmatch(cell) is not None for cell in below) < len(below)
