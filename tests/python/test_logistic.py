"""LogisticRegression against scikit-learn's optimum, and on the data that stops it short."""

import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from references import SKLEARN
from scipy.special import logsumexp
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression as Peer
from sklearn.multiclass import OneVsRestClassifier
from threadpoolctl import threadpool_limits

import parlearn
from parlearn.linear_model import LogisticRegression

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def problem(n_classes, n_rows=200, n_features=8):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, n_features))
    noisy = X[:, :4] @ random.normal(size=(4, n_classes)) + random.gumbel(size=(n_rows, n_classes))
    return X, noisy.argmax(axis=1)


def wide_problem():
    X = sp.random_array((150, 30_000), density=0.004, format="csr", random_state=np.random.default_rng(0))
    return X, np.arange(150) % 4


def objective(model, X, y):
    coef = model.coef_.astype(float)
    scores = X @ coef.T + model.intercept_
    scores = np.c_[np.zeros(len(y)), scores] if len(coef) == 1 else scores
    loss = np.sum(logsumexp(scores, axis=1) - scores[np.arange(len(y)), y])
    penalty = model.l1_ratio * np.abs(coef).sum() + (1 - model.l1_ratio) * np.sum(coef**2) / 2
    return (loss + penalty / model.C) / len(y)


def peer_fit(X, y, weights=None, **settings):
    if SKLEARN < (1, 8):  # the ratio alone did not choose the penalty
        settings["penalty"] = {0: "l2", 1: "l1"}.get(settings.setdefault("l1_ratio", 0), "elasticnet")
    if SKLEARN < (1, 7) and settings.get("class_weight") == "balanced":  # it ignored the rows' weights
        totals = np.bincount(y, weights)
        settings["class_weight"] = dict(enumerate(totals.mean() / totals))
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.simplefilter("ignore")
        return Peer(**settings).fit(X, y, weights)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"C": np.inf},
        {"fit_intercept": False, "class_weight": {1: 3}},
        {"C": 0.1, "l1_ratio": 1, "solver": "saga"},
        {"C": 0.1, "l1_ratio": 0.5, "solver": "saga", "class_weight": "balanced"},
    ],
    ids=str,
)
def test_the_optimum_is_scikit_learns(settings, storage, n_classes):
    X, y = problem(n_classes)
    weights = np.random.default_rng(1).random(len(y)) * (np.arange(len(y)) % 7 > 0)
    model = LogisticRegression(**settings).fit(storage(X), y, weights)
    peer = peer_fit(X, y, weights, tol=1e-10, max_iter=2000, random_state=0, **settings)
    assert_allclose(model.coef_, peer.coef_, atol=3e-4)
    assert_array_equal(model.coef_ == 0, peer.coef_ == 0)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-4)
    assert (model.intercept_.shape, model.n_iter_.shape) == (peer.intercept_.shape, peer.n_iter_.shape)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_liblinear_keeps_its_penalised_intercept(l1_ratio):
    X, y = problem(2)
    settings = {"solver": "liblinear", "intercept_scaling": 2, "C": 0.2, "l1_ratio": l1_ratio}
    settings |= {"class_weight": {0: 4}, "random_state": 0}
    model, peer = LogisticRegression(**settings).fit(X + 1, y), peer_fit(X + 1, y, tol=1e-9, **settings)
    assert_allclose(np.c_[model.coef_, model.intercept_], np.c_[peer.coef_, peer.intercept_], atol=1e-4)


@pytest.mark.parametrize("settings", [{"multi_class": "ovr"}, {"solver": "liblinear"}], ids=str)
def test_each_class_can_be_fitted_against_the_rest(settings):
    X, y = problem(3)
    model = LogisticRegression(**settings).fit(X, y)
    peer = OneVsRestClassifier(Peer(solver=model.solver, tol=1e-9)).fit(X, y)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-4)
    assert model.n_iter_.shape == (3,)


