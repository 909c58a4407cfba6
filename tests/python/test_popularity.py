"""Trending items, against plain sums."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from shop_log import shop_log

from parlearn.recommend import ImplicitALS, Interactions, Popularity, evaluate


def scores_of(model):
    return model.recommend(-1, 1000).set_index("item")["score"].sort_index()


def decayed_shares(log, days):
    latest = log.groupby(["item", "user"])["time"].max()
    weights = np.exp2((latest - latest.max()) / pd.Timedelta(days=days)).groupby("item").sum()
    return weights / weights.sum()


@pytest.mark.parametrize("half_life", ["14d", timedelta(weeks=2), 14 * 86400])
def test_scores_are_shares_of_the_decayed_likes(half_life):
    log = shop_log()
    model = Popularity(half_life).fit(log)
    expected = decayed_shares(log, 14)
    assert_allclose(scores_of(model), expected, rtol=1e-5)
    assert_allclose(model.predict([(0, item) for item in expected.index]), expected, rtol=1e-5)
    assert model.predict([(0, -1)])[0] < 0


def test_only_likes_count():
    events = Interactions([0, 1, 2, 0, 1], ["a", "a", "a", "b", "c"], [-1, 0, 9, 1, -2], [9, 9, 1, 3, 9])
    assert_allclose(scores_of(Popularity(2).fit(events)), [1 / 3, 2 / 3, 0], rtol=1e-6)
    assert_allclose(scores_of(Popularity(None).fit(events)), [0.5, 0.5, 0])


def test_a_known_user_gets_the_same_list_less_what_was_seen():
    log = shop_log()
    model = Popularity("14d").fit(log)
    seen = set(log.query("user == 3")["item"])
    lists = model.recommend(3)
    assert not lists["cold"].any()
    assert (
        lists["item"].tolist() == [item for item in model.recommend(-1, 99)["item"] if item not in seen][:10]
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_drift_is_found_and_none_is_made_up(seed):
    train, test = Interactions.from_frame(shop_log(seed)).split(by="time", test_size=0.1)
    model = Popularity().fit(train)
    report = evaluate(model, test)
    assert report["ndcg"] > 3 * report["baselines"]["popularity"]["ndcg"]
    assert [step["stage"] for step in model.history_] == ["search"] * 11 + ["fit"]

    again = Popularity(**model.best_params_).fit(train)
    assert len(again.history_) == 1
    assert_frame_equal(again.recommend(), model.recommend(), check_exact=True)
    assert Popularity().fit(shop_log(seed, drift=0)).best_params_ == {"half_life": None}


def test_threads_change_nothing():
    log = shop_log(size=40_000)
    serial, parallel = (Popularity(n_jobs=n_jobs).fit(log) for n_jobs in (1, 5))
    assert [step["validation"] for step in serial.history_] == [
        step["validation"] for step in parallel.history_
    ]
    assert_frame_equal(serial.recommend(), parallel.recommend(), check_exact=True)


def test_without_times_it_is_the_popularity_baseline():
    train, test = Interactions.from_frame(shop_log().drop(columns="time")).split(random_state=0)
    model = Popularity().fit(train)
    assert model.best_params_ == {"half_life": None}
    report = evaluate(model, test)
    assert report["ndcg"] == report["baselines"]["popularity"]["ndcg"]
    with pytest.raises(ValueError, match="half_life needs events with times"):
        Popularity("14d").fit(train)


def test_updates_move_the_trend():
    log = shop_log()
    model = Popularity("14d").fit(log[:5000]).partial_fit(log[5000:])
    assert_allclose(scores_of(model), decayed_shares(log, 14), rtol=1e-5)
    with pytest.raises(ValueError, match="keeps the model's settings"):
        model.set_params(half_life="7d").partial_fit(log[:5])

    factors = ImplicitALS(4, regularization=1, max_iter=3).fit(log[:5000]).partial_fit(log[5000:])
    assert factors.recommend(-1, 1)["item"].item() in log[-300:]["item"].value_counts().index[:10]


def test_it_has_no_factors():
    model = Popularity().fit(shop_log())
    assert not any(hasattr(model, name) for name in ("user_factors_", "item_factors_", "n_iter_"))
    with pytest.raises(ValueError, match="no measure of how alike items are"):
        model.similar_items(3)
    with pytest.raises(ValueError, match="takes no validation"):
        model.fit(shop_log(), validation=shop_log(1))
