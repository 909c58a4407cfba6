"""Reading the rows of tables as pairs of ids, with any values and times."""

from collections import ChainMap
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import partial
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from .._arrays.arrow import Mask
from .._arrays.ids import Encoded, cast_ids, encode_ids
from .._ranks.group import Allgather
from .._support.messages import Hint, Message, Option, RowError, message_of, show, warn
from .columns import Column, ConstantColumn
from .event_weights import weights_of
from .formats import PairTable, PairTables
from .frames import FrameTable
from .id_column import IdColumn
from .matrix_market import MatrixTable
from .roles import ColumnSpec, choose_roles
from .scan import ReadContext, Scan, Selection
from .sources import Dialect
from .times import TimeColumn
from .values import ValueColumn
from .vocabulary import EVENTS, Vocabulary

Missing = Literal["skip", "error"]
IdTypes = tuple[type | None, type | None]

_IDS = ("user", "item")


class EventOptions(NamedTuple):
    """How cells become events."""

    vocabulary: Vocabulary = EVENTS
    id_types: IdTypes = (None, None)
    dialect: Dialect = Dialect()
    missing: Missing | None = None  # None refuses too, and offers no way past
    weights: Mapping[str, float] = MappingProxyType({})
    drops_bad_times: bool = False  # warn of an ambiguous or malformed time column, and read no times


def checked_missing(missing: Any) -> Missing:
    """Check a ``missing`` argument."""
    if missing not in ("skip", "error"):
        raise ValueError(f"missing must be 'skip' or 'error', not {show(missing)}.")
    return cast(Missing, missing)


def frame_events(
    frame: Any, wanted: ColumnSpec, options: EventOptions, n_jobs: int | None = None
) -> "Events":
    """Read a data frame."""
    table = FrameTable(frame, options.vocabulary)
    try:
        roles = choose_roles(table, wanted, options.vocabulary, list(options.weights))
    except ValueError as error:
        if not options.drops_bad_times:
            raise
        # This looks at the names and first cells only. It fails again unless the times were the cause.
        roles = choose_roles(table, wanted._replace(time=False), options.vocabulary, list(options.weights))
        _warn_of_dropped_times(error)
    only = PairTable(table, roles)
    return Events(PairTables(only, [only]), options, ReadContext(n_jobs))


def _warn_of_dropped_times(error: ValueError) -> None:
    warn(Message("Left the frame's times out, since from_frame refuses them: ", message_of(error)))


