"""The report's histogram of events over time. Places and sizes are percentages of the chart."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._tables.times import epoch_unit
from ...recommend._report import format_time

Times = NDArray[Any]

_MAX_BARS = 120
_DAY = 86_400
_PERIODS = {"minute": 60, "hour": 3600, "day": _DAY, "week": 7 * _DAY, "four weeks": 28 * _DAY}
_N_TICKS = 5


class Bar(NamedTuple):
    """The events of one period."""

    start: str
    n_events: int
    n_held_out: int


class Timeline(NamedTuple):
    """What the template draws."""

    period: str  # of a bar; empty if it has no name
    first: str
    last: str
    bars: list[Bar]
    ticks: list[tuple[float, str]]
    cuts: list[float]


def timeline_of(times: Times, held_out: Sequence[Times], *, is_cut: bool) -> Timeline:
    """Count the events of each period. With ``is_cut``, each held-out set starts at a cut in time."""
    per_second = _ticks_per_second(times)

    def as_numbers(part: Times) -> NDArray[np.float64]:
        if part.dtype.kind == "M":
            return np.asarray((part - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
        return np.asarray(part.astype(np.float64) / (per_second or 1))

    def as_text(number: float, in_days: bool) -> str:
        if per_second is None:
            return f"{number:,.10g}" if number.is_integer() else f"{number:,.6g}"
        return format_time(
            pd.Timestamp(np.datetime64(int(number // _DAY * _DAY if in_days else number), "s"))
        )

    numbers = as_numbers(times)
    first, last = float(numbers.min()), float(numbers.max())
    start, width, period = first, (last - first) / (_MAX_BARS - 1) or 1.0, ""
    if per_second is not None:
        fitting = ((name, size) for name, size in _PERIODS.items() if size >= width)
        period, width = next(fitting, ("", np.ceil(width / _DAY) * _DAY))
        start -= first % min(width, _DAY)
    elif times.dtype.kind != "f":
        width = float(np.ceil(width))
    n_bars = int((last - start) // width) + 1

    def counts(part: NDArray[np.float64]) -> list[int]:
        return [*np.bincount(((part - start) // width).astype(np.intp), minlength=n_bars).tolist()]

    tests = [as_numbers(part) for part in held_out]
    starts = [as_text(float(start + at * width), width >= _DAY) for at in range(n_bars)]
    bars = list(map(Bar, starts, counts(numbers), counts(np.concatenate(tests))))
    ticks = [(100 * at / n_bars, starts[at]) for at in range(0, n_bars, -(-n_bars // _N_TICKS))]
    cuts = [100 * (float(test.min()) - start) / (width * n_bars) for test in tests] if is_cut else []
    return Timeline(period, as_text(first, width >= _DAY), as_text(last, width >= _DAY), bars, ticks, cuts)


def _ticks_per_second(times: Times) -> float | None:
    """Return 1 for dates, the unit of numbers that count from 1970, and None for other numbers."""
    if times.dtype.kind in "Mm":
        return 1 if times.dtype.kind == "M" else None
    latest = times.max().item()
    return epoch_unit(latest, latest)
