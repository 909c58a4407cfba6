"""RidgeCV and the ridge classifiers, against fits that really leave a row out, and scikit-learn."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.linear_model as peer
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_score
from threadpoolctl import threadpool_limits

import parlearn
from parlearn.linear_model import Ridge, RidgeClassifier, RidgeClassifierCV, RidgeCV

ALPHAS = [30.0, 0.01, 1.0]


@pytest.fixture(autouse=True, scope="module")
def _one_blas_thread():
    with threadpool_limits(1, "blas"):
        yield


def problem(n_rows=60, n_features=8):
    random = np.random.default_rng(n_rows + n_features)
    X = random.normal(size=(n_rows, n_features)) + 0.5
    y = X @ random.normal(size=(n_features, 3)) + random.normal(size=(n_rows, 3)) * [0.1, 2, 20]
    return X, y, random.integers(0, 4, n_rows).astype(float)


def left_out_errors(X, y, weights, alpha, fit_intercept):
    design = np.c_[X, np.ones(len(X))] if fit_intercept else X
    penalty = np.sqrt(alpha) * np.eye(X.shape[1], design.shape[1])
    sizes = np.linalg.norm(np.r_[design, penalty], axis=0)
    errors = np.empty_like(y)
    for row in range(len(X)):
        roots = np.sqrt(weights * (np.arange(len(X)) != row))[:, None]
        sides = np.r_[roots * y, np.zeros((X.shape[1], y.shape[1]))]
        coef = np.linalg.lstsq(np.r_[roots * design, penalty] / sizes, sides, rcond=None)[0]
        errors[row] = y[row] - design[row] / sizes @ coef
    return errors


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    ("shape", "spread"), [((60, 8), 0), ((20, 50), 0), ((21, 20), 0), ((70, 90), 0), ((60, 8), 6)]
)
def test_errors_are_those_of_leaving_each_row_out(shape, spread, fit_intercept, storage):
    X, y, weights = problem(*shape)
    X *= np.logspace(-spread / 2, spread, shape[1])
    model = RidgeCV(ALPHAS, fit_intercept=fit_intercept, store_cv_results=True).fit(storage(X), y, weights)
    errors = np.stack([left_out_errors(X, y, weights, alpha, fit_intercept) for alpha in ALPHAS], axis=2)
    expected = weights[:, None, None] * errors**2
    assert_allclose(model.cv_results_, expected, rtol=1e-6, atol=1e-9)
    means = expected.mean(axis=(0, 1))
    assert (model.alpha_, model.best_score_) == (ALPHAS[means.argmin()], pytest.approx(-means.min()))
    refit = Ridge(model.alpha_, fit_intercept=fit_intercept).fit(X, y, weights)
    assert_allclose(model.predict(X), refit.predict(X), atol=1e-7)


@pytest.mark.parametrize(
    "settings",
    [
        {"alpha_per_target": True},
        {"alpha_per_target": True, "scoring": "r2"},
        {"scoring": "neg_mean_absolute_error"},
        {"cv": 4},
    ],
)
def test_choices_are_scikit_learns(settings):
    X, y, _ = problem()
    ours, theirs = (kind(ALPHAS, **settings).fit(X, y) for kind in (RidgeCV, peer.RidgeCV))
    for name in ("alpha_", "best_score_", "coef_", "intercept_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-8)


def test_folds_of_one_row_are_scored_by_their_squared_error():
    X, y, _ = problem(20, 4)
    assert RidgeCV(ALPHAS, cv=20).fit(X, y).best_score_ == pytest.approx(
        RidgeCV(ALPHAS).fit(X, y).best_score_
    )


def test_wide_data_with_repeated_rows_survives_a_vanishing_alpha():
    X, y, _ = problem(20, 50)
    X, y = np.tile(X, (2, 1)), np.tile(y, (2, 1))
    model = RidgeCV([1e-30, 1e-6, 1e3], store_cv_results=True).fit(X, y)
    assert model.cv_results_[..., :2].max() < 1e-6  # a row's twin gives its target
    assert_allclose(model.predict(X), y, atol=1e-4)


def test_groups_reach_the_splitter():
    X, y, _ = problem()
    groups, folds = np.arange(60) % 7, GroupKFold(3)
    scores = [cross_val_score(peer.Ridge(alpha), X, y, groups=groups, cv=folds).mean() for alpha in ALPHAS]
    assert RidgeCV(ALPHAS, cv=folds).fit(X, y, groups=groups).best_score_ == pytest.approx(max(scores))


@pytest.mark.parametrize("cv", [None, 3])
@pytest.mark.parametrize("unit", [1e-5, 1, 1e5])
def test_the_default_grid_suits_any_units(unit, cv):
    X, y, _ = problem(60, 40)
    best = RidgeCV(10.0 ** np.arange(-6, 7), cv=cv).fit(X, y[:, 1] + y[:, 2] / 8)
    model = RidgeCV(cv=cv).fit(X * unit, y[:, 1] + y[:, 2] / 8)
    assert model.best_score_ == pytest.approx(best.best_score_, rel=2e-3)
    assert model.alpha_ in model.alphas_


@pytest.mark.parametrize("class_weight", [None, "balanced", {"a": 3}])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("RidgeClassifier", {}),
        ("RidgeClassifierCV", {"alphas": ALPHAS}),
        ("RidgeClassifierCV", {"alphas": ALPHAS, "cv": 3}),
    ],
)
def test_classifiers_are_scikit_learns(name, settings, n_classes, class_weight):
    X, y, _ = problem()
    labels = np.array(list("abc"))[y[:, :n_classes].argmax(axis=1)]
    ours, theirs = (
        getattr(module, name)(class_weight=class_weight, **settings).fit(X, labels)
        for module in (parlearn.linear_model, peer)
    )
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-9)
    assert_array_equal(ours.predict(X), theirs.predict(X))


def test_a_scorer_sees_the_left_out_scores_of_two_classes():
    X, y, _ = problem()
    signs = np.where(y[:, 1:2] > np.median(y[:, 1]), 1.0, -1.0)
    scores = signs - left_out_errors(X, signs, np.ones(60), 1.0, True)
    labels = np.where(signs[:, 0] > 0, "yes", "no")
    expected = {"accuracy": np.mean(scores * signs > 0), "roc_auc": roc_auc_score(signs, scores)}
    for scoring, score in expected.items():
        assert RidgeClassifierCV([1.0], scoring=scoring).fit(X, labels).best_score_ == pytest.approx(score)


@pytest.mark.parametrize("model", [RidgeClassifier(), RidgeClassifierCV([1.0], scoring="f1_macro")])
def test_a_row_may_have_several_labels(model, tmp_path):
    X, y, _ = problem()
    labels = (y > 0).astype(int)
    model.fit(X, labels).save(tmp_path / "model")
    expected = peer.RidgeClassifier().fit(X, labels).predict(X)
    assert_array_equal(model.predict(X), expected)
    assert_array_equal(parlearn.load(tmp_path / "model").predict(X), expected)
    with pytest.raises(ValueError, match="only 0 and 1"):
        model.fit(X, 2 * labels)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alphas": [0]}, "alphas"),
        ({"alphas": []}, "alphas"),
        ({"cv": 3, "store_cv_results": True}, "leave cv"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        RidgeCV(**settings).fit(*problem())
