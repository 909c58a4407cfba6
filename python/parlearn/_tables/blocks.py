"""Cutting text into blocks that end where a row does, and sharing them among ranks."""

import re
from abc import abstractmethod
from collections.abc import Generator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from .._ranks.group import Group
from .._support.messages import LineError
from .records import WHITESPACE, Syntax
from .sources import MAX_ROW_BYTES, Source
from .table import Block, Blocks, Place, Table

BLOCK_BYTES = 1 << 21  # large enough to amortise the Python calls for a block; not tuned
_QUOTE = ord('"')


class TextBlock(NamedTuple):
    """Whole rows."""

    offset: int  # in the file's UTF-8
    data: bytes
    n_stored: int  # of the file's bytes, those that it took up


class LineTable(Table):
    """A table in a text file, whose rows start at ``first_line``."""

    source: Source

    def __init__(self, source: Source, syntax: Syntax, first_line: int) -> None:
        self.source, self._syntax, self._first_line = source, syntax, first_line

    @abstractmethod
    def _read(self, block: TextBlock, positions: Sequence[int]) -> list[Any]:
        """Parse some of a block's columns."""

    @abstractmethod
    def _lines_of_rows(self, block: TextBlock) -> list[int]:
        """List the line of the block, from 1, on which each of its rows starts."""

    def blocks(self, positions: Sequence[int], group: Group | None) -> Blocks:
        start = self.source.offset_of(self._first_line)
        return (
            Block(
                partial(self._read, block, positions),
                partial(self._locate, block.offset, len(block.data)),
                block.n_stored,
            )
            for block in local_blocks(self.source, self._syntax, start, group, self.width)
        )

    def line_of(self, offset: int, line: int) -> int:
        """Turn a line of a block into a line of the file."""
        return self.source.line_at(offset) + line - 1

    def _locate(self, offset: int, size: int, row: int) -> Place:
        with self.source.open(offset) as stream:
            lines = self._lines_of_rows(TextBlock(offset, stream.read(size)[:size], 0))
        return Place(self.source.name, "line", self.line_of(offset, lines[row]))


def local_blocks(
    source: Source, syntax: Syntax, start: int, group: Group | None, width: int = 1
) -> Generator[TextBlock, None, None]:
    """Return the rows from byte ``start`` on, or this rank's consecutive share. It is collective, once."""
    size = BLOCK_BYTES * min(1 + width // 64, 16)  # each column of a block costs some calls
    if group is None:
        return _read_blocks(source, syntax, start, size)
    if source.is_seekable:
        shares = (start + (source.size - start) * rank // group.size for rank in (group.rank, group.rank + 1))
        begin, end = (_row_start(source, syntax, start, offset) for offset in shares)
        return _read_blocks(source, syntax, begin, size, end)
    blocks, n_passed, n_stored = _read_blocks(source, syntax, start, size), 0, 0
    while n_stored * group.size < source.size * group.rank and (block := next(blocks, None)):
        n_passed, n_stored = n_passed + 1, n_stored + block.n_stored
    firsts = group.allgather(n_passed)
    if firsts != sorted(firsts):
        raise ValueError("The ranks unpack it differently; give all the same Python, or a plain UTF-8 file.")
    count = firsts[group.rank + 1] - n_passed if group.rank + 1 < group.size else None
    return (block for block in islice(blocks, count))


def _read_blocks(
    source: Source, syntax: Syntax, offset: int, size: int, end: int | None = None
) -> Generator[TextBlock, None, None]:
    with source.open(offset) as stream:
        data, position = b"", offset if source.is_seekable else 0
        while True:
            wanted = max(size, len(data))
            more = stream.read(wanted if end is None else min(wanted, end - offset - len(data)))
            data += more
            cut = _last_row_end(data, syntax) if more else len(data)
            if not cut and len(data) > MAX_ROW_BYTES:
                cause = (
                    f"this row is longer than {MAX_ROW_BYTES >> 20} MB, or opens a quote that is not closed."
                )
                raise LineError(cause, source.line_at(offset))
            if cut:
                yield TextBlock(offset, data[:cut], stream.position() - position)
                offset, data, position = offset + cut, data[cut:], stream.position()
            if not more:
                return


def _row_start(source: Source, syntax: Syntax, start: int, offset: int) -> int:
    """Find the start of the row that holds a byte, from the longest row's worth of text before it."""
    if offset == source.size:
        return offset
    begin = max(offset - MAX_ROW_BYTES, start)
    with source.open(begin) as stream:
        return begin + _last_row_end(stream.read(offset - begin), syntax)


def _last_row_end(data: bytes, syntax: Syntax) -> int:
    if syntax.quoting == "backslash":
        data = re.sub(rb'\\[\\"]', b"__", data)
    end = len(data) - data.endswith(b"\r")  # a line feed may follow
    while True:
        newline = data.rfind(b"\n", 0, end)
        cut = max(newline, data.rfind(b"\r", newline + 1, end)) + 1
        if syntax.quoting == "none" or (end := _open_quote(data, cut, syntax)) < 0:
            return cut


def _open_quote(data: bytes, end: int, syntax: Syntax) -> int:
    """Find the quote of a field that is still open at ``end``, or give -1.

    Going back, only runs of an odd number of quotes count. One that does not start a field leaves none open,
    and one that does not end a field opens one. Any other opens or closes by turns.
    """
    padding = syntax.padding.encode()
    edges = (b"\n", b"\r", syntax.sep.encode(), *[b"\t"] * (syntax.sep == WHITESPACE))
    turns: list[int] = []
    while (last := data.rfind(b'"', 0, end)) >= 0:
        end = last
        while end and data[end - 1] == _QUOTE:
            end -= 1
        if (last - end) % 2 == 0:
            before, after = data[max(end - 64, 0) : end].rstrip(padding), data[last + 1 : last + 65]
            if before and not before.endswith(edges):
                break
            turns.append(end)
            if not after.lstrip(padding).startswith(edges):
                break
    return turns[0] if len(turns) % 2 else -1
