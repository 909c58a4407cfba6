"""Default fits of LogisticRegression beside scikit-learn's, and the one evaluator of their results."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import sklearn.linear_model
from numpy.typing import NDArray
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning

from common.measure import THREADS, Comparison, Row, Timing, ratio_row, timed
from common.peers import require
from parlearn.linear_model import LogisticRegression

_SLOW_SECONDS = 30
_BLOCK_ROWS = 10_000


def objective(model: Any, X: Any, y: NDArray[Any], C: float) -> float:
    """Give the mean log loss plus the L2 penalty, in float64."""
    coef = model.coef_.astype(np.float64)
    blocks = [X[first : first + _BLOCK_ROWS] @ coef.T for first in range(0, len(y), _BLOCK_ROWS)]
    scores = np.vstack(blocks) + model.intercept_
    if scores.shape[1] == 1:
        scores = np.hstack([np.zeros_like(scores), scores])
    losses = logsumexp(scores, axis=1) - scores[np.arange(len(y)), np.searchsorted(model.classes_, y)]
    return float(losses.sum() + (coef**2).sum() / (2 * C)) / len(y)


def compare(work: str, X: Any, y: NDArray[Any], *, C: float, least: float, rounds: int) -> list[Row]:
    """Alternate the two fits. A peer that takes over 30 s is timed once."""
    theirs, model = sklearn.linear_model.LogisticRegression(C=C), LogisticRegression(C=C, n_jobs=THREADS)
    peer, ours = Timing(), Timing()
    is_slow = False
    with require("threadpoolctl").threadpool_limits(THREADS), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        for _ in range(rounds):
            peer.seconds += peer.seconds[-1:] if is_slow else timed(partial(theirs.fit, X, y)).seconds
            is_slow = peer.seconds[0] > _SLOW_SECONDS
            ours.seconds += timed(partial(model.fit, X, y)).seconds
    found, expected = objective(model, X, y, C), objective(theirs, X, y, C)
    times = Comparison(f"{ours.median:.3g} s", f"{peer.median:.3g} s", "timed once" if is_slow else "")
    state = "unconverged after" if theirs.n_iter_[0] >= theirs.max_iter else "after"
    return [
        ratio_row(f"{work}: speed over scikit-learn's", peer, ours, times, least=least),
        Row(
            f"{work}: objective beside scikit-learn's",
            f"{found / expected - 1:+.3%}",
            Comparison(
                f"{found:.6f}",
                f"{expected:.6f}",
                f"our duality gap is {model.dual_gap_:.0e}; "
                f"the peer ends {state} {theirs.n_iter_[0]} iterations",
            ),
            "no higher",
            found <= expected,
        ),
    ]
