"""Reading interactions, or bare pairs, from a local file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from .columns import Column, Wanted
from .compression import COMPRESSED_SUFFIXES, DAMAGE, is_parquet
from .duplicates import Duplicates, check_policy
from .ids import Ids
from .interactions import Interactions
from .records import ENCODING_REMEDY, WHITESPACE, LineError
from .sources import Events, IdTypes, parquet_events, text_events

OneIdType = type[int] | type[str] | Literal["int", "str"] | None
IdType = OneIdType | tuple[OneIdType, OneIdType]

_ID_TYPES: dict[object, type | None] = {None: None, int: int, str: str, "int": int, "str": str}
_SEPARATOR_SPELLINGS = {r"\t": "\t", "tab": "\t", r"\s+": WHITESPACE, "space": WHITESPACE}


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
    """Check the options, read the file, and put its name on any complaint."""
    id_types = _id_types(id_type)
    if sep is not None:
        if not isinstance(sep, str) or not sep or set(sep) & set('"\r\n'):
            raise ValueError(f"sep must be text without quotes or line ends, not {sep!r}.")
        sep = _SEPARATOR_SPELLINGS.get(sep, sep)
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"There is no text encoding {encoding!r}; {ENCODING_REMEDY}") from None
    local = Path(path).expanduser()
    if local.is_dir():
        raise ValueError(f"{path} is a directory; name a file in it.")

    with local.open("rb") as file:
        try:
            with (
                parquet_events(file, wanted, id_types)
                if is_parquet(local)
                else text_events(file, local, wanted, id_types, sep, decimal, encoding)
            ) as events:
                yield events
        except LineError as error:
            raise ValueError(f"{path}, line {error.line}: {error.cause}") from None
        except UnicodeError:
            raise ValueError(f"{path} is not {encoding} text; {ENCODING_REMEDY}") from None
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        except DAMAGE as error:
            if local.suffix.lower() not in COMPRESSED_SUFFIXES:
                raise
            raise ValueError(f"{path} is truncated, corrupt or not a {local.suffix} file: {error}") from None


def _id_types(id_type: IdType) -> IdTypes:
    try:
        user, item = id_type if isinstance(id_type, tuple | list) else (id_type, id_type)
        return _ID_TYPES[user], _ID_TYPES[item]
    except (KeyError, TypeError, ValueError):
        raise ValueError(
            f"id_type must be int, str or a (user, item) pair of them, not {id_type!r}."
        ) from None
