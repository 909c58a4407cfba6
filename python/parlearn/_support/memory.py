"""Asking for memory before NumPy does. The system grants more than it has, and kills whoever then uses it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import require_memory


def new_result(shape: tuple[int, int], dtype: Any = np.float64) -> NDArray[Any]:
    """Return an unfilled matrix, or raise ``MemoryLimitError``."""
    require_result(shape, dtype)
    return np.empty(shape, dtype)


def require_result(shape: tuple[int, int], dtype: Any = np.float64) -> None:
    """Raise ``MemoryLimitError`` unless a dense matrix would fit."""
    require_memory(math.prod(shape) * np.dtype(dtype).itemsize, f"a result of {shape[0]} x {shape[1]}")


def require_index_memory(count: int, what: str) -> None:
    """Raise ``MemoryLimitError`` unless an id and an offset would fit for each of ``count`` indices."""
    require_memory(16 * count, f"numbering {count} {what}")
