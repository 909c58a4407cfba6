"""Reading interactions, or bare pairs, from a local file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from .columns import Column, Wanted
from .duplicates import Duplicates, check_policy
from .events import Events, parquet_events, text_events
from .ids import Ids
from .interactions import Interactions
from .sources import Dialect, OneIdType, as_id_type, open_source

IdType = OneIdType | tuple[OneIdType, OneIdType]


def read_interactions(
    path: str | os.PathLike[str],
    *,
    user: Column = None,
    item: Column = None,
    value: Column = None,
    time: Column = None,
    duplicates: Duplicates | None = None,
    id_type: IdType = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> Interactions:
    """Read events from delimited text, Matrix Market or Parquet.

    Parameters
    ----------
    path : str or path-like
        A local file, with or without a header. ``.gz``, ``.bz2``, ``.xz`` and ``.zip`` are decompressed.
        A Matrix Market file's ids are its row and column numbers counted from 0, as SciPy gives them.
    user, item, value, time : str or int, optional
        A column's name, or its position from 0. Left out, it is found by its usual names, else by order.
        ``value=False`` and ``time=False`` leave that column out. Without values, every value is 1.
    duplicates : {"last", "sum", "mean", "error"}, optional
        What becomes of a repeated pair. Left out, the last value is kept, with a warning; without a
        value column, repeats sum.
    id_type : {int, str, "int", "str"} or a (user, item) pair of these, optional
        Left out, a column is integers only if every id in it is written as a plain int64, so that
        ``007`` and ``7`` stay apart. With ``int``, any other id is an error.
    sep : str, optional
        The separator, taken literally; ``" "`` means any run of spaces and tabs. Detected if left out.
    decimal : {".", ","}, optional
        The decimal mark of the values. Detected if left out; an ambiguous column is an error.
    encoding : str, default="utf-8-sig"
        The text encoding. The default is UTF-8 with or without a byte-order mark.

    Returns
    -------
    Interactions

    Raises
    ------
    ValueError
        If the file is malformed, ambiguous or has no rows. The message gives the line and the cause.
    """
    check_policy(duplicates)
    with _events(path, Wanted(user, item, value, time), id_type, sep, decimal, encoding) as events:
        data = Interactions._from_encoded(*events)
        if not len(data):
            raise ValueError("The file has no rows of data.")
        data._merge_repeats(duplicates)
    return data


def read_pairs(
    path: str | os.PathLike[str],
    *,
    user: Column = None,
    item: Column = None,
    value: Column = None,
    time: Column = None,
    duplicates: Duplicates | None = None,
    id_type: IdType = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> tuple[Ids, Ids]:
    """Read the user and item of every row, in the file's order and with repeats kept.

    Parameters
    ----------
    path, user, item, id_type, sep, encoding
        As for `read_interactions`.
    value, time, duplicates, decimal
        Accepted so that one set of options serves both readers. Values and times are not read.

    Returns
    -------
    user_ids, item_ids : ndarray of shape (n_rows,)
        Empty if the file has only a header.
    """
    with _events(path, Wanted(user, item, False, False), id_type, sep, decimal, encoding) as events:
        (users, user_ids), (items, item_ids) = events.users, events.items
        return user_ids[users], item_ids[items]


@contextmanager
def _events(
    path: str | os.PathLike[str],
    wanted: Wanted,
    id_type: IdType,
    sep: str | None,
    decimal: str | None,
    encoding: str,
) -> Iterator[Events]:
    id_types = _id_types(id_type)
    with (
        open_source(path, Dialect(sep, decimal, encoding)) as source,
        (parquet_events if source.is_parquet else text_events)(source, wanted, id_types) as events,
    ):
        yield events


def _id_types(id_type: IdType) -> tuple[type | None, type | None]:
    try:
        user, item = id_type if isinstance(id_type, tuple | list) else (id_type, id_type)
        return as_id_type(user), as_id_type(item)
    except ValueError:
        raise ValueError(
            f"id_type must be int, str or a (user, item) pair of them, not {id_type!r}."
        ) from None
