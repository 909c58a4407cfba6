"""Default fits of Ridge to tall data, beside scikit-learn's."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import sklearn.linear_model
from numpy.typing import NDArray

from common.measure import THREADS, Comparison, Row, Settings, alternate, ratio_row
from common.peers import require
from common.points import fashion_mnist
from linear.adult import a9a
from parlearn.linear_model import Ridge

ROUNDING = 1e-10  # of an objective, where both fits are exact


def run(settings: Settings) -> list[Row]:
    """Time whole fits, and score both sets of coefficients alike."""
    rows = []
    for name, X, y in _problems(settings):
        models = {"peer": sklearn.linear_model.Ridge(), "ours": Ridge(n_jobs=THREADS)}
        with require("threadpoolctl").threadpool_limits(THREADS):
            calls = {key: partial(model.fit, X, y) for key, model in models.items()}
            peer, ours = alternate(calls, settings.rounds).values()
        found, expected = (_objective(timing.result, X, y) for timing in (ours, peer))
        work = f"`Ridge`, {name}"
        rows += [
            ratio_row(f"{work}: speed over scikit-learn's", peer, ours, Comparison(ours, peer), least=1),
            Row(
                f"{work}: objective beside scikit-learn's",
                f"{found / expected - 1:+.1e}",
                Comparison(f"{found:,.4f}", f"{expected:,.4f}"),
                "no higher",
                found <= expected * (1 + ROUNDING),
            ),
        ]
    return rows


def _problems(settings: Settings) -> Iterator[tuple[str, Any, NDArray[Any]]]:
    images, labels = fashion_mnist()
    count = max(2000, round(len(images) * settings.scale))
    classes = np.eye(10)[labels[:count]]
    for dtype in ("float32", "float64"):
        X = images[:count].astype(dtype, copy=False)
        yield f"Fashion-MNIST, {dtype}, one target", X, classes[:, 0].copy()
        yield f"Fashion-MNIST, {dtype}, ten targets", X, classes
    yield "a9a", *a9a(settings)


def _objective(model: Any, X: Any, y: NDArray[Any]) -> float:
    coef = model.coef_.astype(np.float64)
    return float(np.sum((X @ coef.T + model.intercept_ - y) ** 2) + model.alpha * np.sum(coef**2))
