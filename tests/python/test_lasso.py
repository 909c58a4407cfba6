"""The lasso and the elastic net, against their optimality conditions, dense solvers and scikit-learn."""

import warnings

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse as sp
import sklearn
import sklearn.linear_model as peer
from awkward import check_ctrl_c_stops
from numpy.testing import assert_allclose, assert_array_equal
from references import SKLEARN, assert_alike
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit

import parlearn
from parlearn.linear_model import ElasticNet, ElasticNetCV, Lasso, LassoCV, enet_path, lasso_path

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

STORAGE = pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
KINDS = ["tall", "wide", "correlated", "unscaled", "repeated", "thin"]


def problem(kind="tall"):
    random = np.random.default_rng(KINDS.index(kind))
    X = random.normal(size={"wide": (40, 300), "thin": (150, 400)}.get(kind, (120, 25)))
    if kind == "correlated":
        X = 0.05 * X + X[:, :1]
    elif kind == "unscaled":
        X = (X + 3) * np.geomspace(1e-2, 1e2, 25)
    elif kind == "repeated":
        X[:, 5:10], X[:, 10], X[:, 11], X[:, 12] = X[:, :5], X[:, 0] + X[:, 1], 0.1, 0
    elif kind == "thin":
        X = np.abs(X) * (random.random(X.shape) < 0.04)
    return X, X[:, :8] @ random.normal(size=8) + 0.3 * random.normal(size=len(X)) + 2


def weights_for(X):
    return np.random.default_rng(0).integers(0, 4, len(X)).astype(float)


def objective(X, y, coef, intercept, alpha, l1_ratio=1.0):
    penalty = l1_ratio * np.abs(coef).sum() + (1 - l1_ratio) * (coef @ coef) / 2
    return np.mean((y - X @ coef - intercept) ** 2) / 2 + alpha * penalty


def quietly(call, *args, **kwargs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return call(*args, **kwargs)


@STORAGE
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
def test_optimality_conditions_hold(kind, storage, l1_ratio):
    X, y = problem(kind)
    weights = weights_for(X)
    for alpha, positive, fit_intercept in [(0.02, False, True), (1e-4, False, False), (1e-3, True, True)]:
        model = ElasticNet(
            alpha, l1_ratio=l1_ratio, positive=positive, fit_intercept=fit_intercept, tol=1e-10
        )
        coef = model.fit(storage(X), y, weights).coef_
        residuals = weights * (y - model.predict(X)) / weights.sum()
        pull = X.T @ residuals - alpha * (1 - l1_ratio) * coef
        assert_allclose(pull[coef != 0], alpha * l1_ratio * np.sign(coef[coef != 0]), atol=1e-7)
        assert (pull if positive else np.abs(pull)).max() <= alpha * l1_ratio + 1e-7
        assert abs(residuals.sum()) < 1e-10 if fit_intercept else model.intercept_ == 0
        assert not positive or coef.min() >= 0


@STORAGE
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_a_default_path_is_no_worse_than_scikit_learns(kind, storage, l1_ratio):
    X, y = problem(kind)
    alphas, coefs, gaps = enet_path(storage(X), y, l1_ratio=l1_ratio, alphas=25)
    expected, their_coefs, _ = quietly(peer.enet_path, X, y, l1_ratio=l1_ratio, alphas=alphas)
    assert_allclose(alphas, np.abs(X.T @ y).max() / len(y) / l1_ratio * np.geomspace(1, 1e-3, 25))
    assert not coefs[:, 0].any()
    assert gaps.max() <= 1e-4 * np.mean(y**2)
    for alpha, ours, theirs in zip(expected, coefs.T, their_coefs.T, strict=True):
        assert objective(X, y, ours, 0, alpha, l1_ratio) <= objective(X, y, theirs, 0, alpha, l1_ratio) * (
            1 + 1e-7
        )


def test_stopping_short_warns_and_reports_the_true_gap():
    X, y = problem("correlated")
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = Lasso(0.01, max_iter=1).fit(X, y)
    residuals = y - model.predict(X)
    dual = residuals * min(1, 0.01 * len(y) / np.abs(X.T @ residuals).max())
    primal = objective(X, y, model.coef_, model.intercept_, 0.01)
    assert model.n_iter_ == 1
    assert_allclose(model.dual_gap_, primal - (dual @ y - dual @ dual / 2) / len(y))
    assert_allclose([model.history_[-1][key] for key in ("loss", "validation")], [primal, model.dual_gap_])
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        lasso_path(X, y, max_iter=1)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        LassoCV(max_iter=1).fit(X, y)


@STORAGE
@pytest.mark.parametrize("kind", KINDS)
def test_no_l1_penalty_gives_least_squares_and_ridge(kind, storage):
    X, y = problem(kind)
    centered, targets = X - X.mean(axis=0), y - y.mean()
    fitted = centered @ np.linalg.lstsq(centered, targets, rcond=1e-10)[0] + y.mean()
    assert_allclose(Lasso(0).fit(storage(X), y).predict(X), fitted, atol=1e-4)
    ridge = np.linalg.solve(centered.T @ centered + 0.1 * len(y) * np.eye(X.shape[1]), centered.T @ targets)
    assert_allclose(ElasticNet(0.1, l1_ratio=0).fit(storage(X), y).coef_, ridge, atol=1e-5)
    bounded = Lasso(0, positive=True, fit_intercept=False).fit(storage(X), y)
    assert_allclose(bounded.predict(X), X @ scipy.optimize.nnls(X, y, maxiter=10**5)[0], atol=1e-4)


@STORAGE
@pytest.mark.parametrize("kind", ["tall", "wide"])
@pytest.mark.parametrize(("offset", "dtype"), [(1e6, np.float32), (1.7e9, np.float64)])
def test_an_offset_changes_no_coefficient(kind, storage, offset, dtype):
    X, y = problem(kind)
    far = (X + offset).astype(dtype)
    near, weights = far - dtype(offset), weights_for(X)
    far[weights == 0] = 0
    expected = Lasso(0.05, tol=1e-9).fit(near, y, weights).coef_
    assert_allclose(Lasso(0.05, tol=1e-9).fit(storage(far), y + 1e6, weights).coef_, expected, atol=1e-6)


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_units_do_not_matter(scale):
    X, y = problem("wide")
    expected = Lasso(0.05).fit(X, y).coef_
    model = Lasso(0.05 * scale**2).fit(X * scale, y * scale, np.full(len(y), scale))
    assert_allclose(model.coef_, expected, atol=1e-5)


@pytest.mark.parametrize("model", [Lasso(1e308), Lasso(0), ElasticNet(1e308), LassoCV()], ids=repr)
def test_a_constant_target_needs_only_the_intercept(model):
    X, _ = problem()
    model.fit(X, np.full(len(X), 0.1))
    assert (model.intercept_, model.dual_gap_, model.coef_.any()) == (0.1, 0, False)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("columns", [0, [0], [0, 1, 2]])
def test_attributes_have_scikit_learns_shapes_and_types(columns, dtype):
    X, y = problem()
    X, Y = X.astype(dtype), np.c_[y, -y, X[:, 3]][:, columns].astype(dtype)
    ours, theirs = ElasticNet(0.1).fit(X, Y), peer.ElasticNet(0.1, tol=1e-6).fit(X, Y)
    for name in ("coef_", "intercept_", "dual_gap_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-3)
        assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name))
    assert ours.coef_.dtype == ours.predict(X).dtype == lasso_path(X, y)[1].dtype == dtype
    assert type(ours.n_iter_) is type(theirs.n_iter_)
    assert_array_equal(ours.sparse_coef_.toarray(), np.atleast_2d(ours.coef_))


