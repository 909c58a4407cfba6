"""A generated log of purchases."""

import numpy as np
import pandas as pd


def shop_log(seed=0, drift=1.0, size=6000):
    """Purchases over 100 days, with repeats and late users. With drift, the best-sellers change."""
    random = np.random.default_rng(seed)
    days = np.sort(random.uniform(0, 100, size))
    users = random.integers(100 + days)
    items = (random.geometric(0.12, size) + users % 3 + (drift * days).astype(int)) % 150
    times = np.datetime64("2024-01-01") + (days * 86400).astype("m8[s]")
    return pd.DataFrame({"user": users, "item": items, "time": times})
