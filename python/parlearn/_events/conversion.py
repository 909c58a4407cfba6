"""The forms in which estimators take events: ``Interactions``, frames, sparse matrices and pairs of ids."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._arrays.duplicates import Duplicates
from .._arrays.ids import Ids, as_ids
from .._arrays.sparse import stored_entries
from .._tables.events import EventOptions, frame_events
from .._tables.frames import FrameTable, is_frame
from .._tables.roles import ColumnSpec, choose_roles
from .._tables.values import as_values
from .._tables.vocabulary import EVENTS
from .interactions import Interactions, encode_columns

NO_EVENTS = "There are no events; at least one is needed."


def as_interactions(
    X: Any,
    y: Any = None,
    duplicates: Duplicates | None = None,
    *,
    are_counts: bool = False,
    n_jobs: int | None = None,
) -> Interactions:
    """Convert the arguments of an estimator's ``fit``.

    Parameters
    ----------
    X : Interactions, data frame, sparse matrix or array-like of shape (n_events, 2)
        A dense array always holds user and item ids.
    y : array-like of shape (n_events,), optional
        The values, for a data frame or a dense array.
    duplicates : {"last", "sum", "mean", "error"}, optional
        As for `Interactions`, for a data frame or a dense array.
    are_counts : bool, default=False
        The values of a data frame or a dense array are counts, whatever their name.
    n_jobs : int, optional
        The threads that merge repeats.

    Returns
    -------
    Interactions
        Never empty.
    """
    data = as_rows(X, y, n_jobs)
    if data is not X and not sp.issparse(X):
        if are_counts:
            data._are_counts, data._duplicates = True, "sum"
        data._merge_repeats(duplicates, n_jobs)
    if not len(data):
        raise ValueError(NO_EVENTS)
    return data


def as_rows(X: Any, y: Any, n_jobs: int | None = None) -> Interactions:
    """Convert as `as_interactions` does, but allow no rows, and leave the repeats of a frame or an array."""
    if isinstance(X, Interactions) or sp.issparse(X):
        if y is not None:
            raise ValueError(f"y must be left out, since X ({type(X).__name__}) holds its own values.")
        return X if isinstance(X, Interactions) else Interactions.from_sparse(X)
    if is_frame(X):
        return _frame_rows(X, y, n_jobs)
    return Interactions._from_encoded(*encode_columns(*_dense_columns(X), y), None)


def as_arguments(events: Any) -> tuple[Any, Any]:
    """Return the ``X`` and ``y`` of events that come as one argument: an ``X``, or a tuple ``(X, y)``."""
    return events if isinstance(events, tuple) and len(events) == 2 else (events, None)


def as_held_out(events: Any) -> Interactions:
    """Convert events that come as one argument."""
    return as_interactions(*as_arguments(events))


def as_pairs(X: Any) -> tuple[Ids, Ids]:
    """Convert the argument of an estimator's ``predict``.

    Parameters
    ----------
    X : Interactions, data frame, sparse matrix or array-like of shape (n_pairs, 2)
        A sparse matrix gives its stored entries, in the order of ``X.tocoo()``.

    Returns
    -------
    user_ids, item_ids : ndarray of shape (n_pairs,)
        In the input's order, with repeats kept.
    """
    if isinstance(X, Interactions):
        return X._pairs()
    if sp.issparse(X):
        users, items, _ = stored_entries(X)
    elif is_frame(X):
        table = FrameTable(X, EVENTS)
        positions = choose_roles(table, ColumnSpec(None, None, False, False, False), EVENTS).positions
        users, items = table.column(positions["user"]), table.column(positions["item"])
    else:
        users, items = _dense_columns(X)
    return as_ids(users, "user"), as_ids(items, "item")


def _frame_rows(frame: Any, y: Any, n_jobs: int | None) -> Interactions:
    """Take a frame's rows. A fit can do without times, so a flaw in them does not stop it."""
    stated = None if y is None else False
    options = EventOptions(missing="skip", drops_bad_times=True)
    events = frame_events(frame, ColumnSpec(value=stated, event=stated), options, n_jobs)
    if y is not None:
        if len(values := as_values(y)) != events.scan.n_rows:
            raise ValueError(
                f"The columns differ in length: {events.scan.n_rows:,} users, {len(values):,} values."
            )
        events.values = values if events.kept is None else values[events.kept]
    return Interactions._from_encoded(
        *events.pop_arrays(), are_counts=events.are_counts, columns=events.columns
    )


def _dense_columns(X: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    # As objects, a list's integer users stay integers beside text items.
    pairs = X if np.ma.isMaskedArray(X) else np.asarray(X, None if hasattr(X, "__array__") else object)
    if pairs.shape == (0,):
        pairs = pairs.reshape(0, 2)
    if pairs.ndim == 0:
        raise TypeError(
            f"X must be Interactions, a data frame, a sparse matrix or pairs of ids, not {type(X).__name__}. "
            "For a file, use read_interactions."
        )
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(
            f"A dense X must have shape (n, 2), user and item ids with any values in y, not {pairs.shape}. "
            "Pass a users-by-items table as a SciPy sparse matrix."
        )
    return pairs[:, 0], pairs[:, 1]
