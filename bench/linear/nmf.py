"""NMF of the TF-IDF of 20 newsgroups, beside scikit-learn."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import sklearn.decomposition
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from common.measure import THREADS, Comparison, Row, Settings, alternate, ratio_row
from common.newsgroups import words
from common.peers import require
from parlearn.decomposition import NMF

LEAST_SPEED = 8
_COMPONENTS = 50


def objective(X: Any, W: NDArray[Any], H: NDArray[Any]) -> float:
    """Give half the squared error, without forming W H."""
    return float(X.data @ X.data - 2 * np.sum((X @ H.T) * W) + np.sum((W.T @ W) * (H @ H.T))) / 2


def run(settings: Settings) -> list[Row]:
    """Time whole fits at default arguments."""
    X = words(settings)
    models = {
        "peer": sklearn.decomposition.NMF(_COMPONENTS, random_state=0),
        "ours": NMF(_COMPONENTS, random_state=0, n_jobs=THREADS),
    }
    with require("threadpoolctl").threadpool_limits(THREADS), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        calls = {name: partial(model.fit_transform, X) for name, model in models.items()}
        fits = alternate(calls, settings.rounds)
    expected, found = (objective(X, fits[name].result, model.components_) for name, model in models.items())
    peer, ours = fits.values()
    work = f"NMF of 20 newsgroups, k = {_COMPONENTS}"
    detail = Comparison(ours, peer, f"{X.shape[0]:,} x {X.shape[1]:,}")
    iterations = f"after {models['ours'].n_iter_} and {models['peer'].n_iter_} iterations"
    return [
        ratio_row(f"{work}: speed over scikit-learn's", peer, ours, detail, least=LEAST_SPEED),
        Row(
            f"{work}: objective",
            f"{found:,.2f}",
            Comparison(peer=f"{expected:,.2f}", note=iterations),
            "no higher than scikit-learn's",
            found <= expected,
        ),
    ]