def test_a_softmax_of_two_classes_has_half_the_penalty():
    X, y = problem(2)
    model, plain = LogisticRegression(multi_class="multinomial").fit(X, y), LogisticRegression(C=2).fit(X, y)
    assert_allclose(2 * model.coef_, plain.coef_)
    assert_allclose(model.predict_proba(X), plain.predict_proba(X))


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_gap_bounds_the_error_after_any_number_of_steps(l1_ratio, n_classes):
    X, y = problem(n_classes)
    X = X * 3 + 5
    best = LogisticRegression(l1_ratio=l1_ratio, tol=1e-9).fit(X, y)
    assert 0 <= best.dual_gap_ < 1e-8
    for max_iter in range(3):
        with pytest.warns(ConvergenceWarning, match="max_iter"):
            model = LogisticRegression(l1_ratio=l1_ratio, max_iter=max_iter).fit(X, y)
        assert model.n_iter_ == [max_iter]
        assert 0 < objective(model, X, y) - objective(best, X, y) <= model.dual_gap_
    assert best.history_[-1]["loss"] == pytest.approx(objective(best, X, y), rel=1e-12)
    assert np.all(np.diff([step["loss"] for step in best.history_]) <= 1e-12)


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("load", [datasets.load_breast_cancer, datasets.load_wine, datasets.load_digits])
def test_unscaled_data_converges(load, l1_ratio):
    X, y = load(return_X_y=True)
    X, y = X[:600], y[:600]
    model = LogisticRegression(l1_ratio=l1_ratio).fit(X, y)
    assert model.dual_gap_ <= 1e-4 * objective(model, X, y)
    if l1_ratio == 0:
        assert objective(model, X, y) <= objective(peer_fit(X, y), X, y)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_units_offsets_and_repeats_change_no_unpenalised_probability(storage):
    X, y = problem(3)
    awkward = np.c_[X * np.logspace(-8, 8, 8), X[:, 0], np.full(len(y), 0.1)]
    awkward[:, 4] += 1e6
    model = LogisticRegression(C=np.inf).fit(storage(awkward), y)
    expected = LogisticRegression(C=np.inf).fit(X, y).predict_proba(X)
    assert_allclose(model.predict_proba(awkward), expected, atol=1e-5)
    assert np.isnan(model.dual_gap_)


@pytest.mark.parametrize("C", [np.inf, 1e12])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_separable_classes_end_finitely(C, n_classes):
    y = np.arange(60) % n_classes
    X = np.random.default_rng(0).random((60, 3)) + 2 * np.eye(3)[y]
    model = LogisticRegression(C=C).fit(X, y)
    assert np.abs(model.coef_).max() < 100
    assert model.predict_proba(X)[np.arange(60), y].min() > 0.9999
    far = model.predict_log_proba(1000 * X)
    assert np.isfinite(far).all()
    assert far.min() < -800


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("settings", [{"C": 100, "l1_ratio": 1}, {"C": np.inf}], ids=str)
def test_a_singular_hessian_stops_no_fit(settings, seed):
    X, y = np.random.default_rng(seed).standard_cauchy((12, 40)) + 1e4, np.arange(12) % (2 + seed)
    assert_array_equal(LogisticRegression(**settings).fit(sp.csr_array(X), y).predict(X), y)


def test_a_class_without_weight_is_never_predicted():
    X, y = problem(3)
    model = LogisticRegression(class_weight={0: 0}).fit(X, y)
    assert model.predict_proba(X)[:, 0].max() < 1e-9


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_span_of_the_rows_holds_the_same_optimum(fit_intercept):
    X, y = wide_problem()
    model = LogisticRegression(C=10, fit_intercept=fit_intercept, warm_start=True).fit(X, y)
    assert model.solver_ == "newton-cg-rows"
    first, gap = objective(model, X, y), model.dual_gap_
    assert first == pytest.approx(model.history_[-1]["loss"], rel=1e-10)
    assert model.set_params(tol=1e-10).fit(X, y).solver_ == "newton-cg"
    assert -1e-14 <= first - objective(model, X, y) <= gap + 1e-14 < 1e-4 * first


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_warm_start_continues(l1_ratio):
    X, y = problem(3)
    model = LogisticRegression(l1_ratio=l1_ratio, warm_start=True).fit(X + 100, y)
    cold, steps = model.coef_.copy(), model.n_iter_[0]
    assert model.fit(X + 100, y).n_iter_[0] == 1 < steps
    model.coef_ = model.coef_ * 1e6
    assert_allclose(model.fit(X + 100, y).coef_, cold, atol=1e-4)


@pytest.mark.parametrize(("storage", "l1_ratio"), [(np.float32, 0), (sp.csr_array, 0), (np.float32, 1)])
def test_sampled_blocks_and_float_products_give_the_same_bits_on_any_threads(storage, l1_ratio):
    X, y = problem(3, 4000, 140)
    X = storage(np.cumsum(X, axis=1) * (np.abs(X) > (1.5 if storage is sp.csr_array else 0)))
    serial = LogisticRegression(C=0.01, l1_ratio=l1_ratio, n_jobs=1).fit(X, y)
    assert serial.dual_gap_ < 1e-4
    assert serial.coef_.dtype == serial.predict_proba(X).dtype == X.dtype
    for n_jobs in (3, 16):
        assert_array_equal(
            LogisticRegression(C=0.01, l1_ratio=l1_ratio, n_jobs=n_jobs).fit(X, y).coef_, serial.coef_
        )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"penalty": "l1"}, {"l1_ratio": 1}),
        ({"penalty": "l2", "l1_ratio": None, "dual": True, "solver": "sag"}, {}),
        ({"penalty": "elasticnet", "l1_ratio": 0.3}, {"l1_ratio": 0.3}),
        ({"penalty": None}, {"C": np.inf}),
    ],
    ids=str,
)
def test_penalty_means_what_it_did(old, new, tmp_path):
    X, y = problem(3)
    model = LogisticRegression(**new).fit(X, y)
    assert_array_equal(LogisticRegression(**old).fit(X, y).coef_, model.coef_)
    model.save(tmp_path / "model")
    assert parlearn.load(tmp_path / "model").get_params() == model.get_params()


