"""Write the golden files of one kind of model for a format version: ``python make.py v2 robirank``.

Existing files stand for those that users hold, so they are never written again.
"""

import sys
from pathlib import Path

import pandas as pd

from parlearn import _core
from parlearn._events.conversion import as_interactions
from parlearn.datasets import make_ratings
from parlearn.recommend import (
    EASE,
    AutoRecommender,
    BayesianMF,
    ImplicitALS,
    Interactions,
    ItemKNN,
    MatrixFactorization,
    Popularity,
    RoBiRank,
)

version, kind = sys.argv[1:]
in_passes = {"regularization": 0.05, "max_iter": 4, "random_state": 0}
model = {
    "matrix_factorization": MatrixFactorization(5, **in_passes),
    "bayesian_mf": BayesianMF(5, max_iter=8, random_state=0),
    "implicit_als": ImplicitALS(5, **in_passes),
    "robirank": RoBiRank(5, **in_passes),
    "half_life": ImplicitALS(5, half_life="1d", popularity_weight=0.2, **in_passes),
    "new_items": AutoRecommender(5, validation_split="time", random_state=0),
    "popularity": Popularity("1d"),
    "item_knn": ItemKNN(4, half_life="1d", popularity_weight=0.2, random_state=0),
    "ease": EASE(2.0, half_life=5, popularity_weight=0.2, random_state=0),
    "auto_recommender": AutoRecommender(5, validation_split="time", random_state=0),
}[kind]
estimator = type(model)
folder = Path(__file__).parent / version / ("" if estimator is MatrixFactorization else kind)
folder.mkdir()

ratings = make_ratings(30, 20, 200).to_frame()
ratings["user"] = "zoë-" + ratings["user"].astype(str)
ratings["item"] = (ratings["item"] - 3) * 10**12
ratings = pd.concat([ratings, ratings[:30].assign(value=1.0)], ignore_index=True)
ratings["time"] = 1.7e9 + 3600 * (ratings.index * 37 % 101)
if estimator is MatrixFactorization:
    dated = ratings.assign(time=pd.to_datetime(ratings["time"], unit="s"))
    model.fit(Interactions.from_frame(dated, duplicates="last"), validation=ratings[:20])
    _core.save_recommender(model._fitted.model, folder / "cpp.model", True, {})  # the bytes of parlearn::save
else:
    ratings["value"] -= 2  # with zeros, and returns or dislikes
    if estimator in (ImplicitALS, Popularity, ItemKNN, AutoRecommender):
        model.fit(as_interactions(ratings, are_counts=True))
    else:
        del ratings["time"]
        model.fit(Interactions.from_frame(ratings, duplicates="last", ordered=True))
if kind == "new_items":
    ids = [*model.item_ids_, 1, 2]
    titles = [["tea cup", "garden spade", "wool scarf"][at % 3] for at in range(len(ids))]
    model = model.with_catalog(pd.DataFrame({"title": titles}, index=ids))
model.save(folder / "python.model")
timeline = ratings.sort_values("time", kind="stable") if "time" in ratings else ratings
if kind in ("matrix_factorization", "implicit_als", "robirank"):
    timeline.to_csv(folder / "timeline.tsv", sep="\t", index=False)

users = [*model.user_ids_[:6], "unknown"]
pairs = pd.DataFrame([(u, i) for u in users for i in [*model.item_ids_[:4], 1]], columns=["user", "item"])
pairs.assign(score=model.predict(pairs)).to_csv(folder / "predictions.tsv", sep="\t", index=False)
model.recommend(users, 3).to_csv(folder / "lists.tsv", sep="\t", index=False)
