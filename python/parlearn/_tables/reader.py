"""Reading interactions, or bare pairs, from a local file or folder."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from .._group import Group, group_of
from .columns import Column, Wanted
from .duplicates import Duplicates, check_policy
from .events import Events, IdTypes, parquet_events, text_events
from .folders import folder_events, list_files
from .ids import Ids
from .interactions import Interactions
from .parts import deal_by_user
from .portions import require_same_data
from .sources import Dialect, OneIdType, as_id_type, open_source

IdType = OneIdType | tuple[OneIdType, OneIdType]
_Path = str | os.PathLike[str]
_MANY_ROWS = 1_000_000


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
    comm: Any = None,
) -> Interactions:
    """Read events from delimited text, Matrix Market or Parquet.

    Parameters
    ----------
    path : str or path-like
        A local file, with or without a header. ``.gz``, ``.bz2``, ``.xz`` and ``.zip`` are decompressed.
        A Matrix Market file's ids are its row and column numbers counted from 0, as SciPy gives them.
        A folder gives the rows of its files, in order of name, less those that start with ``.`` or ``_``.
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
    comm : mpi4py communicator, optional
        Every rank names the same file or folder, reads a portion of it, and ends with all the events of
        some users. Together these parts are what one process reads; a part may be empty.

    Returns
    -------
    Interactions

    Raises
    ------
    ValueError
        If the file is malformed, ambiguous or has no rows. The message gives the line and the cause.
    """
    wanted, dialect = Wanted(user, item, value, time), Dialect(sep, decimal, encoding)
    if comm is None:
        return _read(path, wanted, id_type, dialect, duplicates, None)
    group = group_of(comm)
    with group.together("read_interactions"), group.warning_once():
        options = {"duplicates": duplicates, "id_type": _id_types(id_type)}
        group.require_same(options | wanted._asdict() | dialect._asdict())
        return _read(path, wanted, id_type, dialect, duplicates, group if group.size > 1 else None)


def _read(
    path: _Path,
    wanted: Wanted,
    id_type: IdType,
    dialect: Dialect,
    duplicates: Duplicates | None,
    group: Group | None,
) -> Interactions:
    check_policy(duplicates)
    with _events(path, wanted, _id_types(id_type), dialect, group) as events:
        data, n_implied = Interactions._from_encoded(*events[:4]), events.n_implied
        del events  # so that each column is freed when it is replaced
        if not (any(group.gather(len(data))) if group else len(data)):
            raise ValueError("The file has no rows of data.")
        if len(data) >= _MANY_ROWS:
            _return_freed_memory()
        if group:
            deal_by_user(data, duplicates, group, n_implied)
        else:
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
    wanted = Wanted(user, item, False, False)
    with _events(path, wanted, _id_types(id_type), Dialect(sep, decimal, encoding), None) as events:
        (users, user_ids), (items, item_ids) = events.users, events.items
        return user_ids[users], item_ids[items]


def _return_freed_memory() -> None:
    """glibc keeps the room of the parsed blocks, as much as the rows take, where training cannot use it."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(ctypes.c_size_t(0))


def _events(
    path: _Path, wanted: Wanted, id_types: IdTypes, dialect: Dialect, group: Group | None
) -> AbstractContextManager[Events]:
    read = partial(_file_events, wanted=wanted, id_types=id_types, dialect=dialect)
    is_folder = Path(path).expanduser().is_dir()
    if group:
        require_same_data(is_folder, group)
    if not is_folder:
        return read(path, group=group)
    files = list_files(Path(path).expanduser(), group)
    return read(files[0], group=group) if len(files) == 1 else folder_events(files, read, group)


@contextmanager
def _file_events(
    path: _Path, wanted: Wanted, id_types: IdTypes, dialect: Dialect, group: Group | None = None
) -> Iterator[Events]:
    if group and (local := Path(path).expanduser()).exists() and not local.is_file():
        raise ValueError(f"{path} is a device or a pipe, which ranks cannot share; name a regular file.")
    with open_source(path, dialect) as source, ExitStack() as stack:
        read = parquet_events if source.is_parquet else text_events
        yield stack.enter_context(read(source, wanted, id_types, group))


def _id_types(id_type: IdType) -> tuple[type | None, type | None]:
    try:
        user, item = id_type if isinstance(id_type, tuple | list) else (id_type, id_type)
        return as_id_type(user), as_id_type(item)
    except ValueError:
        raise ValueError(
            f"id_type must be int, str or a (user, item) pair of them, not {id_type!r}."
        ) from None
