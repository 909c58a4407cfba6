"""The method: whole calls, contenders in turn, the median ratio with its range, and one evaluator."""

import gc
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from parlearn.recommend import Interactions

THREADS = 2


class SkipError(Exception):
    """A benchmark lacks a peer or its data. The message says which."""


@dataclass(frozen=True)
class Settings:
    """What the command line chose."""

    rounds: int
    scale: float
    data: Path | None
    build: Path
    seed: int = 0
    draws: int | None = None
    match: str = ""

    @property
    def publishes(self) -> bool:
        """Only a full measurement goes into the docs."""
        return self.scale == 1 and self.rounds >= 3 and not self.match

    def find(self, pattern: str) -> Path:
        """Locate a data file, or skip the benchmark."""
        if self.data is None:
            raise SkipError(f"it needs {pattern}; pass --data DIR.")
        if not (paths := sorted(self.data.glob(pattern))):
            raise SkipError(f"{self.data} has no {pattern}.")
        return paths[0]


@dataclass(frozen=True)
class Comparison:
    """Our figure beside the peer's. Where ours is left out, it is the row's ``measured``."""

    ours: object = ""
    peer: object = ""
    note: str = ""


@dataclass(frozen=True)
class Row:
    """One line of a table. The target, if there is one, is shown on the console and not in the docs."""

    work: str
    measured: str
    detail: str | Comparison
    target: str = ""
    met: bool | None = None


@dataclass
class Timing:
    """A contender's time in each round, and what its last call returned."""

    seconds: list[float] = field(default_factory=list)
    result: Any = None

    @property
    def median(self) -> float:
        """The median time."""
        return statistics.median(self.seconds)

    def __str__(self) -> str:
        return f"{self.median:.2f} s" if self.median >= 0.1 else f"{1e3 * self.median:.3g} ms"


def timed(call: Callable[[], object]) -> Timing:
    """Time one whole call."""
    gc.collect()
    start = time.perf_counter()
    result = call()
    return Timing([time.perf_counter() - start], result)


def alternate(contenders: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, Timing]:
    """Call each contender once a round, so that a slow spell of the machine falls on all of them."""
    timings = {name: Timing() for name in contenders}
    for _ in range(rounds):
        for name, call in contenders.items():
            timings[name].result = None  # so that two results are never held at once
            once = timed(call)
            timings[name].seconds += once.seconds
            timings[name].result = once.result
            del once
    return timings


def ratio_row(
    work: str,
    top: Timing,
    bottom: Timing,
    detail: str | Comparison,
    *,
    least: float | None = None,
    most: float | None = None,
) -> Row:
    """Judge the median, over the rounds, of one time divided by another."""
    ratios = [a / b for a, b in zip(top.seconds, bottom.seconds, strict=True)]
    median = statistics.median(ratios)
    measured = f"{median:.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
    if least is not None:
        return Row(work, measured, detail, f"at least {least:.3g}x", median >= least)
    if most is not None:
        return Row(work, measured, detail, f"at most {most:.3g}x", median <= most)
    return Row(work, measured, detail)


class Predictor(Protocol):
    """Our models, and the peers' once wrapped."""

    def predict(self, pairs: pd.DataFrame, /) -> NDArray[Any]:
        """Return a rating for each row of the columns ``user`` and ``item``."""


def rmse(model: Predictor, test: Interactions) -> float:
    """Score any model. Every problem is rated from 1 to 5, and every model is clipped to that."""
    frame = test.to_frame()
    predictions = np.clip(model.predict(frame[["user", "item"]]), 1, 5).astype(np.float64)
    return float(np.sqrt(np.mean((predictions - frame["value"].to_numpy()) ** 2)))