class Events:
    """The rows that have both ids, in order and with repeats."""

    users: Encoded
    items: Encoded
    values: NDArray[Any] | None = None
    times: NDArray[Any] | None = None
    kind_weights: Mapping[str, float] = MappingProxyType({})
    kept: Mask | None = None  # of the tables' rows, if some were skipped
    _origins: NDArray[np.intp] | None = None  # each event's row, if some were mirrored
    _values: ValueColumn | None = None
    _times: TimeColumn | None = None

    def __init__(self, tables: PairTables, options: EventOptions, resources: ReadContext) -> None:
        self._first, self._options = tables.first, options
        table, positions = self._first.table, self._first.roles.positions
        self.columns = {
            role: table.label(positions[role]) for role in options.vocabulary.nouns if role in positions
        }
        self.are_counts = "event" in positions or options.vocabulary.counts(str(self.columns.get("value")))
        if options.weights and "event" not in positions:
            found = "No column of kinds of event was found for ", Option.bare("event_weights")
            raise ValueError(Message(*found, "; set ", Option("event"), "."))
        self._make_columns(tables, resources.allgather)
        self.scan = Scan([self._select(each) for each in tables.own], resources, tables.is_shared)
        with self.scan.locating_errors():
            self._collect_rows()
        with self.locating_errors():
            self.users, self.items = map(self._typed, _IDS)
            if "event" in positions:
                self._weigh_kinds()
            if isinstance(table, MatrixTable):
                self._mirror(table)
        self.pending_warnings = [column.warning for column in self._ids.values() if column.warning]
        self.scan.release_memory()

    def emit_warnings(self) -> None:
        """Warn of text ids that seem to be damaged integers."""
        for warning in self.pending_warnings:
            warn(warning)

    def pop_arrays(self) -> list[Any]:
        """Hand over the users, items, values and times, so that each can be freed when it is replaced."""
        return [vars(self).pop(name, None) for name in ("users", "items", "values", "times")]

    def locating_errors(self) -> AbstractContextManager[None]:
        """Give a `RowError` about one of these events its place."""
        return self.scan.locating_errors(self._origin)

    def where(self, row: int) -> str:
        """Name an event's place in a warning."""
        return self.scan.where(self._origin(row))

    def _origin(self, row: int) -> int:
        row = row if self._origins is None else int(self._origins[row])
        return row if self.kept is None else int(np.flatnonzero(self.kept)[row])

    def _explain(self, role: str, position: int, fault: str, cure: str | None) -> str:
        noun = self._options.vocabulary.nouns[role]
        none = () if role in _IDS else (", or pass ", Option(noun, False), " for none")
        usual = Message("Mend the cell, or set ", Option(noun), " to another column", *none, ".")
        return Message(f"{fault}, in {self._first.table.title(position)}. ", cure or usual)

    def _make_columns(self, tables: PairTables, allgather: Allgather) -> None:
        options, table = self._options, self._first.table
        explain = {role: partial(self._explain, role, at) for role, at in self._first.roles.positions.items()}
        nouns, id_types = [options.vocabulary.nouns[role] for role in _IDS], options.id_types
        if isinstance(table, MatrixTable):
            nouns, id_types = ["row", "column"], (int, int)
        elif options.vocabulary.shares_ids:
            nouns = ["node", "node"]
        self._ids = {role: IdColumn(nouns[at], id_types[at], explain[role]) for at, role in enumerate(_IDS)}
        if "event" in explain:
            self._ids["event"] = IdColumn("event", str, explain["event"])
        if "value" in explain:
            point_is_usual = all(allgather(all(each.table.point_is_usual for each in tables.own)))
            self._values = ValueColumn(options.dialect.decimal, point_is_usual, explain["value"])
        if "time" in explain:
            self._times = TimeColumn(options.dialect.date_order, explain["time"])

    def _select(self, opened: PairTable) -> Selection:
        table, (positions, constants) = opened
        by_role: dict[str, Any] = {**self._ids, "value": self._values, "time": self._times}
        columns: dict[int, Column] = {at: by_role[role] for role, at in positions.items()}
        for role, column in self._ids.items():
            column.is_stored_as_text |= table.stores_text(positions[role])
        for at in constants:
            explain = partial(self._explain_variation, table.title(at))
            columns[at] = ConstantColumn(table.sample(at)[0], explain)
        return Selection(table, columns)

    def _explain_variation(self, title: str, fault: str, _cure: str | None) -> str:
        noun = self._options.vocabulary.nouns["value"]
        cure = "set ", Option(noun), " to a position from 0, or pass ", Option(noun, False), "."
        return Message(f"{fault}, in {title}. So it is not clear which column is the {noun}; ", *cure)

    def _collect_rows(self) -> None:
        """Number the ids, and finish the values and times of the rows that have both."""
        starts, allgather = self.scan.starts, self.scan.allgather
        gaps = {role: column.collect(self.scan.n_threads, allgather) for role, column in self._ids.items()}
        self._refuse_second_header()
        skipped = None
        for role, is_missing in gaps.items():
            if is_missing is not None and skipped is not None:
                is_missing &= ~skipped
            self._report_missing(
                role, np.empty(0, np.intp) if is_missing is None else np.flatnonzero(is_missing)
            )
            if is_missing is not None:
                skipped = is_missing if skipped is None else skipped | is_missing
        self.kept = None if skipped is None else ~skipped
        rows = slice(None) if self.kept is None else self.kept
        if self._values:  # beside a kind of event, a missing count is 1
            values = self._values.finish(starts, allgather, skipped, 1 if "event" in self._ids else None)[
                rows
            ]
            self.values = values.astype(np.result_type(values, np.float32), copy=False)
        if self._times:
            self.scan.release_memory()  # joining the times takes as much again
            try:
                self.times = self._times.finish(starts, allgather, skipped)[rows]
            except RowError as error:
                if not self._options.drops_bad_times:
                    raise
                del self.columns["time"]
                _warn_of_dropped_times(error)

    def _report_missing(self, role: str, rows: NDArray[np.intp]) -> None:
        """Warn of the rows that lack an id, or refuse them."""
        noun, policy, place = self._options.vocabulary.nouns[role], self._options.missing, None
        if len(rows):
            if role == "event":
                raise self._ids[role].error("the kind of event is missing", int(rows[0]))
            if policy != "skip":
                offer = Hint(", or pass ", Option("missing", "skip")) if policy else ""
                cure = Message("Mend or remove the row", offer, ".")
                raise self._ids[role].error(f"the {noun} id is missing", int(rows[0]), cure)
            place = self.scan.where(int(rows[0]))
        places, counts = zip(*self.scan.allgather((place, len(rows))), strict=True)
        if total := sum(counts):
            which = f"{total:,} {'row' if total == 1 else 'rows'} with no {noun}"
            guests = ", such as those of guests" if role == "user" else ""
            warn(f"Skipped {which}{guests} (the first: {next(filter(None, places))}).")

    def _typed(self, role: str) -> Encoded:
        return self._ids[role].typed(self.kept, self.scan.allgather, self.where)

    def _refuse_second_header(self) -> None:
        table = self._first.table
        if table.header_line is not None and table.names:
            names = {role: table.names[self._first.roles.positions[role]] for role in _IDS}
            users, items = (self._ids[role].rows_with(name, "\ufeff" + name) for role, name in names.items())
            if users is not None and items is not None and (repeated := users & items).any():
                raise RowError("the header occurs again; remove it.", int(repeated.argmax()))
        self.scan.allgather(None)  # this comes before other ranks' faults

    def _weigh_kinds(self) -> None:
        title = self._first.table.title(self._first.roles.positions["event"])
        weights, by_kind = weights_of(self._typed("event"), dict(self._options.weights), title)
        self.kind_weights = dict(sorted(ChainMap(*self.scan.allgather(by_kind)).items()))
        if (counts := self.values) is not None:
            if self._options.vocabulary.counts(str(self.columns["value"])):
                counts[counts == 0] = 1  # a view of 0 units is still a view
            weights *= np.where(weights < 0, np.abs(counts), counts)  # a return of -1 is not negative twice
        self.values = weights

    def _mirror(self, matrix: MatrixTable) -> None:
        order = -1 if self._first.roles.positions["user"] == 1 else 1  # -1 if the users are the columns
        rows, columns = [ids[codes] for codes, ids in (self.users, self.items)][::order]
        *ends, self.values, self._origins = matrix.entries(rows, columns, self.values, self.scan.allgather)
        self.users, self.items = (
            cast_ids(encode_ids(ids, role), id_type, role)
            for ids, role, id_type in zip(ends[::order], _IDS, self._options.id_types, strict=True)
        )
