"""Adding events, users and items to a trained recommender."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import clone

import parlearn
from parlearn._cli.demo_data import chosen_ratings
from parlearn.recommend import ImplicitALS, Interactions, MatrixFactorization, RoBiRank

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(scope="module")
def split():
    return chosen_ratings(500, 200, 25).split(0.2, random_state=0)


@pytest.fixture(scope="module", params=[MatrixFactorization, ImplicitALS, RoBiRank])
def refit(request, split):
    return request.param(8, random_state=0).fit(split[0])


@pytest.fixture
def estimator(refit):
    """Unfitted, with settings that suit the data."""
    return clone(refit).set_params(**refit.best_params_)


@pytest.fixture
def events_of(tmp_path, model_parts):
    def read(model):
        model.save(tmp_path / "model")
        tensors = model_parts(tmp_path / "model").tensors
        users = model.user_ids_.repeat(np.diff(tensors["events.offsets"]))
        pairs = zip(users, model.item_ids_[tensors["events.items"]], strict=True)
        return dict(zip(pairs, tensors["events.values"] + model.global_bias_, strict=True))

    return read


def assert_nearly_as_good(model, refit, test):
    best = refit.score(test)
    assert model.score(test) > best - (0.04 if best < 0 else 0.1) * abs(best)


def test_the_first_call_is_a_fit(estimator, refit, split):
    assert_array_equal(estimator.partial_fit(split[0]).item_factors_, refit.item_factors_)


def test_new_ids_go_after_the_old_and_nothing_goes_stale(estimator, events_of):
    model = estimator.fit(Interactions(["m", "m", "n"], [5, 6, 5], [5, 3, 4]))

    def answers(model):
        return model.recommend(["m", "a", "?"]), model.similar_items(5), model.recommend_for([5])

    answers(model)
    model.partial_fit(Interactions(["a", "n", "z", "m"], [1, 1, 1, 9], [2, 1, 4, 5]))
    assert (model.user_ids_.tolist(), model.item_ids_.tolist()) == (["m", "n", "a", "z"], [5, 6, 1, 9])
    assert events_of(model) == pytest.approx(
        {("m", 5): 5, ("m", 6): 3, ("n", 5): 4, ("a", 1): 2, ("n", 1): 1, ("z", 1): 4, ("m", 9): 5}
    )
    lists, similar, folded = answers(model)
    assert lists.groupby("user")["item"].agg(set).to_dict() == {"m": {1}, "a": {5, 6, 9}, "?": {1, 5, 6, 9}}
    assert lists.query("cold")["item"].tolist() == [1, 5, 6, 9]
    assert set(similar["item"]) == set(folded["item"]) == {1, 6, 9}


@pytest.mark.parametrize("column", ["user", "item"])
def test_newcomers_are_served_well_at_once(estimator, refit, split, column):
    train, test = split
    is_new, is_new_in_test = (part.to_frame()[column].to_numpy() % 10 == 0 for part in split)
    model = estimator.fit(train[~is_new]).partial_fit(train[is_new])
    assert_nearly_as_good(model, refit, test[is_new_in_test] if column == "user" else test)
    if column == "item":
        pairs = [(user, item) for user in train.user_ids for item in train.item_ids[::10]]
        assert np.corrcoef(model.predict(pairs), refit.predict(pairs))[0, 1] > 0.8


def test_many_small_updates_do_not_wear_the_model_out(estimator, refit, split):
    train, test = split
    order = np.random.default_rng(0).permutation(len(train))
    model = estimator.fit(train[order[500:]])
    for batch in np.split(order[:500], 50):
        model.partial_fit(train[batch])
    assert_nearly_as_good(model, refit, test)


def test_an_update_is_short_and_keeps_the_settings(refit, split):
    train, test = split
    model = clone(refit).fit(train)
    model.partial_fit(test[:50])
    assert (model.best_params_, model.n_iter_) == (refit.best_params_, refit.n_iter_)
    stages = [record["stage"] for record in model.history_]
    assert stages[: len(refit.history_)] == [record["stage"] for record in refit.history_]
    assert set(stages[len(refit.history_) :]) == {"update"}
    assert stages.count("update") < min(model.n_iter_, model.n_iter_**0.5 + 2)


def test_the_same_bits_on_any_threads_and_after_loading(estimator, split, tmp_path):
    estimator.fit(split[0]).save(tmp_path / "model")
    estimator.partial_fit(split[1])
    for n_jobs in (1, 2, 3, 16, 64):
        model = parlearn.load(tmp_path / "model").set_params(n_jobs=n_jobs).partial_fit(split[1])
        assert_array_equal(model.user_factors_, estimator.user_factors_)
        assert_array_equal(model.item_factors_, estimator.item_factors_)


def test_repeated_pairs(estimator, events_of):
    model = estimator.fit([(1, 1), (1, 2), (2, 1)], [5, 3, 4])
    with pytest.warns(UserWarning, match="already had 1 of these 2 pairs"):
        model.partial_fit([(1, 1), (2, 2)], [1, 2])
    model.partial_fit([(1, 2), (1, 2)], [7, 2], duplicates="last")
    model.partial_fit([(2, 1), (2, 1)], [1, 2], duplicates="sum")
    with pytest.raises(ValueError, match="already has an event for user 2 and item 2"):
        model.partial_fit([(3, 3), (2, 2)], [1, 1], duplicates="error")
    with pytest.raises(ValueError, match="duplicates must be"):
        model.partial_fit([(3, 3)], [1], duplicates="mean")
    assert events_of(model) == pytest.approx({(1, 1): 1, (1, 2): 2, (2, 1): 7, (2, 2): 2})


@pytest.mark.parametrize("kind", [ImplicitALS, RoBiRank])
def test_clicks_add_up_as_in_one_fit(kind, events_of):
    clicks = [(1, 1), (1, 2), (1, 1), (2, 1), (1, 1), (2, 1), (1, 1)]
    model = kind(2).fit(clicks[:3]).partial_fit(clicks[3:])
    assert events_of(model) == events_of(kind(2).fit(clicks)) == {(1, 1): 4, (1, 2): 1, (2, 1): 2}


def test_the_range_of_the_ratings_does_not_drift(split):
    model = MatrixFactorization(8, regularization=0.01, max_iter=20, random_state=0).fit(split[0])
    for first in range(0, 100, 10):
        model.partial_fit(split[1][first : first + 10])
    predictions = model.predict([(user, item) for user in range(200) for item in range(200)])
    assert (predictions.min(), predictions.max()) == (1, 5)


def test_a_changed_rating_is_learned(split):
    train = split[0]
    model = MatrixFactorization(8, random_state=0).fit(train)
    flipped = train.to_frame().query("user == 3").assign(value=lambda frame: 6 - frame["value"])
    model.partial_fit(flipped, duplicates="last")
    both = pd.concat([train.to_frame().query("user != 3"), flipped])
    assert_allclose(model.predict(flipped), clone(model).fit(both).predict(flipped), atol=0.3)


def test_a_matrix_may_grow(estimator):
    model = estimator.fit(sp.csr_array([[1, 2], [3, 0]]))
    model.partial_fit(sp.coo_array(([4], ([3], [2])), shape=(4, 3)))
    assert (model.user_ids_.tolist(), model.item_ids_.tolist()) == ([0, 1, 2, 3], [0, 1, 2])
    assert model.recommend([2, 3], n=1)["cold"].tolist() == [True, False]
    with pytest.raises(ValueError, match=r"the training one had \(4, 3\)"):
        model.score(sp.csr_array([[0, 0], [0, 1]]))
    with pytest.warns(UserWarning, match="renumbers"):
        model.partial_fit(sp.csr_array([[0, 0, 1]]))


def test_a_refused_update_changes_nothing(estimator, split, tmp_path):
    model = estimator.fit(split[0])
    before = model.recommend()
    for X, y, cause in [
        ([("1", 1)], [3], "type mismatch"),
        ([(9999, 1)], [np.nan], "NaN"),
        ([(9999, 1)], [1e300], "within"),
        ([], [], "no events"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.partial_fit(X, y)
    for name, value in (("n_factors", 9), ("regularization", 77.0)):
        settings = model.get_params()
        with pytest.raises(ValueError, match=f"{name} is {value}, but the model was trained with"):
            model.set_params(**{name: value}).partial_fit(split[1])
        model.set_params(**settings)
    assert_frame_equal(model.recommend(), before, check_exact=True)

    model.save(tmp_path / "bare", events=False)
    with pytest.raises(ValueError, match="partial_fit needs the training events"):
        parlearn.load(tmp_path / "bare").partial_fit(split[1])
