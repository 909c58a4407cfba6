"""The time that RoBiRank takes to reach the best Recall@20 of LightFM's WARP."""

from functools import partial
from typing import Any

import numpy as np

from common.clicks import FACTORS, Clicks, Factors, factors_of, load, recall
from common.measure import THREADS, Comparison, Row, Settings, alternate, ratio_row
from common.peers import require
from parlearn.recommend import RoBiRank

LEAST_SPEED = 3
_LAMBDA = 0.05
_WARP_STEP = 5
_WARP_PATIENCE = 2
_MOST_EPOCHS = 60
_PASSES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48)
_USERS_SCORED = 6000


def run(settings: Settings) -> list[Row]:
    """Find each side's number of passes, and then time whole fits of that length."""
    return [_compare(name, load(settings, name), settings) for name in ("lastfm-2k", "ml-1m", "gowalla")]


def _compare(name: str, data: Clicks, settings: Settings) -> Row:
    score = partial(recall, data=data, every=max(1, data.test.shape[0] // _USERS_SCORED))
    pairs = data.train.tocoo()
    warp, goal, epochs = _warp(), 0.0, 0
    for done in range(_WARP_STEP, _MOST_EPOCHS + 1, _WARP_STEP):
        reached = score(_factors(warp.fit_partial(pairs, epochs=_WARP_STEP, num_threads=THREADS)))
        if reached > goal:
            goal, epochs = reached, done
        elif done >= epochs + _WARP_PATIENCE * _WARP_STEP:
            break

    def fit(passes: int) -> Factors:
        model = RoBiRank(FACTORS, regularization=_LAMBDA, max_iter=passes, n_jobs=THREADS, random_state=0)
        return factors_of(model.fit(data.train))

    work = f"{name}: speed over WARP's"
    passes = next((passes for passes in _PASSES if score(fit(passes)) >= goal), None)
    if passes is None:
        return Row(work, "not reached", f"WARP {goal:.4f}", f"at least {LEAST_SPEED}x", False)
    contenders = {
        "peer": lambda: _factors(_warp().fit(pairs, epochs=epochs, num_threads=THREADS)),
        "ours": lambda: fit(passes),
    }
    peer, ours = alternate(contenders, settings.rounds).values()
    detail = Comparison(
        ours,
        peer,
        f"Recall@20 {score(ours.result):.4f} after {passes} passes, against {goal:.4f} after {epochs}",
    )
    return ratio_row(work, peer, ours, detail, least=LEAST_SPEED)


def _warp() -> Any:
    return require("lightfm").LightFM(no_components=FACTORS, loss="warp", random_state=0)


def _factors(warp: Any) -> Factors:
    """Make the item biases one more factor."""
    ones = np.ones(len(warp.user_embeddings), np.float32)
    return Factors(
        np.column_stack([warp.user_embeddings, ones]),
        np.column_stack([warp.item_embeddings, warp.item_biases]),
    )
