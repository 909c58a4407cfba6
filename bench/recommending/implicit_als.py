"""ImplicitALS beside irspack and implicit: the same objective, for the same number of passes."""

import contextlib
import io
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common.clicks import FACTORS, Factors, factors_of, implicit_als, load
from common.clicks import IMPLICIT_ITERATIONS as PASSES
from common.measure import THREADS, Comparison, Row, Settings, alternate, ratio_row
from common.peers import require
from parlearn.recommend import ImplicitALS

ALPHA = 2.0
LAMBDA = 10.0
WORK = (("ml-1m", 64), ("gowalla", 64), ("ml-1m", 256))
IRSPACK_STEPS = (3, 2)
LEAST_OVER_IRSPACK = 5
LEAST_OVER_IMPLICIT = 10


def run(settings: Settings) -> list[Row]:
    """Time whole fits, and work out the objective that each reached."""
    require("irspack")  # imported before it is timed
    rows = []
    for name, n_factors in WORK:
        train = load(settings, name).train
        train = train[: round(train.shape[0] * settings.scale)]
        rows += _compare(name, train, n_factors, settings.rounds)
    return rows


def _compare(name: str, train: Any, n_factors: int, rounds: int) -> list[Row]:
    # irspack reads a stored value as the confidence less 1, and implicit as the whole confidence.
    extras = ALPHA * train
    confidences = extras.copy()
    confidences.data += 1
    peers: dict[str, Callable[[], Factors]] = {
        f"irspack with {steps} steps": partial(_fit_irspack, extras, n_factors, steps)
        for steps in IRSPACK_STEPS
    }
    if n_factors == FACTORS:
        peers["implicit"] = partial(implicit_als, confidences, regularization=LAMBDA)
    timings = alternate({**peers, "ours": partial(_fit, train, n_factors)}, rounds)

    ours = timings.pop("ours")
    our_loss = _loss(confidences, *ours.result)
    rows = []
    for title, peer in timings.items():
        peer_loss = _loss(confidences, *peer.result)
        detail = Comparison(ours, peer, f"Loss {our_loss:.5f} against {peer_loss:.5f}")
        least = LEAST_OVER_IMPLICIT if title == "implicit" else LEAST_OVER_IRSPACK
        row = ratio_row(f"{n_factors} factors on {name}: speed over {title}", peer, ours, detail, least=least)
        reached = our_loss <= peer_loss
        rows.append(row if reached else Row(row.work, "loss not reached", detail, row.target, met=False))
    return rows


def _fit(train: Any, n_factors: int) -> Factors:
    model = ImplicitALS(
        n_factors, regularization=LAMBDA, alpha=ALPHA, max_iter=PASSES, n_jobs=THREADS, random_state=0
    )
    return factors_of(model.fit(train))


def _fit_irspack(extras: Any, n_factors: int, steps: int) -> Factors:
    peer = require("irspack").IALSRecommender(
        extras,
        n_components=n_factors,
        alpha0=1,
        reg=LAMBDA,
        nu=0,
        loss_type="ORIGINAL",
        max_cg_steps=steps,
        train_epochs=PASSES,
        n_threads=THREADS,
    )
    with contextlib.redirect_stdout(io.StringIO()):  # its progress bar
        peer.learn()
    return Factors(peer.get_user_embedding(), peer.get_item_embedding())


def _loss(confidences: Any, user_factors: NDArray[Any], item_factors: NDArray[Any]) -> float:
    """Return the objective in float64, as a share of what it is with all factors at 0."""
    users, items = user_factors.astype(np.float64), item_factors.astype(np.float64)
    total = np.sum((users.T @ users) * (items.T @ items)) + LAMBDA * (np.sum(users**2) + np.sum(items**2))
    for user, vector in enumerate(users):
        events = slice(confidences.indptr[user], confidences.indptr[user + 1])
        scores = items[confidences.indices[events]] @ vector
        total += confidences.data[events] @ (1 - scores) ** 2 - scores @ scores
    return float(total / confidences.data.sum(dtype=np.float64))
