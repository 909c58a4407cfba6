"""The solvers against the objective's own mathematics, computed in NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp

from parlearn.recommend import Interactions, MatrixFactorization

SOLVERS = ["sgd", "hogwild", "nomad", "als", "ccd", "ccd++"]
DESCENT_SOLVERS = ["als", "ccd", "ccd++"]


def planted(seed=0, shape=(120, 80), rank=3, density=0.3, noise=0.3):
    """Ratings of low rank plus biases, with uneven row and column counts."""
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(shape[0], rank)) @ rng.normal(size=(rank, shape[1])) / np.sqrt(rank)
    table += 3 + rng.normal(0, 0.5, (shape[0], 1)) + rng.normal(0, 0.5, shape[1])
    chance = density * rng.uniform(0.4, 1.6, (shape[0], 1)) * rng.uniform(0.4, 1.6, shape[1])
    users, items = np.nonzero(rng.random(shape) < chance)
    return Interactions(users, items, table[users, items] + rng.normal(0, noise, len(users)))


def objective_and_gradients(model, data):
    """The documented objective, and its gradient for each side's factors and biases."""
    ratings, settings = data.to_csr().tocoo(), model.best_params_
    user_factors, item_factors = model.user_factors_.astype(float), model.item_factors_.astype(float)
    user_biases, item_biases = model.user_biases_.astype(float), model.item_biases_.astype(float)
    fit = np.einsum("ij,ij->i", user_factors[ratings.row], item_factors[ratings.col])
    errors = ratings.data - (model.global_bias_ + user_biases[ratings.row] + item_biases[ratings.col] + fit)
    residuals = sp.csr_array((errors, (ratings.row, ratings.col)), shape=ratings.shape)

    value, factor_gradients, bias_gradients = errors @ errors / 2, [], []
    for side, rows, factors, biases, partners in (
        (residuals, ratings.row, user_factors, user_biases, item_factors),
        (residuals.T, ratings.col, item_factors, item_biases, user_factors),
    ):
        counts = np.bincount(rows).astype(float)
        weights = settings["regularization"] * counts ** settings["regularization_exponent"]
        bias_weights = settings["bias_regularization"] * counts ** settings["bias_regularization_exponent"]
        value += (weights @ (factors**2).sum(axis=1) + bias_weights @ biases**2) / 2
        factor_gradients.append(weights[:, None] * factors - side @ partners)
        bias_gradients.append(bias_weights * biases - side.sum(axis=1))
    return value, np.vstack(factor_gradients), np.concatenate(bias_gradients)


PENALTIES = [
    {"regularization": 0.08},
    {"regularization": 2.0, "regularization_exponent": 0},
    {"regularization": 0.4, "regularization_exponent": 0.5, "bias_regularization": 3.0},
]


@pytest.mark.parametrize("penalties", PENALTIES)
@pytest.mark.parametrize("n_factors", [6, 20])
def test_every_solver_reaches_the_same_minimum(penalties, n_factors):
    data = planted()
    values = {}
    for solver in SOLVERS:
        passes = 1000 if solver in DESCENT_SOLVERS else 10_000
        model = MatrixFactorization(n_factors, solver=solver, max_iter=passes, random_state=0, **penalties)
        values[solver], factor_gradients, bias_gradients = objective_and_gradients(model.fit(data), data)
        if solver in DESCENT_SOLVERS:
            assert np.abs(factor_gradients).max() < 0.01, solver
            assert np.abs(bias_gradients).max() < 0.01, solver
    assert values == pytest.approx(dict.fromkeys(SOLVERS, min(values.values())), rel=2e-3)


@pytest.mark.parametrize("solver", DESCENT_SOLVERS)
@pytest.mark.parametrize("n_factors", [5, 40])
@pytest.mark.parametrize("seed", range(2))
def test_every_pass_lowers_the_objective(solver, n_factors, seed):
    data = planted(seed)
    model = MatrixFactorization(
        n_factors, solver=solver, regularization=0.02, max_iter=1, warm_start=True, random_state=seed
    )
    values = np.array([objective_and_gradients(model.fit(data), data)[0] for _ in range(12)])
    assert np.all(np.diff(values) < 0)


