"""`partial_fit` of 100 events on an `ImplicitALS` of 10 million, beside one pass of its training."""

import copy
import statistics

import numpy as np

from common.measure import THREADS, Comparison, Row, Settings, Timing, alternate, ratio_row
from parlearn.datasets import make_ratings
from parlearn.recommend import ImplicitALS, Interactions

SHAPE = (200_000, 30_000, 10_000_000)
NEW_EVENTS = 100
MOST_TIME = 0.1


def run(settings: Settings) -> list[Row]:
    """Update a copy each round. Five of the new events have a new user, and five a new item."""
    n_users, n_items, n_events = (max(round(size * settings.scale), 200) for size in SHAPE)
    frame = make_ratings(n_users, n_items, n_events).to_frame()
    model = ImplicitALS(64, regularization=30, max_iter=6, n_jobs=THREADS, random_state=0)
    model.fit(Interactions(frame["user"], frame["item"]))
    one_pass = statistics.median(np.diff([record["seconds"] for record in model.history_]))

    drawn = frame.sample(2 * NEW_EVENTS, random_state=0)
    users, items = drawn["user"].to_numpy()[:NEW_EVENTS].copy(), drawn["item"].to_numpy()[NEW_EVENTS:].copy()
    users[:5] += n_users
    items[-5:] += n_items
    new = Interactions(users, items)
    ours = alternate({"update": lambda: copy.copy(model).partial_fit(new)}, settings.rounds)["update"]
    detail = Comparison(f"{1e3 * ours.median:.0f} ms", f"{1e3 * one_pass:.0f} ms")
    work = f"`partial_fit` of {NEW_EVENTS} events: time over one training pass"
    return [ratio_row(work, ours, Timing([one_pass] * len(ours.seconds)), detail, most=MOST_TIME)]
