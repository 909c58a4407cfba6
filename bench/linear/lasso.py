"""The lasso's path on 20 newsgroups with bigrams, and on dense shapes, beside scikit-learn and skglm."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import sklearn.linear_model
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

from common.measure import THREADS, Comparison, Row, Settings, Timing, alternate, ratio_row, timed
from common.newsgroups import bigrams
from common.peers import require
from parlearn.linear_model import lasso_path

LEAST_SPEED = 5
_ROUNDING = 1e-7  # of an objective


def run(settings: Settings) -> list[Row]:
    """Time default paths of 100 values. The peers are slow on the text, so there each runs once."""
    with require("threadpoolctl").threadpool_limits(THREADS), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return [*_text(settings), *_dense(settings)]


def _text(settings: Settings) -> Iterator[Row]:
    X, groups, _, _ = bigrams(settings)
    y = (groups == min(groups)).astype(float)
    skglm = require("skglm").Lasso(fit_intercept=False)
    ours = alternate({"ours": partial(lasso_path, X, y, n_jobs=THREADS)}, settings.rounds)["ours"]
    alphas, columns = ours.result[0], X.tocsc()
    skglm.path(columns, y, alphas[:5])  # compiles it
    for name, least, call in (
        ("scikit-learn", LEAST_SPEED, partial(sklearn.linear_model.lasso_path, columns, y)),
        ("skglm", 1, partial(skglm.path, columns, y, alphas)),
    ):
        peer = timed(call)
        peer.seconds *= settings.rounds
        yield _row(f"20 newsgroups: a path's speed over {name}'s, timed once", X, y, peer, ours, least)


def _dense(settings: Settings) -> Iterator[Row]:
    random = np.random.default_rng(0)
    problems = {"The digits": load_digits(return_X_y=True)}
    for name, rows, cols in (("Tall", 50_000 * settings.scale, 200), ("Wide", 200, 3000 * settings.scale)):
        X = random.normal(size=(max(int(rows), 50), max(int(cols), 50)))
        problems[f"{name}, synthetic"] = X, X[:, :30] @ random.normal(size=30) + random.normal(size=len(X))
    for name, (X, y) in problems.items():
        calls = {
            "peer": partial(sklearn.linear_model.lasso_path, X, y),
            "ours": partial(lasso_path, X, y, n_jobs=THREADS),
        }
        peer, ours = alternate(calls, settings.rounds).values()
        yield _row(f"{name}: a path's speed over scikit-learn's", X, y, peer, ours, 1)


def _row(work: str, X: Any, y: NDArray[Any], peer: Timing, ours: Timing, least: float) -> Row:
    ratios = _objectives(X, y, ours.result) / _objectives(X, y, peer.result)
    detail = Comparison(
        f"{ours.median:.3g} s",
        f"{peer.median:.3g} s",
        f"{X.shape[0]:,} x {X.shape[1]:,}; "
        f"objectives from {ratios.min():.7f} to {ratios.max():.7f} of the peer's",
    )
    row = ratio_row(work, peer, ours, detail, least=least)
    is_no_worse = bool(ratios.max() <= 1 + _ROUNDING)
    return Row(work, row.measured, detail, f"{row.target}, no worse", row.met and is_no_worse)


def _objectives(X: Any, y: NDArray[Any], path: tuple[Any, ...]) -> NDArray[Any]:
    alphas, coefs = path[0], sp.csc_array(path[1])
    residuals = y[:, None] - sp.csr_array(X @ coefs).toarray()
    return np.asarray(np.mean(residuals**2, axis=0) / 2 + alphas * abs(coefs).sum(axis=0))
