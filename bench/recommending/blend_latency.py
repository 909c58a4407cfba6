"""One list of `AutoRecommender` from 40,000 items, beside one `recommend` of implicit."""

import numpy as np

from common.measure import THREADS, Row, Settings
from parlearn.recommend import AutoRecommender, Interactions
from recommending.latency import FACTORS, clicks, compare

MOST_TIME = 3
SIGNALS = ("item_neighbors", "user_neighbors", "transitions", "sequence")


def run(settings: Settings) -> list[Row]:
    """Give the clicks random times, and keep every signal, whether it pays on them or not."""
    frame = clicks(settings.scale).to_frame()
    data = Interactions(frame["user"], frame["item"], times=np.random.default_rng(0).random(len(frame)))
    model = AutoRecommender(FACTORS, signals=SIGNALS, n_jobs=THREADS, random_state=0).fit(data)
    return compare(model, data, settings.rounds, least=1 / MOST_TIME, peer_folds_in=False)
