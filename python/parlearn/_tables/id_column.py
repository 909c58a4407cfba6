"""A column of ids. Those of a text file are integers only if every one is written as a plain integer."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .. import _core
from .._arrays.arrow import Mask, as_arrow, buffers_of, is_text, matches, to_numpy
from .._arrays.ids import Codes, Encoded, as_ids, cast_ids, drop_unused, encode_ids, first_row, sort_ids
from .._ranks.group import Allgather
from .._support.messages import Hint, Message, Option, RowError, capitalized, show
from .columns import MISSING_WORDS, Column, Explain, join_pieces
from .formulas import unguard

_AS_TEXT = Option("id_type", "str")
_MIN_PARALLEL_ROWS = 10_000  # fewer ids sort faster than threads start; not tuned
_ANONYMOUS_WORDS = ("null", "none", "nil", "undefined", "unknown", "guest", "anonymous", "-", "?")
_MISSING_IDS = (
    *MISSING_WORDS,
    *_ANONYMOUS_WORDS,
    *map(str.title, _ANONYMOUS_WORDS),
    *map(str.upper, _ANONYMOUS_WORDS),
)
_ROUNDED = r"\d[.,]\d+E\+\d\d"


class IdColumn(Column):
    """Call `collect`, then `typed`. ``what`` says whose ids these are."""

    def __init__(self, what: str, id_type: type | None, explain: Explain) -> None:
        super().__init__(explain)
        self._what, self._id_type = what, id_type
        self.is_stored_as_text = False  # so that "7" is no integer
        self.warning: Message | None = None  # set if text ids look like damaged integers
        self._dictionary = _core.TextDictionary()
        self._codes: dict[int, Codes] = {}  # of the blocks of text
        self._integers: dict[int, Any] = {}

    def add(self, block: int, cells: Any) -> None:
        if isinstance(cells, np.ndarray) or not (is_text(cells.type) or pa.types.is_integer(cells.type)):
            cells = self._as_ids(cells)
        if pa.types.is_integer(cells.type):
            with contextlib.suppress(pa.ArrowInvalid):  # uint64 beyond int64 is text
                self._integers[block] = cells.cast(pa.int64())
                return
        self._add_text(block, cells)

    def collect(self, n_threads: int, allgather: Allgather) -> Mask | None:
        """Number the ids, and tell which rows have none. Among integers, ``NA`` and its like are none."""
        has_text, self.is_stored_as_text = np.any(
            allgather((bool(self._codes), self.is_stored_as_text)), axis=0
        )
        if not has_text:
            chunks = pa.chunked_array([cells for _, cells in sorted(self._integers.items())], pa.int64())
            is_missing = chunks.is_null().to_numpy() if chunks.null_count else None
            integers, self._integers = chunks.fill_null(0) if chunks.null_count else chunks, {}
            self.codes, ids = encode_ids(integers.to_numpy(), self._what)
            self._ids = pa.array(ids)
            return is_missing
        while self._integers:
            self._add_text(*self._integers.popitem())
        self.codes = join_pieces(self._codes)
        n_threads = n_threads if len(self.codes) > _MIN_PARALLEL_ROWS else 1
        offsets, data = self._dictionary.take_sorted(self.codes, n_threads)
        buffers = pa.py_buffer(offsets), pa.py_buffer(data)
        self._ids = ids = pa.LargeStringArray.from_buffers(len(offsets) - 1, *buffers)
        is_missing, is_word = np.diff(offsets) == 0, self._find(_MISSING_IDS)
        if any(allgather(bool(is_word.any()))) and self._id_type is not str:
            others = matches(ids.filter(~(is_missing | is_word)), r"-?\d+(\.0)?")
            n_integers, n_others = np.sum(allgather((others.sum(), len(others))), axis=0)
            is_missing |= is_word & (0 < n_integers == n_others)
        self._has_gaps = any(allgather(bool(is_missing.any())))
        return is_missing[self.codes] if is_missing.any() else None

    def rows_with(self, *texts: str) -> Mask | None:
        """Tell which rows have one of these ids, if any has."""
        found = self._find(texts)
        return found[self.codes] if found.any() else None

    def typed(self, kept: Mask | None, allgather: Allgather, where: Callable[[int], str]) -> Encoded:
        """Return the ids of the kept rows, as integers or text. ``where`` names one of those rows."""
        codes, ids = self.codes, self._ids
        del self.codes, self._ids
        if kept is not None:
            codes, used = drop_unused(codes[kept], np.arange(len(ids)))
            ids = ids.take(used)
        try:
            if pa.types.is_integer(ids.type) or self.is_stored_as_text:
                return cast_ids((codes, to_numpy(ids)), self._id_type, self._what)
            if self._id_type is int or (self._id_type is None and self._has_gaps):
                ids = _without_zero_fractions(ids, allgather)
            integers = None if self._id_type is str else _as_plain_integers(ids)
            if all(allgather(integers is not None)) and integers is not None:
                return sort_ids(codes, integers)
            if self._id_type is int:
                return cast_ids((codes, to_numpy(ids)), int, self._what)
        except RowError as error:
            raise self.error(error.cause.rstrip("."), error.row) from None
        if self._id_type is None:
            self._check_text_ids(codes, ids, allgather, where)
        bare = unguard(ids, allgather)
        return (codes, to_numpy(ids)) if bare is ids else sort_ids(codes, to_numpy(bare))

    def _add_text(self, block: int, cells: Any) -> None:
        self._codes[block] = self._dictionary.encode(*buffers_of(cells.cast(pa.string())))

    def _as_ids(self, cells: Any) -> Any:
        """Convert whole floats, decimals and objects, and refuse anything else."""
        if isinstance(cells, np.ndarray):
            known = np.flatnonzero(~pd.isna(cells))
            objects = cells[known]
        elif pa.types.is_decimal(cells.type) and cells.type.scale == 0:
            return cells.cast(pa.string())
        else:
            known = np.flatnonzero(~to_numpy(pc.is_null(cells, nan_is_null=True)))
            objects = to_numpy(cells.take(known))
        try:
            ids = as_arrow(as_ids(objects, self._what))
        except RowError as error:
            raise self.error(error.cause.rstrip("."), int(known[error.row])) from None
        places = np.full(len(cells), -1)
        places[known] = np.arange(len(known))
        return ids.take(pa.array(places, mask=places < 0))

    def _find(self, texts: tuple[str, ...]) -> Mask:
        if not is_text(self._ids.type):
            return np.zeros(len(self._ids), bool)
        return to_numpy(pc.is_in(self._ids, pa.array(texts, self._ids.type)))

    def _check_text_ids(
        self, codes: Codes, ids: Any, allgather: Allgather, where: Callable[[int], str]
    ) -> None:
        """Find a sign that the ids were meant as integers."""
        may_be_number = to_numpy(pc.utf8_is_digit(pc.utf8_slice_codeunits(pc.utf8_ltrim(ids, "#-"), 0, 1)))
        if not any(allgather(bool(may_be_number.any()))):
            return
        is_odd = ~matches(ids, "0|-?[1-9][0-9]{0,17}")
        n_odd, n_ids = np.max(allgather((is_odd.sum(), len(ids))), axis=0)
        warning = None
        if is_odd.any() and (advice := _advice(ids, is_odd, 50 * n_odd <= n_ids)):
            code = int(np.flatnonzero(is_odd)[matches(ids.filter(is_odd), _ROUNDED).argmax()])
            found = f"{capitalized(where(first_row(codes, code)))} was read as a row with the {self._what} id"
            warning = Message(f"{found} {show(ids[code].as_py())}, which makes these ids text. ", advice)
        self.warning = next(filter(None, allgather(warning)), None)


def _advice(ids: Any, is_odd: Mask, are_few: bool) -> str | None:
    """Say how to mend the ids that are no plain integers, if they seem to be damaged ones."""
    odd = ids.filter(is_odd)
    if len(odd) < len(ids) and matches(odd, r"#\d+").all():
        return "A comment needs a space after '#'."
    if matches(odd, _ROUNDED).any():
        return "A spreadsheet seems to have rounded it, which merges ids; export them as text."
    if matches(ids, r"-?\d+\.0").all():
        return Message("For integers, write them without '.0'", Hint("; for text, pass ", _AS_TEXT), ".")
    if are_few:
        return Message("Nearly all the others are integers; mend the line", Hint(", or pass ", _AS_TEXT), ".")
    return None


def _without_zero_fractions(texts: Any, allgather: Allgather) -> Any:
    """Undo what pandas writes for integers with gaps: 17850.0 for all. Floats are exact to 15 digits."""
    pattern = r"(0|-?[1-9]\d{0,14})\.0"
    are_whole = matches(texts[:1], pattern).all() and matches(texts, pattern).all()
    return pc.utf8_slice_codeunits(texts, 0, -2) if all(allgather(bool(are_whole))) else texts


def _as_plain_integers(texts: Any) -> Any:
    """Convert ids that are all exactly how an int64 prints; otherwise give None."""
    try:
        texts[:16].cast(pa.int64())  # Arrow goes on through every failure
        integers = texts.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
    return to_numpy(integers) if integers.cast(texts.type).equals(texts) else None
