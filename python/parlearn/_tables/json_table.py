"""JSON lines: an object on each line, whose keys are the columns."""

import json
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import pyarrow as pa
import pyarrow.json

from .._support.messages import EmptyFileError, LineError, show
from .blocks import LineTable, TextBlock
from .records import Syntax
from .sources import Source, as_text
from .table import SAMPLE_ROWS

_ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


class JsonTable(LineTable):
    """The keys and their types are those of the first lines. ``joins_lists`` writes a list as ``a|b``."""

    names: list[str]

    def __init__(self, source: Source, joins_lists: bool = False) -> None:
        self._joins_lists = joins_lists
        super().__init__(source, Syntax(",", "none"), 1)
        rows = [row for _, row in self._objects(source.head.encode(), 0)]
        if not rows:
            raise EmptyFileError("The file has no rows.")
        self.names = list(dict.fromkeys(key for row in rows for key in row))
        self.width, self._head = len(self.names), rows[:SAMPLE_ROWS]
        kinds = [{type(row.get(name)) for row in rows} for name in self.names]
        self._types = [
            next((kind for kind in (str, float, int, bool) if kind in seen), None) for seen in kinds
        ]

    def sample(self, position: int) -> list[str]:
        return [_as_cell(row.get(self.names[position])) for row in self._head]

    def stores_text(self, position: int) -> bool:
        return self._types[position] is str

    def _read(self, block: TextBlock, positions: Sequence[int]) -> list[Any]:
        fields = [(self.names[at], _ARROW_TYPES[self._types[at] or str]) for at in positions]
        try:
            table = pyarrow.json.read_json(
                pa.BufferReader(block.data),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(block.data) + 1),
                pyarrow.json.ParseOptions(
                    explicit_schema=pa.schema(fields), unexpected_field_behavior="ignore"
                ),
            )
            table.validate(full=True)
        except pa.ArrowInvalid:  # a malformed line, which this names, or a change of type, as from 4 to 4.5
            return self._read_as_text(block, [name for name, _ in fields])
        return list(table.columns)

    def _read_as_text(self, block: TextBlock, names: list[str]) -> list[Any]:
        rows = dict(self._objects(block.data, block.offset))
        for (line, row), name in product(rows.items(), names):
            if isinstance(row.get(name), list | dict):
                cause = f"{show(name)} holds several values, but each line must be one row of plain cells."
                raise LineError(cause, self.line_of(block.offset, line))
        return [pa.array([_as_cell(row.get(name)) for row in rows.values()], pa.string()) for name in names]

    def _objects(self, data: bytes, offset: int) -> Iterator[tuple[int, dict[str, Any]]]:
        for line, text in enumerate(data.splitlines(), 1):
            try:
                if text.strip():
                    if not isinstance(row := json.loads(as_text(text)), dict):
                        raise ValueError("it is no object")
                    if self._joins_lists:
                        row = {key: _joined(value) for key, value in row.items()}
                    yield line, row
            except (ValueError, RecursionError) as error:
                flaw = getattr(error, "msg", error)
                cause = f"this is not JSON lines, with one whole object on each line ({flaw})."
                cause = error.cause if isinstance(error, LineError) else cause
                raise LineError(cause, self.line_of(offset, line)) from None

    def _lines_of_rows(self, block: TextBlock) -> list[int]:
        return [line for line, _ in self._objects(block.data, block.offset)]


def _as_cell(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _joined(value: Any) -> Any:
    if isinstance(value, list):
        return "|".join(map(_as_cell, value))
    return _as_cell(value) if isinstance(value, dict) else value
