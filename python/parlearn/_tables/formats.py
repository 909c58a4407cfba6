"""Opening a file or a folder of pairs as tables, with the same roles in each."""

import os
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .._ranks.group import Group
from .._support.messages import EmptyFileError, Message, deferred_warnings, warn
from .compression import JSON_SUFFIXES, content_suffix
from .folders import Part, PartitionedTable, list_parts, local_parts
from .json_table import JsonTable
from .layout import detect_layout
from .matrix_market import MatrixTable, is_matrix_market
from .pair_header import PairHeader
from .parquet_table import ParquetTable, is_parquet
from .roles import ColumnSpec, Roles, choose_roles
from .sources import Dialect, Source, errors_in_file
from .table import Table
from .text_table import TextTable
from .vocabulary import Vocabulary, normalize_name

_MAX_WARNINGS = 5
_JSON_START = re.compile(r"""\s*(?:\[\s*)?\{\s*(?:"[^"]*"|'[^']*')\s*:""")


class PairTable(NamedTuple):
    """A table, and which of its columns has which role."""

    table: Table
    roles: Roles

    def name_of(self, role: str) -> str | int | None:
        """Return the name of a role's column, else its position; None if there is none."""
        return self.table.label(self.roles.positions[role]) if role in self.roles.positions else None


class PairTables(NamedTuple):
    """What one process reads."""

    first: PairTable  # of all ranks' tables
    own: list[PairTable]
    is_shared: bool = True  # there is one table, which ranks divide


def is_json(source: Source) -> bool:
    """Go by the suffix, or else by the start of an object."""
    return content_suffix(source.path) in JSON_SUFFIXES or _JSON_START.match(source.head) is not None


class PairFormat(NamedTuple):
    """What the caller said about files of pairs."""

    wanted: ColumnSpec
    vocabulary: Vocabulary
    dialect: Dialect
    kinds: Sequence[str] = ()

    def open(self, path: str | os.PathLike[str], group: Group | None = None) -> PairTables:
        """Open a file, or the files of a folder that fall to this rank."""
        local = Path(path).expanduser()
        if group and local.exists() and not (local.is_file() or local.is_dir()):
            raise ValueError(f"{path} is a device or a pipe, which ranks cannot share; name a regular file.")
        parts = list_parts(local) if local.is_dir() else None
        if group:
            _require_same_data([_fingerprint(part.path) for part in parts or [Part(local, {})]], group)
        if parts is None or len(parts) == 1:
            only = self.open_source(
                Source(parts[0].path if parts else path, self.dialect), parts[0].keys if parts else {}
            )
            return PairTables(only, [only])
        with deferred_warnings():
            first = next(filter(None, map(self._open_part, parts)), None)
        if first is None:
            raise ValueError(f"The files in {local} have no rows of data.")
        tables, pending_warnings = [], []
        for part in local_parts(parts, group) if group else parts:
            with deferred_warnings() as held:
                tables.append(self._open_part(part, first))
            pending_warnings += [(message, part.path) for message in held]
        _warn_once_each(
            [warning for own in group.allgather(pending_warnings) for warning in own]
            if group
            else pending_warnings
        )
        return PairTables(first, list(filter(None, tables)), is_shared=False)

    def open_source(self, source: Source, keys: dict[str, str], first: PairTable | None = None) -> PairTable:
        """Open one file. Where it has the names of the ``first`` file's columns, they keep their roles."""
        with errors_in_file(source.name, self.dialect.encoding):
            table: Table
            if is_parquet(source):
                table = ParquetTable(source)
            elif is_matrix_market(source):
                return self._open_matrix(source)
            elif is_json(source):
                table = JsonTable(source)
            else:
                layout = detect_layout(source.head, source.dialect, PairHeader(self.wanted, self.vocabulary))
                table = TextTable(source, layout, self.vocabulary.row)
            table = PartitionedTable(table, keys) if keys else table
            names = {role: first.name_of(role) for role in first.roles.positions} if first else {}
            wanted = self.wanted._replace(
                **{role: name for role, name in names.items() if name in (table.names or ())}
            )
            return PairTable(table, choose_roles(table, wanted, self.vocabulary, self.kinds))

    def _open_matrix(self, source: Source) -> PairTable:
        table = MatrixTable(source)
        user, item = (at if key is None else key for at, key in enumerate(self.wanted[:2]))
        value = 2 if table.width == 3 and self.wanted.value is None else self.wanted.value
        return PairTable(
            table, choose_roles(table, ColumnSpec(user, item, value, False, False), self.vocabulary)
        )

    def _open_part(self, part: Part, first: PairTable | None = None) -> PairTable | None:
        """Return None for a file without rows."""
        with suppress(EmptyFileError):
            opened = self.open_source(Source(part.path, self.dialect), part.keys, first)
            if isinstance(opened.table, MatrixTable):
                raise ValueError(f"{part.path} is a Matrix Market file, which is read only by itself.")
            if opened.table.sample(0):
                self._require_alike(first or opened, opened)
                return opened
        return None

    def _require_alike(self, first: PairTable, other: PairTable) -> None:
        paths = [each.table.source and each.table.source.name for each in (first, other)]
        for role, noun in self.vocabulary.nouns.items():
            names = [first.name_of(role), other.name_of(role)]
            if None in names:
                is_alike = names[0] == names[1]
            elif isinstance(names[0], str) and isinstance(names[1], str):
                are_usual = all(role in self.vocabulary.named_roles([str(name)]) for name in names)
                is_alike = normalize_name(names[0]) == normalize_name(names[1]) or (
                    are_usual and role != "value"
                )
            elif first.roles.positions[role] != other.roles.positions[role]:
                bare, named = paths if other.table.names else paths[::-1]
                raise ValueError(
                    f"{bare} has no header, and {named} has the {noun} in another column. Give every file a "
                    "header."
                )
            else:
                is_alike = True
            if not is_alike:
                found = [
                    f"no {noun}s" if name is None else f"the {noun} in column {name!r}" for name in names
                ]
                raise ValueError(
                    f"{paths[0]} has {found[0]}, but {paths[1]} has {found[1]}. "
                    "The files of a folder must hold the same columns."
                )


def _fingerprint(path: Path) -> tuple[int, int]:
    with path.open("rb") as file:
        return path.stat().st_size, zlib.crc32(file.read(1 << 12))


def _require_same_data(fingerprint: object, group: Group) -> None:
    first, *others = group.allgather(fingerprint)
    for rank in (rank for rank, other in enumerate(others, 1) if other != first):
        raise ValueError(
            f"Ranks 0 and {rank} see different data. With comm, all must name the same file or folder; "
            "a rank that has a file of its own reads it without comm."
        )


def _warn_once_each(pending_warnings: list[tuple[str, Path]]) -> None:
    paths_of: dict[str, list[Path]] = {}
    for message, path in pending_warnings:
        paths_of.setdefault(message, []).append(path)
    for message, (path, *others) in list(paths_of.items())[:_MAX_WARNINGS]:
        warn(Message(f"{path}{f' and {len(others):,} more' if others else ''}: ", message))
    if rest := list(paths_of.values())[_MAX_WARNINGS:]:
        warn(f"Left out {len(rest):,} more warnings about the folder's files, the first about {rest[0][0]}.")
