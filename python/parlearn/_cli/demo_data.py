"""Generated ratings for the demo. Those of ``make_ratings`` fall on items regardless of taste."""

import numpy as np
import pandas as pd

from .._events.interactions import Interactions

_RANK = 8


def chosen_ratings(n_users: int, n_items: int, typical_count: int) -> Interactions:
    """Let each user choose items by popularity and hidden taste, and rate them from 1 to 5 by taste."""
    random = np.random.default_rng(0)
    taste = random.normal(size=(n_users, _RANK)) @ random.normal(size=(_RANK, n_items)) / _RANK**0.5
    # The largest values under Gumbel noise are a draw without replacement, in proportion to exp(value).
    appeal = 1.5 * taste + random.normal(size=n_items) + random.gumbel(size=taste.shape)
    counts = np.ceil(typical_count * random.lognormal(sigma=0.6, size=n_users))
    users, places = np.nonzero(np.arange(n_items) < counts[:, np.newaxis])
    items = np.argsort(-appeal)[users, places]
    ratings = np.rint(2.5 + 0.8 * taste[users, items] + random.normal(scale=0.6, size=len(users)))
    return Interactions(users, items, ratings.clip(1, 5).astype(np.float32))


def with_times(ratings: Interactions) -> pd.DataFrame:
    """Date the ratings within a year. Each item has a season, around which its ratings fall."""
    random = np.random.default_rng(1)
    frame = ratings.to_frame()
    seasons = random.uniform(0, 365, frame["item"].max() + 1)
    days = (seasons[frame["item"]] + random.laplace(scale=45, size=len(frame))) % 365
    frame["time"] = np.datetime64("2024-01-01T00:00:00") + (days * 24).astype("m8[h]")
    return frame.sort_values("time", kind="stable")
