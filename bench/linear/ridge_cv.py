"""RidgeCV and the ridge classifiers, beside scikit-learn's on the same alphas."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import sklearn.linear_model
from numpy.typing import NDArray

import parlearn.linear_model
from common.measure import THREADS, Comparison, Row, Settings, alternate, ratio_row
from common.peers import require
from common.points import fashion_mnist
from linear.adult import a9a

ALPHAS = np.logspace(-3, 3, 13)
ROUNDING = 1e-9  # of an objective, where both fits are exact


def run(settings: Settings) -> list[Row]:
    """Time whole fits. A search is judged by its leave-one-out error, and a single fit by its objective."""
    rows = []
    for data, X, y in _problems(settings):
        for name in ("RidgeCV", "RidgeClassifierCV", "RidgeClassifier"):
            arguments = (ALPHAS,) if name.endswith("CV") else ()
            models = {
                "peer": getattr(sklearn.linear_model, name)(*arguments),
                "ours": getattr(parlearn.linear_model, name)(*arguments, n_jobs=THREADS),
            }
            with require("threadpoolctl").threadpool_limits(THREADS):
                calls = {key: partial(model.fit, X, y) for key, model in models.items()}
                peer, ours = alternate(calls, settings.rounds).values()
            found, expected = (_objective(timing.result, X, y) for timing in (ours, peer))
            work = f"`{name}`, {data}"
            rows += [
                ratio_row(f"{work}: speed over scikit-learn's", peer, ours, Comparison(ours, peer), least=3),
                Row(
                    f"{work}: objective beside scikit-learn's",
                    f"{found / expected - 1:+.1e}",
                    Comparison(f"{found:.8g}", f"{expected:.8g}"),
                    "no higher",
                    found <= expected * (1 + ROUNDING),
                ),
            ]
    return rows


def _problems(settings: Settings) -> Iterator[tuple[str, Any, NDArray[Any]]]:
    images, labels = fashion_mnist()
    count = max(2000, round(len(images) * settings.scale))
    yield "Fashion-MNIST", images[:count], labels[:count]
    yield "a9a", *a9a(settings)


def _objective(model: Any, X: Any, y: NDArray[Any]) -> float:
    if hasattr(model, "best_score_"):
        return -float(model.best_score_)
    coef = np.atleast_2d(model.coef_).astype(np.float64)
    signs = np.where(y[:, None] == model.classes_[-len(coef) :], 1, -1)
    return float(np.sum((X @ coef.T + model.intercept_ - signs) ** 2) + model.alpha * np.sum(coef**2))