@pytest.mark.parametrize("biases", [True, False])
def test_nonnegative_solvers_meet_the_optimality_conditions(biases):
    # With few factors the constraint makes local minima, on which solvers need not agree.
    data = planted()
    values = {}
    for solver in ["sgd", "ccd", "ccd++"]:
        model = MatrixFactorization(
            12,
            solver=solver,
            regularization=0.05,
            max_iter=2000,
            nonnegative=True,
            biases=biases,
            random_state=0,
        ).fit(data)
        factors = np.vstack([model.user_factors_, model.item_factors_])
        values[solver], gradients, _ = objective_and_gradients(model, data)
        assert factors.min() == 0
        if solver != "sgd":
            assert np.abs(np.minimum(factors, gradients)).max() < 0.01
    assert values["sgd"] == pytest.approx(values["ccd"], rel=0.02)


@pytest.mark.parametrize(
    "options", [{"n_factors": 6}, {"n_factors": 40}, {"n_factors": 4, "nonnegative": True}]
)
def test_folding_in_a_training_user_gives_that_users_scores(options):
    data = planted()
    model = MatrixFactorization(
        solver="ccd", regularization=0.08, max_iter=1000, random_state=0, **options
    ).fit(data)
    history = data.to_frame().query("user == 7")
    folded = model.recommend_for(history["item"], history["value"], n=20)
    trained = model.recommend(7, n=20)
    assert list(folded["item"]) == list(trained["item"])
    np.testing.assert_allclose(folded["score"], trained["score"], atol=2e-3)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("noise", [0.1, 1.0])
def test_the_search_does_as_well_as_a_grid_tuned_on_the_test_set(solver, noise):
    train, test = planted(shape=(600, 300), density=0.2, noise=noise).split(random_state=0)
    grid = [
        -MatrixFactorization(16, solver=solver, regularization=weight, max_iter=40, random_state=0)
        .fit(train)
        .score(test)
        for weight in (0.003, 0.01, 0.03, 0.1, 0.3)
    ]
    searched = -MatrixFactorization(16, solver=solver, random_state=0).fit(train).score(test)
    assert searched < 1.03 * min(grid)
    assert max(grid) > 1.1 * min(grid)


def test_early_stopping_saves_a_model_with_too_light_a_penalty():
    train, test = planted(shape=(600, 300), density=0.2, noise=1.0).split(random_state=0)
    stopped = MatrixFactorization(regularization=0.005, random_state=0).fit(train)
    full = MatrixFactorization(regularization=0.005, max_iter=20, random_state=0).fit(train)
    assert stopped.n_iter_ < full.n_iter_ == 20
    assert -stopped.score(test) < 0.97 * -full.score(test)


@pytest.mark.parametrize("solver", SOLVERS)
def test_heavy_tailed_ratings_do_not_derail_the_default_steps(solver):
    rng = np.random.default_rng(0)
    frame = planted(shape=(400, 200)).to_frame()
    values = np.exp(2 * frame["value"] + rng.normal(size=len(frame))).to_numpy()
    data = Interactions(frame["user"], frame["item"], values)
    model = MatrixFactorization(solver=solver, random_state=0).fit(data)
    assert -model.score(data) < values.std()


def test_ratings_too_small_for_float32_are_refused():
    frame = planted().to_frame()
    with pytest.raises(ValueError, match="rescale"):
        MatrixFactorization().fit(frame.assign(value=frame["value"] * 1e-60))


@pytest.mark.parametrize("solver", SOLVERS)
def test_one_more_warm_pass_keeps_what_was_learned(solver):
    train, test = planted(shape=(600, 300), density=0.2).split(random_state=0)
    model = MatrixFactorization(16, solver=solver, regularization=0.03, max_iter=20, random_state=0)
    before = -model.fit(train).score(test)
    assert -model.set_params(warm_start=True, max_iter=1).fit(train).score(test) < 1.01 * before


@pytest.mark.parametrize("solver", ["sgd", "ccd++"])
def test_the_search_does_not_overfit_very_sparse_ratings(solver):
    train, test = planted(shape=(3000, 1200), rank=2, density=0.008, noise=0.5).split(random_state=0)

    def error(**options):
        return -MatrixFactorization(solver=solver, random_state=0, **options).fit(train).score(test)

    grid = [
        error(regularization=weight, regularization_exponent=0.5, max_iter=40) for weight in (0.4, 0.8, 1.6)
    ]
    assert error() < 1.03 * min(grid)


def test_early_stopping_goes_on_when_the_error_falls_after_a_plateau():
    train, _ = planted(shape=(3000, 1200), rank=2, density=0.008, noise=0.5).split(random_state=0)
    assert MatrixFactorization(random_state=3).fit(train).best_params_["max_iter"] > 40
