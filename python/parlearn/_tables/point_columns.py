"""The id and the features of a table of points. It serves the command line, so messages name flags."""

import shlex
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._arrays.ids import Encoded, Ids
from .._support.messages import Message, RowError, show, show_some, warn
from .roles import counts_rows, locate
from .table import Table
from .table_header import holds_numbers, is_id_column
from .values import is_missing
from .vocabulary import ROW_NUMBER_NAMES, normalize_name

_TOTALS = {"total", "totals", "grandtotal", "sum", "mean", "average"}
_REMARK_WORDS = ("remark", "note", "comment", "description", "feedback", "review", "message", "memo", "text")


class ColumnChoice(NamedTuple):
    """What the caller said about the columns, each of which is a name or a position from 0."""

    id: str | int | None = None  # False for none
    columns: Sequence[str | int] = ()  # the features; empty for all that are left
    drop: Sequence[str | int] = ()
    is_id_optional: bool = False  # if the header lacks that name, look for another id


class Points(NamedTuple):
    """A table's rows, in the file's order."""

    values: NDArray[np.float64]
    names: list[str]  # of the columns of ``values``
    has_header: bool
    ids: Ids | None
    id_name: str  # empty if the header gives none
    other_ids: list[str]  # the columns that were left out unasked
    free_text: list[str]  # likewise
    choice: ColumnChoice  # finds the same columns in another table: by name, where the name is clear
    width: int  # of the whole table


