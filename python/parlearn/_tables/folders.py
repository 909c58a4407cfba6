"""A folder of files as one table. Each file is read as it would be alone, and by one rank."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._group import Gather, Group, alone
from .events import Events
from .ids import Encoded, merge_ids
from .messages import RowError, held_warnings, warn
from .portions import require_same_data
from .records import EmptyFileError

_HIDDEN_STARTS = (".", "_", "~$")  # as in .DS_Store, Spark's _SUCCESS and Excel's locks
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")
_MAX_WARNINGS = 5

_Read = Callable[[Path], AbstractContextManager[Events]]


class _Summary(NamedTuple):
    """What a file with rows must share with the others."""

    path: Path
    holds: str
    positions: tuple[int | None, ...] | None
    is_named: bool


def is_hidden(name: str) -> bool:
    """Tell whether a folder's reader passes over a file."""
    return name.startswith(_HIDDEN_STARTS) or name.lower() in _SYSTEM_FILES


def list_files(folder: Path, group: Group | None) -> list[Path]:
    """List the files to read, with ``part-2`` before ``part-10``."""

    def order(path: Path) -> tuple[list[str | int], str]:
        pieces = re.split("([0-9]+)", path.name)
        return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], path.name

    files = sorted((path for path in folder.iterdir() if not is_hidden(path.name)), key=order)
    if group:
        require_same_data([(path.name, path.stat().st_size) for path in files], group)
    if not files:
        raise ValueError(f"The directory {folder} has no files to read.")
    for path in files:
        if path.is_dir():
            raise ValueError(
                f"{folder} holds the directory {path.name}; name one that holds only files of rows."
            )
    return files


@contextmanager
def folder_events(files: list[Path], read: _Read, group: Group | None) -> Iterator[Events]:
    """Read the files, or this rank's run of them. A `RowError` inside the context is given its place."""
    gather: Gather = group.gather if group else alone
    folder = files[0].parent
    parts = _read_each(_own_files(files, group) if group else files, read, gather)
    summaries = [each for own in gather([_summary(*part) for part in parts.items()]) for each in own]
    if not summaries:
        raise ValueError(f"The files in {folder} have no rows of data.")
    _require_alike(summaries)
    counts = {path: len(events.users[0]) for path, events in parts.items()}
    try:
        yield _joined(parts, gather)
    except RowError as error:
        row = error.row
        for path, count in counts.items():
            if row < count:
                with held_warnings(), read(path):  # again, since only an open file knows its lines
                    raise RowError(error.cause, row) from None
            row -= count
        raise


def _own_files(files: list[Path], group: Group) -> list[Path]:
    """Give each file to the rank whose share of the bytes holds its middle. That keeps the rows' order."""
    sizes = np.array([path.stat().st_size + 1 for path in files])
    owners = (np.cumsum(sizes) - sizes / 2) * group.size // sizes.sum()
    return [path for path, owner in zip(files, owners, strict=True) if owner == group.rank]


def _read_each(files: list[Path], read: _Read, gather: Gather) -> dict[Path, Events]:
    """Read the files that have rows. A warning that many give appears once."""
    parts: dict[Path, Events] = {}
    doubts: list[tuple[str, Path]] = []
    for path in files:
        with held_warnings() as held, suppress(EmptyFileError), read(path) as events:
            if len(events.users[0]):
                parts[path] = events
        doubts += [(message, path) for message in held]
    paths_of: dict[str, list[Path]] = {}
    for message, path in (doubt for own in gather(doubts) for doubt in own):
        paths_of.setdefault(message, []).append(path)
    for message, (path, *others) in list(paths_of.items())[:_MAX_WARNINGS]:
        warn(f"{path}{f' and {len(others):,} more' if others else ''}: {message}")
    if rest := list(paths_of.values())[_MAX_WARNINGS:]:
        warn(f"Left out {len(rest):,} more warnings about the folder's files, the first about {rest[0][0]}.")
    return parts


def _summary(path: Path, events: Events) -> _Summary:
    values = "no values" if events.values is None else "values"
    times = (
        "no times" if events.times is None else "dates" if events.times.dtype.kind == "M" else "numeric times"
    )
    return _Summary(path, f"{values} and {times}", events.chosen and events.chosen[:3], events.is_named)


def _require_alike(summaries: list[_Summary]) -> None:
    first = summaries[0]
    named = next((summary for summary in summaries if summary.is_named and summary.positions), None)
    for summary in summaries:
        if summary.holds != first.holds:
            raise ValueError(
                f"{first.path} has {first.holds}, but {summary.path} has {summary.holds}. "
                "The files of a folder must hold the same columns."
            )
        if named and not summary.is_named and summary.positions != named.positions:
            raise ValueError(
                f"{summary.path} has no header, and that of {named.path} does not put the user, item and "
                "value in that order. Give every file a header."
            )


def _joined(parts: dict[Path, Events], gather: Gather) -> Events:
    """Put the files' rows end to end. It empties ``parts``, and frees each column once it is copied."""
    users, items, values, times = ([events[at] for events in parts.values()] for at in range(4))
    parts.clear()
    return Events(
        _joined_ids(users), _joined_ids(items), _joined_column(values, gather), _joined_column(times, gather)
    )


def _joined_ids(pieces: list[Any]) -> Encoded:
    if not pieces:
        return np.empty(0, np.int32), np.empty(0, np.int64)
    codes, tables = zip(*pieces, strict=True)
    pieces.clear()
    return merge_ids(np.concatenate(codes), list(map(len, codes)), tables)


def _joined_column(pieces: list[Any], gather: Gather) -> NDArray[Any] | None:
    if not any(gather(any(piece is not None for piece in pieces))):
        return None
    column: NDArray[Any] = np.concatenate(pieces) if pieces else np.empty(0)
    pieces.clear()
    return column
