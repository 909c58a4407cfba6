"""EASE and ItemKNN beside irspack: a fit at given settings, and everybody's top 10."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from common.clicks import Clicks, hold_out, load
from common.measure import THREADS, Comparison, Row, Settings, alternate, ratio_row
from common.peers import require
from parlearn.recommend import EASE, ItemKNN

LEAST_SPEED = 2
LENGTH = 10
NEIGHBORS = 100
BETAS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
VALIDATION_USERS = 3000
BATCH = 512  # users whose scores irspack holds at once
# irspack's EASE needs several dense tables, so it gets only Gowalla's most popular items.
EASE_WORK = (("ml-1m", None, 500.0), ("gowalla", 12_000, 60.0))
KNN_WORK = ("ml-1m", "gowalla")

Lists = NDArray[np.int64]


def run(settings: Settings) -> list[Row]:
    """Time both libraries from the same matrix to the same lists, and score the lists."""
    irspack = require("irspack")
    rows = []
    for name, most_items, penalty in EASE_WORK:
        data = _load(settings, name, most_items)
        peer = partial(irspack.DenseSLIMRecommender, reg=penalty)
        for solver in ("dense", "sparse") if most_items else ("dense",):
            ours = EASE(penalty, half_life=None, solver=solver, n_jobs=THREADS)
            rows.append(_compare(f'`EASE(solver="{solver}")`', "EASE", name, data, ours, peer, settings))
    for name in KNN_WORK:
        data = _load(settings, name, None)
        rows.append(_compare("`ItemKNN`", "RP3beta", name, data, *_tuned_walks(data.train), settings))
    return rows


def _tuned_walks(train: Any) -> tuple[ItemKNN, Callable[[Any], Any]]:
    """Give each library's RP3beta its best beta on a validation split, since they prune differently."""
    past, future = hold_out(train)
    n_users = min(VALIDATION_USERS, train.shape[0])

    def ours(beta: float) -> ItemKNN:
        return ItemKNN(
            NEIGHBORS,
            half_life=None,
            source_exponent=1,
            user_exponent=1,
            target_exponent=beta,
            n_jobs=THREADS,
        )

    def peer(beta: float) -> Callable[[Any], Any]:
        return partial(require("irspack").RP3betaRecommender, beta=beta, top_k=NEIGHBORS, n_threads=THREADS)

    def best(make: Callable[[float], Any], lists: Callable[[Any, Any, int], Lists]) -> Any:
        return make(max(BETAS, key=lambda beta: _recall(lists(make(beta), past, n_users), future[:n_users])))

    return best(ours, _lists), best(peer, _peer_lists)


def _load(settings: Settings, name: str, most_items: int | None) -> Clicks:
    data = load(settings, name)
    n_items = round((most_items or data.train.shape[1]) * settings.scale**0.5)
    items = np.sort(np.argsort(-data.train.getnnz(axis=0), kind="stable")[:n_items])
    users = np.flatnonzero(data.train[:, items].getnnz(axis=1))
    return Clicks(*(sp.csr_matrix(part[users][:, items]) for part in data))


def _compare(
    title: str,
    peer_title: str,
    name: str,
    data: Clicks,
    model: Any,
    make_peer: Callable[[Any], Any],
    settings: Settings,
) -> Row:
    n_users, n_items = data.train.shape
    contenders = {
        "irspack": partial(_peer_lists, make_peer, data.train, n_users),
        "ours": partial(_lists, model, data.train, n_users),
    }
    peer, ours = alternate(contenders, settings.rounds).values()
    detail = Comparison(
        ours,
        peer,
        f"{n_users:,} users, {n_items:,} items; "
        f"Recall@{LENGTH} {_recall(ours.result, data.test):.4f} "
        f"against {_recall(peer.result, data.test):.4f}",
    )
    return ratio_row(
        f"{title} on {name}: speed over irspack's {peer_title}", peer, ours, detail, least=LEAST_SPEED
    )


def _lists(model: Any, train: Any, n_users: int) -> Lists:
    return np.asarray(model.fit(train).recommend(np.arange(n_users), LENGTH)[["user", "item"]])


def _peer_lists(make_peer: Callable[[Any], Any], train: Any, n_users: int) -> Lists:
    best_of = require("irspack.utils.id_mapping").retrieve_recommend_from_score
    with require("threadpoolctl").threadpool_limits(THREADS):
        peer = make_peer(train).learn()
        if isinstance(peer.W, np.ndarray):  # scipy would copy it for each batch
            peer._W = np.ascontiguousarray(peer.W)
            peer.X_train_all = peer.X_train_all.astype(peer.W.dtype)
        else:
            peer._W = peer.W.tocsr()
        pairs: list[tuple[int, int]] = []
        for first in range(0, n_users, BATCH):
            scores = peer.get_score_remove_seen_block(first, min(first + BATCH, n_users))
            for user, best in enumerate(best_of(scores, [], LENGTH, THREADS), first):
                pairs += ((user, item) for item, _ in best)
    return np.array(pairs)


def _recall(lists: Lists, test: Any) -> float:
    listed = sp.csr_matrix((np.ones(len(lists)), tuple(lists.T)), shape=test.shape)
    hits, relevant = np.ravel(listed.multiply(test).sum(axis=1)), test.getnnz(axis=1)
    return float(np.mean(hits[relevant > 0] / relevant[relevant > 0]))
