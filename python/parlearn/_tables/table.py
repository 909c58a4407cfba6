"""What the readers need of a table, whatever its format."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from .._ranks.group import Group
from .._support.messages import Message, RowError, show
from .sources import Source, errors_in_file

SAMPLE_ROWS = 200  # the first rows, from which layout and roles are detected; not tuned


class Place(NamedTuple):
    """Where a row is."""

    file: str | None  # None for a frame
    unit: str  # "line", "row" or "position"
    number: int

    def error(self, cause: str) -> ValueError:
        """Make an error that names the row."""
        if self.file is None:
            return RowError(cause, self.number)
        where = f", line {self.number}: " if self.unit == "line" else f": In row {self.number}, "
        return ValueError(Message(self.file, where, cause))


class Block(NamedTuple):
    """Consecutive rows, which any thread may read."""

    read: Callable[[], list[Any]]  # gives the asked columns as Arrow arrays
    locate: Callable[[int], Place]  # a row of the block; it may read the file again
    n_bytes: int  # of the file, for progress


Blocks = Generator[Block, None, None]


class Table(ABC):
    """Columns of cells, with names if there is a header."""

    names: list[str] | None
    width: int
    source: Source | None = None
    header_line: int | None = None  # the line that an error about the columns names
    point_is_usual = True  # as the decimal mark

    @abstractmethod
    def sample(self, position: int) -> list[str]:
        """List a column's first cells as text. A missing one is empty."""

    @abstractmethod
    def blocks(self, positions: Sequence[int], group: Group | None) -> Blocks:
        """Go through the rows, or this rank's consecutive share of them."""

    def stores_text(self, position: int) -> bool:
        """Return whether the format itself says that a column is text, so that "7" is no integer."""
        return False

    def skipped_lines(self) -> list[tuple[str, int, int]]:
        """List, once the rows are read, each kind of line that was passed over: why, the first, how many."""
        return []

    def naming(self) -> AbstractContextManager[None]:
        """Add the file's name to an error."""
        return (
            errors_in_file(self.source.name, self.source.dialect.encoding) if self.source else nullcontext()
        )

    def label(self, position: int) -> str | int:
        """Return a column's name, or else its position."""
        return (self.names and self.names[position]) or position

    def title(self, position: int) -> str:
        """Name a column in a message."""
        label = self.label(position)
        return f"the column {show(label)}" if isinstance(label, str) else f"column {label} (counting from 0)"
