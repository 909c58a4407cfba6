"""Delimited text, parsed by Arrow a block at a time."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .._arrays.arrow import buffers_of
from .._support.messages import LineError
from .blocks import LineTable, TextBlock
from .layout import Layout
from .records import WHITESPACE, MaskedRows
from .sources import Source, as_text

_MAX_INDENT = 4  # that is looked through for a comment; a block with a longer one is read line by line


class TextTable(LineTable):
    """``row`` says what a row holds, for the message on a ragged one."""

    def __init__(self, source: Source, layout: Layout, row: str) -> None:
        super().__init__(source, layout.syntax, layout.first_line)
        self.layout = layout
        self.names, self.width = layout.names, layout.width
        self.header_line = (layout.header or layout.rows[0]).line if layout.header or layout.rows else None
        self.point_is_usual = layout.syntax.sep != ";"
        model = "the header has" if layout.header else "most rows have"
        self._advice = f"{model} {self.width}. Each row must be {row}, with the same columns as the rest."
        # Lines that were passed over, as a block's offset and a line in it.
        self._comments: list[tuple[int, int]] = []
        self.empty_rows: list[tuple[int, int]] = []
        if 2 * len(layout.whole_rows) < len(layout.rows):  # name a ragged row before roles are sought
            for block in islice(self.blocks([0], None), 1):
                block.read()

    def sample(self, position: int) -> list[str]:
        return self.layout.sample(position)

    def skipped_lines(self) -> list[tuple[str, int, int]]:
        if not self._comments:
            return []
        marks = " or ".join(map(repr, self.layout.syntax.comments))
        reason = f"as a comment: it starts with {marks} and does not have {self.width} fields."
        return [(reason, self.line_of(*min(self._comments)), len(self._comments))]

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
        if not kept:
            return [pa.array([], pa.string()) for _ in positions]
        return self._parse(rows.as_csv(kept), positions)

    def _parse(self, data: bytes, positions: Sequence[int]) -> list[Any]:
        syntax, names = self.layout.syntax, [str(position) for position in positions]
        has_mark = data.startswith("\ufeff".encode())  # which Arrow would drop from a first line
        table = pyarrow.csv.read_csv(
            pa.BufferReader(b"\n" + data if has_mark else data),
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=len(data) + 2,
                column_names=list(map(str, range(self.width))),
                skip_rows=int(has_mark),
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
        return [each.chunk(0) if each.num_chunks == 1 else each.combine_chunks() for each in table.columns]

    def _parse_plain(self, data: bytes, positions: Sequence[int]) -> list[Any] | None:
        """Parse a block in one go; None if it may hold comments, stray quotes or irregular rows."""
        syntax = self.layout.syntax
        has_quotes = syntax.quoting != "none" and b'"' in data
        if syntax.sep != syntax.delimiter:
            if has_quotes:
                return None
            data = data.replace(syntax.sep.encode(), syntax.delimiter.encode())
        if syntax.sep == WHITESPACE and not has_quotes:
            data = _single_spaced(data)
        if (
            any(mark in data and _may_start_a_line(mark, data) for mark in syntax.comments.encode())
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
        blanks = [blank for blank in syntax.padding.encode() if blank in data]
        for at, column in enumerate(columns):
            if any(_is_padded(*buffers_of(column), blank) for blank in blanks):
                if has_quotes:  # inside which it is no padding
                    return None
                columns[at] = pc.ascii_trim(column, syntax.padding)
        is_blank = np.ones(len(columns[0]), bool)
        for offsets, _ in map(buffers_of, columns):
            is_empty = offsets[1:] == offsets[:-1]
            is_blank &= is_empty
            if syntax.sep == WHITESPACE:
                if is_empty.any():
                    return None
            elif not is_blank.any():
                break
        return None if is_blank.any() else columns

    def _may_hold_merged_lines(self, data: bytes, n_rows: int) -> bool:
        text = np.frombuffer(data, np.uint8)
        n_lines = np.count_nonzero(text[:-1] == (10 if b"\n" in data else 13)) + 1
        n_separators = np.count_nonzero(text == ord(self.layout.syntax.delimiter))
        return bool(n_lines > n_rows and n_separators == n_lines * (self.width - 1))

    def _lines_of_rows(self, block: TextBlock) -> list[int]:
        rows = MaskedRows(block.data.decode(), self.layout.syntax)
        return [rows.lines[at] for at in rows.keep_data(self.width, self._advice)]


def _single_spaced(data: bytes) -> bytes:
    """Leave one space between fields, and none at either end of a line."""
    text = np.frombuffer(b"\n" + data.replace(b"\t", b" ") + b"\n", np.uint8)
    for own, neighbour in ((np.s_[1:], np.s_[:-1]), (np.s_[:-1], np.s_[1:])):
        is_space, is_spare = text == ord(" "), np.zeros(len(text), bool)
        is_spare[own] = is_space[own] & (is_space | (text == 10) | (text == 13))[neighbour]
        text = text[~is_spare] if is_spare.any() else text
    return text[1:-1].tobytes()


def _may_start_a_line(mark: int, data: bytes) -> bool:
    """Return whether a character is the first of a line, or follows what may be padding at its start."""
    text = np.frombuffer(b"\n" + data, np.uint8)
    before = np.flatnonzero(text == mark) - 1
    for _ in range(_MAX_INDENT):
        if np.isin(text[before], (10, 13)).any():
            return True
        before = before[np.isin(text[before], (9, 32))] - 1
    return len(before) > 0


def _is_quoted_strictly(data: bytes, delimiter: str) -> bool:
    """Return whether quotes enclose whole fields, or else start none. Arrow would drop any others."""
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
