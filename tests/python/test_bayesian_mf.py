"""BayesianMF against an independent posterior, and on the data that it must take with no tuning."""

import copy

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import parlearn
from parlearn._cli.main import main
from parlearn.datasets import make_ratings
from parlearn.recommend import BayesianMF, Interactions, MatrixFactorization, evaluate, read_interactions


@pytest.fixture(scope="module")
def split():
    return make_ratings(300, 120, 9000).split(0.2, random_state=0)


@pytest.fixture(scope="module")
def model(split):
    return BayesianMF(8, random_state=0).fit(split[0])


def rmse(predictions, ratings):
    return np.sqrt(np.mean(np.square(np.asarray(predictions) - np.asarray(ratings))))


def scores_of(model):
    products = model.user_factors_.astype(float) @ model.item_factors_.T
    return model.global_bias_ + model.user_biases_[:, None] + model.item_biases_ + products


def posterior_mean(ratings, n_factors, implicit, n_draws=100_000):
    """Give every pair's expected score by importance sampling, with no Markov chain.

    Given the precisions and the items' factors, the scores are jointly normal.
    """
    random = np.random.default_rng(0)
    rated = ~np.isnan(ratings)
    users, items = np.indices(ratings.shape).reshape(2, -1)
    seen = np.flatnonzero(rated)
    mean, unit = np.nanmean(ratings), np.nanstd(ratings)
    targets = (ratings[rated] - mean) / unit

    def variances():
        return 1 / random.gamma(1, 1 / 0.015, (n_draws, 1, 1))

    def prior_covariance(pattern):
        terms = implicit * pattern / np.sqrt(pattern.sum(axis=1, keepdims=True))
        return variances() * (np.eye(len(pattern)) + 1) + variances() * (terms @ terms.T)

    def by_pair(covariance, rows):
        return covariance[:, rows[:, None], rows[seen]]

    covariance = by_pair(prior_covariance(rated), users) + by_pair(prior_covariance(rated.T), items)
    for _ in range(n_factors):
        noise = random.normal(size=(n_draws, ratings.shape[1], 1))
        factor = np.linalg.cholesky(prior_covariance(rated.T)) @ noise
        covariance += by_pair(prior_covariance(rated), users) * by_pair(factor * factor.swapaxes(1, 2), items)
    observed = covariance[:, seen] + variances() * np.eye(len(seen))
    solved = np.linalg.solve(observed, targets[None, :, None])
    log_weights = -(np.linalg.slogdet(observed)[1] + solved[..., 0] @ targets) / 2
    weights = np.exp(log_weights - log_weights.max())
    expected = weights @ (covariance @ solved)[..., 0] / weights.sum()
    return mean + unit * expected.reshape(ratings.shape)


def test_the_model_is_the_mean_of_an_independent_posterior():
    ratings = np.array([[5, 4, np.nan, np.nan], [np.nan, 2, 1, 4], [4, np.nan, 3, 2]])
    expected = {implicit: posterior_mean(ratings, 2, implicit) for implicit in (True, False)}
    for implicit, scores in expected.items():
        model = BayesianMF(2, max_iter=30_000, implicit=implicit, random_state=0, n_jobs=1)
        found = scores_of(model.fit(sp.csr_array(np.nan_to_num(ratings))))
        assert_allclose(found, scores, atol=0.05)
        assert np.abs(found - expected[not implicit]).max() > 0.1


@pytest.mark.parametrize(("rank", "density", "noise"), [(4, 0.06, 0.3), (6, 0.15, 1)])
def test_a_signal_near_the_noise_is_found_better_than_by_tuned_sgd(rank, density, noise):
    random = np.random.default_rng(0)
    truth = random.normal(size=(300, rank)) @ random.normal(size=(rank, 300)) / np.sqrt(rank)
    rated = random.random(truth.shape) < density
    ratings = sp.csr_array((truth + noise * random.normal(size=truth.shape)) * rated)
    ours, tuned = (
        rmse(scores_of(kind(12, random_state=0).fit(ratings))[~rated], truth[~rated])
        for kind in (BayesianMF, MatrixFactorization)
    )
    assert ours < 0.97 * tuned


def test_movielens(data_dir):
    train, test = (read_interactions(data_dir / f"ml-100k/u1.{part}.xz") for part in ("base", "test"))
    model = BayesianMF(max_iter=60, random_state=0).fit(train)
    assert evaluate(model, test)["rmse"] < 0.895


@pytest.mark.parametrize(("scale", "offset"), [(1e-20, 0), (1e25, 0), (20, -50), (1, 1.7e9)])
def test_the_scale_of_the_ratings_does_not_matter(split, scale, offset):
    train, test = (part.to_frame() for part in split)
    ratings, history = train["value"].to_numpy(float), np.array([5.0, 1, 4])

    def answers(scale, offset):
        model = BayesianMF(4, max_iter=10, random_state=0)
        model.fit(train[["user", "item"]], scale * ratings + offset)
        lists = model.recommend_for([1, 2, 3], values=scale * history + offset, n=200).sort_values("item")
        return (np.concatenate([model.predict(test[["user", "item"]]), lists["score"]]) - offset) / scale

    assert_allclose(answers(scale, offset), answers(1, 0), atol=0.01)


def test_equal_ratings_are_predicted_exactly(split):
    pairs = split[0].to_frame()[["user", "item"]]
    model = BayesianMF(4, max_iter=20, random_state=0).fit(pairs, np.full(len(pairs), 3.0))
    assert_array_equal(model.predict([[0, 0], [-1, 0], [-1, -1]]), 3)
    assert_allclose(model.recommend()["score"], 3, atol=1e-6)


