"""A folder of files, as Spark and its like write a table."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from .._ranks.group import Group
from .table import Block, Blocks, Table

_HIDDEN_STARTS = (".", "_", "~$")  # as in .DS_Store, Spark's _SUCCESS and Excel's locks
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")
_LOGGED_FORMATS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class Part(NamedTuple):
    """A file, and the columns that folders named ``key=value`` give it."""

    path: Path
    keys: dict[str, str]


def is_hidden(name: str) -> bool:
    """Return whether a folder's reader passes over a file."""
    return (name.startswith(_HIDDEN_STARTS) and "=" not in name) or name.lower() in _SYSTEM_FILES


def list_parts(folder: Path, keys: dict[str, str] | None = None) -> list[Part]:
    """List the files to read, with ``part-2`` before ``part-10``."""

    def order(path: Path) -> tuple[list[str | int], str]:
        pieces = re.split("([0-9]+)", path.name)
        return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], path.name

    parts = []
    for path in sorted(folder.iterdir(), key=order):
        if path.name in _LOGGED_FORMATS:
            raise ValueError(
                f"{folder} holds {path.name}, so it is a {_LOGGED_FORMATS[path.name]} table, whose files "
                "still hold rows that were deleted or changed. Export it to plain Parquet first."
            )
        if is_hidden(path.name):
            continue
        key, equals, value = map(unquote, path.name.partition("="))
        if not path.is_dir():
            parts.append(Part(path, keys or {}))
        elif equals:
            parts += list_parts(path, (keys or {}) | {key: "" if value == _NULL_PARTITION else value})
        else:
            raise ValueError(
                f"{folder} holds the directory {path.name}; name one that holds only files of rows."
            )
    if not parts and keys is None:
        raise ValueError(f"The directory {folder} has no files to read.")
    return parts


def local_parts(parts: list[Part], group: Group) -> list[Part]:
    """Give each file to the rank whose share of the bytes holds its middle. That keeps the rows' order."""
    sizes = np.array([part.path.stat().st_size + 1 for part in parts])
    owners = (np.cumsum(sizes) - sizes / 2) * group.size // sizes.sum()
    return [part for part, owner in zip(parts, owners, strict=True) if owner == group.rank]


class PartitionedTable(Table):
    """A file's table, followed by the columns that its folders give it."""

    def __init__(self, table: Table, keys: dict[str, str]) -> None:
        keys = {key: value for key, value in keys.items() if key not in (table.names or ())}
        self._table, self._cells = table, list(keys.values())
        self.names, self.width = table.names and [*table.names, *keys], table.width + len(keys)
        self.source, self.header_line = table.source, table.header_line
        self.point_is_usual = table.point_is_usual

    def sample(self, position: int) -> list[str]:
        if position < self._table.width:
            return self._table.sample(position)
        return [self._cells[position - self._table.width]]

    def stores_text(self, position: int) -> bool:
        return position < self._table.width and self._table.stores_text(position)

    def skipped_lines(self) -> list[tuple[str, int, int]]:
        return self._table.skipped_lines()

    def blocks(self, positions: Sequence[int], group: Group | None) -> Blocks:
        stored = [at for at in positions if at < self._table.width] or [0]

        def read(block: Block) -> list[Any]:
            arrays = dict(zip(stored, block.read(), strict=True))
            size = len(arrays[stored[0]])
            return [arrays[at] if at in arrays else pa.repeat(self.sample(at)[0], size) for at in positions]

        return (block._replace(read=partial(read, block)) for block in self._table.blocks(stored, group))