class PointColumns:
    """Which column is the id and which are the features, judged from the names and first cells."""

    def __init__(self, table: Table, choice: ColumnChoice, index: int | None = None) -> None:
        names, width, sample = table.names, table.width, cache(table.sample)
        self.names, self.sample, self.title, self.width = names, sample, table.title, width

        def find(column: str | int, role: str) -> int:
            is_name = names is not None and str(column) in names  # as a year may be
            return locate(str(column) if is_name else column, role, names, width)

        if choice.is_id_optional and isinstance(choice.id, str) and choice.id not in (names or ()):
            choice = choice._replace(id=None)
        asked = [find(column, "chosen") for column in choice.columns]
        dropped = [find(column, "dropped") for column in choice.drop]
        self.id = None if choice.id is None or choice.id is False else find(choice.id, "id")
        if self.id in asked:
            raise ValueError(f"--id and --columns both give {self.title(self.id)}.")
        free = sorted(set(range(width)) - {self.id, *asked, *dropped})
        if index is None and names and width > 1 and names[0] in ("", "#", "Unnamed: 0") and any(sample(0)):
            index = 0
        id_like = [at for at in free if at == index or (names and is_id_column(names[at], sample(at)))]
        remarks = [at for at in free if at not in id_like and self._is_free_text(at)]
        self.is_guess = False  # the id is taken only because it is text in the first column
        if choice.id is None and id_like:
            self.id = min(id_like, key=self._id_sort_key)
        elif choice.id is None and 0 in free and self._is_text(0):
            cells = sample(0)
            if len(set(cells)) == len(cells) or not (asked or 0 in remarks):
                self.id, self.is_guess = 0, True
        elif choice.id is None and 0 in free and width > 1 and len(sample(0)) > 20 and counts_rows(sample(0)):
            self.id = 0
        self.other_ids = [] if asked else [at for at in id_like if at != self.id]
        self.free_text = [] if asked else [at for at in remarks if at != self.id]
        self.features = list(dict.fromkeys(asked)) or [
            at for at in free if at != self.id and at not in id_like and at not in remarks
        ]

    def name(self, position: int) -> str:
        """Return a column's name in the header, or its position."""
        return (self.names and self.names[position]) or f"column {position}"

    def drop_flag(self, positions: Sequence[int]) -> str:
        """Write the flag that leaves out some columns, as it is typed."""
        names = self.names or []

        def word(at: int) -> str:
            name = names[at] if names else ""
            is_usable = name and name.isprintable() and "," not in name and names.count(name) == 1
            return name if is_usable else str(at)

        return f"--drop {shlex.quote(','.join(map(word, positions)))}" if len(positions) <= 12 else "--drop"

    def refuse_text(self) -> None:
        """Refuse the features that hold text, all in one message."""
        texts = [at for at in self.features if self._is_text(at)]
        if texts:
            cells = self.sample(texts[0])
            row = next(
                row for row, cell in enumerate(cells) if not (is_missing(cell) or holds_numbers([cell]))
            )
            others = [self.name(at) for at in texts[1:]]
            also = f", and so {'do' if others[1:] else 'does'} {show_some(others)}" if others else ""
            may_be_edges = 1 in texts and not set(self.sample(0)).isdisjoint(self.sample(1))
            graph = " If each row is an edge between two nodes, pass --graph." if may_be_edges else ""
            raise RowError(
                f"{self.title(texts[0])} holds text, such as {show(cells[row])}{also}. Only numbers are "
                f"clustered: pass {self.drop_flag(texts)}, choose with --columns, name an id column with "
                f"--id, or encode the text as numbers.{graph}",
                row,
            )
        if not self.features:
            raise ValueError("No column is left to cluster on; see --columns, --drop, --id and --sep.")

    def refuse_faults(self, faults: dict[int, RowError]) -> None:
        """Refuse the first cell that is no number, and name the other columns that have one."""
        if faults:
            first = min(faults, key=lambda at: faults[at].row)
            others = [self.name(at) for at in faults if at != first]
            also = f" There are also empty or bad cells in {show_some(others)}." if others else ""
            cause = Message(f"in {self.title(first)}, ", faults[first].cause)
            if all(isinstance(part, str) for part in cause.parts):  # or else it names its own cure
                drop = self.drop_flag(list(faults))
                cause = Message(
                    cause, f"{also} Put a number in each such cell, remove those rows, or pass {drop}."
                )
            raise RowError(cause, faults[first].row)

    def points(self, values: NDArray[np.float64], encoded: Encoded | None) -> Points:
        """Check the ids, and put the parts together."""
        ids = None if encoded is None else encoded[1][encoded[0]]
        if encoded is not None and ids is not None and self.id is not None:
            if n_repeats := len(ids) - len(encoded[1]):
                row = int(pd.Index(encoded[0]).duplicated().argmax())
                if self.is_guess:
                    raise RowError(
                        f"{self.title(self.id)} holds text, and {show(ids.item(row))} repeats, so it is no "
                        f"id. Pass {self.drop_flag([self.id])}, or --id {self.id} to label the rows with it.",
                        row,
                    )
                warn(
                    f"The id {show(ids.item(row))} repeats in {self.title(self.id)} (repeats in all: "
                    f"{n_repeats:,}). Each row gets a label of its own, in the file's order."
                )
            if normalize_name(str(ids[-1])) in _TOTALS and _is_total_row(values[-1], values[:-1]):
                warn(f"Skipped the last row, {show(ids[-1])}, which sums up the others.")
                ids, values = ids[:-1], values[:-1]
        id_name = self.names[self.id] if self.names and self.id is not None else ""
        names, other_ids, free_text = (
            [self.name(at) for at in part] for part in (self.features, self.other_ids, self.free_text)
        )
        # In a table with a header, an id with no name is found again as it was this time.
        id_key = None if self.id is None or (self.names and not id_name) else self._key(self.id)
        choice = ColumnChoice(id_key, [self._key(at) for at in self.features])
        return Points(
            values, names, self.names is not None, ids, id_name, other_ids, free_text, choice, self.width
        )

    def _key(self, position: int) -> str | int:
        name = self.names[position] if self.names else ""
        return name if name and self.names and self.names.count(name) == 1 else position

    def _is_free_text(self, position: int) -> bool:
        """Tell remarks from a category or a damaged number, about which the user is asked."""
        cells = self.sample(position)
        if holds_numbers(cells):
            return False
        if self.names and normalize_name(self.names[position]).removesuffix("s").endswith(_REMARK_WORDS):
            return True
        known = [cell for cell in cells if not is_missing(cell)]
        n_words = [sum(word[:1].isalpha() for word in cell.split()) for cell in set(known)]
        are_phrases = 2 * len(n_words) > len(known) and 2 * sum(n >= 2 for n in n_words) > len(n_words)
        return are_phrases or 3 * sum(n >= 3 for n in n_words) >= max(len(n_words), 1)

    def _is_text(self, position: int) -> bool:
        cells = self.sample(position)
        return not holds_numbers(cells[:5]) and not holds_numbers(cells) and not all(map(is_missing, cells))

    def _id_sort_key(self, position: int) -> tuple[bool, bool]:
        cells = self.sample(position)
        is_unnamed = not self.names or normalize_name(self.names[position]) in ROW_NUMBER_NAMES
        return len(set(cells)) < len(cells), is_unnamed


def _is_total_row(row: NDArray[np.float64], others: NDArray[np.float64]) -> bool:
    """Tell a row of totals from a point of that name: half its cells are a rounded mean, or reach the sum."""
    sums = others.sum(axis=0)
    is_mean = np.isclose(row * len(others), sums, rtol=0.01, atol=0)
    return len(others) > 1 and bool(np.mean(is_mean | (np.abs(row) >= 0.99 * np.abs(sums))) >= 0.5)
