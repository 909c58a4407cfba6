"""Recall@20 on Gowalla's published split, and the times of the default fit and of its final run."""

from collections.abc import Callable
from functools import partial

from common.clicks import IMPLICIT_ITERATIONS, factors_of, implicit_als, load, recall
from common.measure import THREADS, Comparison, Row, Settings, Timing, alternate, ratio_row, timed
from parlearn.recommend import RoBiRank

LEAST_RECALL = 0.184
MOST_TIME = 12
MOST_DEFAULT_TIME = 6.9  # half of the first release's


def run(settings: Settings) -> list[Row]:
    """Fit with default settings, which sees nothing of the test set, and then time a plain run."""
    data = load(settings, "gowalla")
    default = timed(partial(RoBiRank(n_jobs=THREADS, random_state=0).fit, data.train))
    chosen = default.result.best_params_
    contenders: dict[str, Callable[[], object]] = {
        "ours": partial(RoBiRank(n_jobs=THREADS, random_state=0, **chosen).fit, data.train),
        "peer": partial(implicit_als, data.train),
    }
    ours, peer = alternate(contenders, settings.rounds).values()
    reached = recall(factors_of(default.result), data)
    return [
        Row(
            "`RoBiRank`, default settings: Recall@20",
            f"{reached:.4f}",
            Comparison(
                peer=f"{recall(peer.result, data):.4f}",
                note=f"{default}, search included; implicit's ALS is at its defaults",
            ),
            f"at least {LEAST_RECALL}",
            reached >= LEAST_RECALL,
        ),
        ratio_row(
            f"Default fit: time over implicit's {IMPLICIT_ITERATIONS} iterations",
            Timing(default.seconds * settings.rounds),
            peer,
            Comparison(default, peer, "ours is timed once"),
            most=MOST_DEFAULT_TIME,
        ),
        ratio_row(
            f"One run: time over implicit's {IMPLICIT_ITERATIONS} iterations",
            ours,
            peer,
            Comparison(ours, peer, f"`max_iter={chosen['max_iter']}`"),
            most=MOST_TIME,
        ),
    ]
