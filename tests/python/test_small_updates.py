"""A small update of a long log keeps the events that a fit would, and changes only the rows concerned."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

from parlearn.recommend import (
    EASE,
    BayesianMF,
    ImplicitALS,
    Interactions,
    ItemKNN,
    MatrixFactorization,
    Popularity,
    RoBiRank,
)

N_USERS, N_ITEMS, SIZE = 6000, 200, 140_000
QUICK = {"n_factors": 4, "max_iter": 4, "random_state": 0}
TABLE = {"half_life": None, "popularity_weight": 0}
MODELS = {
    "ials": ImplicitALS(regularization=10, popularity_weight=0.1, half_life=0.5, **QUICK),
    "robirank": RoBiRank(regularization=0.05, **QUICK),
    "mf": MatrixFactorization(regularization=0.05, **QUICK),
    "bayes": BayesianMF(**QUICK),
    "ease": EASE(500, **TABLE),
    "knn": ItemKNN(20, source_exponent=0.5, user_exponent=0, target_exponent=0.5, **TABLE),
    "popular": Popularity(half_life=0.5),
}


def log(size, seed):
    """Even users choose even items, and odd users odd ones."""
    random = np.random.default_rng(seed)
    users = random.integers(N_USERS, size=size)
    items = 2 * random.integers(N_ITEMS // 2, size=size) + users % 2
    values = random.integers(1, 6, size).astype(float)
    return pd.DataFrame({"user": users, "item": items, "value": values, "time": random.random(size)})


def events(frame):
    return Interactions(frame["user"], frame["item"], frame["value"], times=frame["time"], duplicates="last")


OLD = log(SIZE, 0)
NEW = pd.concat(
    [
        log(40, 1),
        OLD[:5].assign(value=0.0, time=2.0),
        pd.DataFrame({"user": N_USERS, "item": [1, 3, 5, 7, 9, 11], "value": 5.0, "time": 2.0}),
        pd.DataFrame({"user": [0, 2, 4], "item": N_ITEMS, "value": 5.0, "time": 2.0}),
    ]
)


@pytest.fixture(scope="module", params=MODELS)
def models(request):
    before = copy.copy(MODELS[request.param]).fit(events(OLD))
    return before, copy.copy(before).partial_fit(events(NEW), duplicates="last")


def test_it_keeps_the_events_of_a_fit_on_all_rows(models):
    _, after = models
    whole = copy.copy(after).fit(events(pd.concat([OLD, NEW])))
    assert (after.history_[-1]["stage"], after.history_[-1]["iteration"]) == ("deferred", len(NEW))
    assert after._fitted.model.n_events == whole._fitted.model.n_events
    for ours, theirs in zip(after._fitted.model.timeline(), whole._fitted.model.timeline(), strict=True):
        np.testing.assert_array_equal(ours, theirs)
    users = NEW["user"].unique()
    unseen = [
        set(model.recommend(users, n=N_ITEMS + 1)[["user", "item"]].itertuples(index=False))
        for model in (after, whole)
    ]
    assert unseen[0] == unseen[1]


def test_it_is_the_same_after_a_save_and_on_one_thread(models):
    before, after = models
    alone = (
        pickle.loads(pickle.dumps(before)).set_params(n_jobs=1).partial_fit(events(NEW), duplicates="last")
    )
    users = [*NEW["user"].unique(), -1]
    for other in alone, pickle.loads(pickle.dumps(after)):
        pd.testing.assert_frame_equal(other.recommend(users), after.recommend(users))


def test_new_users_and_items_are_served_and_other_rows_stay(models):
    before, after = models
    lists = after.recommend(N_USERS)
    if not isinstance(after, Popularity | MatrixFactorization | BayesianMF):
        assert not lists["cold"].any()
        assert (lists["item"] % 2 == 1).all()
    if not hasattr(after, "user_factors_"):
        return
    np.testing.assert_array_equal(after.item_factors_[:N_ITEMS], before.item_factors_)
    moved = (after.user_factors_[:N_USERS] != before.user_factors_).any(axis=1)
    assert set(before.user_ids_[moved]) == set(NEW["user"]) - {N_USERS}
    if not isinstance(after, MatrixFactorization | BayesianMF):
        assert (after.similar_items(N_ITEMS)["item"] % 2 == 0).all()


def test_small_updates_add_up_to_a_pass(models):
    model, stages = pickle.loads(pickle.dumps(models[1])), []
    for seed in 2, 3, 4:
        model.partial_fit(events(log(50, seed)), duplicates="last")
        stages.append([record["iteration"] for record in model.history_ if record["stage"] == "deferred"])
    assert stages == [[len(NEW) + 50], [], [50]]


def test_counts_add_up_and_a_return_takes_a_like_away():
    def counts(frame):
        return Interactions(frame["user"], frame["item"], times=frame["time"])

    model = Popularity(half_life=None).fit(counts(OLD))
    model.partial_fit(counts(NEW))
    whole = Popularity(half_life=None).fit(counts(pd.concat([OLD, NEW])))
    pd.testing.assert_frame_equal(model.recommend(-1, n=N_ITEMS + 1), whole.recommend(-1, n=N_ITEMS + 1))

    user, item = OLD.drop_duplicates(["user", "item"], keep=False)[["user", "item"]].iloc[9]
    model.partial_fit(Interactions([user], [item], [-2.0], times=[3.0]), duplicates="sum")
    likes = pd.concat([OLD, NEW]).drop_duplicates(["user", "item"])["item"].value_counts()
    likes[item] -= 1
    shares = model.recommend(-1, n=N_ITEMS + 1).set_index("item")["score"]
    np.testing.assert_allclose(shares[likes.index], likes / likes.sum(), rtol=1e-6)
