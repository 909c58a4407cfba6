"""Collecting a column from blocks of cells, which threads hand in in any order."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._arrays.arrow import Mask, as_plain_array, is_text, to_numpy
from .._ranks.group import Allgather
from .._support.messages import Message, RowError, show

Explain = Callable[[str, str | None], str]  # words a cell's fault, given any cure that is particular to it

MISSING_WORDS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "None", r"\N")
_PROBE_ROWS = 32  # parsed first, so that a wrong format fails cheaply; not tuned


def without_column(fault: str, cure: str | None) -> str:
    """Describe a fault with no mention of its column."""
    return Message(fault, ".", *((" ", cure) if cure else ()))


def sample_of(cells: Any) -> list[str]:
    """Write a few cells as text, with truth values as 1 and 0."""
    if not isinstance(cells, np.ndarray):
        cells = as_plain_array(cells)
        is_date = pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)
        cells = (cells.cast(pa.date32(), safe=False).cast(pa.string()) if is_date else cells).to_pylist()
    return ["" if pd.isna(cell) is True else str(int(cell) if type(cell) is bool else cell) for cell in cells]


def join_pieces(pieces: dict[int, NDArray[Any]]) -> NDArray[Any]:
    """Put the blocks' pieces end to end. It empties ``pieces``."""
    ordered = [piece for _, piece in sorted(pieces.items()) if len(piece)]
    pieces.clear()
    return np.concatenate(ordered) if ordered else np.empty(0, np.int32)


class Column(ABC):
    """A `RowError` counts rows within the block if `add` raises it, and otherwise within all."""

    def __init__(self, explain: Explain = without_column) -> None:
        self._explain = explain

    @abstractmethod
    def add(self, block: int, cells: Any) -> None:
        """Take a block's cells. Threads may call it at once."""

    def error(self, fault: str, row: int, cure: str | None = None) -> RowError:
        """Make the error for a cell."""
        return RowError(self._explain(fault, cure), row)


class Cell(NamedTuple):
    """A cell that a message may quote."""

    block: int
    row: int
    content: Any


