"""Conversions between NumPy, pandas and Arrow arrays."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


def is_text(kind: Any) -> bool:
    """Return whether an Arrow type is one of those for strings."""
    return str(kind) in ("string", "large_string", "string_view")


def as_arrow(cells: Any) -> Any:
    """View a column as an Arrow array. Objects of mixed types stay a NumPy array."""
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        return cells
    if isinstance(cells, pd.arrays.NumpyExtensionArray | pd.arrays.SparseArray):
        cells = np.asarray(cells)
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        return np.asarray(cells, object)


def as_plain_array(cells: Any) -> Any:
    """Return one chunk, with no dictionary or extension around it, and text with 32-bit offsets."""
    if isinstance(cells, np.ndarray):
        return cells
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if isinstance(cells, pa.ChunkedArray):
        cells = pa.concat_arrays(cells.chunks) if cells.num_chunks else pa.array([], cells.type)
    if isinstance(cells, pa.ExtensionArray):
        cells = cells.storage
    if is_text(cells.type):
        return cells.cast(pa.string())
    return cells.cast(pa.binary()) if pa.types.is_large_binary(cells.type) else cells


def buffers_of(texts: Any) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """View the offsets and the bytes of a string array, in which a null is empty."""
    texts = texts.fill_null("") if texts.null_count else texts
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    return starts, np.frombuffer(data or b"", np.uint8)


def to_numpy(cells: Any) -> NDArray[Any]:
    """Convert an Arrow array, with a copy if it takes one."""
    array: NDArray[Any] = cells.to_numpy(zero_copy_only=False)
    return array


def matches(texts: Any, pattern: re.Pattern[str] | str) -> Mask:
    """Tell which strings match a pattern in full."""
    whole = f"^(?:{getattr(pattern, 'pattern', pattern)})$"
    return to_numpy(pc.match_substring_regex(texts, whole).fill_null(False))
