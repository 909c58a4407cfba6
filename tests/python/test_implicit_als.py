"""ImplicitALS against its objective, written out densely."""

import numpy as np
import pytest
from scipy import sparse

import parlearn
from parlearn.recommend import ImplicitALS, Interactions, evaluate, read_interactions

SOLVERS = ["cg", "cholesky"]
STRENGTHS = {"linear": np.abs, "log": lambda v: np.log1p(np.abs(v)), "binary": lambda v: 1.0 * (v != 0)}
OBJECTIVES = [
    {"regularization": 3.0, "regularization_exponent": 0.0, "alpha": 2.0, "confidence": "linear"},
    {"regularization": 0.3, "regularization_exponent": 0.5, "alpha": 4.0, "confidence": "log"},
    {"regularization": 0.04, "regularization_exponent": 1.0, "alpha": 5.0, "confidence": "binary"},
]


def counts(n_users=40, n_items=30, seed=0):
    """Counts with some dislikes. Users mostly play the items of their own one of four groups."""
    random = np.random.default_rng(seed)
    own = np.arange(n_users)[:, None] % 4 == np.arange(n_items) % 4
    played = random.random(own.shape) < np.where(own, 0.6, 0.05)
    disliked = ~own & (random.random(own.shape) < 0.05)
    return np.where(disliked, -1.0, played) * random.integers(1, 6, own.shape)


def fit(table, n_factors=6, **options):
    return ImplicitALS(n_factors, **{"random_state": 0, "n_jobs": 1, **options}).fit(sparse.coo_array(table))


def scores(model):
    return model.user_factors_.astype(float) @ model.item_factors_.astype(float).T


class Objective:
    def __init__(self, table, regularization, regularization_exponent, alpha, confidence):
        self.likes = 1.0 * (table > 0)
        self.weights = 1 + alpha * STRENGTHS[confidence](table)
        self.user_penalties, self.item_penalties = (
            regularization * self.weights.sum(axis) ** regularization_exponent for axis in (1, 0)
        )

    def loss(self, model):
        total = np.sum(self.weights * (self.likes - scores(model)) ** 2)
        total += self.user_penalties @ np.sum(model.user_factors_**2, 1)
        total += self.item_penalties @ np.sum(model.item_factors_**2, 1)
        return total / np.sum(self.weights * self.likes)

    def best_user(self, user, model):
        items = model.item_factors_.astype(float)
        weighted = items.T * self.weights[user]
        system = weighted @ items + self.user_penalties[user] * np.eye(items.shape[1])
        return np.linalg.solve(system, weighted @ self.likes[user])


def folded_scores(model, row):
    (items,) = np.nonzero(row)
    found = model.recommend_for(items, row[items], n=len(row), exclude_seen=False)
    return found.sort_values("item")["score"].to_numpy()


def losses(model):
    return np.array([entry["loss"] for entry in model.history_])


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("settings", OBJECTIVES)
def test_the_loss_is_the_objective_and_falls_to_a_minimum(solver, settings):
    table = counts()
    objective = Objective(table, **settings)
    for passes in (1, 3, 300):
        model = fit(table, solver=solver, max_iter=passes, **settings)
        assert len(model.history_) == passes
        assert losses(model)[-1] == pytest.approx(objective.loss(model), rel=1e-5)
    assert np.all(np.diff(losses(model)) < 1e-6)
    best = [objective.best_user(user, model) for user in range(len(table))]
    np.testing.assert_allclose(model.user_factors_, best, atol=1e-3)
    np.testing.assert_allclose(folded_scores(model, table[3]), scores(model)[3], atol=1e-3)


@pytest.mark.parametrize("settings", OBJECTIVES)
def test_fold_in_is_the_dense_solution(settings):
    model = fit(counts(), 20, max_iter=4, **settings)
    history = counts(seed=1)[:1] * 7
    history[0, :2] = 352_698, -3
    expected = model.item_factors_ @ Objective(history, **settings).best_user(0, model)
    np.testing.assert_allclose(folded_scores(model, history[0]), expected, atol=1e-4)


