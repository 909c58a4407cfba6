"""One pass over the rows of some tables, on several threads."""

import ctypes
import sys
import threading
from bisect import bisect_right
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import accumulate
from typing import NamedTuple

import pyarrow as pa
from tqdm import tqdm

from .. import _core
from .._arrays.arrow import as_plain_array
from .._ranks.group import Allgather, Group, allgather_local
from .._support.messages import RowError, warn
from .._support.parameters import thread_request
from .columns import Column
from .table import Block, Blocks, Place, Table

_PROGRESS_DELAY_SECONDS = 1
_MIN_ROWS_TO_TRIM = 1_000_000  # smaller tables free too little to be worth a trim; not tuned


class ReadContext(NamedTuple):
    """The threads and ranks that read a table, and whether they report progress."""

    n_jobs: int | None = None
    group: Group | None = None
    verbose: bool = False

    @property
    def allgather(self) -> Allgather:
        return self.group.allgather if self.group else allgather_local

    def say(self, text: str) -> None:
        """Print a note, once for all ranks."""
        if self.verbose and not (self.group and self.group.rank):
            print(text, file=sys.stderr, flush=True)


class Selection(NamedTuple):
    """The columns to read from one table, by position."""

    table: Table
    columns: dict[int, Column]


class Scan:
    """Hands each block's cells to their columns. With ``is_shared``, the ranks divide the one table."""

    def __init__(
        self, selections: Sequence[Selection], resources: ReadContext, is_shared: bool = True
    ) -> None:
        group = resources.group
        self.allgather = resources.allgather
        self.n_threads = _core.thread_count(
            thread_request(resources.n_jobs), group.enter_core() if group else None
        )
        self._is_folder = not is_shared
        self._locators: list[Callable[[int], Place]] = []
        self._sizes: dict[int, int] = {}
        self._failures: dict[int, BaseException] = {}
        self._lock = threading.Lock()
        n_bytes = sum(table.source.size for table, _ in selections if table.source)
        streams = []
        for table, columns in selections:
            with table.naming():
                streams.append(table.blocks(list(columns), group if is_shared else None))
        with (
            closing(_chain_blocks(selections, streams)) as self._blocks,
            tqdm(
                desc="read",
                total=n_bytes // (group.size if group and is_shared else 1),
                unit="B",
                unit_scale=True,
                file=sys.stderr,
                delay=_PROGRESS_DELAY_SECONDS,
                leave=False,
                disable=not resources.verbose or bool(group and group.rank),
            ) as self._bar,
        ):
            self._run()
        self.starts = list(accumulate((size for _, size in sorted(self._sizes.items())), initial=0))
        self.n_rows = self.starts[-1]
        self._warn_of_skipped_lines([table for table, _ in selections])

    def place(self, row: int) -> Place:
        """Find a row in its file."""
        block = bisect_right(self.starts, row) - 1
        return self._locators[block](row - self.starts[block])

    def where(self, row: int) -> str:
        """Name a row's place in a warning."""
        file, unit, number = self.place(row)
        return f"{unit} {number}" + (f" of {file}" if self._is_folder else "")

    @contextmanager
    def locating_errors(self, origin: Callable[[int], int] = int) -> Iterator[None]:
        """Add the file and line to a `RowError`. ``origin`` maps its row to a scanned row."""
        try:
            yield
        except RowError as error:
            raise self.place(origin(error.row)).error(error.cause) from None

    def release_memory(self) -> None:
        """Allocators keep the room of freed blocks, as much as the rows take, from any other use."""
        if self.n_rows >= _MIN_ROWS_TO_TRIM:
            pa.default_memory_pool().release_unused()
            if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
                trim(ctypes.c_size_t(0))

    def _run(self) -> None:
        """The calling thread works too, and starts another for each block until there are enough."""
        self._workers: list[threading.Thread] = []
        try:
            self._work()
            for worker in self._workers:
                worker.join()
        except BaseException as error:  # Ctrl-C
            self._failures[-1] = error
            for worker in self._workers:
                worker.join()
        if self._failures:
            raise self._failures[min(self._failures)]

    def _work(self) -> None:
        at = -1
        try:
            while not self._failures:
                with self._lock:
                    at = len(self._locators)
                    if (task := next(self._blocks, None)) is None:
                        return
                    selection, block = task
                    self._locators.append(block.locate)
                    self._bar.update(block.n_bytes)
                    if at and len(self._workers) + 1 < self.n_threads:
                        (worker := threading.Thread(target=self._work)).start()
                        self._workers.append(worker)
                self._add(at, selection, block)
        except Exception as error:
            self._failures[at] = error

    def _add(self, at: int, selection: Selection, block: Block) -> None:
        with selection.table.naming():
            arrays = block.read()
            self._sizes[at] = len(arrays[0])
            try:
                for column, cells in zip(selection.columns.values(), arrays, strict=True):
                    if len(cells):
                        column.add(at, as_plain_array(cells))
            except RowError as error:
                raise block.locate(error.row).error(error.cause) from None

    def _warn_of_skipped_lines(self, tables: list[Table]) -> None:
        own = []
        for table in tables:
            of_file = f" of {table.source.name}" if self._is_folder and table.source else ""
            own += [(reason, f"line {line}{of_file}", count) for reason, line, count in table.skipped_lines()]
        if pending_warnings := [warning for each in self.allgather(own) for warning in each]:
            reasons, places, counts = zip(*pending_warnings, strict=True)
            warn(f"Skipped {places[0]} ({sum(counts):,} such in all) {reasons[0]}")


def _chain_blocks(
    selections: Sequence[Selection], streams: list[Blocks]
) -> Generator[tuple[Selection, Block], None, None]:
    for selection, blocks in zip(selections, streams, strict=True):
        with selection.table.naming(), closing(blocks):
            for block in blocks:
                yield selection, block
