"""Pairs of ids, with any values and times, from delimited text, Matrix Market and Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from numpy.typing import NDArray

from .._group import Gather, Group, alone
from .blocks import Selection, TextColumns
from .columns import Chosen, Wanted, choose_columns
from .frames import choose_frame_columns
from .ids import Encoded, cast_ids, encode_ids
from .layout import Layout, detect_layout
from .matrix_market import Preamble, matrix_entries, read_preamble
from .messages import RowError
from .pair_header import PairHeader
from .portions import own_rows, own_text
from .records import LineError
from .sources import Dialect, Source, Text, blaming_lines
from .text_ids import Written, refuse_missing, typed_ids
from .times import as_times, parse_times
from .values import as_values, parse_values
from .vocabulary import EVENTS, Vocabulary

IdTypes = tuple[type | None, type | None]
_Values = NDArray[Any] | None


class Events(NamedTuple):
    """A file's rows, in order and with repeats."""

    users: Encoded
    items: Encoded
    values: _Values
    times: _Values
    chosen: Chosen | None = None
    is_named: bool = True  # or else the columns went by their order
    n_implied: int = 0  # the last rows, which a matrix's symmetry gave


class TextPairs:
    """The chosen columns of a text file, still as they are written."""

    def __init__(self, text: Text, dialect: Dialect, wanted: Wanted, vocabulary: Vocabulary) -> None:
        self.preamble = read_preamble(text.head)
        self.layout = (
            self.preamble.layout
            if self.preamble
            else detect_layout(text.head, dialect.sep, PairHeader(wanted, vocabulary), dialect.header)
        )
        chosen = _choose(self.layout, wanted._replace(time=False) if self.preamble else wanted, vocabulary)
        if self.preamble and self.layout.width == 3 and wanted.value is None:
            chosen = chosen._replace(value=2)  # whatever it looks like
        self.chosen = chosen
        values, times = ([] if at is None else [at] for at in (chosen.value, chosen.time))
        self.table: TextColumns = text.columns(
            self.layout, Selection(chosen[:2], values, times), vocabulary.row
        )
        self._decimal = dialect.decimal
        self._nouns = vocabulary.nouns
        self.gather = text.gather

    def line_of(self, row: int) -> int:
        """Find a row's line. The entries that symmetry implies have none of their own."""
        return self.table.line_of(min(row, len(self.table) - 1))

    def check_ids(self, users: Written, items: Written) -> None:
        """Refuse a missing id, and a header among the rows."""
        refuse_missing(users, self._nouns["user"])
        refuse_missing(items, self._nouns["item"])
        if names := self.layout.names:
            user_name, item_name = names[self.chosen.user].encode(), names[self.chosen.item].encode()
            is_user_name = (users[1] == user_name) | (users[1] == "\ufeff".encode() + user_name)
            if is_user_name.any():
                repeated = is_user_name[users[0]] & (items[1] == item_name)[items[0]]
                if repeated.any():
                    raise RowError("the header occurs again; remove it.", int(repeated.argmax()))

    def pop_values(self) -> _Values:
        """Hand over the values, as numbers."""
        if self.chosen.value is None:
            return None
        point_is_usual = self.layout.sep != ";"
        return self.table.pop_parsed(
            self.chosen.value, lambda cells: parse_values(cells, self._decimal, point_is_usual, self.gather)
        )

    def pop_entries(self, preamble: Preamble) -> tuple[NDArray[Any], NDArray[Any], _Values]:
        """Hand over a Matrix Market file's rows, columns and values."""
        (row_codes, rows), (column_codes, columns) = (
            typed_ids(self.table.pop_ids(position), int, what, self.line_of)
            for position, what in ((self.chosen.user, "row"), (self.chosen.item, "column"))
        )
        return matrix_entries(
            preamble, rows[row_codes], columns[column_codes], self.pop_values(), self.gather
        )


def _choose(layout: Layout, wanted: Wanted, vocabulary: Vocabulary) -> Chosen:
    try:
        return choose_columns(layout.names, layout.width, layout.sample, wanted, vocabulary)
    except ValueError as error:
        if layout.header is None:
            raise
        raise LineError(str(error)[0].lower() + str(error)[1:], layout.header.line) from None


@contextmanager
def text_events(
    source: Source, wanted: Wanted, id_types: IdTypes, group: Group | None = None
) -> Iterator[Events]:
    """Read a text file, or this rank's portion. A `RowError` inside the context is given its line too."""
    with source.text() as text:
        pairs = TextPairs(own_text(source, text, group) if group else text, source.dialect, wanted, EVENTS)
    with blaming_lines(pairs.line_of):
        yield _pop_events(pairs, id_types)


def _pop_events(pairs: TextPairs, id_types: IdTypes) -> Events:
    table, chosen, gather = pairs.table, pairs.chosen, pairs.gather
    if pairs.preamble:
        rows, columns, values = pairs.pop_entries(pairs.preamble)
        return Events(
            *_encoded(rows, columns, id_types, EVENTS), values, None, n_implied=len(rows) - len(table)
        )
    users, items = table.pop_ids(chosen.user), table.pop_ids(chosen.item)
    pairs.check_ids(users, items)
    values = pairs.pop_values()
    times = (
        None if chosen.time is None else table.pop_parsed(chosen.time, partial(parse_times, gather=gather))
    )
    users = typed_ids(users, id_types[0], "user", pairs.line_of, gather)
    items = typed_ids(items, id_types[1], "item", pairs.line_of, gather)
    return Events(users, items, values, times, chosen, pairs.layout.header is not None)


@contextmanager
def parquet_events(
    source: Source,
    wanted: Wanted,
    id_types: IdTypes,
    group: Group | None = None,
    vocabulary: Vocabulary = EVENTS,
) -> Iterator[Events]:
    """Read the wanted columns of a Parquet file, or of this rank's portion. Ids keep their stored type."""
    with source.parquet() as parquet:
        head = next(parquet.iter_batches(200), None) or parquet.schema_arrow.empty_table()
        chosen = choose_frame_columns(head.to_pandas(ignore_metadata=True), wanted, vocabulary)
        names = [None if at is None else head.schema.names[at] for at in chosen]
        needed = [name for name in names if name is not None]
        with own_rows(source, parquet, needed, group) as read:
            yield _table_events(read(), names, id_types, vocabulary, group.gather if group else alone)


def _table_events(
    frame: Any, names: list[str | None], id_types: IdTypes, vocabulary: Vocabulary, gather: Gather
) -> Events:
    users, items, values, times = (None if name is None else frame[name] for name in names)
    return Events(
        *_encoded(users, items, id_types, vocabulary),
        None if values is None else as_values(values),
        None if times is None else as_times(times, gather),
    )


def _encoded(users: Any, items: Any, id_types: IdTypes, vocabulary: Vocabulary) -> tuple[Encoded, Encoded]:
    user, item = vocabulary.nouns["user"], vocabulary.nouns["item"]
    return cast_ids(encode_ids(users, user), id_types[0], user), cast_ids(
        encode_ids(items, item), id_types[1], item
    )