@pytest.mark.parametrize(
    ("settings", "name"),
    [({"penalty": None, "C": 2}, "C=2"), ({"penalty": "l2", "l1_ratio": 0.5}, "l1_ratio")],
)
def test_an_overridden_argument_is_named(settings, name):
    with pytest.warns(UserWarning, match=name):
        LogisticRegression(**settings).fit(*problem(2))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"C": 0}, "C must"),
        ({"l1_ratio": 1.5}, "l1_ratio"),
        ({"penalty": "l3"}, "penalty"),
        ({"penalty": "elasticnet", "l1_ratio": None}, "l1_ratio"),
        ({"intercept_scaling": 0}, "intercept_scaling"),
        ({"solver": "adam"}, "solver"),
        ({"solver": "dso", "l1_ratio": 1}, "L2"),
        ({"solver": "liblinear", "multi_class": "multinomial"}, "multi_class"),
    ],
    ids=str,
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression(**settings).fit(*problem(2))


def test_dso_approaches_the_optimum_within_its_gap():
    X, y = problem(2)
    model = LogisticRegression(C=0.05, solver="dso", tol=1e-2, random_state=0, warm_start=True).fit(X, y)
    error = objective(model, X, y) - objective(LogisticRegression(C=0.05).fit(X, y), X, y)
    assert model.solver_ == "dso"
    assert 0 <= error <= model.dual_gap_ == model.history_[-1]["validation"] < 1e-2
    with pytest.raises(ValueError, match="warm_start"):
        model.fit(X, y)


@pytest.mark.parametrize("solver", ["auto", "dso"])
def test_the_progress_bar_shows_the_documented_objective(solver, capsys):
    X, y = problem(2)
    model = LogisticRegression(C=0.05, solver=solver, tol=1e-2, random_state=0, verbose=1).fit(X, y)
    assert f"loss {objective(model, X, y):.4g}, gap {model.dual_gap_:.4g}" in capsys.readouterr().err


def test_dso_warns_that_it_fits_no_softmax():
    X, y = problem(3)
    settings = {"C": 0.05, "solver": "dso", "tol": 1e-2, "random_state": 0}
    with pytest.warns(UserWarning, match="against the rest"):
        model = LogisticRegression(**settings).fit(X, y)
    assert_array_equal(model.coef_, LogisticRegression(multi_class="ovr", **settings).fit(X, y).coef_)
    exact = LogisticRegression(C=0.05, multi_class="ovr").fit(X, y)
    assert_allclose(model.predict_proba(X), exact.predict_proba(X), atol=0.1)


def test_this_and_linear_svc_on_three_ranks(launch, tmp_path):
    job = Path(__file__).with_name("classifiers_job.py")
    command = [*launch(3), sys.executable, "-m", "mpi4py", job, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    assert "passed on 3 ranks" in done.stdout


@pytest.mark.parametrize("n_classes", [2, 3])
def test_tall_fits_from_sampled_hessians_reach_the_optimum(n_classes):
    X, y = problem(n_classes, 80_000, 6)
    X[:, 4] = np.arange(len(X)) % 20_000 == 7  # four rows, which a uniform sample would miss
    X[:, 5] = X[:, 0] + 1e-2 * X[:, 5]
    model = LogisticRegression(n_jobs=1).fit(X, y)
    best = peer_fit(X, y, solver="newton-cg", tol=1e-11)
    assert objective(model, X, y) <= objective(best, X, y) * (1 + 1e-8)
    assert_array_equal(model.coef_, LogisticRegression(n_jobs=3).fit(X, y).coef_)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_empty_columns_change_nothing(n_classes, fit_intercept):
    X, y = problem(n_classes)
    X[:, 7] = 2
    spread = np.zeros((len(X), 800))
    spread[:, 3::100] = X
    narrow, wide = (LogisticRegression(fit_intercept=fit_intercept) for _ in range(2))
    narrow.fit(X, y)
    wide.fit(sp.csr_array(spread), y)
    assert_allclose(wide.coef_[:, 3::100], narrow.coef_, atol=1e-5)
    assert_allclose(wide.intercept_, narrow.intercept_, atol=1e-5)
    assert np.count_nonzero(wide.coef_) == np.count_nonzero(narrow.coef_)
