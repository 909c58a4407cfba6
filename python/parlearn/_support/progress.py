"""The progress bar of ``verbose=True``."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from .parameters import as_flag

OnProgress = Callable[[dict[str, Any], int], None]

_LAYOUT = "{desc:<6} {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} passes [{elapsed}{postfix}]"
_CORPUS_LAYOUTS = {  # stages that have no loss
    "read": "{desc:<6} up to {n_fmt} million tokens [{elapsed}]",  # the count is rounded up
    "count": "{desc:<6} {percentage:3.0f}%|{bar}| [{elapsed}]",
}


class _StageBars:
    """One bar on standard error for each stage of training."""

    def __init__(self, measure: str) -> None:
        self._measure = measure
        self._bar: tqdm[Any] | None = None
        self._stage = ""

    def update(self, record: dict[str, Any], max_iterations: int) -> None:
        figures = {"loss": record["loss"] or None, self._measure: record["validation"]}  # a table has no loss
        losses = ", ".join(f"{name} {value:.4g}" for name, value in figures.items() if value is not None)
        if self._bar is None or record["stage"] != self._stage:
            self.finish()
            self._stage = record["stage"]
            self._bar = tqdm(
                desc=self._stage,
                total=max_iterations,
                initial=record["iteration"],
                postfix=losses,
                file=sys.stderr,
                bar_format=_CORPUS_LAYOUTS.get(self._stage, _LAYOUT),
                miniters=1,
            )
        self._bar.total = max_iterations
        self._bar.set_postfix_str(losses, refresh=False)
        self._bar.update(record["iteration"] - self._bar.n)

    def finish(self) -> None:
        """Show the stage as complete, even if it stopped before its limit."""
        if self._bar is not None:
            self._bar.total = self._bar.n
        self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


@contextmanager
def progress_bars(verbose: bool | int, measure: str = "validation") -> Iterator[OnProgress | None]:
    """Give the callback for a fit, or ``None`` for a silent one. ``measure`` labels the validation figure."""
    verbose = verbose > 0 if type(verbose) is int else as_flag(verbose, "verbose")
    bars = _StageBars(measure)
    try:
        yield bars.update if verbose else None
        bars.finish()
    finally:
        bars.close()
