"""What ImplicitALS and RoBiRank share: only likes count, scores have no unit, and searches rank."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import parlearn
from parlearn._cli.demo_data import chosen_ratings
from parlearn.recommend import (
    ImplicitALS,
    Interactions,
    MatrixFactorization,
    RoBiRank,
    evaluate,
    ranking_scorer,
)

FOLDS = KFold(2, shuffle=True, random_state=0)
# Item 0 has the most events but no like. Users 3 and 4 have no like.
SIGNED = Interactions(
    [0, 1, 2, 3, 4, 0, 1, 2, 3, 0, 4],
    [0, 0, 0, 0, 0, 1, 1, 2, 1, 3, 2],
    [0, -1, 0, -2, 0, 3, 900, 1, 0, 2, -1],
)


@pytest.fixture(scope="module", params=[ImplicitALS, RoBiRank])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def split():
    return chosen_ratings(300, 120, 20).split(0.2, random_state=0)


@pytest.fixture(scope="module")
def model(kind, split):
    return kind(8, random_state=0).fit(split[0])


@pytest.fixture(scope="module", params=["fitted", "loaded", "without events"])
def signed(request, kind, tmp_path_factory):
    model = kind(4, random_state=0).fit(SIGNED)
    path = tmp_path_factory.mktemp("signed") / "model"
    model.save(path, events=request.param == "loaded")
    return model if request.param == "fitted" else parlearn.load(path)


def test_predictions_are_the_scores_of_the_lists(model):
    lists = model.recommend([-1, *model.user_ids_], n=1000, exclude_seen=False)
    assert_allclose(model.predict(lists[["user", "item"]]), lists["score"], atol=1e-4)
    pairs = [(user, item) for user in model.user_ids_ for item in model.item_ids_]
    assert_allclose(model.predict(pairs), (model.user_factors_ @ model.item_factors_.T).ravel(), atol=1e-4)
    everything = model.predict([(user, item) for user in (*model.user_ids_, -1) for item in model.item_ids_])
    unknown = model.predict([(0, -1), (-1, -1)])
    assert np.isfinite(unknown).all()
    assert unknown.max() < everything.min()
    assert not np.any([model.global_bias_, *model.user_biases_, *model.item_biases_])


def test_evaluation_has_popularity_and_no_rating_errors(model, split):
    report = evaluate(model, split[1])
    assert list(report["baselines"]) == ["popularity"]
    assert "rmse" not in report
    assert [line.split()[0] for line in str(report).splitlines()[1:-1]] == ["model", "popularity", "model's"]
    assert model.score(split[1]) == report["ndcg"] > 1.2 * report["baselines"]["popularity"]["ndcg"]
    with pytest.raises(ValueError, match="No test value is above 0"):
        model.score(split[1].to_frame().assign(value=0))


def test_only_likes_make_an_item_popular(signed):
    for user in (-1, 3, 4):
        lists = signed.recommend(user, exclude_seen=False)
        assert lists[["item", "score"]].to_numpy().tolist() == [[1, 0.5], [2, 0.25], [3, 0.25], [0, 0]]
        assert lists["cold"].all()
        assert signed.predict([(user, 0), (user, 1)]).tolist() == [0, 0.5]


def test_a_user_with_no_like_gets_popular_items_not_yet_seen(kind):
    model = kind(4, random_state=0).fit(SIGNED)
    lists = model.recommend([3, -1, 4], n=2)
    assert lists["item"].tolist() == [2, 3, 1, 2, 1, 3]
    assert model.recommend([3, 4], among=[0, 1, 2, 3], exclude=[3])["item"].tolist() == [2, 1]
    report = evaluate(model, Interactions([4], [1]), k=1)
    assert (report["precision"], report["baselines"]["popularity"]["precision"]) == (1, 1)


def test_a_history_with_no_like_is_cold(signed):
    for items, values, expected in (([1, 2], [0, -1], [3, 0]), ([0], [5], [1, 2, 3])):
        lists = signed.recommend_for(items, values)
        assert (lists["item"].tolist(), lists["cold"].all()) == (expected, True)
    assert not signed.recommend_for([1, 2], [1, -1])["cold"].any()


def test_a_history_without_values_holds_median_likes(signed):
    assert_frame_equal(signed.recommend_for([1, 2]), signed.recommend_for([1, 2], [3, 3]), check_exact=True)


def test_a_dislike_in_a_history_lowers_the_items_score(model):
    def score_of_item_2(items, values):
        return model.recommend_for(items, values, exclude_seen=False, among=[2])["score"][0]

    liked = model.similar_items(2, n=3)["item"].tolist()
    scores = [score_of_item_2([*liked, 2], [3, 3, 3, value]) for value in (-3, 0, 3)]
    assert scores[0] < scores[1] < scores[2]
    assert scores[1] == pytest.approx(score_of_item_2(liked, [3, 3, 3]), rel=0.05)


def test_stored_zeros_alone_are_nothing_to_learn_from(kind):
    with pytest.raises(ValueError, match="no value is above 0"):
        kind().fit(sp.csr_array(([0.0, 0.0], ([0, 1], [0, 1]))))


@pytest.mark.parametrize(
    ("name", "position", "value"),
    [
        ("users.likes", 0, -1),
        ("items.likes", 0, 6),
        ("items.likes", slice(None), 0),
        ("events.values", slice(None), 0),
        ("typical_like", (), 0),
    ],
)
def test_a_file_with_impossible_likes_is_refused(kind, model_parts, tmp_path, name, position, value):
    kind(4).fit(SIGNED).save(tmp_path / "model")
    parts = model_parts(tmp_path / "model")
    assert not [tensor for tensor in parts.tensors if "bias" in tensor]
    parts.tensors[name][position] = value
    with pytest.raises(parlearn.ModelFileError, match=f"is damaged: {name}"):
        parlearn.load(parts.write(tmp_path / "model"))


def test_searches_choose_by_ndcg(model, split):
    estimator, grid = clone(model).set_params(**model.best_params_), {"n_factors": [1, 8]}
    for search in (
        GridSearchCV(estimator, grid, cv=FOLDS),
        RandomizedSearchCV(estimator, grid, n_iter=2, cv=FOLDS),
    ):
        assert search.fit(split[0]).best_params_ == {"n_factors": 8}
        assert search.score(split[1]) == model.score(split[1])


@pytest.mark.parametrize("kind", [ImplicitALS, RoBiRank, MatrixFactorization])
def test_a_scorer_picks_the_metric(kind, split):
    data, estimator = split[0], kind(4, regularization=0.1, max_iter=3, random_state=0)
    scorer = pickle.loads(pickle.dumps(ranking_scorer("recall", k=20, min_value=4)))
    expected = [
        evaluate(clone(estimator).fit(data[train]), data[test], 20, min_value=4)["recall"]
        for train, test in FOLDS.split(data)
    ]
    frame = data.to_frame()
    pipeline = make_pipeline(FunctionTransformer(np.fliplr), estimator)
    for arguments in ((estimator, data), (pipeline, frame[["item", "user"]].to_numpy(), frame["value"])):
        assert cross_val_score(*arguments, scoring=scorer, cv=FOLDS, error_score="raise").tolist() == expected
    with pytest.warns(UserWarning, match="unknown user.*shuffle"):
        cross_val_score(estimator, data, scoring=scorer, cv=2)


@pytest.mark.parametrize(
    ("arguments", "message"), [({"metric": "rmse"}, "one of 'ndcg'"), ({"k": 0}, "k must be at least 1")]
)
def test_a_bad_scorer_is_refused_before_any_fit(arguments, message):
    with pytest.raises(ValueError, match=message):
        ranking_scorer(**arguments)