@STORAGE
def test_starts_are_used(storage):
    X, y = problem("wide")
    model = Lasso(0.01, warm_start=True).fit(storage(X), y)
    solution = model.coef_
    assert model.n_iter_ > 0
    assert model.fit(storage(X), y).n_iter_ == 0
    assert solution.min() < 0 <= model.set_params(positive=True).fit(storage(X), y).coef_.min()
    centered = storage(X - X.mean(axis=0))
    assert lasso_path(centered, y - y.mean(), alphas=[0.01], coef_init=solution, return_n_iter=True)[3] == [0]


@STORAGE
@pytest.mark.parametrize("size", [1e15, 1e200])
def test_a_wild_start_reaches_the_same_solution(storage, size):
    X, y = problem()
    found = lasso_path(storage(X), y, alphas=[0.1], coef_init=np.full(X.shape[1], size))[1]
    assert_allclose(found, lasso_path(X, y, alphas=[0.1])[1], atol=1e-3)


def test_random_selection_follows_its_seed():
    X, y = problem("thin")
    first, again, other = (Lasso(1e-3, selection="random", random_state=s).fit(X, y).coef_ for s in (0, 0, 1))
    assert_array_equal(first, again)
    assert 0 < np.abs(X @ (first - other)).max() < 1e-3


@STORAGE
@pytest.mark.parametrize("kind", ["tall", "wide"])
@pytest.mark.parametrize("cv", [None, 7, ShuffleSplit(3, test_size=0.3, random_state=0)], ids=str)
def test_cross_validation_agrees_with_scikit_learn(kind, storage, cv):
    X, y = problem(kind)
    shared = {"cv": cv, "eps": 0.03, "tol": 1e-10, "max_iter": 10_000}
    count = "n_alphas" if SKLEARN < (1, 7) else "alphas"
    positive = SKLEARN >= (1, 9)  # some older releases ignore it in choosing their alphas
    for name, more in [("LassoCV", {}), ("ElasticNetCV", {"l1_ratio": [0.3, 0.9], "positive": positive})]:
        ours = getattr(parlearn.linear_model, name)(alphas=8, **shared, **more)
        ours.fit(storage(X), y, weights_for(X) + 1)
        theirs = getattr(peer, name)(**{count: 8}, **shared, **more).fit(X, y, weights_for(X) + 1)
        for attribute in ("alphas_", "mse_path_", "alpha_", "l1_ratio_", "coef_", "intercept_"):
            assert_alike(getattr(ours, attribute, 1), getattr(theirs, attribute, 1), atol=1e-5)