class ParsedColumn(Column):
    """A column that may be written in one of several formats, such as with a decimal point or a comma.

    Each format is followed until a cell does not fit it. The one that lasts longest is the column's, and if
    two that last to the end disagree, the column is ambiguous.
    """

    noun: str
    _formats: Sequence[str]
    _conventional: str | None = None  # matches the cells for which the earlier of two formats is meant

    def __init__(self, explain: Explain) -> None:
        super().__init__(explain)
        self._pieces: dict[str, dict[int, NDArray[Any]]] = {name: {} for name in self._formats}
        self._parse_failures: dict[str, list[Cell]] = {name: [] for name in self._formats}
        self._ambiguities: list[tuple[Cell, str, str]] = []
        self._missing: dict[int, tuple[NDArray[np.intp], Any]] = {}  # rows, and their cells

    @abstractmethod
    def _parse(self, cells: Any, format: str) -> tuple[NDArray[Any], Mask]:
        """Return the parsed cells, and which of them are valid."""

    @abstractmethod
    def _parse_error(self, cell: Any, format: str) -> tuple[str, str | None]:
        """Return the fault and the cure for a cell that does not fit the column's format."""

    @abstractmethod
    def _ambiguity(self, cell: str, first: str, second: str) -> tuple[str, str]:
        """Return the fault and the cure for a cell that two formats read differently."""

    def add(self, block: int, cells: Any) -> None:
        if isinstance(cells, np.ndarray):
            cells = pa.array(sample_of(cells), pa.string())
        parsed: dict[str, NDArray[Any]] = {}
        for name, failures in self._parse_failures.items():
            if any(failure.block < block for failure in failures):
                continue
            is_untried = not self._pieces[name] and len(cells) > _PROBE_ROWS
            if is_untried and self._parse_block(block, cells[:_PROBE_ROWS], name) is None:
                continue
            if (piece := self._parse_block(block, cells, name)) is not None:
                parsed[name] = piece
        for first, second in combinations(parsed, 2):
            if parsed[first].dtype != parsed[second].dtype:  # every cell is missing
                continue
            differs = parsed[first] != parsed[second]
            if not differs.any():
                parsed[second] = parsed[first]
            elif self._conventional:
                differs &= ~to_numpy(pc.match_substring_regex(cells, self._conventional).fill_null(True))
            if differs.any():
                row = int(differs.argmax())
                self._ambiguities.append((Cell(block, row, cells[row].as_py()), first, second))
        for name, piece in parsed.items():
            self._pieces[name][block] = piece

    def _parse_block(self, block: int, cells: Any, format: str) -> NDArray[Any] | None:
        """Return 0 for a missing cell, and None if some other does not fit; note either."""
        parsed, is_valid = self._parse(cells, format)
        if is_valid.all():
            return parsed
        rows = np.flatnonzero(~is_valid)
        if not (is_missing := _are_missing(invalid := cells.take(rows))).all():
            at = int(is_missing.argmin())
            self._parse_failures[format].append(Cell(block, int(rows[at]), invalid[at].as_py()))
            return None
        self._missing[block] = rows, invalid
        return np.where(is_valid, parsed, np.zeros(1, parsed.dtype))

    def finish(
        self,
        starts: Sequence[int],
        allgather: Allgather,
        skipped: Mask | None = None,
        fill: float | None = None,
    ) -> NDArray[Any]:
        """Return every row's entry. Without ``fill``, only a ``skipped`` row may have none.

        ``starts`` holds each block's first row.
        """
        firsts = allgather({name: min(cells)[:2] for name, cells in self._parse_failures.items() if cells})

        def first_failure(name: str) -> tuple[int, ...]:
            return next(
                ((rank, *own[name]) for rank, own in enumerate(firsts) if name in own), (len(firsts),)
            )

        chosen = max(self._formats, key=first_failure)
        faults = [(starts[block] + row, cell) for block, row, cell in self._parse_failures[chosen]]
        missing = {starts[block]: gap for block, gap in self._missing.items()}
        for start, (rows, cells) in missing.items() if fill is None else ():
            needed = np.arange(len(rows)) if skipped is None else np.flatnonzero(~skipped[start + rows])
            faults += [(start + int(rows[at]), cells[at].as_py()) for at in needed[:1]]
        if faults:
            row, cell = min(faults, key=lambda fault: fault[0])
            is_empty = cell is None or cell == ""
            fault, cure = (
                (f"the {self.noun} is missing", None) if is_empty else self._parse_error(cell, chosen)
            )
            raise self.error(fault, row, cure)
        allgather(None)  # a fault on another rank comes before an ambiguity
        for (block, row, cell), first, second in sorted(self._ambiguities):
            if first == chosen and first_failure(second) == first_failure(chosen):
                fault, cure = self._ambiguity(cell, first, second)
                raise self.error(fault, starts[block] + row, cure)
        pieces, self._pieces = self._pieces[chosen], {}
        column = join_pieces(pieces)
        for start, (rows, _) in missing.items() if fill is not None else ():
            column[start + rows] = fill
        return column


class ConstantColumn(Column):
    """A column that was left out because its first cells are all alike. It must stay so."""

    def __init__(self, content: str, explain: Explain) -> None:
        super().__init__(explain)
        self._content = content

    def add(self, block: int, cells: Any) -> None:
        distinct = cells if isinstance(cells, np.ndarray) else pc.unique(cells)[:2]
        if set(sample_of(distinct)) - {self._content}:
            row, cell = next(each for each in enumerate(sample_of(cells)) if each[1] != self._content)
            raise self.error(f"{show(cell)} follows rows that all have {show(self._content)}", row)


def _are_missing(cells: Any) -> Mask:
    is_missing = pc.is_null(cells, nan_is_null=True)
    if is_text(cells.type):
        is_missing = pc.or_(is_missing, pc.is_in(cells, pa.array(["", *MISSING_WORDS])))
    return to_numpy(is_missing)
