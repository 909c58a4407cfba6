"""Reading interactions, or bare pairs, from a local file or folder."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from .._arrays.duplicates import Duplicates, check_policy
from .._arrays.ids import Ids, OneIdType, as_id_type
from .._ranks.group import group_of
from .._support.parameters import as_flag
from .._tables.description import describe, record
from .._tables.event_weights import checked_weights
from .._tables.events import EventOptions, Events, IdTypes, Missing, checked_missing
from .._tables.formats import PairFormat
from .._tables.roles import ColumnKey, ColumnSpec
from .._tables.scan import ReadContext
from .._tables.sources import DateOrder, Dialect, Quoting
from .._tables.vocabulary import EVENTS
from .interactions import Interactions

IdType = OneIdType | tuple[OneIdType, OneIdType]


def read_interactions(
    path: str | os.PathLike[str],
    *,
    user: ColumnKey = None,
    item: ColumnKey = None,
    value: ColumnKey = None,
    time: ColumnKey = None,
    event: ColumnKey = None,
    event_weights: Mapping[Any, float] | None = None,
    ordered: bool = False,
    missing: Missing = "skip",
    duplicates: Duplicates | None = None,
    id_type: IdType = None,
    header: bool | None = None,
    sep: str | None = None,
    quoting: Quoting | None = None,
    decimal: str | None = None,
    date_order: DateOrder | None = None,
    encoding: str = "utf-8-sig",
    n_jobs: int | None = None,
    verbose: bool = False,
    comm: Any = None,
) -> Interactions:
    """Read events from delimited text, JSON lines, Matrix Market or Parquet.

    Parameters
    ----------
    path : str or path-like
        A local file, which may be compressed (``.gz``, ``.bz2``, ``.xz``, ``.zst``, ``.zip``), or a folder of
        such files. A Matrix Market file's ids are its row and column numbers counted from 0.
    user, item, value, time, event : str or int, optional
        A column's name, or its position from 0. If omitted, it is found by its usual names, or by order in a
        plain layout. ``False`` leaves out values, times or kinds of event. Without values, every value is 1.
    event_weights : mapping, optional
        The value of each kind of event, such as ``{"view": 1, "purchase": 5}``. Usual kinds have defaults.
    ordered : bool, default=False
        Without times, each user's rows are in the order in which they happened.
    missing : {"skip", "error"}, default="skip"
        How to treat rows with no user or no item. Skipping them gives a warning with their count.
    duplicates : {"last", "sum", "mean", "error"}, optional
        How to treat a repeated pair. If omitted, counts and kinds of event add up, and other values keep the
        latest, with a warning.
    id_type : {int, str, "int", "str"} or a (user, item) pair of these, optional
        If omitted, a column is integers only if every id in it is written as a plain int64, so that
        ``007`` and ``7`` stay apart. With ``int``, any other id is an error.
    header : bool, optional
        Whether the first full row names the columns. Detected if left out.
    sep : str, optional
        The separator, taken literally; ``" "`` means any run of spaces and tabs. Detected if left out.
    quoting : {"double", "backslash", "none"}, optional
        How a quote inside a quoted field is written; with ``"none"``, all quotes are text.
    decimal : {".", ","}, optional
        The decimal mark of the values. Detected if left out; an ambiguous column is an error.
    date_order : {"ymd", "dmy", "mdy"}, optional
        The order of a date's year, month and day. Detected if left out; an ambiguous column is an error.
    encoding : str, default="utf-8-sig"
        The text encoding. The default is UTF-8 with or without a byte-order mark.
    n_jobs : int, optional
        The number of threads. The default is every usable core.
    verbose : bool, default=False
        Say on standard error which column took which role, and show the progress of a long read.
    comm : mpi4py communicator, optional
        Every rank names the same file or folder, reads a portion of it, and ends with all the events of
        some users. Together these parts are what one process reads; a part may be empty.

    Returns
    -------
    Interactions

    Raises
    ------
    ValueError
        If the file is malformed, ambiguous or has no rows. The message gives the line, cause and cure.
    """
    wanted = ColumnSpec(user, item, value, time, event)
    dialect = Dialect(sep, decimal, encoding, header, quoting, date_order)
    with ExitStack() as stack:
        if group := None if comm is None else group_of(comm):
            stack.enter_context(group.collective_scope("read_interactions"))
            stack.enter_context(group.merging_warnings())
        check_policy(duplicates)
        options = EventOptions(
            EVENTS, _id_types(id_type), dialect, checked_missing(missing), checked_weights(event_weights)
        )
        if group:
            stated = {"duplicates": duplicates, "id_type": options.id_types, "event_weights": options.weights}
            group.require_same(
                stated | {"ordered": ordered, "missing": missing} | wanted._asdict() | dialect._asdict()
            )
        resources = ReadContext(
            n_jobs, group if group and group.size > 1 else None, as_flag(verbose, "verbose")
        )
        tables = PairFormat(wanted, EVENTS, dialect, list(options.weights)).open(path, resources.group)
        events = Events(tables, options, resources)
        if not any(resources.allgather(len(events.users[0]))):
            raise ValueError(f"{path}: The file has no rows of data.")
        if any(resources.allgather(resources.verbose)):
            resources.say("\n".join(describe(events, tables.first, duplicates)))
        record(events, tables.first, duplicates)
        data = Interactions._from_events(events, duplicates, ordered, resources)
        data._group = group  # a lone rank splits as several do
        return data


def read_pairs(
    path: str | os.PathLike[str],
    *,
    user: ColumnKey = None,
    item: ColumnKey = None,
    id_type: IdType = None,
    header: bool | None = None,
    sep: str | None = None,
    quoting: Quoting | None = None,
    encoding: str = "utf-8-sig",
    n_jobs: int | None = None,
    **_unused: Any,
) -> tuple[Ids, Ids]:
    """Read the user and item of every row, in the file's order and with repeats kept.

    It takes the options of `read_interactions`, and has no use for those that are not listed here. A row
    with no user or item is an error, since skipping it would shift the others.
    """
    dialect = Dialect(sep, None, encoding, header, quoting)
    tables = PairFormat(ColumnSpec(user, item, False, False, False), EVENTS, dialect).open(path)
    events = Events(tables, EventOptions(EVENTS, _id_types(id_type), dialect), ReadContext(n_jobs))
    events.emit_warnings()
    (users, user_ids), (items, item_ids) = events.users, events.items
    return user_ids[users], item_ids[items]


def _id_types(id_type: IdType) -> IdTypes:
    try:
        user, item = id_type if isinstance(id_type, tuple | list) else (id_type, id_type)
        return as_id_type(user), as_id_type(item)
    except ValueError:
        raise ValueError(
            f"id_type must be int, str or a (user, item) pair of them, not {id_type!r}."
        ) from None
