"""ImplicitALS beside implicit on the 10M problem: the same objective, for the same number of passes."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common.clicks import FACTORS, implicit_als
from common.clicks import IMPLICIT_ITERATIONS as PASSES
from common.measure import THREADS, Comparison, Row, Settings, alternate, ratio_row
from common.problems import ten_million
from parlearn.recommend import ImplicitALS, Interactions

ALPHA = 2.0
LAMBDA = 10.0
LEAST_SPEED = 10


def run(settings: Settings) -> list[Row]:
    """Time whole fits, and work out the objective that each reached."""
    train = ten_million(settings.scale).train
    # implicit reads a stored value as the whole confidence.
    confidences = train.to_csr().astype(np.float32)
    confidences.data = 1 + ALPHA * confidences.data
    fit_peer = partial(implicit_als, confidences, regularization=LAMBDA)
    peer, ours = alternate({"implicit": fit_peer, "ours": partial(_fit, train)}, settings.rounds).values()

    peer_loss = _loss(confidences, *peer.result)
    our_loss = _loss(confidences, ours.result.user_factors_, ours.result.item_factors_)
    detail = Comparison(ours, peer, f"{PASSES} passes; loss {our_loss:.5f} against {peer_loss:.5f}")
    row = ratio_row("`ImplicitALS`: speed over implicit's", peer, ours, detail, least=LEAST_SPEED)
    return [
        row if our_loss <= peer_loss else Row(row.work, "loss not reached", detail, row.target, met=False)
    ]


def _fit(train: Interactions) -> ImplicitALS:
    return ImplicitALS(
        FACTORS, regularization=LAMBDA, alpha=ALPHA, max_iter=PASSES, n_jobs=THREADS, random_state=0
    ).fit(train)


def _loss(confidences: Any, user_factors: NDArray[Any], item_factors: NDArray[Any]) -> float:
    """Return the objective in float64, as a share of what it is with all factors at 0."""
    users, items = user_factors.astype(np.float64), item_factors.astype(np.float64)
    total = np.sum((users.T @ users) * (items.T @ items)) + LAMBDA * (np.sum(users**2) + np.sum(items**2))
    for user, vector in enumerate(users):
        events = slice(confidences.indptr[user], confidences.indptr[user + 1])
        scores = items[confidences.indices[events]] @ vector
        total += confidences.data[events] @ (1 - scores) ** 2 - scores @ scores
    return float(total / confidences.data.sum(dtype=np.float64))
