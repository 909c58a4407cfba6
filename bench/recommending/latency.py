"""One user's top 10 of 40,000 items, known or new, from the Python call to its result, beside implicit."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from common.measure import THREADS, Comparison, Row, Settings, Timing, alternate, ratio_row
from common.peers import require
from parlearn.datasets import make_ratings
from parlearn.recommend import ImplicitALS, Interactions, RoBiRank

SHAPE = (30_000, 40_000, 800_000)
FACTORS = 64
CALLS = 1000


def run(settings: Settings) -> list[Row]:
    """Time both on the same factors. Ours takes and returns text ids, and implicit row numbers."""
    data = clicks(settings.scale)
    rows = []
    for model in (ImplicitALS(FACTORS), RoBiRank(FACTORS, regularization=0.15, max_iter=20)):
        rows += compare(model.set_params(n_jobs=THREADS, random_state=0).fit(data), data, settings.rounds)
    return rows


def compare(
    model: Any, data: Interactions, rounds: int, *, least: float = 1, peer_folds_in: bool = True
) -> list[Row]:
    """Make a row for `recommend`, and one for `recommend_for`."""
    pools = require("threadpoolctl").ThreadpoolController()
    with pools.limit(limits=1, user_api="blas"):  # or it warns
        peer = require("implicit.cpu.als").AlternatingLeastSquares(factors=FACTORS, num_threads=THREADS)
    peer.user_factors = np.array(model.user_factors_, np.float32, order="C")
    peer.item_factors = np.array(model.item_factors_, np.float32, order="C")

    # Every argument is made beforehand, in the form that its taker wants.
    seen = data.to_csr().astype(np.float32)
    users = np.random.default_rng(0).choice(data.n_users, min(CALLS, data.n_users), replace=False)
    histories = [(int(user), seen[[user]]) for user in users]
    works: dict[str, tuple[Callable[..., Any], list[Any], bool]] = {
        "recommend": (model.recommend, data.user_ids[users].tolist(), False),
        "recommend_for": (
            model.recommend_for,
            [data.item_ids[row.indices].tolist() for _, row in histories],
            peer_folds_in,
        ),
    }

    def peer_calls(recalculate: bool, blas_threads: int) -> None:
        with pools.limit(limits=blas_threads, user_api="blas"):
            for user, row in histories:
                peer.recommend(user, row, recalculate_user=recalculate)

    def show(timing: Timing) -> str:
        return f"{1e6 * timing.median / len(users):.0f} µs"

    rows = []
    for name, (call, arguments, recalculate) in works.items():
        contenders: dict[str, Callable[[], object]] = {"ours": partial(_call_each, call, arguments)}
        contenders |= {str(threads): partial(peer_calls, recalculate, threads) for threads in (1, THREADS)}
        alternate(contenders, 1)  # both build what they keep between calls
        timings = alternate(contenders, rounds)
        ours = timings.pop("ours")
        threads, theirs = min(timings.items(), key=lambda entry: entry[1].median)
        detail = Comparison(show(ours), show(theirs), f"BLAS threads: {threads}")
        work = f"One `{name}` of {type(model).__name__}: speed over implicit's"
        rows.append(ratio_row(work, theirs, ours, detail, least=least))
    return rows


def _call_each(call: Callable[[Any], object], arguments: Sequence[Any]) -> None:
    for argument in arguments:
        call(argument)


def clicks(scale: float, shape: tuple[int, int, int] = SHAPE) -> Interactions:
    """Generate clicks, with one more for each item, so that none is missing or left with zero factors."""
    n_users, n_items, n_events = (max(round(size * scale), 200) for size in shape)
    frame = make_ratings(n_users, n_items, n_events).to_frame()
    users = np.concatenate([frame["user"], np.arange(n_items) % n_users])
    items = np.concatenate([frame["item"], np.arange(n_items)])
    return Interactions(np.char.add("u", users.astype(str)), np.char.add("i", items.astype(str)))
