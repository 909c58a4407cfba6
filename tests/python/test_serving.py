"""What every estimator with lists does for histories, and without its events."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from shop_log import shop_log
from sklearn.base import clone

import parlearn
from parlearn import recommend
from parlearn.datasets import make_ratings
from parlearn.ranking import BilinearRanker
from parlearn.recommend import BayesianMF, Interactions, MatrixFactorization, evaluate, read_interactions

KINDS = [kind for kind in map(recommend.__dict__.get, recommend.__all__) if hasattr(kind, "recommend")]
HISTORIES = [
    [3, 9, 4],
    [],
    [60],
    [7, 7, 7, 2],
    [100, 5, 100, 41, 42, 43],
    *([item, 80] for item in range(40)),
]


@pytest.fixture(scope="module", params=[*KINDS, BilinearRanker], ids=lambda kind: kind.__name__)
def model(request):
    log = shop_log()
    if request.param is BilinearRanker:
        features = np.random.default_rng(0).normal(size=(150, 6))
        return BilinearRanker(regularization=0.1, random_state=0).fit(log, item_features=features)
    if request.param in (MatrixFactorization, BayesianMF):
        log = Interactions(log["user"], log["item"], 1 + log["item"] % 5, log["time"], duplicates="last")
    estimator = request.param(random_state=0)
    return estimator.set_params(**dict.fromkeys(estimator.get_params().keys() & {"n_factors"}, 8)).fit(log)


def one_by_one(model, histories, **options):
    lists = [model.recommend_for(history, **options) for history in histories]
    return (
        pd.concat(lists, keys=range(len(lists)), names=["user", None]).reset_index(0).reset_index(drop=True)
    )


@pytest.mark.parametrize(
    "options", [{}, {"n": 3, "exclude_seen": False}, {"among": range(0, 100, 3), "exclude": [6, 90]}]
)
def test_a_batch_of_histories_has_the_bits_of_single_calls(model, options):
    expected = one_by_one(model, HISTORIES, **options)
    for n_jobs in (1, 3):
        lists = model.set_params(n_jobs=n_jobs).recommend_for_each(HISTORIES, **options)
        assert_frame_equal(lists, expected, check_exact=True)
    assert set(lists.query("cold")["user"]) == {1}
    assert (lists.groupby("user").size() == options.get("n", 10)).all()


@pytest.mark.parametrize("convert", [tuple, iter, pd.Series, lambda rows: [np.array(row) for row in rows]])
def test_histories_come_in_any_sequence(model, convert):
    assert_frame_equal(model.recommend_for_each(convert(HISTORIES)), model.recommend_for_each(HISTORIES))


def test_events_give_a_history_for_each_of_their_users(model):
    histories = {"ann": [3, 9, 4], "bob": [100, 5, 41], "cat": [60]}
    rows = pd.DataFrame(
        [(user, item) for user, items in histories.items() for item in items], columns=["user", "item"]
    )
    expected = one_by_one(model, histories.values())
    expected["user"] = pd.Index(list(histories))[expected["user"]]
    in_order = Interactions(rows["user"], rows["item"], ordered=True)
    assert_frame_equal(model.recommend_for_each(in_order), expected)

    # Times of another kind than the model's give the order, whatever that of the rows.
    timed = rows.assign(time=range(len(rows)))[::-1]
    assert_frame_equal(model.recommend_for_each(timed), expected)

    rated = Interactions(["ann"] * 3, [3, 9, 4], [5, 1, 2], ordered=True)
    assert_frame_equal(
        model.recommend_for_each(rated).drop(columns="user"), model.recommend_for([3, 9, 4], [5, 1, 2])
    )


def test_unknown_items_are_left_out_of_histories(model):
    expected = model.recommend_for_each([[3, 4], []])
    for histories in ([[3, 999, 4], [998]], Interactions([0, 0, 0, 1], [3, 999, 4, 998], ordered=True)):
        with pytest.warns(UserWarning, match="Left out 2 of 4 items .* 999"):
            assert_frame_equal(model.recommend_for_each(histories), expected)


def test_no_histories_give_no_rows(model):
    assert model.recommend_for_each([]).columns.tolist() == ["user", "item", "score", "rank", "cold"]
    assert model.recommend_for_each([]).empty


@pytest.mark.parametrize(
    ("histories", "message"),
    [
        ([3, 4], r"histories\[0\] .* use recommend_for"),
        (["abc"], r"histories\[0\]"),
        ({0: [3]}, "not dict"),
        ([[3], {4: 1}], r"histories\[1\]"),
        ([["3"]], "type mismatch"),
    ],
)
def test_what_is_no_list_of_histories_is_refused(model, histories, message):
    with pytest.raises(TypeError, match=message):
        model.recommend_for_each(histories)


def test_seen_items_are_listed_only_if_asked(model):
    n_items = len(model.item_ids_)
    assert set(model.recommend_for([3, 9], n=n_items)["item"]) == set(model.item_ids_) - {3, 9}
    assert set(model.recommend_for([3, 9], n=n_items, exclude_seen=False)["item"]) == set(model.item_ids_)
    assert len(model.recommend(0, n_items)) < len(model.recommend(0, n_items, exclude_seen=False)) == n_items


def test_cold_users_get_what_is_trending(model):
    log = shop_log()
    cold = model.recommend(-1, 5)
    assert cold["cold"].all()
    assert set(cold["item"]) <= set(log[-300:]["item"].value_counts().index[:15])
    assert not set(log.drop_duplicates(["user", "item"])["item"].value_counts().index[:5]) >= set(
        cold["item"]
    )
    assert_frame_equal(model.recommend_for([], n=5), cold.drop(columns="user"))


def test_a_file_without_events_still_serves_cold_users_and_histories(model, tmp_path, model_parts):
    if signals := model.best_params_.get("signals"):
        # That one signal is the other users' events, so no file without them can keep it.
        model = clone(model).set_params(signals=[name for name in signals if name != "user_neighbors"])
        model.fit(shop_log())
    model.save(tmp_path / "model", events=False)
    assert not any(
        name.startswith(("events.", "timeline.")) for name in model_parts(tmp_path / "model").tensors
    )
    light = parlearn.load(tmp_path / "model")
    assert_frame_equal(light.recommend(-1, exclude_seen=False), model.recommend(-1), check_exact=True)
    assert_frame_equal(
        light.recommend_for_each(HISTORIES), model.recommend_for_each(HISTORIES), check_exact=True
    )


def test_an_unknown_item_scores_below_every_known_one(tmp_path):
    ranker = BilinearRanker(regularization=0.1, random_state=0)
    ranker.fit(shop_log(), user_features=np.random.default_rng(0).normal(size=(200, 4)))
    ranker.save(tmp_path / "model")
    for copy in (ranker, parlearn.load(tmp_path / "model")):
        known = copy.predict([(user, item) for user in copy.user_ids_ for item in copy.item_ids_])
        assert -np.inf < copy.predict([(0, -1)])[0] < known.min()


def test_a_bilinear_ranker_can_be_compared():
    class WithFeatures(BilinearRanker):
        def fit(self, X):
            return super().fit(X, item_features=np.random.default_rng(0).normal(size=(150, 6)))

    table = recommend.compare({"features": WithFeatures(regularization=0.1)}, shop_log(), n_splits=1)
    assert 0 <= table.loc["features", "ndcg"] <= 1


def test_a_bilinear_ranker_infers_a_taste_from_a_history():
    """A user of one of four tastes likes items with that feature."""
    random = np.random.default_rng(0)
    users = np.repeat(np.arange(200), 8)
    items = users % 4 + 4 * random.integers(25, size=len(users))
    features = np.eye(4)[np.arange(120) % 4]
    model = BilinearRanker(random_state=0).fit(Interactions(users, items), item_features=features)
    for taste in range(4):
        # Items from 100 have features but no event.
        for history in ([taste], [100 + taste], [taste, taste + 4, taste + 8, (taste + 1) % 4]):
            assert (model.recommend_for(history)["item"] % 4 == taste).all()
        assert (model.recommend_for([taste, (taste + 1) % 4], [-1, 1])["item"] % 4 != taste).all()
        assert (model.similar_items(taste)["item"] % 4 == taste).all()


def test_a_rating_models_lists_favour_popular_items_but_a_shortlist_does_not():
    train, test = make_ratings(600, 200, 15_000).split(random_state=0)
    model = MatrixFactorization(8, random_state=0).fit(train)
    lists = model.recommend(0, 200, exclude_seen=False)
    ratings = model.item_factors_ @ model.user_factors_[0] + model.item_biases_ + model.user_biases_[0]
    assert_allclose(lists["score"], ratings[lists["item"]] + model.global_bias_, atol=1e-5)
    assert not lists["score"].is_monotonic_decreasing

    shortlist = model.recommend(0, 200, exclude_seen=False, among=model.item_ids_)
    assert_array_equal(shortlist["item"], np.argsort(-ratings))
    assert_array_equal(shortlist["score"], lists.set_index("item")["score"][shortlist["item"]])
    assert_array_equal(
        model.recommend(0, 9, exclude_seen=False, exclude=lists["item"][0])["item"], lists["item"][1:10]
    )

    by_rating = evaluate(model.recommend(among=model.item_ids_), test, train=train)
    assert evaluate(model, test)["ndcg"] > 2 * by_rating["ndcg"]


def test_items_that_are_rated_at_random_are_ordered_by_rating():
    random = np.random.default_rng(0)
    users, items = np.nonzero(random.random((400, 300)) < 0.03)
    model = MatrixFactorization(4, random_state=0).fit(Interactions(users, items, 1 + items % 5))
    assert (model.recommend().groupby("user")["score"].diff().dropna() <= 0).all()


def test_a_rating_model_lists_at_least_as_well_as_popularity(data_dir):
    train, test = read_interactions(data_dir / "ml-100k" / "u.data.xz").split(random_state=0)
    report = evaluate(MatrixFactorization(random_state=0).fit(train), test)
    assert report["ndcg"] >= report["baselines"]["popularity"]["ndcg"]
