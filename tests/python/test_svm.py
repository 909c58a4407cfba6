"""LinearSVC beside scikit-learn's optimum, and on data that slows other solvers."""

import lzma
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from references import SKLEARN
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning

from parlearn.linear_model import LogisticRegression
from parlearn.svm import LinearSVC

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
OBJECTIVES = {"squared": {}, "hinge": {"loss": "hinge"}, "l1": {"penalty": "l1"}}


def problem(n_rows=120, n_cols=8, n_classes=3):
    return datasets.make_classification(n_rows, n_cols, n_informative=5, n_classes=n_classes, random_state=0)


def objective(model, X, y):
    scores = X @ model.coef_.T + model.intercept_
    margins = np.where(y[:, None] == model.classes_[-scores.shape[1] :], scores, -scores)
    losses = np.maximum(0, 1 - margins) ** (1 if model.loss == "hinge" else 2)
    weights = np.append(model.coef_, model.intercept_)
    return model.C * losses.sum() + (abs(weights).sum() if model.penalty == "l1" else weights @ weights / 2)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    ("name", "solver"),
    [(name, solver) for name in ("squared", "hinge") for solver in ("dcd", "newton", "dso")]
    + [("l1", "auto")],
)
def test_weights_and_the_intercept_mean_what_they_do_in_scikit_learn(name, solver, store, n_classes):
    X, y = problem(n_classes=n_classes)
    weights = np.random.default_rng(0).random(len(y)) * (np.arange(len(y)) % 7 > 0)
    settings = {"C": 0.1, "intercept_scaling": 3, "tol": 1e-7, "max_iter": 100_000, "random_state": 0}
    settings |= OBJECTIVES[name] | {"class_weight": {0: 3} if store is np.asarray else "balanced"}
    ours = LinearSVC(solver=solver, **settings).fit(store(X), y, weights)
    if settings["class_weight"] == "balanced" and SKLEARN < (1, 7):  # which counted rows, not their weights
        settings["class_weight"] = dict(enumerate(weights.sum() / n_classes / np.bincount(y, weights)))
    theirs = sklearn.svm.LinearSVC(**settings).fit(X, y, weights)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=3e-3)


def awkward(name):
    X, y = problem(*{"wide": (60, 400), "wide and unscaled": (60, 400)}.get(name, (200, 10)))
    if "unscaled" in name:
        X = (X + 3) * np.logspace(-3, 3, X.shape[1])
    if name == "offset":
        X += 1e3
    if name == "timestamps":
        X[:, 0] = 1.7e9 + 1e6 * X[:, 0]
    if name == "sparse":
        X, y = sp.random(1500, 1500, 0.005, "csr", random_state=np.random.default_rng(0)), np.arange(1500) % 2
    return X, np.minimum(y, np.arange(len(y)) < 8) if name == "imbalanced" else y


@pytest.mark.parametrize("name", OBJECTIVES)
@pytest.mark.parametrize(
    "data", ["unscaled", "offset", "timestamps", "imbalanced", "wide", "wide and unscaled", "sparse"]
)
def test_the_default_objective_is_no_worse(data, name):
    X, y = awkward(data)
    model = LinearSVC(random_state=0, **OBJECTIVES[name]).fit(X, y)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        theirs = sklearn.svm.LinearSVC(random_state=0, max_iter=300, **OBJECTIVES[name]).fit(X, y)
    assert objective(model, X, y) <= objective(theirs, X, y) * (1 + 1e-6)


@pytest.mark.parametrize("solver", ["dcd", "newton", "dso"])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_a_fit_that_is_cut_short_warns_and_its_gap_bounds_its_error(solver, loss):
    X, y = problem(n_classes=2)
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        model = LinearSVC(loss=loss, solver=solver, max_iter=2, random_state=0).fit(X, y)
    assert 0 < objective(model, X, y) - objective(LinearSVC(loss=loss).fit(X, y), X, y) <= model.dual_gap_
    assert (model.n_iter_, model.solver_) == (2, solver)
    assert model.history_[-1]["loss"] == pytest.approx(objective(model, X, y))
    assert model.history_[-1]["validation"] == model.dual_gap_


@pytest.mark.parametrize("solver", ["dcd", "newton", "dso"])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_empty_rows_and_columns_without_an_intercept(solver, loss):
    X = sp.csr_array(np.array([[0, 0], [2, 0], [0, 0], [-2, 0]], np.float32))
    model = LinearSVC(loss=loss, solver=solver, fit_intercept=False, tol=1e-8).fit(X, [0, 1, 1, 0])
    assert_allclose(model.coef_, [[0.5 if loss == "hinge" else 8 / 17, 0]], atol=1e-3)
    assert (model.intercept_, model.coef_.dtype) == (0.0, np.float64)
    assert not LinearSVC(loss=loss, solver=solver).fit(sp.csr_array((4, 2)), [0, 1, 1, 0]).coef_.any()


def test_l1_goes_on_past_the_tolerance():
    X, y = datasets.make_classification(10_000, 50, random_state=0)
    model = LinearSVC("l1", tol=0.01).fit(X, y)
    assert model.dual_gap_ <= 1e-4 * objective(model, X, y)


def test_l1_has_exact_zeros_and_the_same_bits_on_any_threads():
    X, y = problem(300, 60)
    fits = [LinearSVC("l1", C=0.02, n_jobs=n_jobs).fit(X, y).coef_ for n_jobs in (1, 2, 16)]
    assert 0 < np.count_nonzero(fits[0]) < fits[0].size / 2
    assert_array_equal(fits[1:], fits[:-1])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"multi_class": "crammer_singer"}, "crammer_singer"),
        ({"penalty": "l1", "loss": "hinge"}, "squared_hinge"),
        ({"penalty": "l1", "solver": "dso"}, "needs penalty='l2'"),
        ({"loss": "log"}, "loss must be"),
        ({"C": 0}, "C must be"),
        ({"tol": 0}, "tol"),
        ({"intercept_scaling": -1}, "intercept_scaling"),
    ],
)
def test_refusals_name_the_argument(settings, message):
    with pytest.raises(ValueError, match=message):
        LinearSVC(**settings).fit(*problem())


@pytest.mark.parametrize("model", [LinearSVC(loss="hinge", max_iter=100), LogisticRegression()], ids=str)
def test_dso_is_as_accurate_as_the_optimum_on_a9a(model, data_dir):
    with lzma.open(data_dir / "a9a" / "a9a.t.xz") as file:
        X, y = datasets.load_svmlight_file(file)
    exact = model.set_params(C=0.3, solver="auto").fit(X[::2], y[::2]).score(X[1::2], y[1::2])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.set_params(solver="dso", random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) == pytest.approx(exact, abs=0.005)


def test_tall_one_hot_data_goes_straight_to_newtons_method():
    random = np.random.default_rng(0)
    columns = random.integers(150, size=(5000, 8)) + 150 * np.arange(8)
    X = sp.csr_matrix((np.ones(columns.size), columns.ravel(), np.arange(0, columns.size + 1, 8)))
    y = X @ random.normal(size=X.shape[1]) + random.normal(size=5000) > 0
    model = LinearSVC().fit(X, y)
    assert model.solver_ == "newton"
    best = sklearn.svm.LinearSVC(dual=False, tol=1e-8).fit(X, y)
    assert objective(model, X, y) <= objective(best, X, y) * (1 + 1e-9)
