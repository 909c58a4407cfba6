"""NMF with the Kullback-Leibler, Itakura-Saito and another beta loss, beside scikit-learn."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import sklearn.decomposition
from numpy.typing import NDArray
from scipy.special import kl_div
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

from common.measure import THREADS, Comparison, Row, Settings, alternate, ratio_row
from common.newsgroups import words
from common.peers import require
from parlearn.decomposition import NMF

LEAST_SPEED = 3
_COMPONENTS = 20


def divergence(X: Any, W: NDArray[Any], H: NDArray[Any], beta: float) -> float:
    """Give the loss in float64. For a sparse X, beta must be 1."""
    W, H = W.astype(float), H.astype(float)
    if not isinstance(X, np.ndarray):
        X = X.tocoo()
        stored = sum(w[X.row] * h[X.col] for w, h in zip(W.T, H, strict=True))
        return float(np.sum(kl_div(X.data, stored) - stored) + W.sum(axis=0) @ H.sum(axis=1))
    X, Y = X.astype(float), W @ H
    if beta == 1:
        return float(kl_div(X, Y).sum())
    if beta == 0:
        return float(np.sum(X / Y - np.log(X / Y) - 1))
    return float(np.sum(X**beta + (beta - 1) * Y**beta - beta * X * Y ** (beta - 1)) / (beta * (beta - 1)))


def spectra(settings: Settings) -> NDArray[np.float32]:
    """Give power spectra of a few sources, with exponential noise. Float32 is the peer's faster type."""
    random = np.random.default_rng(0)
    frames = max(100, round(10_000 * settings.scale))
    power = random.gamma(0.3, size=(frames, _COMPONENTS)) @ random.gamma(0.3, size=(_COMPONENTS, 513))
    return (power * random.exponential(size=power.shape) + 1e-6).astype(np.float32)


def run(settings: Settings) -> list[Row]:
    """Time whole fits at default arguments."""
    dense, digits = spectra(settings), load_digits().data
    return [
        *_compare("a quarter of 20 newsgroups", words(settings)[::4], 1, LEAST_SPEED, settings),
        *(row for beta in (1, 0, 0.5) for row in _compare("spectra", dense, beta, LEAST_SPEED, settings)),
        *_compare("the digits", digits, 1, 1, settings),
        *_compare("the digits plus 1", digits + 1, 0, 1, settings),
    ]


def _compare(name: str, X: Any, beta: float, least: float, settings: Settings) -> list[Row]:
    options: dict[str, Any] = {"solver": "mu", "beta_loss": beta, "random_state": 0}
    models = {
        "peer": sklearn.decomposition.NMF(_COMPONENTS, **options),
        "ours": NMF(_COMPONENTS, n_jobs=THREADS, **options),
    }
    with require("threadpoolctl").threadpool_limits(THREADS), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        calls = {side: partial(model.fit_transform, X) for side, model in models.items()}
        fits = alternate(calls, settings.rounds)
    expected, found = (divergence(X, fits[side].result, models[side].components_, beta) for side in models)
    peer, ours = fits.values()
    work = f"NMF of {name}, beta = {beta}"
    detail = Comparison(ours, peer, f"{X.shape[0]:,} x {X.shape[1]:,}")
    return [
        ratio_row(f"{work}: speed over scikit-learn's", peer, ours, detail, least=least),
        Row(
            f"{work}: objective",
            f"{found:,.1f}",
            Comparison(peer=f"{expected:,.1f}"),
            "no higher than scikit-learn's",
            found <= expected,
        ),
    ]
