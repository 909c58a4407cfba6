"""Reading a text file a block at a time, into columns of cells that remember their lines.

pandas' C parser takes each block. If it is anything but plain rows (comments, blank or ragged rows, stray
quotes, padding), `split_records` goes through that block instead, and knows the line of each row.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._group import Gather, alone
from .cells import Cells, distinct_cells, pack_cells
from .ids import Codes, look_up
from .layout import Layout
from .messages import RowError, warn
from .plain_rows import PlainParser
from .records import LineError, Record, count_line_ends, empty_rows, split_records, to_utf8

BLOCK_CHARS = 1 << 22
_MAX_QUOTED_LINES = 10_000
_MAX_THREADS = 4  # one thread reads and decodes, and cannot feed more

# One column of one block: ``cells[codes]``, or the cells themselves if there are no codes.
_Piece = tuple[Codes | None, Cells]


def read_blocks(stream: IO[str]) -> Iterator[str]:
    """Cut text into blocks that end where a record does."""
    while block := stream.read(BLOCK_CHARS):
        block += stream.readline()
        yield block + rest_of_quote(stream) if '"' in block and block.count('"') % 2 else block


def rest_of_quote(stream: IO[str]) -> str:
    """From the start of a line inside quotes, read on to the end of a line outside them."""
    lines: list[str] = []
    while len(lines) < _MAX_QUOTED_LINES and (line := stream.readline()):
        lines.append(line)
        if line.count('"') % 2:
            break
    return "".join(lines)


class Selection(NamedTuple):
    """The positions of the columns to read, by what they hold."""

    ids: Sequence[int]
    values: Sequence[int] = ()
    times: Sequence[int] = ()
    decimal: str | None = None  # if given, pandas tries the values as numbers: faster for many columns


class _Block(NamedTuple):
    pieces: dict[int, _Piece]
    numbers: NDArray[np.float64]


class TextColumns:
    """Some columns of a file's data rows. ``row`` says what a row holds, for the message on a ragged one."""

    def __init__(
        self,
        blocks: Iterable[str],
        line: int,
        layout: Layout,
        selection: Selection,
        row: str,
        gather: Gather = alone,
    ) -> None:
        ids, values, times, decimal = selection
        self._layout = layout
        self._selection = selection
        self._row = row
        self._pieces: dict[int, list[_Piece]] = {at: [] for at in (*ids, *values, *times)}
        self._parser = (
            PlainParser(layout, [*ids, *times], values, decimal)
            if decimal
            else PlainParser(layout, list(self._pieces))
        )
        self._numbers: dict[int, NDArray[np.float64]] = {}  # by their block's first row
        self._lines: list[range | NDArray[Any]] = []
        self._doubtful_comments: list[int] = []
        self.empty_lines: list[int] = []  # passed over, though they are as wide as a row
        n_threads = min(_core.default_thread_count(), _MAX_THREADS)
        with ThreadPoolExecutor(n_threads) as pool:
            pending: deque[tuple[str, Future[_Block | None]]] = deque()
            for text in blocks:
                pending.append((text, pool.submit(self._parse_plain, text)))
                if len(pending) > n_threads + 1:
                    line = self._add_block(*pending.popleft(), line)
            for text, parsed in pending:
                line = self._add_block(text, parsed, line)
        firsts, counts = zip(
            *gather((self._doubtful_comments[:1], len(self._doubtful_comments))), strict=True
        )
        if any(counts):
            warn(
                f"Skipped line {next(filter(None, firsts))[0]} ({sum(counts):,} such in all) "
                f"as a comment: it starts with {' or '.join(map(repr, layout.comments))} and does not have "
                f"{layout.width} fields."
            )

    def __len__(self) -> int:
        return sum(map(len, self._lines))

    def line_of(self, row: int) -> int:
        """Find the line of the file on which a row starts."""
        for lines in self._lines:
            if row < len(lines):
                return int(lines[row])
            row -= len(lines)
        raise IndexError(row)

    def pop_parsed(self, position: int, parse: Callable[[Cells], NDArray[Any]]) -> NDArray[Any]:
        """Hand over a column, converted by one call of ``parse`` on its cells less some repeats."""
        pieces = self._pieces.pop(position)
        cells = np.concatenate([cells for _, cells in pieces])
        try:
            return _expand(parse(cells), pieces)
        except RowError as error:
            at_fault = _expand(np.arange(len(cells)) == error.row, pieces)
            raise RowError(error.cause, int(at_fault.argmax())) from None

    def pop_ids(self, *positions: int) -> tuple[Codes, Cells]:
        """Hand over columns, one after another, as codes and distinct cells."""
        pieces = [piece for position in positions for piece in self._pieces.pop(position)]
        codes, distinct = distinct_cells(np.concatenate([cells for _, cells in pieces]))
        return _expand(codes, pieces), distinct

    def pop_matrix(
        self, parse: Callable[[Cells], NDArray[Any]]
    ) -> tuple[NDArray[np.float64], dict[int, RowError]]:
        """Hand over the value columns, and each one's first fault. ``parse`` takes what pandas did not."""
        matrix = np.empty((len(self), len(self._selection.values)))
        is_left = np.ones(len(self), bool)
        while self._numbers:
            start, numbers = self._numbers.popitem()
            matrix[start : start + len(numbers)] = numbers
            is_left[start : start + len(numbers)] = False
        left, faults = np.flatnonzero(is_left), {}
        for column, position in enumerate(self._selection.values if len(left) else ()):
            try:
                matrix[left, column] = self.pop_parsed(position, parse)
            except RowError as error:
                faults[position] = RowError(error.cause, int(left[error.row]))
        return matrix, faults

    def _parse_plain(self, text: str) -> _Block | None:
        rows = self._parser.parse(text)
        if rows is None:
            return None
        return _Block({at: self._piece(at, cells) for at, cells in rows.cells.items()}, rows.numbers)

    def _piece(self, position: int, cells: Cells) -> _Piece:
        seldom_repeats = position in self._selection.times or (
            cells.itemsize > 8 and position not in self._selection.ids
        )
        return (None, cells) if seldom_repeats else distinct_cells(cells)

    def _add_block(self, text: str, parsed: Future[_Block | None], line: int) -> int:
        """Append the block that starts at ``line``, and return the line after it."""
        block = parsed.result()
        if block is None:
            to_utf8(text, line)
            records = split_records(text, self._layout.sep, line, self._layout.comments)
            rows = list(filter(self._is_data, records))
            pieces = {
                at: self._piece(at, pack_cells([row.fields[at] for row in rows])) for at in self._pieces
            }
            self._lines.append(np.array([row.line for row in rows]))
            next_line = line + count_line_ends(text)
            if len(rows) < next_line - line:
                self.empty_lines += empty_rows(text, self._layout.sep, self._layout.width, line)
        else:
            pieces, next_line = block.pieces, line + len(block.numbers)
            if block.numbers.size:
                self._numbers[len(self)] = block.numbers
            self._lines.append(range(line, next_line))
        for position, piece in pieces.items():
            self._pieces[position].append(piece)
        return next_line

    def _is_data(self, record: Record) -> bool:
        """Tell a row from a comment, and refuse a malformed one."""
        width, n_fields = self._layout.width, len(record.fields)
        fits = n_fields == width or record.filled <= width < n_fields
        if record.hashed and not fits:
            if record.filled > 1:
                self._doubtful_comments.append(record.line)
            return False
        if record.unclosed:
            raise LineError("a quote opens here and is not closed.", record.line)
        if not fits:
            model = "most rows have" if self._layout.header is None else "the header has"
            raise LineError(
                f"too {'many' if n_fields > width else 'few'} fields: {n_fields}, where {model} {width}. "
                f"Each row must be {self._row}, with the same columns as the rest.",
                record.line,
            )
        return True


def _length(piece: _Piece) -> int:
    codes, cells = piece
    return len(cells if codes is None else codes)


def _expand(per_cell: NDArray[Any], pieces: list[_Piece]) -> NDArray[Any]:
    """Turn one entry for each of the pieces' cells into one for each row."""
    per_row = np.empty(sum(map(_length, pieces)), per_cell.dtype)
    row = cell = 0
    for codes, cells in pieces:
        part = per_cell[cell : cell + len(cells)]
        rows = per_row[row : row + _length((codes, cells))]
        if codes is None:
            rows[:] = part
        else:
            look_up(part, codes, rows)
        row, cell = row + len(rows), cell + len(cells)
    return per_row
