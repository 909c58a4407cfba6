"""Events from each kind of file: delimited text, Matrix Market and Parquet."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .blocks import TextColumns, read_blocks
from .columns import Chosen, Wanted, choose_columns
from .compression import through_compression
from .formulas import unguard
from .frames import choose_frame_columns
from .ids import Encoded, cast_ids, encode_ids, first_row, is_plain_integer, sort_ids
from .layout import Layout, detect_layout
from .matrix_market import matrix_entries, read_preamble
from .messages import RowError, show, warn
from .records import LineError, to_utf8
from .times import as_times, parse_times
from .values import as_values, parse_values

IdTypes = tuple[type | None, type | None]

_ROUNDED_BY_A_SPREADSHEET = re.compile(r"\d[.,]\d+E\+\d\d")
_WHOLE_FLOAT = re.compile(r"-?\d+\.0")


class Events(NamedTuple):
    """A file's rows, in order and with repeats."""

    users: Encoded
    items: Encoded
    values: NDArray[Any] | None
    times: NDArray[Any] | None


@contextmanager
def _blaming_lines(line_of: Callable[[int], int]) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        raise LineError(error.cause, line_of(error.row)) from None


@contextmanager
def text_events(
    file: IO[bytes],
    path: Path,
    wanted: Wanted,
    id_types: IdTypes,
    sep: str | None,
    decimal: str | None,
    encoding: str,
) -> Iterator[Events]:
    """Read a text file. A `RowError` raised inside the context is given its line too."""
    with (
        through_compression(file, path, "r") as binary,
        io.TextIOWrapper(binary, encoding, errors="surrogateescape", newline="") as stream,
    ):
        blocks = read_blocks(stream)
        head = next(blocks, "").lstrip("\ufeff")
        to_utf8(head, 1)
        preamble = read_preamble(head)
        layout = preamble.layout if preamble else detect_layout(head, sep, wanted)
        chosen = _choose(layout, wanted._replace(time=False) if preamble else wanted)
        if preamble and layout.width == 3 and wanted.value is None:
            chosen = chosen._replace(value=2)  # whatever it looks like
        start, line = (layout.rows[0].start, layout.rows[0].line) if layout.rows else (len(head), 1)
        table = TextColumns(chain([head[start:]], blocks), line, layout, chosen)

    # The entries that symmetry implies have no line of their own.
    with _blaming_lines(lambda row: table.line_of(min(row, len(table) - 1))):
        users, items = _text_ids(table, chosen.user, "user"), _text_ids(table, chosen.item, "item")
        if layout.names:
            _refuse_repeated_header(users, items, layout.names[chosen.user], layout.names[chosen.item])
        values = times = None
        if chosen.value is not None:
            values = table.pop_parsed(
                chosen.value, lambda cells: parse_values(cells, decimal, layout.sep != ";")
            )
        if chosen.time is not None:
            times = table.pop_parsed(chosen.time, parse_times)
        if preamble:
            (row_codes, rows), (column_codes, columns) = (
                cast_ids(users, int, "row"),
                cast_ids(items, int, "column"),
            )
            rows, columns, values = matrix_entries(preamble, rows[row_codes], columns[column_codes], values)
            users = cast_ids(encode_ids(rows, "user"), id_types[0], "user")
            items = cast_ids(encode_ids(columns, "item"), id_types[1], "item")
        else:
            users = _typed_ids(users, id_types[0], "user", table)
            items = _typed_ids(items, id_types[1], "item", table)
        yield Events(users, items, values, times)


def _choose(layout: Layout, wanted: Wanted) -> Chosen:
    try:
        return choose_columns(layout.names, layout.width, layout.sample, wanted)
    except ValueError as error:
        if layout.header is None:
            raise
        raise LineError(str(error)[0].lower() + str(error)[1:], layout.header.line) from None


def _text_ids(table: TextColumns, position: int, what: str) -> Encoded:
    """Decode an id column; the ids are not sorted yet."""
    codes, cells = table.pop_ids(position)
    texts = [cell.decode() for cell in cells.tolist()]
    if "" in texts:
        raise RowError(f"the {what} id is missing.", first_row(codes, texts.index("")))
    return codes, np.array(texts, object)


def _refuse_repeated_header(users: Encoded, items: Encoded, user_name: str, item_name: str) -> None:
    is_user_name = np.isin(users[1], [user_name, "\ufeff" + user_name])
    if is_user_name.any():
        repeated = is_user_name[users[0]] & (items[1] == item_name)[items[0]]
        if repeated.any():
            raise RowError("the header occurs again; remove it.", int(repeated.argmax()))


def _typed_ids(encoded: Encoded, id_type: type | None, what: str, table: TextColumns) -> Encoded:
    codes, texts = encoded
    if id_type is int:
        return cast_ids(encoded, int, what)
    if id_type is None:
        odd = [code for code, text in enumerate(texts) if not is_plain_integer(text)]
        if not odd:
            return sort_ids(codes, texts.astype(np.int64))
        if doubt := _doubt_about_text(texts, odd):
            code, advice = doubt
            warn(
                f"Line {table.line_of(first_row(codes, code))} was read as a row with the {what} id "
                f"{show(texts[code])}, which makes these ids text. {advice}"
            )
    return sort_ids(codes, unguard(texts))


def _doubt_about_text(texts: NDArray[Any], odd: list[int]) -> tuple[int, str] | None:
    """Find a sign that ids were meant as integers, and the advice. ``odd`` lists those that are not."""
    if len(odd) < len(texts) and all(texts[code][0] == "#" and texts[code][1:].isdigit() for code in odd):
        return odd[0], "A comment needs a space after '#'."
    for code in odd:
        if "+" in texts[code] and _ROUNDED_BY_A_SPREADSHEET.fullmatch(texts[code]):
            return code, "A spreadsheet seems to have rounded it, which merges ids; export them as text."
    if all(_WHOLE_FLOAT.fullmatch(text) for text in texts):
        return odd[0], "For integers, write them without '.0'; for text, set id_type to str."
    if 50 * len(odd) <= len(texts):
        return odd[0], "Nearly all the others are integers; mend the line, or set id_type to str."
    return None


@contextmanager
def parquet_events(file: IO[bytes], wanted: Wanted, id_types: IdTypes) -> Iterator[Events]:
    """Read the wanted columns of a Parquet file, whose ids keep their stored type."""
    import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]
    import pyarrow.parquet as pq  # type: ignore[import-untyped, unused-ignore]

    try:
        parquet = pq.ParquetFile(file)
        head = next(parquet.iter_batches(200), None) or parquet.schema_arrow.empty_table()
        chosen = choose_frame_columns(head.to_pandas(ignore_metadata=True), wanted)
        names = [None if at is None else head.schema.names[at] for at in chosen]
        frame = parquet.read([name for name in names if name is not None]).to_pandas(ignore_metadata=True)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"This is not a whole Parquet file ({' '.join(str(error).split())})") from None
    users, items, values, times = (None if name is None else frame[name] for name in names)
    try:
        yield Events(
            cast_ids(encode_ids(users, "user"), id_types[0], "user"),
            cast_ids(encode_ids(items, "item"), id_types[1], "item"),
            None if values is None else as_values(values),
            None if times is None else as_times(times),
        )
    except RowError as error:
        raise ValueError(f"In row {error.row + 1}, {error.cause}") from None
