"""LogisticRegressionCV against a plain loop over folds, and on features that its first grid does not suit."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, StratifiedKFold

import parlearn
from parlearn.linear_model import LogisticRegression, LogisticRegressionCV

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def problem(n_classes, n_rows=203, n_features=8):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, n_features))
    noisy = X[:, :4] @ random.normal(size=(4, n_classes)) + random.gumbel(size=(n_rows, n_classes))
    return X, np.array(list("dcba"))[noisy.argmax(axis=1)]


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    ("scoring", "storage", "settings"),
    [
        ("accuracy", np.asarray, {}),
        ("neg_log_loss", sp.csr_array, {"class_weight": {"c": 2}}),
        ("neg_log_loss", np.asarray, {"solver": "liblinear"}),
        ("f1_macro", sp.csr_array, {"fit_intercept": False}),
    ],
)
def test_it_is_a_loop_over_folds(n_classes, scoring, storage, settings):
    X, y = problem(n_classes)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    Cs, ratios, settings = [0.05, 0.5, 50], [0, 0.5, 1], settings | {"tol": 1e-10}
    search = LogisticRegressionCV(
        Cs=Cs, l1_ratios=ratios, cv=3, scoring=scoring, use_legacy_attributes=False, **settings
    ).fit(storage(X), y, weights)
    folds = list(StratifiedKFold(3).split(X, y))
    for fold, ratio, C in np.ndindex(3, 3, 3):
        train, test = folds[fold]
        model = LogisticRegression(C=Cs[C], l1_ratio=ratios[ratio], **settings)
        model.fit(X[train], y[train], weights[train])
        score = get_scorer(scoring)(model, X[test], y[test], sample_weight=weights[test])
        assert search.scores_[fold, ratio, C] == pytest.approx(score, abs=1e-5)
        if ratios[ratio] < 1:  # a softmax's L1 optimum need not be unique
            assert_allclose(search.coefs_paths_[fold, ratio, C, :, :8], model.coef_, atol=1e-4)
    means = search.scores_.mean(axis=0)
    assert means[ratios.index(search.l1_ratio_), Cs.index(search.C_)] == pytest.approx(means.max())
    final = LogisticRegression(C=search.C_, l1_ratio=search.l1_ratio_, **settings).fit(X, y, weights)
    assert_allclose(search.predict_proba(X), final.predict_proba(X), atol=1e-5)
    assert search.score(X, y) == pytest.approx(get_scorer(scoring)(final, X, y), abs=1e-5)


@pytest.mark.parametrize("l1_ratios", [None, [1]])
@pytest.mark.parametrize("unit", [1e-7, 1e-4])
def test_the_default_grid_grows_to_suit_small_features(unit, l1_ratios):
    X, y = problem(3)
    search = LogisticRegressionCV(l1_ratios=l1_ratios)
    usual = search.fit(X, y).score(X, y)
    assert len(search.Cs_) <= 12
    assert search.fit(X * unit, y).score(X * unit, y) > usual - 0.03
    assert_allclose(np.diff(np.log10(search.Cs_)), 8 / 9)


@pytest.mark.parametrize("unit", [1e3, 1e5])
def test_the_default_grid_grows_to_suit_large_features(unit):
    X, y = problem(2, n_rows=120, n_features=60)
    search = LogisticRegressionCV(scoring="neg_log_loss", use_legacy_attributes=False)
    usual = search.fit(X, y).scores_.mean(axis=0).max()
    assert search.fit(X * unit, y).scores_.mean(axis=0).max() > usual - 0.03
    assert len(search.set_params(Cs=10).fit(X * unit, y).Cs_) == 10


def test_a_tie_in_accuracy_goes_to_the_better_probabilities():
    random = np.random.default_rng(0)
    X = random.choice([-1.0, 1.0], (2000, 1))
    y = random.random(2000) < np.where(X[:, 0] > 0, 0.3, 0.02)
    search = LogisticRegressionCV().fit(X, y)
    assert np.ptp(search.scores_[True], axis=1).max() == 0
    assert_allclose(search.predict_proba([[-1], [1]])[:, 1], [0.02, 0.3], atol=0.02)


def test_without_refit_the_best_of_each_fold_are_averaged():
    X, y = problem(3)
    groups = np.arange(len(y)) % 7
    search = LogisticRegressionCV(Cs=6, cv=GroupKFold(3), scoring="neg_log_loss", refit=False)
    search.fit(X, y, groups=groups)
    best = search.scores_["b"].argmax(axis=1)
    assert_allclose(search.C_, [search.Cs_[best].mean()] * 3)
    for place, name in enumerate(search.classes_):
        mean = search.coefs_paths_[name][range(3), best].mean(axis=0)
        assert_allclose([*search.coef_[place], search.intercept_[place]], mean)


def test_a_class_with_one_row_spoils_nothing():
    X, y = problem(3)
    y[0] = "a"
    search = LogisticRegressionCV(scoring="neg_log_loss").fit(X, y)
    assert np.isfinite(search.scores_["a"]).all()
    assert np.mean(search.predict(X) == y) > LogisticRegression().fit(X, y).score(X, y) - 0.03


@pytest.mark.parametrize("refit", [True, False])
def test_an_unconverged_choice_warns(refit):
    with pytest.warns(ConvergenceWarning, match="max_iter=1 at the chosen C=100,"):
        LogisticRegressionCV(Cs=[100], max_iter=1, refit=refit).fit(*problem(3))


def test_threads_and_files_keep_the_bits(tmp_path):
    X, y = problem(3, n_rows=3000)
    one, three = (LogisticRegressionCV(Cs=[0.1, np.inf], n_jobs=count).fit(X, y) for count in (1, 3))
    three.save(tmp_path / "model")
    for other in (three, parlearn.load(tmp_path / "model")):
        assert_array_equal(other.coefs_paths_["c"], one.coefs_paths_["c"])
        assert_array_equal(other.predict_proba(X), one.predict_proba(X))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"Cs": [1, 0]}, "Cs must be above 0"),
        ({"Cs": 0}, "Cs must be"),
        ({"l1_ratios": [0, 2]}, "l1_ratios must be"),
        ({"penalty": "elasticnet"}, "needs l1_ratios"),
        ({"cv": 1}, "cv must be"),
        ({"cv": 1000}, "needs as many samples"),
        ({"solver": "dso"}, "no warm start"),
        ({"scoring": "best"}, "scoring"),
        ({"scoring": lambda model, X, y: float("no score")}, "no score"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegressionCV(**settings).fit(*problem(2))


@pytest.mark.parametrize(("n_rows", "n_features", "max_iter"), [(40_000, 20, 100), (3000, 400, 20)])
def test_on_large_data_the_best_score_is_that_of_a_converged_fit(n_rows, n_features, max_iter):
    X, y = problem(4, n_rows, n_features)
    X[:, 1:] += 2 * X[:, :-1]
    train, test = np.split(np.arange(n_rows), [n_rows * 4 // 5])
    search = LogisticRegressionCV(
        Cs=6, cv=[(train, test)], scoring="neg_log_loss", max_iter=max_iter, use_legacy_attributes=False
    ).fit(X, y)
    models = [LogisticRegression(C=C).fit(X[train], y[train]) for C in search.Cs_]
    scores = [get_scorer("neg_log_loss")(model, X[test], y[test]) for model in models]
    assert search.scores_.max() == pytest.approx(max(scores), abs=5e-4)
