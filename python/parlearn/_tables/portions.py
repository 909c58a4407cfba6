"""The consecutive rows of a file that one rank reads.

Every rank reads the file's head, and so finds the same layout.
"""

import codecs
import io
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

import numpy as np

from .._group import Group
from .blocks import read_blocks, rest_of_quote
from .compression import COMPRESSED_SUFFIXES
from .messages import RowError
from .records import count_line_ends
from .sources import Source, Text, decoded

# In these, the bytes of a line end or a quote mean nothing else, and decoding can start at any line.
_CAN_BE_CUT = ("utf-8", "ascii", "iso8859", "cp125")
_BYTES = "latin-1"  # a character for each byte
_MARK_BYTES = 8  # room for byte-order marks, which the head has lost
_SCAN_BYTES = 1 << 20


def require_same_data(fingerprint: object, group: Group) -> None:
    """Refuse ranks that have been given different data, of which each would read only a portion."""
    first, *others = group.gather(fingerprint)
    for rank, other in enumerate(others, 1):
        if other != first:
            raise ValueError(
                f"Ranks 0 and {rank} see different data. With comm, all must name the same file or folder; "
                "a rank that has a file of its own reads it without comm."
            )


def own_text(source: Source, text: Text, group: Group) -> Text:
    """Narrow a text file down to this rank's portion. Rank 0's starts with the head."""
    size = os.fstat(source.file.fileno()).st_size
    require_same_data((size, zlib.crc32(text.head.encode())), group)
    codec = codecs.lookup(source.dialect.encoding).name.removesuffix("-sig")
    if source.path.suffix.lower() in COMPRESSED_SUFFIXES or not codec.startswith(_CAN_BE_CUT):
        blocks, line = _own_blocks(source.file, size, text, group)
    else:
        start, end, line = _own_bytes(source.file, size, len(text.head.encode(codec)) + _MARK_BYTES, group)
        stream = _window(source.file, start, end, codec)
        if group.rank == 0:
            return Text.read(stream)._replace(gather=group.gather)
        blocks = read_blocks(stream)
    return Text(text.head, blocks, line if group.rank else None, group.gather)


def _own_blocks(file: IO[bytes], size: int, text: Text, group: Group) -> tuple[Iterator[str], int]:
    """Pass over the blocks that come before this rank's share of the bytes, where one cannot seek to it."""
    n_passed, line = 0, 1 + count_line_ends(text.head)
    while file.tell() * group.size < size * group.rank and (block := next(text.rest, "")):
        n_passed, line = n_passed + 1, line + count_line_ends(block)
    starts = group.gather(n_passed)
    if starts != sorted(starts):
        raise ValueError("The ranks unpack it differently; give all the same Python, or a plain UTF-8 file.")
    is_last = group.rank + 1 == group.size
    return islice(text.rest, None if is_last else starts[group.rank + 1] - n_passed), line


def _own_bytes(file: IO[bytes], size: int, head_end: int, group: Group) -> tuple[int, int, int]:
    """Give the start, end and first line of a range that holds whole records."""

    def end_of(start: int) -> int:
        return [*group.gather(start), size][group.rank + 1]

    start = 0
    if group.rank:
        start = min(max(size * group.rank // group.size, head_end), size)
        start += len(_window(file, start, size, _BYTES).readline())
    stream, n_lines, n_quotes = _window(file, start, end_of(start), _BYTES), 0, 0
    while block := stream.read(_SCAN_BYTES) + stream.readline():
        n_lines += count_line_ends(block)
        n_quotes += block.count('"') if '"' in block else 0
    n_lines, n_quotes = np.array(group.gather((n_lines, n_quotes)))[: group.rank].sum(axis=0).tolist()
    if n_quotes % 2:
        rest = rest_of_quote(_window(file, start, size, _BYTES))
        start, n_lines = start + len(rest), n_lines + count_line_ends(rest)
    return start, end_of(start), n_lines + 1


class _Window(io.RawIOBase):
    """A range of a file's bytes."""

    def __init__(self, file: IO[bytes], start: int, end: int) -> None:
        self._descriptor = file.fileno()
        self._position = start
        self._end = end

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = os.pread(self._descriptor, min(len(buffer), self._end - self._position), self._position)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def _window(file: IO[bytes], start: int, end: int, encoding: str) -> IO[str]:
    return decoded(io.BufferedReader(_Window(file, start, end)), encoding)


@contextmanager
def own_rows(
    source: Source, parquet: Any, names: list[str], group: Group | None
) -> Iterator[Callable[[], Any]]:
    """Give a function that reads a Parquet file, or this rank's portion, into a frame.

    A `RowError` raised inside the context is given its row in the whole file.
    """
    if group is None:
        yield lambda: parquet.read(names).to_pandas(ignore_metadata=True)
        return
    n_rows = parquet.metadata.num_rows
    require_same_data((os.fstat(source.file.fileno()).st_size, n_rows), group)
    start, end = (n_rows * rank // group.size for rank in (group.rank, group.rank + 1))
    try:
        yield lambda: _read_rows(parquet, names, start, end).to_pandas(ignore_metadata=True)
    except RowError as error:
        raise RowError(error.cause, start + error.row) from None


def _read_rows(parquet: Any, names: list[str], start: int, end: int) -> Any:
    """Read only the row groups that hold these rows, and keep no others of theirs."""
    cuts = np.cumsum([0, *(parquet.metadata.row_group(at).num_rows for at in range(parquet.num_row_groups))])
    groups = np.flatnonzero((cuts[:-1] < end) & (cuts[1:] > start)).tolist() if start < end else []
    empty = parquet.schema_arrow.empty_table().select(names)
    if not groups:
        return empty
    batches, row = [], int(cuts[groups[0]])
    for batch in parquet.iter_batches(row_groups=groups, columns=names):
        if row + len(batch) > start:
            batches.append(batch[max(start - row, 0) : end - row])
        if (row := row + len(batch)) >= end:
            break
    return empty.from_batches(batches)
