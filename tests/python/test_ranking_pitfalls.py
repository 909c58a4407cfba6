"""Ways in which a ranking model could come out useless without a word."""

import pickle

import numpy as np
import pytest

import parlearn
from parlearn.recommend import ImplicitALS, Interactions, RoBiRank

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