def test_a_number_for_regularization_fixes_the_open_options():
    model = fit(counts(), regularization=2, max_iter=4)
    assert model.best_params_ == {
        "regularization": 2,
        "regularization_exponent": 0,
        "alpha": 1,
        "confidence": "linear",
        "max_iter": 4,
        "half_life": None,
        "popularity_weight": 0,
    }
    assert [entry["stage"] for entry in model.history_] == ["fit"] * 4


def test_a_dislike_lowers_a_score():
    table = counts()
    table[0, 4] = 0
    unseen = scores(fit(table, max_iter=20, **OBJECTIVES[0]))[0, 4]
    table[0, 4] = -20
    assert abs(scores(fit(table, max_iter=20, **OBJECTIVES[0]))[0, 4]) < unseen / 4


@pytest.mark.parametrize("settings", OBJECTIVES)
def test_a_stored_zero_only_marks_the_item_as_seen(settings):
    table = counts()
    table[0, 4] = 0
    users, items = np.nonzero(table)
    stored = sparse.coo_array((np.r_[table[users, items], 0], (np.r_[users, 0], np.r_[items, 4])))
    with_zero, without = (fit(data, solver="cholesky", max_iter=5, **settings) for data in (stored, table))
    np.testing.assert_allclose(scores(with_zero), scores(without), atol=1e-4)
    assert 4 in set(without.recommend(0, n=30)["item"]) - set(with_zero.recommend(0, n=30)["item"])


def test_ids_without_events_change_nothing():
    table = counts()
    plain, padded = (
        fit(data, solver="cholesky", max_iter=5, **OBJECTIVES[2]) for data in (table, np.pad(table, (0, 25)))
    )
    np.testing.assert_allclose(scores(padded), np.pad(scores(plain), (0, 25)), atol=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("regularization", [0, "auto"])
@pytest.mark.parametrize(
    "table", [np.eye(10), np.ones((1, 1)), np.ones((3, 4)), np.vstack([np.ones(5), np.eye(5), -np.eye(5)])]
)
def test_degenerate_tables_are_fitted(table, regularization, solver):
    model = fit(table, 15, regularization=regularization, solver=solver, max_iter=30)
    if regularization == 0:
        np.testing.assert_allclose(scores(model), table > 0, atol=1e-2)
    assert np.all(scores(model)[table > 0] > 0.05)
    np.testing.assert_allclose(folded_scores(model, table[0]), scores(model)[0], atol=1e-2)


@pytest.mark.parametrize("dust", [1e-12, 1e-19, 1e-21, 1e-23, 1e-30, 1e-42])
def test_a_factor_too_small_to_square_does_not_mislead_a_fold_in(dust, model_parts, tmp_path):
    fit(np.ones((3, 4)), 2, regularization=0, alpha=1, max_iter=5).save(tmp_path / "model")
    parts = model_parts(tmp_path / "model")
    parts.tensors["items.factors"][:] = [[1, 0], [1, dust], [1, 0], [1, 0]]
    model = parlearn.load(parts.write(tmp_path / "model"))
    np.testing.assert_allclose(folded_scores(model, np.ones(4)), 1, atol=1e-4)


@pytest.mark.parametrize("regularization", [1e6, 1e300])
@pytest.mark.filterwarnings("ignore:.*shrunk every factor")
def test_a_crushing_penalty_gives_zeros(regularization):
    model = fit(counts(), regularization=regularization, max_iter=30)
    assert np.abs(scores(model)).max() < 1e-6
    assert losses(model)[-1] == pytest.approx(1)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("largest", [352_698, 2e8])
def test_heavy_tailed_counts_with_linear_confidence(solver, largest):
    table = counts()
    table *= np.round((largest / 5) ** (np.random.default_rng(0).random(table.shape) ** 4))
    settings = {**OBJECTIVES[0], "alpha": 40.0}
    model = fit(table, solver=solver, max_iter=20, **settings)
    assert np.all(np.diff(losses(model)) < 0)
    assert losses(model)[-1] == pytest.approx(Objective(table, **settings).loss(model), rel=1e-2)
    np.testing.assert_allclose(scores(model)[table > largest / 10], 1, atol=1e-2)


def test_a_confidence_beyond_float32_is_refused_unless_it_can_be_avoided():
    table = counts()
    table[0, 0] = 1e30
    with pytest.raises(ValueError, match=r"1e\+30.*lower alpha.*'log'"):
        fit(table, regularization=1, max_iter=2)
    with pytest.raises(ValueError, match="lower alpha"):
        fit(counts(), regularization=1, max_iter=2).recommend_for([0], [1e30])
    for options in ({}, {"alpha": 1}, {"confidence": "linear"}):
        assert scores(fit(table, **options))[0, 0] > 0.3


@pytest.mark.parametrize(
    "option",
    [
        {"alpha": -1},
        {"regularization": -1},
        {"regularization_exponent": 2},
        {"confidence": "square"},
        {"solver": "sgd"},
        {"max_iter": 0},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        fit(counts(), **option)


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"alpha": 3.0},
        {"confidence": "log", "regularization_exponent": 0.25},
        {"max_iter": 2},
        {"regularization": 5.0},
        {"solver": "cholesky"},
    ],
)
def test_the_search_keeps_what_is_given_and_can_be_replayed(given):
    table = counts(200, 80)
    model = fit(table, **given)
    assert model.history_[0]["stage"] == "search"
    assert {**model.best_params_, "solver": model.solver_}.items() >= given.items()
    again = fit(table, **{**given, **model.best_params_})
    assert {entry["stage"] for entry in again.history_} == {"fit"}
    np.testing.assert_array_equal(again.item_factors_, model.item_factors_)


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_search_gives_the_same_bits_on_any_threads(solver):
    table = counts(3200, 24)
    serial = fit(table, solver=solver, max_iter=2)
    for n_jobs in (2, 3, 16, 64):
        model = fit(table, solver=solver, max_iter=2, n_jobs=n_jobs)
        np.testing.assert_array_equal(model.user_factors_, serial.user_factors_)


