"""The peak memory of BayesianMF, at the size of MovieLens 1M and at ten times that."""

from common.measure import THREADS, Row, Settings
from common.memory import in_fresh_process, peak_bytes, reset_peak
from parlearn.datasets import make_ratings
from parlearn.recommend import BayesianMF

MOST_GROWTH = 11
_SHAPE = (6040, 3700, 1_000_000)
_SWEEPS = 20  # memory does not depend on them


def run(settings: Settings) -> list[Row]:
    """Fit each size once. The fitted model counts too."""
    return in_fresh_process(_measure, settings)


def _measure(settings: Settings) -> list[Row]:
    rows, rises = [], []
    for scale in (settings.scale, 10 * settings.scale):
        n_users, n_items = (max(round(size * scale), 500) for size in _SHAPE[:2])
        data = make_ratings(n_users, n_items, round(_SHAPE[2] * scale))
        before = reset_peak()
        model = BayesianMF(max_iter=_SWEEPS, n_jobs=THREADS, random_state=0).fit(data)
        rises.append(peak_bytes() - before)
        work = f"{len(data):,} ratings, {n_users:,} users, {n_items:,} items: peak memory beyond the data"
        rows.append(Row(work, f"{rises[-1] / 1e6:,.0f} MB", f"{_SWEEPS} sweeps"))
        del model
    growth = rises[1] / rises[0]
    return [
        *rows,
        Row(
            "The larger over the smaller",
            f"{growth:.1f}x",
            "",
            f"at most {MOST_GROWTH}x",
            growth <= MOST_GROWTH,
        ),
    ]
