"""Add the rankers' golden files to a format version's folder: ``python make_rankers.py v2``."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from parlearn.ranking import BilinearRanker, LinearRanker

X = pd.DataFrame(np.random.default_rng(0).normal(size=(24, 3)), columns=["a", "b", "c"])
linear = LinearRanker(regularization=1, random_state=0)
linear.fit(X, np.digitize(X["a"] - X["c"], [0, 1]), qid=np.arange(24) % 3)

events = [["zoë", 10**12], ["zoë", 3], ["al", -5], ["al", 4], ["bo", 3]]
items = [10**12, 3, -5, 4, 6], [[1, 0], [2, 0], [0, 1], [0, 3], [1, 1]]
bilinear = BilinearRanker(regularization=1, random_state=0).fit(events, [2, 1, 1, 3, 1], item_features=items)

for name, model in (("linear", linear), ("bilinear", bilinear)):
    path = Path(__file__).parent / sys.argv[1] / f"{name}_ranker.model"
    path.touch(exist_ok=False)  # An existing file stands for one that users hold.
    model.save(path)
