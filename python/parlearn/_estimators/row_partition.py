"""What ``fit(part, comm=comm)`` needs in an estimator under one of scikit-learn's names."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.sparse as sp

from .._ranks.group import Group, group_of, require_equal
from .._support.parameters import draw_seed
from .features import Names, column_names

_T = TypeVar("_T")
_PER_RANK_PARAMETERS = ("n_jobs", "verbose")  # they change no result


class _Layout(NamedTuple):
    """How a part with rows is stored."""

    n_features: int
    dtype: str
    storage: str
    names: Names


_LAYOUT_TITLES = ("The number of features in X", "The dtype of X", "The storage of X")


class RowPartition:
    """The ranks of a fit, each of which has a part of the rows. With no group, one process has them all.

    Every method but ``is_root`` is collective.
    """

    def __init__(self, group: Group | None = None) -> None:
        self.group = group

    @property
    def is_root(self) -> bool:
        """Return whether this is rank 0, which shows progress and warns."""
        return self.group is None or self.group.rank == 0

    def allgather(self, value: _T) -> list[_T]:
        """Return every rank's small value."""
        return [value] if self.group is None else self.group.allgather(value)

    def seed(self, random_state: Any) -> int:
        """Return rank 0's seed."""
        return self.allgather(draw_seed(random_state))[0]

    def rows(self, X: Any, read: Callable[[Any], Any]) -> tuple[Any, Names]:
        """Return ``read(X)`` and the feature names. A part with no rows gets the others' columns."""
        if self.group is None:
            return read(X), column_names(X)
        matrix = None if has_no_rows(X) else read(X)
        own = None
        if matrix is not None:
            storage = "sparse" if sp.issparse(matrix) else "dense"
            own = _Layout(matrix.shape[1], matrix.dtype.name, storage, column_names(X))
        layouts = {rank: layout for rank, layout in enumerate(self.allgather(own)) if layout is not None}
        if not layouts:
            raise ValueError("X has no rows on any rank.")
        layout = _common_layout(layouts)
        if matrix is None:
            make = sp.csr_array if layout.storage == "sparse" else np.empty
            matrix = make((0, layout.n_features), dtype=layout.dtype)
        return matrix, layout.names

    def in_core(self, function: Callable[..., _T]) -> Callable[..., _T]:
        """Wrap a collective function of ``_core``, whose last argument is the group or ``None``."""
        return lambda *given: function(*given, None if self.group is None else self.group.enter_core())


SINGLE_PROCESS = RowPartition()


@contextmanager
def fit_scope(estimator: Any, comm: Any) -> Iterator[RowPartition]:
    """Run a fit, on all of ``comm`` if it is given. What fails on one rank is then raised on all.

    The ranks' parameters must agree. Arrays among them are for C++ to compare.
    """
    if comm is None:
        yield SINGLE_PROCESS
        return
    group = group_of(comm)
    with group.collective_scope(f"{type(estimator).__name__}.fit"):
        parameters = estimator.get_params(deep=False)
        own = {
            name: _comparable(value) for name, value in parameters.items() if name not in _PER_RANK_PARAMETERS
        }
        group.require_same(own)
        yield RowPartition(group)


def save_once(group: Group | None, path: str | os.PathLike[str], write: Callable[[str], None]) -> None:
    """Let rank 0 write a file, while the others wait to hear that it is whole."""
    if group is None:
        write(os.path.expanduser(path))
        return
    with group.collective_scope("save"):
        group.require_same({"The path": os.fspath(path)})
        if group.rank == 0:
            write(os.path.expanduser(path))


def has_no_rows(X: Any) -> bool:
    """Return whether a part is ``None`` or empty, whatever its columns and its type."""
    if hasattr(X, "shape"):
        return tuple(X.shape[:1]) == (0,)
    return X is None or (isinstance(X, list | tuple) and not X)


def _comparable(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | dict) or (isinstance(value, Real) and value == value):
        return value
    return f"<{type(value).__name__}>"


def _common_layout(layouts: dict[int, _Layout]) -> _Layout:
    for place, title in enumerate(_LAYOUT_TITLES):
        require_equal(title, {rank: layout[place] for rank, layout in layouts.items()})
    first = next(iter(layouts.values()))
    if any(layout.names != first.names for layout in layouts.values()):
        for column in range(first.n_features):
            names = {rank: layout.names and layout.names[column] for rank, layout in layouts.items()}
            require_equal(f"The name of column {column} of X", names)
    return first