def test_folds_may_be_masks_repeats_or_groups():
    X, y = problem()
    rows, groups = np.arange(len(y)), np.arange(len(y)) % 4
    drawn = np.r_[rows[:80], rows[:30]]
    model = LassoCV(alphas=[0.01, 0.1], cv=[(drawn, rows >= 80)], tol=1e-10).fit(X, y)
    errors = [
        np.mean((Lasso(a, tol=1e-10).fit(X[drawn], y[drawn]).predict(X) - y)[80:] ** 2) for a in (0.1, 0.01)
    ]
    assert_allclose(model.mse_path_, errors)
    expected = LassoCV(cv=GroupKFold(4).split(X, y, groups)).fit(X, y).mse_path_
    for routing in (False, True):
        with sklearn.config_context(enable_metadata_routing=routing):
            assert_array_equal(LassoCV(cv=GroupKFold(4)).fit(X, y, groups=groups).mse_path_, expected)


@pytest.mark.parametrize("grid", [{"alphas": 7}, {"n_alphas": 7}, {"n_alphas": 7, "alphas": None}])
def test_both_names_give_the_size_of_the_grid(grid):
    X, y = problem()
    assert len(LassoCV(**grid).fit(X, y).alphas_) == len(LassoCV.path(X, y, **grid)[0]) == 7


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Lasso(-1), "alpha"),
        (Lasso(selection="best"), "selection"),
        (ElasticNet(l1_ratio=2), "l1_ratio"),
        (ElasticNetCV(l1_ratio=[0.5, 2]), "l1_ratio"),
        (ElasticNetCV(l1_ratio=0), "list of alphas"),
        (LassoCV(alphas=[1, np.nan]), "alphas"),
        (LassoCV(alphas=[]), "alphas"),
        (LassoCV(alphas=5, n_alphas=6), "disagree"),
        (LassoCV(cv=121), "n_samples=120"),
        (LassoCV(cv=[]), "no folds"),
        (LassoCV(cv=[([0, 1], [120])]), "cv"),
        (LassoCV(cv=[([], [1])]), "training rows of fold 0"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*problem())


@pytest.mark.parametrize("call", [lasso_path, LassoCV().fit])
def test_the_multi_task_penalty_is_refused(call):
    X, y = problem()
    with pytest.raises(ValueError, match="several columns"):
        call(X, np.c_[y, y])


def test_a_search_is_saved_whole(tmp_path):
    X, y = problem()
    model = ElasticNetCV(
        l1_ratio=[0.5, 1], alphas=np.array([0.1, 0.01]), cv=KFold(3), precompute=X.T @ X
    ).fit(X, y)
    model.save(tmp_path / "model")
    loaded = parlearn.load(tmp_path / "model")
    assert (loaded.alphas_.shape, loaded.mse_path_.shape) == ((2,), (2, 2, 3))
    for name in ("alphas_", "mse_path_", "alpha_", "l1_ratio_", "coef_"):
        assert_array_equal(getattr(loaded, name), getattr(model, name))
    with pytest.raises(ValueError, match="cv"):
        loaded.fit(X, y)


def test_a_search_over_ranges_is_saved(tmp_path):
    X, y = problem()
    folds = [(range(80), range(80, 120)), (range(40, 120), np.arange(120) < 40)]
    model = ElasticNetCV(l1_ratio=np.array(0.5), alphas=range(1, 4), cv=folds).fit(X, y)
    model.save(tmp_path / "model")
    assert_array_equal(parlearn.load(tmp_path / "model").fit(X, y).mse_path_, model.mse_path_)


@pytest.mark.parametrize("model", [Lasso(1e-5), LassoCV(cv=3)], ids=repr)
def test_ctrl_c_stops_a_hard_fit(model):
    random = np.random.default_rng(0)
    X = random.random((2500, 4000), np.float32)
    check_ctrl_c_stops(lambda: model.fit(X, random.random(2500)))


@pytest.mark.parametrize("kind", [LassoCV, ElasticNetCV])
@pytest.mark.parametrize(
    "spreads", [np.geomspace(0.1, 3e4, 6), [3e4, *[0.1] * 5], [1e4, 1e4, 1, 1, 1e-4, 1e-4]]
)
@STORAGE
def test_a_default_grid_reaches_columns_in_small_units(kind, spreads, storage):
    random = np.random.default_rng(0)
    Z = random.normal(size=(500, 6))
    X, y = storage(Z * spreads), Z.sum(axis=1) + 0.3 * random.normal(size=500)
    model = kind().fit(X, y)
    assert model.score(X, y) > 0.97
    assert model.mse_path_.shape == (100, 5)
    pinned = kind(eps=1e-2).fit(X, y)
    assert pinned.alphas_[-1] == pytest.approx(1e-2 * pinned.alphas_[0])
    assert len(kind(alphas=model.alphas_[:3]).fit(X, y).alphas_) == 3


def test_a_default_grid_that_is_long_enough_stays():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 30))
    alphas = LassoCV().fit(X, X[:, :4].sum(axis=1) + random.normal(size=200)).alphas_
    assert alphas[-1] == pytest.approx(1e-3 * alphas[0])
