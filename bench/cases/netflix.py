"""SGD at ten times the size: time a rating, and peak memory."""

import ctypes
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from measure import Row, Settings, SkipError, Timing, alternate, ratio_row
from parlearn.recommend import Interactions, MatrixFactorization
from problems import NETFLIX, TEN_MILLION, generate, plain_fit

MOST_TIME = 1.5
MOST_BYTES = 24
_PASSES = 6
_CLEAR_REFS = Path("/proc/self/clear_refs")


def run(settings: Settings) -> list[Row]:
    """Measure in a fresh process, whose heap the other benchmarks have not touched."""
    if not _CLEAR_REFS.exists():
        raise SkipError(f"peak memory is measured through Linux's {_CLEAR_REFS}.")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, settings).result()


def _measure(settings: Settings) -> list[Row]:
    large, small = generate(NETFLIX, settings.scale), generate(TEN_MILLION, settings.scale)
    peaks: list[float] = []

    def fit_large() -> MatrixFactorization:
        before = _reset_peak()
        model = plain_fit(large, "sgd", _PASSES)
        rise = _status_bytes("VmHWM") - before
        peaks.append((rise - model.user_factors_.nbytes - model.item_factors_.nbytes) / len(large))
        return model

    fit_small = partial(plain_fit, small, "sgd", _PASSES)
    netflix, base = alternate({"large": fit_large, "small": fit_small}, settings.rounds).values()
    slow, fast = _per_update(netflix, large), _per_update(base, small)
    losses = " and ".join(f"{timing.result.history_[-1]['loss']:.4f}" for timing in (netflix, base))
    detail = (
        f"{slow.median:.1f} against {fast.median:.1f} ns a rating and pass; "
        f"{netflix} for {_PASSES} passes; training RMSE {losses}"
    )
    peak = max(peaks)
    return [
        ratio_row("Time a rating, over the 10M problem's", slow, fast, detail, most=MOST_TIME),
        Row(
            "Peak memory beyond the input and the factors",
            f"{peak:.1f} bytes a rating",
            f"{peak * len(large) / 1e9:.2f} GB, the highest of the rounds",
            f"at most {MOST_BYTES}",
            peak <= MOST_BYTES,
        ),
    ]


def _per_update(timing: Timing, data: Interactions) -> Timing:
    return Timing([1e9 * seconds / (len(data) * _PASSES) for seconds in timing.seconds])


def _reset_peak() -> int:
    """Start a new high-water mark, and return the resident size that it starts from."""
    libc = ctypes.CDLL(None)
    if hasattr(libc, "malloc_trim"):
        libc.malloc_trim(0)  # or the fit could reuse freed pages without being charged for them
    _CLEAR_REFS.write_text("5")
    return _status_bytes("VmRSS")


def _status_bytes(name: str) -> int:
    (kilobytes,) = re.findall(rf"{name}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return 1024 * int(kilobytes)
