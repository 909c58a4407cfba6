"""Peak resident memory, as Linux counts it."""

import ctypes
import multiprocessing
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from common.measure import Row, Settings, SkipError

_CLEAR_REFS = Path("/proc/self/clear_refs")


def in_fresh_process(measure: Callable[[Settings], list[Row]], settings: Settings) -> list[Row]:
    """Run a benchmark on a heap that the others have not touched."""
    if not _CLEAR_REFS.exists():
        raise SkipError(f"peak memory is measured through Linux's {_CLEAR_REFS}.")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, settings).result()


def reset_peak() -> int:
    """Start a new high-water mark, and return the resident size that it starts from."""
    libc = ctypes.CDLL(None)
    if hasattr(libc, "malloc_trim"):
        libc.malloc_trim(0)  # or the fit could reuse freed pages without being charged for them
    _CLEAR_REFS.write_text("5")
    return _status_bytes("VmRSS")


def peak_bytes() -> int:
    """Give the high-water mark."""
    return _status_bytes("VmHWM")


def _status_bytes(name: str) -> int:
    (kilobytes,) = re.findall(rf"{name}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return 1024 * int(kilobytes)
