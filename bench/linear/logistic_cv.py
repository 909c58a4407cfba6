"""LogisticRegressionCV beside scikit-learn's, on the same grid and folds."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import sklearn.linear_model
from numpy.typing import NDArray
from sklearn.datasets import make_classification

from common.measure import THREADS, Comparison, Row, Settings, Timing, ratio_row, timed
from common.points import fashion_mnist
from linear.adult import a9a
from linear.logistic_fits import objective
from parlearn.linear_model import LogisticRegressionCV

LEAST_SPEED = 3


def run(settings: Settings) -> list[Row]:
    """Time whole searches of ten values of C on five folds."""
    images, labels = fashion_mnist()
    count = max(round(3000 * settings.scale), 500)
    X, y = make_classification(20 * count, 100, n_informative=40, random_state=0)
    return [
        *_compare(f"{len(y):,} made-up rows of 100 features", X, y, settings.rounds),
        *_compare("a9a", *a9a(settings), settings.rounds),
        *_compare(f"Fashion-MNIST, {count:,} rows", images[:count].astype(float), labels[:count], 1),
    ]


def _compare(work: str, X: Any, y: NDArray[Any], rounds: int) -> list[Row]:
    shared: dict[str, Any] = {"Cs": 10, "scoring": "neg_log_loss", "n_jobs": THREADS}
    theirs, model = sklearn.linear_model.LogisticRegressionCV(**shared), LogisticRegressionCV(**shared)
    peer, ours = Timing(), Timing()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the peer stops unconverged
        for _ in range(rounds):
            peer.seconds += timed(partial(theirs.fit, X, y)).seconds
            ours.seconds += timed(partial(model.fit, X, y)).seconds
    C = float(np.ravel(theirs.C_)[0])
    if not np.isclose(C, model.C_[0]):  # objectives compare only under one penalty
        model.set_params(Cs=[C]).fit(X, y)
    found, expected = objective(model, X, y, C), objective(theirs, X, y, C)
    times = Comparison(f"{ours.median:.3g} s", f"{peer.median:.3g} s")
    return [
        ratio_row(f"{work}: speed over scikit-learn's", peer, ours, times, least=LEAST_SPEED),
        Row(
            f"{work}: objective beside scikit-learn's, at its C",
            f"{found / expected - 1:+.3%}",
            Comparison(f"{found:.6f}", f"{expected:.6f}"),
            "no higher",
            found <= expected,
        ),
    ]
