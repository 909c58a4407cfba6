"""Ids are int64 or text, and are kept exactly."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, Literal
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from .._support.messages import RowError, show
from .arrow import as_plain_array

Ids = NDArray[Any]
Codes = NDArray[np.int32]
Encoded = tuple[Codes, Ids]
OneIdType = type[int] | type[str] | Literal["int", "str"] | None

MAX_IDS = 2**31 - 1
_INT64_LIMIT = 2**63
_CODES_IN_CACHE = 1 << 15  # 256 KB once widened to int64, about the size of an L2 cache
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")


def as_id_type(id_type: object) -> type | None:
    """Check an ``id_type`` argument."""
    if id_type not in (None, int, str, "int", "str"):
        raise ValueError(f"id_type must be int or str, not {show(id_type)}.")
    return None if id_type is None else int if id_type in (int, "int") else str


def as_ids(values: Any, what: str) -> Ids:
    """Convert a sequence to int64, or to an object array of ``str``.

    Parameters
    ----------
    values : array-like of shape (n,)
        Integers, whole-number floats or text. Integers beyond int64 make every id text.
    what : str
        Whose ids these are, for messages: ``"user"`` or ``"item"``.

    Returns
    -------
    ndarray of shape (n,)
        It may share memory with ``values``.
    """
    array = _as_vector(values, what)
    kind = array.dtype.kind
    if kind == "i" or array.size == 0:
        return array.astype(np.int64, copy=False)
    if kind == "u" and int(array.max()) < _INT64_LIMIT:
        return array.astype(np.int64)
    if kind == "f":
        exact = (np.abs(array) < _exact_limit(array.dtype)) & (array == np.rint(array))
        if not exact.all():
            row = int(exact.argmin())
            raise _type_error(array[row], what, row)
        return array.astype(np.int64)
    if kind in "mM":
        raise _type_error(array[0], what, 0)
    return _objects_as_ids(array.astype(object, copy=False), what)


def encode_ids(values: Any, what: str) -> Encoded:
    """Number the distinct ids in sorted order.

    Parameters
    ----------
    values, what
        As for `as_ids`.

    Returns
    -------
    codes : ndarray of int32
        ``ids[codes]`` equals ``as_ids(values, what)``.
    ids : ndarray
        The distinct ids, sorted.
    """
    if isinstance(getattr(values, "dtype", None), pd.CategoricalDtype | pd.StringDtype):
        # These factorize without making a Python object for each row.
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        try:
            return sort_ids(codes, as_ids(distinct, what))
        except RowError as error:
            raise RowError(error.cause, first_row(codes, error.row)) from None
    ids = as_ids(values, what)
    if ids.dtype == np.int64 and ids.size and ids.min() >= 0 and ids.max() < min(ids.size, MAX_IDS):
        return drop_unused(ids, np.arange(ids.max() + 1, dtype=np.int64))
    return sort_ids(*pd.factorize(ids, size_hint=min(len(ids), 1 << 16)))  # a small table stays in cache


def look_up(table: NDArray[Any], codes: NDArray[Any], out: NDArray[Any]) -> NDArray[Any]:
    """Fill ``out`` with ``table[codes]``, for codes known to be in range."""
    # NumPy widens the codes first, which is cheap only in cache; its default mode would also copy.
    for start in range(0, len(codes), _CODES_IN_CACHE):
        part = slice(start, start + _CODES_IN_CACHE)
        table.take(codes[part], out=out[part], mode="wrap")
    return out


def sort_ids(codes: NDArray[Any], ids: Ids) -> Encoded:
    """Renumber ``codes`` so that the distinct ``ids`` are in order."""
    if len(ids) > MAX_IDS:
        raise ValueError(f"There are {len(ids):,} distinct ids; the most is {MAX_IDS:,}.")
    order = np.argsort(ids)
    new_code = np.empty(len(ids), np.int32)
    new_code[order] = np.arange(len(ids), dtype=np.int32)
    return look_up(new_code, codes, np.empty(len(codes), np.int32)), ids[order]


def merge_ids(codes: Codes, counts: Sequence[int], tables: Sequence[Ids]) -> Encoded:
    """Renumber, in place, consecutive runs of ``codes`` that each have their own table of ids.

    If any table is text, integers become text too.
    """
    if any(table.dtype == object for table in tables):
        tables = [table if table.dtype == object else table.astype(str).astype(object) for table in tables]
    new_codes, ids = sort_ids(*pd.factorize(np.concatenate(tables)))
    row = entry = 0
    for count, table in zip(counts, tables, strict=True):
        run = codes[row : row + count]
        look_up(new_codes[entry : entry + len(table)], run, run)
        row, entry = row + count, entry + len(table)
    return codes, ids


def drop_unused(codes: NDArray[Any], ids: Ids) -> Encoded:
    """Renumber ``codes`` over only the ids that they use."""
    used = np.zeros(len(ids), bool)
    used[codes] = True
    return (np.cumsum(used, dtype=np.int32) - np.int32(1))[codes], ids[used]


def first_row(codes: NDArray[Any], code: int) -> int:
    """Find where ``code`` first occurs."""
    return int((codes == code).argmax())


def is_plain_integer(text: str) -> bool:
    """Return whether ``text`` is exactly how an int64 prints."""
    return _PLAIN_INTEGER.fullmatch(text) is not None and -_INT64_LIMIT <= int(text) < _INT64_LIMIT


def cast_ids(encoded: Encoded, id_type: type | None, what: str) -> Encoded:
    """Give encoded ids the type ``int`` or ``str``; ``None`` leaves them as they are."""
    codes, ids = encoded
    if id_type is str and ids.dtype != object:
        return sort_ids(codes, ids.astype(str).astype(object))
    if id_type is int and ids.dtype == object:
        plain = np.fromiter(map(is_plain_integer, ids), bool, len(ids))
        if not plain.all():
            row = int(plain[codes].argmin())
            raise RowError(
                f"the {what} id {show(ids[codes[row]])} is not a plain integer, "
                f"but integer {what} ids are expected.",
                row,
            )
        return sort_ids(codes, ids.astype(np.int64))
    return encoded


def _as_vector(values: Any, what: str) -> NDArray[Any]:
    if isinstance(values, pa.Array | pa.ChunkedArray):  # NumPy would take a dictionary's null for a code
        array = np.asarray(as_plain_array(values))
    elif isinstance(values, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(values), np.array(None), values.data.astype(object))
    elif hasattr(values, "__array__"):
        array = np.asarray(values)
    elif isinstance(values, str | bytes | Mapping) or not hasattr(values, "__iter__"):
        raise ValueError(f"The {what} ids must be a sequence, not {show(values)}.")
    else:
        # Left to itself, NumPy would turn [1, "a"] into text and [True, 2] into integers.
        array = np.fromiter(values, object)
    if array.ndim != 1:
        raise ValueError(f"The {what} ids must be one-dimensional, but have shape {array.shape}.")
    return array


def _objects_as_ids(array: NDArray[Any], what: str) -> Ids:
    types = set(map(type, array))
    if types == {str} and all(array):
        return array
    if types != {int}:
        array = np.fromiter((_as_id(value, what, row) for row, value in enumerate(array)), object)
        is_text = isinstance(array[0], str)
        for row, value in enumerate(array):
            if isinstance(value, str) != is_text:
                raise RowError(
                    f"the {what} ids mix integers and text ({show(array[0])} and {show(value)}); "
                    "convert them to one type.",
                    row,
                )
        if is_text:
            return array
    try:
        return array.astype(np.int64)
    except OverflowError:
        return np.fromiter(map(str, array), object)


def _as_id(value: Any, what: str, row: int) -> int | str:
    if isinstance(value, str) and value:
        return str.__str__(value)
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, Decimal) and value.is_finite() and value == value.to_integral_value():
        return int(value)
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return int(value)
    if isinstance(value, float | np.floating):
        number = float(value)
        if number.is_integer() and abs(number) < _exact_limit(np.result_type(value)):
            return int(value)
    raise _type_error(value, what, row)


def _exact_limit(dtype: np.dtype[Any]) -> float:
    """Find the size from which neighbouring integers round to the same float."""
    return 2.0 ** min(np.finfo(dtype).nmant + 1, 63)


def _type_error(value: Any, what: str, row: int) -> RowError:
    if pd.isna(value) is True or (isinstance(value, str) and not value):
        return RowError(f"the {what} id is missing.", row)
    if not isinstance(value, float | np.floating):
        cause = f"{show(value)} is a {type(value).__name__}"
    elif float(value).is_integer():
        cause = f"{value} is too large to be exact as a float"
    else:
        cause = f"{value} is not a whole number"
    return RowError(f"the {what} id {cause}; ids are integers or text.", row)
