"""Delimited text, parsed by Arrow a block at a time."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from .._group import Group
from .blocks import TextBlock, own_blocks
from .columns import buffers_of
from .layout import Layout
from .messages import LineError
from .records import WHITESPACE, MaskedRows
from .sources import Source, as_text
from .tables import Block, Blocks, Place, Table


class TextTable(Table):
    """``row`` says what a row holds, for the message on a ragged one."""

    source: Source

    def __init__(self, source: Source, layout: Layout, row: str) -> None:
        self.source, self.layout = source, layout
        self.names, self.width = layout.names, layout.width
        self.header_line = (layout.header or layout.rows[0]).line if layout.header or layout.rows else None
        self.point_is_usual = layout.syntax.sep != ";"
        model = "the header has" if layout.header else "most rows have"
        self._advice = f"{model} {self.width}. Each row must be {row}, with the same columns as the rest."
        # Lines that were passed over, as a block's offset and a line in it.
        self._comments: list[tuple[int, int]] = []
        self.empty_rows: list[tuple[int, int]] = []
        if 2 * len(layout.whole_rows) < len(
            layout.rows
        ):  # so name a ragged row, before roles are sought in vain
            for block in islice(self.blocks([0], None), 1):
                block.read()

    def sample(self, position: int) -> list[str]:
        return self.layout.sample(position)

    def blocks(self, positions: Sequence[int], group: Group | None) -> Blocks:
        start = self.source.offset_of(self.layout.first_line)
        return (
            Block(
                partial(self._read, block, positions),
                partial(self._locate, block.offset, len(block.data)),
                block.n_stored,
            )
            for block in own_blocks(self.source, self.layout.syntax, start, group, self.width)
        )

    def doubts(self) -> list[tuple[str, int, int]]:
        if not self._comments:
            return []
        marks = " or ".join(map(repr, self.layout.syntax.comments))
        reason = f"as a comment: it starts with {marks} and does not have {self.width} fields."
        return [(reason, self.line_of(*min(self._comments)), len(self._comments))]

    def line_of(self, offset: int, line: int) -> int:
        """Turn a line of a block into a line of the file."""
        return self.source.line_at(offset) + line - 1

    def _read(self, block: TextBlock, positions: Sequence[int]) -> list[Any]:
        try:
            if b"\0" in block.data or not block.data.isascii():
                as_text(block.data)
            if (columns := self._parse_plain(block.data, positions)) is not None:
                return columns
            rows = MaskedRows(block.data.decode(), self.layout.syntax)
            kept = rows.keep_data(self.width, self._advice)
        except LineError as error:
            raise LineError(error.cause, self.line_of(block.offset, error.line)) from None
        self._comments += [(block.offset, rows.lines[at]) for at in rows.doubtful_comments]
        self.empty_rows += [(block.offset, rows.lines[at]) for at in rows.empty_rows]
        return (
            self._parse(rows.as_csv(kept), positions)
            if kept
            else [pa.array([], pa.string()) for _ in positions]
        )

    def _parse(self, data: bytes, positions: Sequence[int]) -> list[Any]:
        syntax, names = self.layout.syntax, [str(position) for position in positions]
        table = pyarrow.csv.read_csv(
            pa.BufferReader(
                b"\n" + data if data.startswith("\ufeff".encode()) else data
            ),  # Arrow drops a mark
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=len(data) + 2,
                column_names=list(map(str, range(self.width))),
                skip_rows=int(data.startswith("\ufeff".encode())),
            ),
            pyarrow.csv.ParseOptions(
                delimiter=syntax.delimiter,
                quote_char=syntax.quoting != "none" and '"',
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, include_columns=names, column_types=dict.fromkeys(names, pa.string())
            ),
        )
        return [
            column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns
        ]

    def _parse_plain(self, data: bytes, positions: Sequence[int]) -> list[Any] | None:
        """Parse a block as it is; None if it may hold comments, padding, stray quotes or irregular rows."""
        syntax = self.layout.syntax
        has_quotes = syntax.quoting != "none" and b'"' in data
        if syntax.sep != syntax.delimiter:
            if has_quotes:
                return None
            data = data.replace(syntax.sep.encode(), syntax.delimiter.encode())
        if (
            any(mark in data and _starts_a_line(mark, data) for mark in syntax.comments.encode())
            or (syntax.sep == WHITESPACE and b"\t" in data)
            or (syntax.quoting == "backslash" and b"\\" in data)
            or (has_quotes and not _is_quoted_strictly(data, syntax.delimiter))
        ):
            return None
        try:
            columns = self._parse(data, positions)
        except pa.ArrowInvalid:
            return None
        if has_quotes and not syntax.quoting and self._may_hold_merged_lines(data, len(columns[0])):
            return None
        is_blank = np.ones(len(columns[0]), bool)
        for offsets, text in map(buffers_of, columns):
            is_empty = offsets[1:] == offsets[:-1]
            is_blank &= is_empty
            if syntax.sep == WHITESPACE and is_empty.any():
                return None
            if any(_is_padded(offsets, text, blank) for blank in syntax.padding.encode() if blank in data):
                return None
        return None if is_blank.any() else columns

    def _may_hold_merged_lines(self, data: bytes, n_rows: int) -> bool:
        text = np.frombuffer(data, np.uint8)
        n_lines = np.count_nonzero(text[:-1] == (10 if b"\n" in data else 13)) + 1
        n_separators = np.count_nonzero(text == ord(self.layout.syntax.delimiter))
        return bool(n_lines > n_rows and n_separators == n_lines * (self.width - 1))

    def _locate(self, offset: int, size: int, row: int) -> Place:
        with self.source.open(offset) as stream:
            rows = MaskedRows(stream.read(size)[:size].decode(), self.layout.syntax)
        line = rows.lines[rows.keep_data(self.width, self._advice)[row]]
        return Place(self.source.name, "line", self.line_of(offset, line))


def _starts_a_line(mark: int, data: bytes) -> bool:
    text = np.frombuffer(data, np.uint8)
    return data[0] == mark or bool(np.isin(text[np.flatnonzero(text[1:] == mark)], (10, 13)).any())


def _is_quoted_strictly(data: bytes, delimiter: str) -> bool:
    """Tell whether quotes enclose whole fields, or else start none. Arrow would drop any others."""
    text, is_edge = np.frombuffer(data, np.uint8), np.zeros(256, bool)
    is_edge[[10, 13, ord(delimiter)]] = True
    quotes = np.flatnonzero(text == ord('"'))
    before, after = text.take(quotes - 1, mode="clip"), text.take(quotes[1::2] + 1, mode="clip")
    if quotes[0] and not is_edge[before].any():
        return not (before == ord(" ")).any()  # which may be padding before a quoted field
    is_edge[ord('"')] = True
    return len(quotes) % 2 == 0 and bool(is_edge[before[::2]].all() and is_edge[after].all())


def _is_padded(offsets: Any, text: Any, blank: int) -> bool:
    if not len(text) or not (is_blank := text == blank).any():
        return False
    return bool(
        is_blank.take(offsets[:-1], mode="clip").any() or is_blank.take(offsets[1:] - 1, mode="clip").any()
    )
