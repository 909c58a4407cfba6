"""Ways in which a ranking model could come out useless without a word."""

import pickle

import numpy as np
import pandas as pd
import pytest

import parlearn
from parlearn._cli.demo_data import chosen_ratings
from parlearn.recommend import ImplicitALS, Interactions, RoBiRank, evaluate

both_models = pytest.mark.parametrize("estimator", [ImplicitALS, RoBiRank])


@pytest.fixture(scope="module")
def camps():
    """Shuffled training and test pairs, of users who each take 12 of their own camp's 20 items."""
    rng = np.random.default_rng(0)
    pairs = [
        (user, user % 6 * 20 + item) for user in range(300) for item in rng.choice(20, 12, replace=False)
    ]
    return np.split(rng.permutation(pairs), [2880])


@pytest.mark.parametrize("max_iter", [None, 30])
def test_an_item_that_everybody_likes_does_not_mislead_the_search(camps, max_iter):
    train, test = camps
    with_hit = np.vstack([train, [(user, 999) for user in range(300)]])
    for seed in range(8):
        model = ImplicitALS(8, max_iter=max_iter, random_state=seed)
        assert model.fit(with_hit).score(test) > 0.9 * model.fit(train).score(test)


@both_models
@pytest.mark.filterwarnings("ignore:.*shrunk every factor")
def test_settings_follow_a_stream_of_small_batches(estimator, camps, tmp_path):
    train, test = camps
    model = estimator(8, random_state=0)
    for batch in np.array_split(train, 48):
        model.partial_fit(batch).save(tmp_path / "model")
        model = pickle.loads(pickle.dumps(parlearn.load(tmp_path / "model")))
    assert model.score(test) > 0.93 * estimator(8, random_state=0).fit(train).score(test)


@both_models
def test_a_penalty_that_wipes_out_the_model_is_reported(estimator, camps):
    with pytest.warns(UserWarning, match="shrunk every factor"):
        estimator(8, regularization=1000, max_iter=10).fit(camps[0])


@both_models
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_value_too_small_for_float32_is_refused(estimator, dtype):
    with pytest.raises(ValueError, match="event 1 is too near 0"):
        estimator().fit(Interactions([0, 1], [0, 1], np.array([1, 1e-40], dtype)))


@both_models
def test_repeats_in_a_history_add_up_as_in_training(estimator, camps):
    model = estimator(8, regularization=0.1, max_iter=10, random_state=0).fit(camps[0])
    repeated = model.recommend_for([1] * 20 + [30])
    assert repeated.equals(model.recommend_for([1, 30], values=[20, 1]))
    assert not repeated.equals(model.recommend_for([1, 30]))


@pytest.fixture(scope="module")
def movielens(data_dir):
    return pd.read_csv(data_dir / "ml-100k" / "u.data.xz", sep="\t", names=["user", "item", "rating", "time"])


def few_events(ratings, rng):
    users = rng.choice(ratings["user"].unique(), 300, replace=False)
    return ratings[ratings["user"].isin(users)].sample(3000, random_state=rng)


def mostly_one_event(ratings, rng):
    shuffled = ratings.sample(frac=1, random_state=rng)
    regulars = rng.choice(ratings["user"].unique(), 47, replace=False)
    return shuffled[shuffled.groupby("user").cumcount() < np.where(shuffled["user"].isin(regulars), 30, 1)]


@both_models
@pytest.mark.parametrize("thin_out", [few_events, mostly_one_event])
def test_sparse_data_ranks_no_worse_than_popularity(estimator, thin_out, movielens):
    for seed in range(3):
        train = thin_out(movielens, np.random.default_rng(seed))
        test = movielens.drop(train.index)
        model = estimator(random_state=seed).fit(train)
        report = evaluate(model, test[test["user"].isin(train["user"])])
        assert report["ndcg"] >= report["baselines"]["popularity"]["ndcg"]
    again = estimator(**model.best_params_, random_state=seed).fit(train)
    assert again.recommend().equals(model.recommend())


@both_models
def test_factors_that_beat_popularity_are_left_alone(estimator, camps):
    assert estimator(8, random_state=0).fit(camps[0]).best_params_["popularity_weight"] == 0


@both_models
def test_pack_sizes_do_not_pass_for_liking(estimator):
    log = chosen_ratings(600, 200, 20).to_frame()[["user", "item"]]
    packs = np.random.default_rng(0).choice([1, 12, 144], 200)
    scores = []
    for frame in log, log.assign(quantity=packs[log["item"]]):
        train, test = Interactions.from_frame(frame).split(0.2, random_state=0)
        scores.append(estimator(16, random_state=0).fit(train).score(test))
    assert scores[1] > 0.97 * scores[0]


@both_models
def test_one_star_is_no_like_in_a_new_history(estimator, camps):
    stars = np.random.default_rng(0).choice([1, 2, 3, 4, 4, 5, 5], len(camps[0]))
    model = estimator(8, random_state=0).fit(camps[0], stars)
    items = list(range(8))
    assert set(model.recommend_for(items, [5] * 8, n=5)["item"] // 20) == {0}
    hated = model.recommend_for(items, [1] * 8, n=5)
    assert hated["item"].tolist() == model.recommend_for([], n=5, exclude=items)["item"].tolist()
    assert set(model.recommend_for([*items, 20], [1] * 8 + [4], n=5)["item"] // 20) == {1}
    counted = estimator(8, random_state=0).fit(camps[0], np.random.default_rng(0).geometric(0.5, len(stars)))
    assert set(counted.recommend_for(items, [1] * 8, n=5)["item"] // 20) == {0}
