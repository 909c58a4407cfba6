"""What is particular to RoBiRank: its weights, dislikes, step control, search and fold-in."""

import numpy as np
import pytest
import scipy.sparse as sp

from parlearn import DivergenceError
from parlearn.recommend import Interactions, RoBiRank, evaluate, read_interactions

PLAIN = {"n_factors": 16, "regularization": 0.1, "max_iter": 30, "random_state": 0}


def clicks(n_users, n_items, per_user, seed=0):
    """Draw each user's items by a rank-4 taste and a popularity."""
    rng = np.random.default_rng(seed)
    taste = rng.normal(size=(n_users, 4)) @ rng.normal(size=(4, n_items)) + rng.normal(size=n_items)
    liked = np.argsort(-taste - rng.gumbel(size=taste.shape))[:, :per_user]
    users = np.repeat(np.arange(n_users), per_user)
    return sp.csr_array((np.ones(liked.size), (users, liked.ravel())), shape=taste.shape)


def scores_of(model):
    return model.user_factors_.astype(float) @ model.item_factors_.T


def test_the_reported_loss_is_the_exact_one_where_every_item_is_a_rival():
    data = clicks(80, 50, 8)
    model = RoBiRank(**{**PLAIN, "max_iter": 200}).fit(data)
    scores = scores_of(model)[:, np.diff(data.tocsc().indptr) > 0]
    users, items = data.nonzero()
    leads = scores_of(model)[users, items][:, None] - scores[users]
    exact = np.log2(np.logaddexp2(0, -leads).sum(axis=1)).mean()
    assert model.history_[-1]["loss"] == pytest.approx(exact, rel=2e-3)
    assert exact < np.log2(scores.shape[1]) - 1


def test_higher_grades_rank_higher_unless_confidence_is_binary():
    data = clicks(300, 200, 20)
    data.data = np.random.default_rng(1).choice([1.0, 5.0], data.nnz)

    def lead(**options):
        scores = scores_of(RoBiRank(**PLAIN, **options).fit(data))[data.nonzero()]
        return (scores[data.data == 5].mean() - scores[data.data == 1].mean()) / scores.std()

    assert abs(lead(confidence="binary")) < 0.1
    assert lead(confidence="linear") > lead() > 0.5


def test_the_unit_of_the_values_does_not_matter():
    data = clicks(100, 80, 10)
    data.data = np.random.default_rng(1).integers(1, 1000, data.nnz).astype(float)
    expected = scores_of(RoBiRank(**PLAIN).fit(data))
    for unit in (1e-6, 1e6):
        np.testing.assert_allclose(scores_of(RoBiRank(**PLAIN).fit(data * unit)), expected, atol=0.01)


def test_dislikes_rank_below_unseen_items_and_zeros_teach_nothing():
    data = clicks(300, 200, 20)
    data.data = np.random.default_rng(1).choice([1.0, 1.0, -1.0, 0.0], data.nnz)
    scores = scores_of(RoBiRank(**{**PLAIN, "n_factors": 64}).fit(data))
    ranks = np.argsort(np.argsort(-scores)) / scores.shape[1]
    events = data.tocoo()
    mean_rank = {value: ranks[events.row, events.col][events.data == value].mean() for value in (1, 0, -1)}
    assert mean_rank[1] < 0.15
    assert 0.3 < mean_rank[0] < 0.7
    assert mean_rank[-1] > 0.85


@pytest.mark.parametrize("learning_rate", [30, 1e4, 1e300])
def test_a_step_that_diverges_is_an_error(learning_rate):
    with pytest.raises(DivergenceError, match="lower learning_rate"):
        RoBiRank(**PLAIN, learning_rate=learning_rate).fit(clicks(300, 400, 20))


def test_steps_well_off_the_default_still_learn():
    train, test = Interactions.from_sparse(clicks(400, 400, 25)).split(0.2, random_state=0)
    results = [evaluate(RoBiRank(**PLAIN, learning_rate=rate).fit(train), test) for rate in (0.2, 0.4, 1.5)]
    for result in results:
        assert result["ndcg"] > 2 * result["baselines"]["popularity"]["ndcg"]


@pytest.mark.parametrize("n_items", [300, 3000])
def test_folding_in_a_training_user_gives_that_user_back(n_items):
    data = clicks(1500, n_items, 25)
    model = RoBiRank(**{**PLAIN, "max_iter": 60}).fit(data)
    shared = [
        len(
            set(model.recommend(user, n=20)["item"])
            & set(model.recommend_for(data[[user]].indices, n=20)["item"])
        )
        for user in range(40)
    ]
    assert np.mean(shared) > 17


def test_the_search_mends_a_penalty_that_overfits_and_its_settings_repeat():
    train, test = Interactions.from_sparse(clicks(500, 300, 20)).split(0.2, random_state=0)
    model = RoBiRank(random_state=0).fit(train)
    light = RoBiRank(regularization=0.01, max_iter=model.n_iter_, random_state=0).fit(train)
    assert evaluate(model, test)["ndcg"] > 1.2 * evaluate(light, test)["ndcg"]
    again = RoBiRank(random_state=0, **model.best_params_).fit(train)
    np.testing.assert_array_equal(again.user_factors_, model.user_factors_)
    assert {entry["stage"] for entry in again.history_} == {"fit"}


def test_early_stopping_cuts_short_a_run_that_overfits():
    train, test = Interactions.from_sparse(clicks(500, 300, 20)).split(0.2, random_state=0)
    stopped = RoBiRank(regularization=0.01, max_iter=60, early_stopping=True, random_state=0).fit(train)
    whole = RoBiRank(regularization=0.01, max_iter=60, random_state=0).fit(train)
    assert stopped.n_iter_ < 20
    assert evaluate(stopped, test)["ndcg"] > 1.2 * evaluate(whole, test)["ndcg"]


def test_default_settings_on_movielens_100k(data_dir):
    train, test = read_interactions(data_dir / "ml-100k" / "u.data.xz").split(0.2, random_state=0)
    result = evaluate(RoBiRank(random_state=0).fit(train), test, k=20)
    assert result["recall"] > 1.8 * result["baselines"]["popularity"]["recall"]
