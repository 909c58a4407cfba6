"""Filters, batches of similar items, and requests from two Python threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from common.measure import THREADS, Comparison, Row, Settings, Timing, alternate, ratio_row
from common.peers import require
from parlearn.recommend import RoBiRank
from recommending.latency import FACTORS, clicks

CALLS = 1000
MOST_TIME = 1.5


def run(settings: Settings) -> list[Row]:
    """Serve a shop of 200,000 items with text ids, and find similar items in one of 12,000."""
    shop = _fit(200_000, settings.scale)
    users = np.random.default_rng(0).choice(shop.user_ids_, CALLS).tolist()
    similar = _similar_items(_fit(12_000, settings.scale), settings.rounds)
    return [*_filters(shop, users, settings.rounds), similar, _threads(shop, users, settings.rounds)]


def _fit(n_items: int, scale: float) -> Any:
    data = clicks(scale, (30_000, n_items, 800_000))
    return RoBiRank(FACTORS, regularization=0.15, max_iter=10, n_jobs=THREADS, random_state=0).fit(data)


def _serve(model: Any, users: Sequence[str], **options: Any) -> None:
    for user in users:
        model.recommend(user, **options)


def _each(timing: Timing) -> str:
    return f"{1e6 * timing.median / CALLS:.0f} µs"


def _filters(model: Any, users: Sequence[str], rounds: int) -> list[Row]:
    in_stock = np.random.default_rng(1).permutation(len(model.item_ids_)) % 4 > 0
    model = model.with_catalog(pd.DataFrame({"in_stock": in_stock}, index=model.item_ids_))
    contenders = {
        "none": partial(_serve, model, users),
        "a prepared filter": partial(
            _serve, model, users, among=model.item_filter(model.item_ids_[in_stock])
        ),
        "a repeated `where`": partial(_serve, model, users, where={"in_stock": True}),
    }
    alternate(contenders, 1)  # each builds what it keeps between calls
    timings = alternate(contenders, rounds)
    plain = timings.pop("none")
    return [
        ratio_row(
            f"One request with {name}, {in_stock.sum():,} of {len(in_stock):,} items: speed over no filter",
            plain,
            timing,
            Comparison(_each(timing), _each(plain)),
            least=1 / MOST_TIME,
        )
        for name, timing in timings.items()
    ]


def _similar_items(model: Any, rounds: int) -> Row:
    pools = require("threadpoolctl").ThreadpoolController()
    with pools.limit(limits=1, user_api="blas"):  # or it warns
        peer = require("implicit.cpu.als").AlternatingLeastSquares(factors=FACTORS, num_threads=THREADS)
    peer.item_factors = np.array(model.item_factors_, np.float32, order="C")
    items = np.arange(len(model.item_ids_))

    def peer_call(blas_threads: int) -> None:
        with pools.limit(limits=blas_threads, user_api="blas"):
            peer.similar_items(items, N=11)  # the first is the item itself

    contenders = {"ours": model.similar_items} | {
        str(each): partial(peer_call, each) for each in (1, THREADS)
    }
    alternate(contenders, 1)
    timings = alternate(contenders, rounds)
    ours = timings.pop("ours")
    theirs = min(timings.values(), key=lambda timing: timing.median)
    work = f"10 similar items for all of {len(items):,}: speed over implicit's batch call"
    return ratio_row(
        work, theirs, ours, Comparison(f"{ours.median:.3f} s", f"{theirs.median:.3f} s"), least=5
    )


def _threads(model: Any, users: Sequence[str], rounds: int) -> Row:
    with ThreadPoolExecutor(2) as pool:
        contenders: dict[str, Callable[[], object]] = {
            "one": partial(_serve, model, users),
            "two": lambda: list(pool.map(partial(_serve, model), (users[::2], users[1::2]))),
        }
        alternate(contenders, 1)
        one, two = alternate(contenders, rounds).values()
    work = f"Two Python threads serving requests, {len(model.item_ids_):,} items: rate over one thread's"
    return ratio_row(work, one, two, Comparison(_each(two), _each(one), "for each request"), least=1.5)
