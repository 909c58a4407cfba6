"""PCA on Fashion-MNIST, beside scikit-learn's."""

from functools import partial
from typing import Any

import numpy as np
import sklearn.decomposition
from numpy.typing import NDArray

from common.measure import THREADS, Comparison, Row, Settings, alternate, ratio_row
from common.peers import require
from common.points import fashion_mnist
from parlearn.decomposition import PCA

N_COMPONENTS = 50
OFFSET = 1e4
MOST_ERROR = 1e-5


def run(settings: Settings) -> list[Row]:
    """Time whole fits, and judge the variances by a float64 eigendecomposition of the same rounded rows."""
    images = fashion_mnist()[0]
    images = images[: max(1000, round(len(images) * settings.scale))]
    with require("threadpoolctl").threadpool_limits(THREADS):
        return [
            _speed(images, N_COMPONENTS, settings.rounds, least=1),
            _speed(images.astype(np.float64), N_COMPONENTS, settings.rounds, least=1),
            _speed(images, None, settings.rounds, least=None),
            _accuracy(images, "as published"),
            _accuracy(images + np.float32(OFFSET), f"plus {OFFSET:,.0f}"),
        ]


def _models(n_components: int | None) -> dict[str, Any]:
    return {
        "peer": sklearn.decomposition.PCA(n_components, random_state=0),
        "ours": PCA(n_components, random_state=0, n_jobs=THREADS),
    }


def _speed(X: NDArray[Any], n_components: int | None, rounds: int, least: float | None) -> Row:
    fits = {name: partial(model.fit, X) for name, model in _models(n_components).items()}
    peer, ours = alternate(fits, rounds).values()
    work = f"`PCA`, Fashion-MNIST, {X.dtype}, {n_components or 'all'} components: speed over scikit-learn's"
    return ratio_row(work, peer, ours, Comparison(ours, peer), least=least)


def _accuracy(X: NDArray[Any], title: str) -> Row:
    exact = np.linalg.eigvalsh(np.cov(X, rowvar=False, dtype=np.float64))[::-1][:N_COMPONENTS]
    peer, ours = (
        float(np.abs(model.fit(X).explained_variance_ / exact - 1).max())
        for model in _models(N_COMPONENTS).values()
    )
    return Row(
        f"`PCA`, Fashion-MNIST {title}, float32: largest relative error in a variance",
        f"{ours:.1e}",
        Comparison(peer=f"{peer:.1e}"),
        f"at most {MOST_ERROR:.0e}",
        ours <= MOST_ERROR,
    )
