"""The fast path: blocks in which every line is a well-formed row go to pandas' C parser."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .cells import Cells, cell_bytes, cell_dtype, pack_cells
from .layout import Layout
from .records import WHITESPACE, LineError, count_line_ends, split_records, to_utf8

_STAND_IN = b"\x1f"  # for separators of several bytes, which the C parser cannot take


class PlainRows(NamedTuple):
    """One block's columns."""

    cells: dict[int, Cells]
    numbers: NDArray[np.float64]  # of shape (n_rows, n_columns); there may be no column


class PlainParser:
    """Parses the columns at ``positions`` as cells, and those at ``numeric`` as finite numbers.

    An empty cell in the first of ``positions`` makes a row malformed. Threads may share a parser.
    """

    def __init__(
        self, layout: Layout, positions: Sequence[int], numeric: Sequence[int] = (), decimal: str = "."
    ) -> None:
        self._layout = layout
        self._never_empty = positions[:1]
        self._dtypes = dict.fromkeys(positions, cell_dtype(1))  # the widths to try first
        self._numeric = list(numeric)
        self._decimal = decimal

    def parse(self, text: str) -> PlainRows | None:
        """Parse a block in which every line is a well-formed row; None for any other block."""
        width, sep, comments = self._layout.width, self._layout.sep.encode(), self._layout.comments
        first = next(split_records(text, self._layout.sep, comments=comments), None)
        if first is None or first.start > 0 or first.hashed:
            return None
        try:
            data = to_utf8(text, 1)
        except LineError:  # the caller knows the line
            return None
        if len(sep) > 1:
            if b'"' in data or _STAND_IN in data:
                return None
            data, sep = data.replace(sep, _STAND_IN), _STAND_IN
        if not (_has_plain_quotes(data, sep) and _has_no_padding(data, sep)):
            return None
        n_fields = max(width, len(first.fields))
        parsed = self._run_parser(data, sep, n_fields)
        if parsed is None or not np.isfinite(parsed.numbers).all():
            return None
        n_rows = len(parsed.numbers)
        first_bytes = dict.fromkeys(self._numeric, np.array([ord("0")], np.uint8)) | {
            at: cell_bytes(cells.astype("S1") if cells.dtype == object else cells)[:, 0]
            for at, cells in parsed.cells.items()
        }
        if not all(first_bytes[at].all() for at in self._never_empty):
            return None
        if any(first_bytes[at].any() for at in range(width, n_fields)):
            return None
        if any(mark in data and (first_bytes[0] == mark).any() for mark in comments.encode()):
            return None
        if b'"' in data and count_line_ends(text.rstrip("\r\n")) + 1 != n_rows:
            return None
        # The parser pads a short row, so an empty last cell calls for a count of the separators.
        if not first_bytes[width - 1].all() and (
            sep == b" " or b'"' in data or data.count(sep) != n_rows * (n_fields - 1)
        ):
            return None
        return PlainRows({at: parsed.cells[at] for at in self._dtypes}, parsed.numbers)

    def _run_parser(self, data: bytes, sep: bytes, n_fields: int) -> PlainRows | None:
        # Of an unwanted column, the first byte is enough to tell whether a cell is empty.
        others = sorted(set(range(n_fields)).difference(self._numeric))
        dtypes: Any = {at: self._dtypes.get(at, np.dtype("S1")) for at in others}
        while True:
            try:
                frame = pd.read_csv(
                    io.BytesIO(data),
                    engine="c",
                    sep=r"\s+" if self._layout.sep == WHITESPACE else sep.decode(),
                    header=None,
                    names=list(range(n_fields)),
                    # One dtype for all saves pandas a step for each column.
                    dtype=dtypes | dict.fromkeys(self._numeric, np.float64) if dtypes else np.float64,
                    decimal=self._decimal,
                    na_filter=False,
                    skip_blank_lines=False,
                    skipinitialspace=b" " in data,
                    low_memory=False,
                )
            except ValueError:  # a row that is too long, or a cell that is no number
                return None
            table = {
                at: pack_cells(frame[at].tolist())
                if dtype.hasobject
                else np.ascontiguousarray(frame[at], dtype)
                for at, dtype in dtypes.items()
            }
            # The parser cuts a cell to the width, so a full one calls for a wider try.
            fixed = [at for at in self._dtypes if not dtypes[at].hasobject]
            full = [at for at in fixed if cell_bytes(table[at])[:, -1].any()]
            if not full:
                return PlainRows(table, frame[self._numeric].to_numpy(np.float64))
            for at in full:
                dtypes[at] = self._dtypes[at] = cell_dtype(dtypes[at].itemsize + 1)


def _has_plain_quotes(data: bytes, sep: bytes) -> bool:
    """Tell whether all quotes enclose whole fields; the C parser would drop any others."""
    if b'"' not in data:
        return True
    padded = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    quotes = np.flatnonzero(padded == ord('"'))
    outside = np.concatenate([padded[quotes[0::2] - 1], padded[quotes[1::2] + 1]])
    return len(quotes) % 2 == 0 and not outside.tobytes().translate(None, sep + b'\r\n"')


def _has_no_padding(data: bytes, sep: bytes) -> bool:
    """Tell whether fields are free of the padding that the C parser would keep: tabs, and end spaces."""
    if sep == b" ":
        return True
    if sep != b"\t" and b"\t" in data:
        return False
    if b" " not in data:
        return True
    padded = np.frombuffer(data + b"\n", np.uint8)
    after_spaces = padded[1:][padded[:-1] == ord(" ")].tobytes()
    return not any(end in after_spaces for end in sep + b"\r\n")
