"""Recall@20 of our default settings, against implicit's ALS after a grid search."""

from functools import partial
from itertools import product

from common.clicks import Clicks, factors_of, hold_out, implicit_als, load, recall
from common.measure import THREADS, Comparison, Row, Settings, timed
from parlearn.recommend import ImplicitALS, RoBiRank

LEAST_SHARES = ((RoBiRank, 1), (ImplicitALS, 0.97))
_GRIDS = {
    "lastfm-2k": {"alpha": (10, 20, 40, 80), "regularization": (50, 100, 200, 400)},
    "ml-1m": {"alpha": (1, 2, 4, 8), "regularization": (30, 60, 100, 160)},
}


def run(settings: Settings) -> list[Row]:
    """Tune the peer on a split of the training clicks, and score all three on the test clicks."""
    return [row for name in _GRIDS for row in _compare(name, load(settings, name))]


def _compare(name: str, data: Clicks) -> list[Row]:
    inner, grid = hold_out(data.train), _GRIDS[name]
    trials = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    best = max(trials, key=lambda options: recall(implicit_als(inner.train, **options), inner))
    peer = recall(implicit_als(data.train, **best), data)
    chosen = ", ".join(f"{k} {v}" for k, v in best.items())
    rows = []
    for estimator, share in LEAST_SHARES:
        fit = timed(partial(estimator(n_jobs=THREADS, random_state=0).fit, data.train))
        ours, least = recall(factors_of(fit.result), data), share * peer
        work = f"{name}: `{estimator.__name__}`"
        rows.append(
            Row(
                work,
                f"{ours:.4f}",
                Comparison(peer=f"{peer:.4f}", note=f"{fit}, search included; implicit has {chosen}"),
                f"at least {least:.4f}",
                ours >= least,
            )
        )
    return rows
