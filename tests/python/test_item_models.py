"""ItemKNN and EASE against dense references, and on data with a planted answer."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from awkward import check_ctrl_c_stops
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge

import parlearn
from parlearn.datasets import make_ratings
from parlearn.recommend import EASE, Interactions, ItemKNN, Popularity, evaluate, read_interactions

EXPONENTS = {"source_exponent": 0.7, "user_exponent": 0.5, "target_exponent": 0.3}
SETTLED = {
    "knn": ItemKNN(8, half_life=None, **EXPONENTS),
    "dense": EASE(5.0, half_life=None, solver="dense"),
    "sparse": EASE(5.0, half_life=None, solver="sparse"),
}
both = pytest.mark.parametrize("kind", [ItemKNN, EASE])


@pytest.fixture(params=SETTLED)
def settled(request):
    return clone(SETTLED[request.param])


def clicks(n_users, n_items, density, seed=0):
    rng = np.random.default_rng(seed)
    X = (rng.random((n_users, n_items)) < density).astype(float)
    X[np.arange(n_users), rng.integers(0, n_items, n_users)] = 1
    X[rng.integers(0, n_users, n_items), np.arange(n_items)] = 1
    return X


def all_scores(model, shape):
    return model.predict(np.indices(shape).reshape(2, -1).T).reshape(shape)


def ease_table(X, regularization):
    table = np.zeros((X.shape[1],) * 2)
    for item in range(X.shape[1]):
        others = np.arange(X.shape[1]) != item
        table[others, item] = Ridge(regularization, fit_intercept=False).fit(X[:, others], X[:, item]).coef_
    return table


def knn_table(X):
    by_item = X.sum(axis=0)
    table = by_item[:, None] ** -0.7 * (X.T @ (X / X.sum(axis=1)[:, None] ** 0.5)) * by_item**-0.3
    np.fill_diagonal(table, 0)
    return table


@pytest.mark.parametrize("solver", ["dense", "sparse"])
@pytest.mark.parametrize("shape", [(200, 30), (12, 70)])
def test_ease_is_a_ridge_regression_for_each_item(solver, shape):
    X = clicks(*shape, 0.2)
    model = EASE(3.0, solver=solver).fit(sp.csr_array(X))
    assert_allclose(all_scores(model, shape), X @ ease_table(X, 3.0), atol=1e-4)


def test_item_knn_is_the_normalised_product():
    X = clicks(80, 40, 0.1)
    model = ItemKNN(10**9, **EXPONENTS).fit(sp.csr_array(X))
    table = knn_table(X)
    assert_allclose(all_scores(model, X.shape), X @ table, atol=1e-5)
    assert_allclose(model.similar_items(3, n=5)["score"], -np.sort(-table[3])[:5], atol=1e-6)
    few = model.set_params(n_neighbors=2).fit(sp.csr_array(X)).similar_items(3, n=5)["score"]
    assert_allclose(few, [*-np.sort(-table[3])[:2], 0, 0, 0], atol=1e-6)


@pytest.mark.parametrize(
    ("model", "reference"),
    [(EASE(3.0), lambda X: ease_table(X, 3.0)), (ItemKNN(**EXPONENTS), knn_table)],
    ids=["ease", "knn"],
)
def test_times_age_the_table_and_each_history_and_an_order_only_the_history(model, reference):
    X = clicks(60, 25, 0.2)
    times = X * (1 + np.random.default_rng(1).permutation(X.size).reshape(X.shape))
    users, items = X.nonzero()
    frame = pd.DataFrame({"user": users, "item": items, "time": times[users, items]}).sort_values("time")

    aged = X * 2 ** (-(times.max() - times) / 500)
    aged /= np.sqrt((aged**2).sum() / X.sum())
    histories = X * 2 ** (-(times.max(axis=1, keepdims=True) - times) / 500)
    timed = clone(model).set_params(half_life=500).fit(frame)
    assert_allclose(all_scores(timed, X.shape), histories @ reference(aged), atol=1e-4)

    later_events = (times[:, None, :] > times[:, :, None]).sum(axis=2)
    ordered = clone(model).set_params(half_life=2)
    ordered.fit(Interactions.from_frame(frame[["user", "item"]], ordered=True))
    assert_allclose(all_scores(ordered, X.shape), (X * 2 ** (-later_events / 2)) @ reference(X), atol=1e-4)
    history = frame.loc[frame["user"] == 7, "item"].to_numpy()
    assert_array_equal(ordered.recommend_for(history)["score"], ordered.recommend(7)["score"])


@pytest.mark.parametrize("weight", [0, 0.5])
@pytest.mark.parametrize(("n_items", "density"), [(150, 0.1), (1100, 0.0005)])
def test_lists_are_full_and_are_the_best_of_all_scores(settled, n_items, density, weight):
    X = clicks(300, n_items, density)
    model = settled.set_params(popularity_weight=weight).fit(sp.csr_array(X))
    scores = all_scores(model, X.shape)
    among, exclude = np.arange(0, n_items, 3), [0, 6, 7]
    for options in ({}, {"among": among, "exclude": exclude}):
        allowed = X == 0
        if options:
            allowed &= np.isin(np.arange(n_items), np.setdiff1d(among, exclude))
        best = np.argsort(np.where(allowed, -scores, np.inf), axis=1, kind="stable")[:, :20]
        lists = model.recommend(np.arange(300), n=20, **options)
        assert_array_equal(lists["item"], best.ravel())
        assert_array_equal(lists["score"], np.take_along_axis(scores, best, axis=1).ravel())
        assert_array_equal(model.recommend(5, n=20, **options)["item"], best[5])


def test_items_that_the_table_leaves_out_follow_by_popularity(settled):
    rows = [("a", "x"), ("a", "y"), ("b", "x"), ("c", "rare"), *((user, "hit") for user in "def")]
    model = settled.fit(pd.DataFrame(rows, columns=["user", "item"]))
    assert list(model.recommend("b")["item"]) == ["y", "hit", "rare"]


@pytest.mark.parametrize("column", ["quantity", "value"])
def test_quantities_count_as_one_like(settled, column):
    users, items = clicks(80, 40, 0.1).nonzero()
    frame = pd.DataFrame({"user": users, "item": items})
    bought = frame.assign(**{column: np.ceil(np.random.default_rng(0).lognormal(1, 2, len(frame)))})
    assert_frame_equal(settled.fit(bought).recommend(), clone(settled).fit(frame).recommend())


def test_a_rating_below_the_median_counts_for_less():
    X = clicks(80, 20, 0.2)
    stars = X * np.random.default_rng(0).choice([1, 2, 4, 4, 5], X.shape)
    weights = np.sqrt(np.minimum(stars / 4, 1))
    table = ease_table(weights / np.sqrt((weights**2).sum() / X.sum()), 3.0)
    assert_allclose(all_scores(EASE(3.0).fit(sp.csr_array(stars)), X.shape), weights @ table, atol=1e-4)


def test_a_dislike_lowers_what_goes_with_it(settled):
    model = settled.fit(sp.csr_array(clicks(200, 30, 0.2)))
    partner = next(item for item in model.similar_items(1)["item"] if item != 0)
    scores = [
        model.recommend_for([0, 1], [1, value], among=[partner])["score"].item() for value in (-1, 0, 1)
    ]
    assert scores[0] < scores[1] < scores[2]


def drifting_log():
    """Users keep to one of ten tastes. The items of each taste change every 30 days, and everybody stays."""
    rng = np.random.default_rng(0)
    users, days = rng.integers(0, 600, 30_000), rng.uniform(0, 300, 30_000)
    items = (users % 10) * 1000 + (days // 30).astype(int) * 20 + rng.integers(0, 20, 30_000)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, unit="D")
    return Interactions.from_frame(
        pd.DataFrame({"user": users, "item": items, "time": times}), duplicates="last"
    )


@both
def test_only_decay_finds_a_planted_drift(kind):
    train, test = drifting_log().split(0.02, by="time")
    model = kind(random_state=0).fit(train)
    ageless = kind(half_life=None, popularity_weight=0, random_state=0).fit(train)
    assert float(model.best_params_["half_life"].removesuffix("d")) < 60
    assert evaluate(model, test)["ndcg"] > 3 * evaluate(ageless, test)["ndcg"]
    assert evaluate(model, test)["ndcg"] > 3 * evaluate(Popularity().fit(train), test)["ndcg"]

    again = clone(model).set_params(**model.best_params_).fit(train)
    assert [step["stage"] for step in again.history_] == ["fit"]
    assert_frame_equal(again.recommend(), model.recommend())


@both
@pytest.mark.parametrize("seed", range(3))
def test_lists_are_not_below_popularity_where_pairs_are_noise(kind, seed):
    rng = np.random.default_rng(seed)
    chances = 1 / np.arange(5, 805)
    frame = pd.DataFrame(
        {"user": rng.integers(0, 1500, 6000), "item": rng.choice(800, 6000, p=chances / chances.sum())}
    )
    train, test = Interactions.from_frame(frame.drop_duplicates()).split(0.3, random_state=0)
    popular = evaluate(Popularity().fit(train), test)["ndcg"]
    assert evaluate(kind(popularity_weight=0, random_state=0).fit(train), test)["ndcg"] < 0.95 * popular
    assert evaluate(kind(random_state=0).fit(train), test)["ndcg"] > 0.97 * popular


@both
@pytest.mark.parametrize(("n_events", "n_users"), [(400, 100), (3000, 300)])
def test_lists_are_not_below_popularity_on_small_samples(kind, n_events, n_users, data_dir):
    frame = read_interactions(data_dir / "ml-100k" / "u.data.xz").to_frame()[["user", "item"]]
    frame = frame[frame["user"] <= n_users]
    train = frame.sample(n_events, random_state=0)
    ours, popular = (
        evaluate(model.fit(train), frame.drop(train.index))["known"]["ndcg"]
        for model in (kind(random_state=0), Popularity())
    )
    assert ours >= popular


def test_sparse_ease_is_close_to_dense_ease_on_real_data(data_dir):
    train, test = read_interactions(data_dir / "ml-100k" / "u.data.xz").split(0.2, random_state=0)
    dense, sparse = (
        evaluate(EASE(300.0, half_life=None, solver=solver).fit(train), test)["ndcg"]
        for solver in ("dense", "sparse")
    )
    assert dense > 0.35
    assert sparse > 0.95 * dense


def test_a_large_catalogue_gets_a_sparse_table_that_covers_every_item():
    users = np.arange(60_000)
    pairs = np.column_stack([users.repeat(2), np.column_stack([users // 2 * 2, users // 2 * 2 + 1]).ravel()])
    model = EASE(1.0).fit(pd.DataFrame(pairs, columns=["user", "item"]))
    assert model.solver_ == "sparse"
    assert_allclose(model.predict(pairs), 2 / 3, rtol=1e-6)
    with pytest.raises(MemoryError, match="dense table of 3000000 items"):
        EASE(1.0, solver="dense").fit(sp.eye_array(3, 3_000_000, format="csr"))


@pytest.mark.parametrize("name", ["knn", "sparse"])
def test_a_user_of_every_item_does_not_change_whom_items_go_with(name):
    items = np.arange(100_000)
    log = pd.DataFrame(
        {"user": np.r_[items // 2, items // 2 + 10**6, np.full(len(items), -1)], "item": np.tile(items, 3)}
    )
    model = clone(SETTLED[name]).fit(log)
    assert all(model.similar_items(item, n=1)["item"].item() == item ^ 1 for item in range(0, 100_000, 499))


def test_ctrl_c_stops_a_fit(settled):
    data = make_ratings(3000, 7000, 600_000)
    settled.set_params(
        n_jobs=1, **{name: "auto" for name in {"regularization", *EXPONENTS} & {*settled.get_params()}}
    )
    check_ctrl_c_stops(lambda: settled.fit(data))


def test_partial_fit_gives_the_model_of_all_the_events(settled):
    frame = make_ratings(100, 50, 1500).to_frame()
    whole = clone(settled).set_params(popularity_weight=0.2).fit(frame)
    updated = clone(whole).fit(frame[:900]).partial_fit(frame[900:])
    assert_allclose(updated.predict(frame), whole.predict(frame), atol=1e-5)


def test_a_model_saved_without_events_serves_given_histories(settled, tmp_path):
    users, items = clicks(80, 40, 0.1).nonzero()
    log = pd.DataFrame(
        {"user": users, "item": items, "time": 1.7e9 + 3600 * (np.arange(len(users)) * 7 % 101)}
    )
    model = settled.set_params(half_life="1d", popularity_weight=0.3).fit(log)
    model.save(tmp_path / "model", events=False)
    loaded = parlearn.load(tmp_path / "model")
    assert_frame_equal(loaded.recommend_for([3, 4]), model.recommend_for([3, 4]))
    with pytest.raises(ValueError, match="recommend_for"):
        loaded.recommend(0, exclude_seen=False)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (ItemKNN(0), "n_neighbors"),
        (ItemKNN(user_exponent=1.5), "user_exponent"),
        (ItemKNN(half_life="14d"), "half_life needs events with times"),
        (EASE(0), "regularization"),
        (EASE(half_life=3), "half_life needs events with times"),
        (EASE(solver="cg"), "solver"),
        (EASE(popularity_weight=-1), "popularity_weight"),
    ],
)
def test_bad_options_are_named(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(sp.csr_array(clicks(20, 10, 0.2)))
