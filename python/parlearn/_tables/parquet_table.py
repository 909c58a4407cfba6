"""Parquet, read a row group at a time."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .._arrays.arrow import as_plain_array, is_text
from .._ranks.group import Group
from .columns import sample_of
from .compression import PARQUET_SUFFIXES
from .sources import Source
from .table import SAMPLE_ROWS, Block, Blocks, Place, Table

_MAGIC = b"PAR1"


def is_parquet(source: Source) -> bool:
    """Go by the suffix, or else by the mark at both ends of the file."""
    with source.stored.open("rb") as file:
        is_marked = file.read(4) == _MAGIC and file.seek(-4, 2) and file.read() == _MAGIC
    return bool(is_marked) or source.path.suffix.lower() in PARQUET_SUFFIXES


class ParquetTable(Table):
    """An index that pandas stored as a mere range is a column too, unless it only numbers the rows."""

    source: Source
    names: list[str]

    def __init__(self, source: Source) -> None:
        self.source, self._metadata = source, None
        with self._open() as file:
            self._metadata, schema = file.metadata, file.schema_arrow
            self._head = next(file.iter_batches(SAMPLE_ROWS, use_threads=False), None) or schema.empty_table()
        self.names = list(schema.names)
        self._range: range | None = None
        self.index = None  # the position of pandas' index
        for index in (schema.pandas_metadata or {}).get("index_columns", [])[:1]:
            if isinstance(index, str):
                self.index = self.names.index(index) if index in self.names else None
                continue
            numbers = range(index["start"], index["stop"], index["step"])
            if len(numbers) == self._metadata.num_rows and (index["name"] or numbers != range(len(numbers))):
                self._range, self.index = numbers, len(self.names)
                self.names.append(str(index["name"] or "index"))
        self.width = len(self.names)
        self._formatters = [_bytes_formatter(as_plain_array(column)) for column in self._head.columns]

    def sample(self, position: int) -> list[str]:
        return sample_of(self._column(self._head, position, 0, len(self._head)))

    def stores_text(self, position: int) -> bool:
        return is_text(self._column(self._head, position, 0, 0).type)

    def blocks(self, positions: Sequence[int], group: Group | None) -> Blocks:
        metadata: Any = self._metadata
        rank, size = (group.rank, group.size) if group else (0, 1)
        begin, end = (metadata.num_rows * each // size for each in (rank, rank + 1))
        cuts = accumulate(
            (metadata.row_group(at).num_rows for at in range(metadata.num_row_groups)), initial=0
        )
        for at, (first, last) in enumerate(pairwise(cuts)):
            if (start := max(first, begin)) < (stop := min(last, end)):
                read = partial(self._read, at, positions, start - first, start, stop)
                yield Block(
                    read, partial(self.locate, start), self.source.size * (stop - start) // metadata.num_rows
                )

    def locate(self, start: int, row: int) -> Place:
        """Return the place of a row that is counted from ``start``."""
        return Place(self.source.name, "row", start + row + 1)

    def _read(
        self, row_group: int, positions: Sequence[int], skipped: int, start: int, stop: int
    ) -> list[Any]:
        names = [self.names[at] for at in positions if at < len(self._formatters)]
        with self._open() as file:
            rows = file.read_row_group(row_group, names, use_threads=False).slice(skipped, stop - start)
            return [self._column(rows, at, start, stop) for at in positions]

    def _column(self, rows: Any, position: int, start: int, stop: int) -> Any:
        if position == len(self._formatters) and self._range is not None:
            return pa.array(self._range.start + self._range.step * np.arange(start, stop))
        if rows.schema.names.count(self.names[position]) > 1:
            raise ValueError(f"Several columns are named {self.names[position]!r}; rename them.")
        cells = as_plain_array(rows.column(self.names[position])[: stop - start])
        if (spell := self._formatters[position]) is None:
            return cells.cast(pa.string()) if pa.types.is_binary(cells.type) else cells
        distinct = pc.unique(cells)
        texts = pa.array([cell and spell(cell) for cell in distinct.to_pylist()], pa.string())
        return texts.take(pc.index_in(cells, distinct))

    @contextmanager
    def _open(self) -> Iterator[Any]:
        with self.source.stored.open("rb") as file:
            try:
                yield pq.ParquetFile(
                    file,
                    metadata=self._metadata,
                    coerce_int96_timestamp_unit="us",
                    page_checksum_verification=True,
                )
            except (pa.ArrowException, OSError) as error:
                if isinstance(error, MemoryError):
                    raise
                raise ValueError(
                    f"This is not a whole Parquet file ({' '.join(str(error).split())})"
                ) from None


def _bytes_formatter(cells: Any) -> Any:
    """Choose how bytes become text: 16 are a UUID, and others are hexadecimal unless they are UTF-8."""
    if pa.types.is_fixed_size_binary(cells.type):
        return (lambda cell: str(uuid.UUID(bytes=cell))) if cells.type.byte_width == 16 else bytes.hex
    if not pa.types.is_binary(cells.type):
        return None
    texts = [cell.decode(errors="surrogateescape") for cell in cells.drop_null().to_pylist()]
    return None if all(map(str.isprintable, texts)) else bytes.hex
