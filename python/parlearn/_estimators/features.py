"""Viewing an array, a sparse matrix or a data frame from C++, which checks the values."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.utils import check_array

from .. import _core
from .._arrays.sparse import stored_entries
from .._support.memory import new_result, require_index_memory
from .._support.messages import show
from .._support.parameters import thread_request
from .._tables.frames import is_frame

Names = list[str] | None

# Fetching a frame's column takes about as long as copying this many of its values does.
_LONG_COLUMN = 16384


class Columns(NamedTuple):
    """Dense features that are stored column by column, as in a data frame or a Fortran array."""

    blocks: list[NDArray[Any]]  # C-ordered, with a row for each column
    shape: tuple[int, int]
    dtype: np.dtype[Any]


def column_names(table: Any) -> Names:
    """Return a data frame's column names, if they are all text."""
    if not is_frame(table):
        return None
    names = list(table.columns if isinstance(table, pd.DataFrame) else nw.from_native(table).columns)
    return names if all(isinstance(name, str) for name in names) else None


def check_names(table: Any, trained_on: Names, name: str) -> None:
    """Refuse a data frame whose columns are not the training one's."""
    given = column_names(table)
    if given is None or trained_on is None or len(given) != len(trained_on):
        return  # C++ compares the widths
    for place, (found, expected) in enumerate(zip(given, trained_on, strict=True)):
        if found != expected:
            raise ValueError(
                f"Column {place} of {name} is {show(found)}, but in training it was {show(expected)}. "
                "The feature names must be the same, in the same order."
            )


def as_features(table: Any, name: str) -> _core.Features:
    """View features; C-ordered arrays and CSR matrices of floats are not copied."""
    return view(as_matrix(table, name))


def view_stored(table: Any) -> _core.Features | _core.Columns:
    """View what ``as_stored`` gave."""
    return _core.Columns(table.blocks) if isinstance(table, Columns) else view(table)


def view(matrix: Any) -> _core.Features:
    """View what ``as_matrix`` gave."""
    if isinstance(matrix, np.ndarray):
        return _core.Features(matrix)
    return _core.Features(matrix.shape[0], matrix.shape[1], matrix.indptr, matrix.indices, matrix.data)


def as_matrix(table: Any, name: str) -> Any:
    """Return a C-ordered array or a CSR matrix, of float32 or float64, with its values still unchecked."""
    return as_rows(as_stored(table, name))


def as_rows(matrix: Any, n_jobs: Any = 1) -> Any:
    """Copy ``Columns`` to a C-ordered array, and return anything else as it is."""
    if not isinstance(matrix, Columns):
        return matrix
    rows = new_result(matrix.shape, matrix.dtype)
    _core.copy_columns(_core.Columns(matrix.blocks), rows, thread_request(n_jobs))
    return rows


def as_stored(table: Any, name: str) -> Any:
    """As ``as_matrix``, but give ``Columns`` for a table that is stored so."""
    # check_array would take longer than a small query does.
    is_plain = type(table) is np.ndarray and table.ndim == 2 and table.dtype in (np.float32, np.float64)
    values = table if is_plain else _converted(table, name)
    if not isinstance(values, np.ndarray) or values.flags.c_contiguous:
        return values
    if values.flags.f_contiguous and values.flags.aligned:
        return Columns([values.T], values.shape, values.dtype)
    return np.ascontiguousarray(values)


def _converted(table: Any, name: str) -> Any:
    if isinstance(table, pd.DataFrame):
        table = _frame_values(table, name)
        if isinstance(table, Columns | np.ndarray):
            return table
    if sp.issparse(table):
        return _as_csr(table, name)
    if np.ma.isMaskedArray(table):
        table = np.ma.filled(table.astype(float), np.nan)
    values = check_array(
        table,
        dtype=[np.float64, np.float32],
        ensure_all_finite=False,
        ensure_2d=False,
        allow_nd=True,
        ensure_min_samples=0,
        ensure_min_features=0,
    )
    if values.ndim != 2:
        raise ValueError(
            f"{name} must have a row of features for each example, not shape {values.shape}. "
            "Reshape your data: reshape(-1, 1) makes one feature, and reshape(1, -1) one example."
        )
    return values


def as_dense_matrix(table: Any, name: str) -> NDArray[np.float64]:
    """Convert a small matrix, such as centres or factors, to a C-ordered float64 array."""
    matrix = as_matrix(table, name)
    return np.ascontiguousarray(matrix if isinstance(matrix, np.ndarray) else matrix.toarray(), np.float64)


def sparse_result(parts: Any, shape: tuple[int, int]) -> Any:
    """Make CSR rows from values, indices and offsets, in the class that scikit-learn is set to return."""
    container = sp.csr_array if get_config().get("sparse_interface") == "sparray" else sp.csr_matrix
    return container(parts, shape=shape)


def _frame_values(frame: pd.DataFrame, name: str) -> Any:
    dtypes = list(frame.dtypes)
    if others := [place for place, dtype in enumerate(dtypes) if dtype.kind not in "biuf"]:
        frame = frame.copy(deep=False)
        for place in others:
            frame.isetitem(place, _as_numbers(frame.iloc[:, place], name))
    elif dtypes and all(isinstance(t, pd.SparseDtype) and _fills_with_zero(t) for t in dtypes):
        columns: list[Any] = [column.array for _, column in frame.items()]
        values = np.concatenate([column.sp_values for column in columns])
        rows = np.concatenate([column.sp_index.indices for column in columns])
        offsets = np.cumsum([0, *(column.npoints for column in columns)])
        return sp.csc_array((values, rows, offsets), shape=frame.shape)
    real = np.dtype(np.float32 if all(dtype == np.float32 for dtype in dtypes) else np.float64)
    if len(frame) >= _LONG_COLUMN and dtypes and frame.iloc[:, 0].to_numpy().flags.c_contiguous:
        # A frame may hold each column apart, and to_numpy would then copy them all.
        arrays = (column.to_numpy(real, na_value=np.nan) for _, column in frame.items())
        return Columns(
            [np.require(array, requirements=["C", "A"])[None] for array in arrays], frame.shape, real
        )
    return frame.to_numpy(real, na_value=np.nan)


def _fills_with_zero(dtype: pd.SparseDtype) -> bool:
    # NaN is the default for floats, which from_spmatrix keeps in some releases of pandas.
    return bool(pd.isna(dtype.fill_value) or dtype.fill_value == 0)


def _as_numbers(column: pd.Series[Any], name: str) -> Any:
    """Convert categories and objects that are numbers."""
    if column.dtype.kind == "O":
        with suppress(TypeError, ValueError):
            return column.astype(object).to_numpy(np.float64, na_value=np.nan)
    raise ValueError(
        f"The column {show(column.name)} of {name} holds {column.dtype}, not numbers. "
        "Drop it, or encode it, as pandas.get_dummies does."
    )


def _as_csr(matrix: Any, name: str) -> Any:
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {matrix.dtype}.")
    dtype = np.float32 if matrix.dtype == np.float32 else np.float64
    if matrix.format == "csr" and matrix.ndim == 2 and matrix.dtype == dtype:
        return matrix
    rows, columns, values = stored_entries(matrix)
    require_index_memory(matrix.shape[0], f"rows of {name}")
    return sp.csr_array((values, (rows, columns)), shape=matrix.shape).astype(dtype, copy=False)