@pytest.mark.parametrize("unit", [1e-20, 1e20])
def test_the_search_follows_the_unit_of_the_values(unit):
    table = counts(200, 80)
    plain, scaled = (fit(table * scale, confidence="linear") for scale in (1, unit))
    assert scaled.best_params_["alpha"] * unit == pytest.approx(plain.best_params_["alpha"], rel=1e-4)
    np.testing.assert_allclose(scores(scaled), scores(plain), atol=1e-3)


def test_early_stopping_keeps_the_passes_that_helped():
    model = fit(counts(200, 80), 32, regularization=0.01, max_iter=40, early_stopping=True)
    gains = [entry["validation"] for entry in model.history_ if entry["stage"] == "search"]
    assert model.n_iter_ < len(gains) < 40
    assert gains[model.n_iter_ - 1] == pytest.approx(max(gains), rel=1e-3)


def test_a_short_warm_run_learns_new_users_and_items():
    table = counts(200, 80)
    model = fit(table[:160, :64], 4, max_iter=20, **OBJECTIVES[2])
    model.set_params(warm_start=True, max_iter=2).fit(sparse.coo_array(table))
    whole = fit(table, 4, max_iter=50, **OBJECTIVES[2])
    np.testing.assert_allclose(scores(model), scores(whole), atol=0.05)


@pytest.mark.filterwarnings("ignore:.*shrunk every factor")
def test_a_warm_run_regrows_components_that_a_penalty_removed():
    table = counts(200, 80)
    model = fit(table, 4, regularization=1e6, max_iter=30)
    model.set_params(warm_start=True, max_iter=10, **OBJECTIVES[0]).fit(sparse.coo_array(table))
    assert losses(model)[-1] == pytest.approx(
        losses(fit(table, 4, max_iter=30, **OBJECTIVES[0]))[-1], rel=0.01
    )


@pytest.mark.parametrize("columns", [["user", "item", "value"], ["user", "item"]])
def test_defaults_rank_lastfm_as_well_as_a_tuned_peer(data_dir, columns):
    plays = read_interactions(data_dir / "lastfm-2k" / "user_artists.dat.xz")
    train, test = Interactions.from_frame(plays.to_frame()[columns]).split(0.2, random_state=0)
    assert evaluate(ImplicitALS(random_state=0).fit(train), test, k=20)["recall"] > 0.97 * 0.283
