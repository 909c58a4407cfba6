"""The peak memory of kernel machines, on generated rows and on ten times as many."""

import numpy as np

from common.measure import THREADS, Row, Settings
from common.memory import in_fresh_process, peak_bytes, reset_peak
from common.points import blobs
from parlearn.svm import SVC, SVR

MOST_GROWTH = 10
CACHE_MEGABYTES = 5  # so small that both sizes can fill it


def run(settings: Settings) -> list[Row]:
    """Fit each size once. The fitted model counts too."""
    return in_fresh_process(_measure, settings)


def _measure(settings: Settings) -> list[Row]:
    rows = []
    count = max(round(5_000 * settings.scale), 100)
    X = blobs(10 * count, 32)
    targets = np.sin(X[:, 0]) + X[:, 1] / 2
    for kind, y in ((SVC, targets > 0), (SVR, targets)):
        rises = []
        for size in (count, 10 * count):
            before = reset_peak()
            model = kind(cache_size=CACHE_MEGABYTES, n_jobs=THREADS)
            model.fit(X[:size], y[:size])
            rises.append(max(peak_bytes() - before, 1))
            del model
        growth = rises[1] / rises[0]
        rows.append(
            Row(
                f"`{kind.__name__}`, from {count:,} to {10 * count:,} rows of 32: growth of peak memory",
                f"{growth:.1f}x",
                f"{rises[0] / 1e6:,.0f} MB, then {rises[1] / 1e6:,.0f} MB "
                f"beside {X.nbytes / 1e6:,.0f} MB of data",
                f"at most {MOST_GROWTH}x",
                growth <= MOST_GROWTH,
            )
        )
    return rows
