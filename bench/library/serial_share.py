"""The share of each fit's work that one thread does alone."""

import statistics
from collections.abc import Callable

from common.measure import THREADS, Row, Settings, timed
from library.large_fits import large_fits
from parlearn import _core

MOST_SHARE = 0.03


def run(settings: Settings) -> list[Row]:
    """Time whole calls, Python included."""
    rows = []
    for name, fit in large_fits(settings):
        shares, seconds = zip(*(_serial_share(fit) for _ in range(settings.rounds)), strict=True)
        share = statistics.median(shares)
        measured = f"{share:.1%} ({min(shares):.1%} to {max(shares):.1%})"
        detail = f"{statistics.median(seconds):.2f} s"
        rows.append(Row(name, measured, detail, f"under {MOST_SHARE:.0%}", share < MOST_SHARE))
    return rows


def _serial_share(fit: Callable[[], object]) -> tuple[float, float]:
    """Give the share, and the call's time. A second within a team is THREADS seconds of work."""
    before = _core.seconds_in_teams()
    seconds = timed(fit).median
    shared = _core.seconds_in_teams() - before
    alone = seconds - shared
    return alone / (alone + THREADS * shared), seconds