@pytest.mark.parametrize(("n_users", "n_items", "size"), [(15, 15, 100), (100, 50, 2000), (1500, 1500, 2000)])
def test_noise_is_not_learned(n_users, n_items, size):
    random = np.random.default_rng(size)
    pairs = np.column_stack(np.divmod(random.permutation(n_users * n_items)[: 2 * size], n_items))
    model = BayesianMF(random_state=0).fit(pairs[:size], random.normal(size=size))
    assert rmse(model.predict(pairs[size:]), 0) < 0.35  # which adds 6% to the error


def test_ratings_without_noise_are_recovered():
    random = np.random.default_rng(0)
    truth = random.normal(size=(150, 3)) @ random.normal(size=(3, 100))
    rated = random.random(truth.shape) < 0.25
    model = BayesianMF(8, random_state=0).fit(sp.csr_array(truth * rated))
    assert rmse(scores_of(model)[~rated], truth[~rated]) < 0.02 * truth.std()


def test_who_rated_what_predicts_a_rating():
    """Half of the users rate only even items, and rate higher. Each has too few ratings to show it."""
    random = np.random.default_rng(0)
    users = np.repeat(np.arange(1000), 3)
    items = np.concatenate([2 * random.permutation(15)[:3] + user % 2 for user in range(1000)])
    pairs = np.column_stack([users, items])
    shared = np.column_stack([np.arange(1000), np.full(1000, 30)])
    ratings = random.normal(size=3500) + np.r_[np.zeros(3000), 2 * (np.arange(500) % 2)]
    errors = {}
    for implicit in (True, False):
        model = BayesianMF(4, implicit=implicit, random_state=0).fit(np.r_[pairs, shared[:500]], ratings)
        errors[implicit] = rmse(model.predict(shared[500:]), 2 * (np.arange(500) % 2))
    assert errors[True] < 0.5 < errors[False]


def test_cold_rows_stand_for_the_average_row(split):
    matrix = split[0].to_csr()
    matrix.resize(matrix.shape[0] + 1, matrix.shape[1] + 1)
    model = BayesianMF(4, max_iter=20, random_state=0).fit(matrix)
    scores = scores_of(model)
    assert not model.user_factors_[-1].any()
    assert not model.item_factors_[-1].any()
    assert_allclose(scores[-1, :-1], scores[:-1, :-1].mean(axis=0), atol=0.01)
    assert_allclose(scores[:-1, -1], scores[:-1, :-1].mean(axis=1), atol=0.01)
    assert_allclose(model.predict([[-1, 3], [3, -1], [-1, -1]]), scores[[-1, 3, -1], [3, -1, -1]], atol=1e-6)


def test_a_folded_in_user_is_about_as_accurate_as_a_trained_one(model, split):
    train, test = (part.to_frame() for part in split)
    is_new = train["user"] % 5 == 0
    others = BayesianMF(8, random_state=0).fit(train[~is_new])
    lists = others.recommend_for_each(Interactions.from_frame(train[is_new]), n=len(others.item_ids_))
    held = test.merge(lists.rename(columns={lists.columns[0]: "user"}), on=["user", "item"])
    assert len(held) > 300
    trained = rmse(model.predict(held[["user", "item"]]), held["value"])
    assert rmse(held["score"].clip(1, 5), held["value"]) < 1.03 * trained


def test_partial_fit_is_as_good_as_a_fit(model, split):
    train, test = split
    first = BayesianMF(8, random_state=0).fit(train[:5000])
    updated = copy.copy(first).partial_fit(train[5000:])
    assert updated.history_[-1]["stage"] == "update"
    assert_array_equal(updated.user_ids_[: len(first.user_ids_)], first.user_ids_)
    assert updated.score(test) == pytest.approx(model.score(test), rel=0.01)


def test_best_params_train_the_same_model(model, split):
    again = BayesianMF(8, random_state=0, **model.best_params_).fit(split[0])
    assert sum(sweep["stage"] == "fit" for sweep in again.history_) == again.n_iter_ == model.n_iter_
    assert_array_equal(again.user_factors_, model.user_factors_)


def test_what_it_cannot_use_is_refused(split):
    train, test = split
    with pytest.raises(ValueError, match="takes no validation"):
        BayesianMF().fit(train, validation=test)
    with pytest.raises(ValueError, match="BayesianMF is for ratings"):
        BayesianMF().fit(pd.DataFrame({"user": [1, 2], "item": [1, 2]}))
    with pytest.raises(ValueError, match="rescale"):
        BayesianMF().fit([[0, 0], [1, 1]], [0, 1e-30])
    with pytest.raises(TypeError, match="implicit"):
        BayesianMF(implicit="no").fit(train)


@pytest.mark.parametrize(
    ("name", "value"),
    [("unit", 0), ("noise_variances", 0), ("covariance_root", np.nan), ("implicit_terms", np.inf)],
)
def test_a_bad_prior_in_a_file_is_refused(model, model_parts, tmp_path, name, value):
    model.save(tmp_path / "model")
    parts = model_parts(tmp_path / "model")
    parts.tensors[f"fold_in.{name}"][...] = value
    parts.write(tmp_path / "model")
    with pytest.raises(parlearn.ModelFileError, match=name):
        parlearn.load(tmp_path / "model")


def test_the_command_line_trains_and_exports_it(split, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    split[0].to_frame().to_csv("ratings.csv", index=False)
    assert main(["train", "ratings.csv", "-o", "model", "--model", "bayes", "--max-iter", "10"]) == 0
    assert main(["export", "model", "-o", "items.csv"]) == 0
    model, table = parlearn.load("model"), pd.read_csv("items.csv", index_col="item")
    assert (type(model), model.n_factors, model.n_iter_) == (BayesianMF, 32, 10)
    assert_allclose(table, np.column_stack([model.item_biases_, model.item_factors_]), atol=1e-5)
