"""AutoRecommender finds what was planted, finds nothing in noise, and serves one score for each pair."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import parlearn
from parlearn.datasets import make_ratings
from parlearn.recommend import AutoRecommender, Interactions, evaluate

N_ITEMS = 600


def fit(data, **parameters):
    return AutoRecommender(16, random_state=0, **parameters).fit(data)


def rows(n_users, each):
    return np.repeat(np.arange(n_users), each), np.random.default_rng(0)


def walks(n_users=1500, each=8):
    """Most steps go to a fixed successor, which only an order tells from the predecessor."""
    users, rng = rows(n_users, each)
    successor = rng.permutation(N_ITEMS)
    items = rng.integers(N_ITEMS, size=(n_users, each))
    for step in range(1, each):
        follows = rng.random(n_users) < 0.6
        items[follows, step] = successor[items[follows, step - 1]]
    return users, items.ravel(), successor


@pytest.fixture(scope="module")
def shop():
    """Users keep to one of ten departments, and buy again."""
    users, rng = rows(700, 20)
    items = (users % 10) * 60 + (60 * rng.random(len(users)) ** 2).astype(int)
    data = Interactions(users, items, times=rng.random(len(users)))
    return data, fit(data)


def test_a_planted_sequence_is_found_only_with_the_order():
    users, items, successor = walks()
    histories = [[(item * 7) % N_ITEMS, item] for item in range(N_ITEMS)]

    def hit_rate(model):
        return np.mean(model.recommend_for_each(histories, n=1)["item"].to_numpy() == successor)

    model = fit(Interactions(users, items, ordered=True))
    assert model.best_params_["validation_split"] == "last"
    assert hit_rate(model) > 0.95
    assert model.signals_["ndcg"].idxmax() in ("transitions", "sequence")
    assert hit_rate(fit(Interactions(users, items))) < 0.5


def test_a_planted_drift_is_found_only_with_the_times():
    users, rng = rows(800, 25)
    times = rng.random(len(users))
    items = (1.5 * N_ITEMS * times / 10 + 30 * rng.random(len(users))).astype(int)
    items = np.where(rng.random(len(users)) < 0.5, items, rng.integers(N_ITEMS, size=len(users)))
    train, test = Interactions(users, items, times=times).split(0.05, by="time")
    model = fit(train)
    assert model.best_params_["validation_split"] == "time"
    assert model.signals_["part"].idxmax() == "trending"
    timeless = fit(train.to_frame()[["user", "item"]])
    assert evaluate(model, test)["known"]["recall"] > 0.15 > 3 * evaluate(timeless, test)["known"]["recall"]


@pytest.mark.parametrize("repeats", [True, False])
def test_seen_items_are_listed_as_often_as_users_repeat_them(repeats):
    users, rng = rows(600, 20)
    own = np.array([rng.permutation(N_ITEMS)[:20] for _ in range(600)])
    items = np.where(rng.random(own.shape) < (0.5 if repeats else 0), own[:, [0, 1] * 10], own)
    model = fit(Interactions(users, items.ravel(), times=rng.random(len(users))))
    listed = model.recommend(np.arange(600), n=2, exclude_seen=False)["item"].to_numpy().reshape(600, 2, 1)
    if repeats:
        assert (listed == own[:, None, :2]).any(axis=2).mean() > 0.9
        assert model.signals_["ndcg_with_repeats"]["repeats"] > 0.3
    else:
        assert (listed == items[:, None, :]).any(axis=2).mean() < 0.02


@pytest.mark.parametrize("split", ["time", "last", "random"])
def test_shuffled_targets_give_no_lift(split):
    users, items, _ = walks(2000, 10)
    rng = np.random.default_rng(1)
    model = fit(
        Interactions(users, rng.permutation(items), times=rng.random(len(users))), validation_split=split
    )
    chance = 10 / N_ITEMS
    assert model.signals_["ndcg"].max() < 2 * chance
    assert 0 < model.signals_.attrs["blend"]["ndcg"] < 2 * chance


def test_a_signal_that_does_not_pay_is_left_out_and_the_choice_can_be_passed_back():
    users, items, _ = walks(100, 200)  # EASE cannot tell which of a long history's items came last
    data = Interactions(users, items, ordered=True)
    model = fit(data)
    signals = model.signals_
    assert signals["used"]["factors"]
    assert signals["used"]["transitions"]
    assert not signals["used"]["ease"]
    assert signals["part"]["ease"] == 0
    assert signals["part"].sum() == pytest.approx(1)
    again = fit(data, **model.best_params_)
    assert "search" in {step["stage"] for step in model.history_}
    assert "search" not in {step["stage"] for step in again.history_}
    assert_frame_equal(again.recommend(range(50)), model.recommend(range(50)), check_exact=True)


def test_short_sessions_with_times_are_held_out_by_their_last_events():
    users, items, _ = walks(1000, 4)
    assert (
        fit(Interactions(users, items, times=np.arange(len(users)))).best_params_["validation_split"]
        == "last"
    )


@pytest.mark.parametrize("exclude_seen", [True, False])
def test_lists_are_full_and_their_scores_do_not_depend_on_the_filter(shop, exclude_seen):
    data, model = shop
    rng = np.random.default_rng(2)
    for user in (0, 333):
        seen = set(data.to_frame().query("user == @user")["item"]) if exclude_seen else set()
        for among, n in ((None, 10), (None, 500), (rng.permutation(model.item_ids_)[:40], 30)):
            banned = model.recommend(user, n=3)["item"].tolist()
            lists = model.recommend(user, n=n, among=among, exclude=banned, exclude_seen=exclude_seen)
            allowed = set(model.item_ids_ if among is None else among) - seen - set(banned)
            assert len(lists) == min(n, len(allowed))
            assert set(lists["item"]) <= allowed
            assert_array_equal(lists["score"], model.predict(lists[["user", "item"]]))
            assert lists["score"].is_monotonic_decreasing


def test_candidates_hold_the_best_of_all_items(shop):
    _, model = shop
    top, whole = (model.recommend(range(100), n=n) for n in (5, N_ITEMS))
    assert (top["item"].to_numpy() == whole.query("rank <= 5")["item"].to_numpy()).mean() > 0.99


def test_an_unknown_item_scores_below_every_known_one(shop):
    _, model = shop
    lowest = model.recommend(n=N_ITEMS, exclude_seen=False)["score"].min()
    assert -np.inf < model.predict(np.array([[0, -5]]))[0] < lowest


def test_low_stars_give_another_list_than_high_ones():
    model = fit(make_ratings(400, 200, 12_000))
    items = model.item_ids_[:8]
    assert (
        model.recommend_for(items, [1] * 8)["item"].tolist()
        != model.recommend_for(items, [5] * 8)["item"].tolist()
    )


def test_mostly_single_events_do_not_fall_below_popularity():
    rng = np.random.default_rng(3)
    users = np.concatenate([np.arange(4000), np.repeat(np.arange(200), 3)])
    train, test = (
        Interactions(some, (N_ITEMS * rng.random(len(some)) ** 4).astype(int))
        for some in (users, np.arange(4000))
    )
    result = evaluate(fit(train), test)
    assert result["ndcg"] > result["baselines"]["popularity"]["ndcg"] - result["standard_errors"]["ndcg"]


@pytest.mark.parametrize("with_times", [False, True])
def test_three_thousand_events_do_not_fall_below_popularity(with_times):
    gaps = []
    for seed in range(3):
        users, rng = np.arange(9000) % 300, np.random.default_rng(seed)
        items = (1200 * rng.random(len(users)) ** 2).astype(int)
        times = users[:3000] + rng.random(3000) if with_times else None
        model = fit(Interactions(users[:3000], items[:3000], times=times))
        result = evaluate(model, Interactions(users[3000:], items[3000:]))
        gaps.append(
            (result["ndcg"] - result["baselines"]["popularity"]["ndcg"]) / result["standard_errors"]["ndcg"]
        )
    assert np.mean(gaps) > -1


def test_files_and_pickles_keep_the_lists_and_the_report(shop, tmp_path):
    _, model = shop
    model.save(tmp_path / "whole")
    for copy in (parlearn.load(tmp_path / "whole"), pickle.loads(pickle.dumps(model))):
        assert_frame_equal(copy.recommend(), model.recommend(), check_exact=True)
        assert_frame_equal(copy.recommend_for([61, 62]), model.recommend_for([61, 62]), check_exact=True)
        assert_frame_equal(copy.signals_, model.signals_)
        assert copy.best_params_ == model.best_params_


def test_without_events_known_users_get_their_factors_lists_and_histories_the_blend(shop, tmp_path):
    _, model = shop
    model.save(tmp_path / "lean", events=False)
    lean = parlearn.load(tmp_path / "lean")
    lists = lean.recommend(7, exclude_seen=False)
    products = model.item_factors_ @ model.user_factors_[list(model.user_ids_).index(7)]
    assert_allclose(lists["score"], np.sort(products)[::-1][:10], rtol=1e-5)
    assert (lean.recommend_for([61, 62, 70])["item"] // 60 == 1).all()


def test_partial_fit_serves_new_users_items_and_events_at_once(shop):
    model = pickle.loads(pickle.dumps(shop[1]))
    fans = np.arange(1, 400, 10)
    launch = pd.DataFrame({"user": fans, "item": 9999, "time": 1.01})
    newcomer = pd.DataFrame({"user": 5000, "item": [240, 241, 250], "time": 1.01})
    first = model.recommend(2, n=1)["item"][0]
    model.partial_fit(pd.concat([launch, newcomer, pd.DataFrame({"user": [2], "item": first, "time": 1.01})]))
    assert (model.recommend(5000, n=5)["item"] // 60 == 4).all()
    assert first not in model.recommend(2)["item"].tolist()
    lists = model.recommend(np.arange(400, 700)).query("item == 9999")
    assert (lists["user"] % 10 == 1).sum() > 20 > (lists["user"] % 10 != 1).sum()
    assert (model.similar_items(9999, n=5)["item"] // 60 == 1).all()
    assert (model.recommend_for([9999], n=5)["item"] // 60 == 1).all()


@pytest.mark.parametrize(
    ("users", "items", "times"),
    [
        ([0], [0], None),
        ([0], [0], [5]),
        ([0] * 300, range(300), range(300)),
        (range(300), [0] * 300, range(300)),
        (range(300), range(300), [1] * 300),
        (np.arange(900) // 3, np.arange(900) % 3, [1] * 900),
        (np.arange(900) % 100, np.arange(900) % 7, np.arange(900) * 1e300),
    ],
)
def test_degenerate_logs_give_full_finite_lists(users, items, times):
    model = fit(Interactions(list(users), list(items), times=None if times is None else list(times)))
    for lists in (model.recommend(0, exclude_seen=False), model.recommend_for([0], exclude_seen=False)):
        assert len(lists) == min(10, len(model.item_ids_))
        assert np.isfinite(lists["score"]).all()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"validation_split": "time"}, "validation_split.*no times"),
        ({"validation_split": "last"}, "validation_split.*no order"),
        ({"validation_split": "future"}, "validation_split.*'time'"),
        ({"signals": ["magic"]}, "signals.*'item_neighbors'"),
    ],
)
def test_bad_settings_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        fit(make_ratings(30, 20, 200), **parameters)


@pytest.mark.parametrize(
    ("by", "inner"), [("random", "random"), ("user", "random"), ("last", "last"), ("time", "time")]
)
def test_the_inner_future_follows_the_split(by, inner):
    users, rng = rows(200, 12)
    data = Interactions(users, rng.integers(60, size=len(users)), times=rng.random(len(users)))
    train, _ = data.split(by=by, random_state=0)
    assert fit(train).best_params_["validation_split"] == inner
    assert fit(train, validation_split="last").best_params_["validation_split"] == "last"
