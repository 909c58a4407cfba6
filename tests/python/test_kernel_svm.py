"""SVC and SVR, against LIBSVM's dual objective and against the optimality conditions themselves."""

import lzma
import pickle
from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import (
    load_breast_cancer,
    load_digits,
    load_iris,
    load_svmlight_file,
    make_classification,
    make_friedman1,
)
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score

import parlearn
from parlearn.svm import SVC, SVR

KERNELS = [
    {"kernel": "rbf"},
    {"kernel": "linear"},
    {"kernel": "poly", "degree": 3, "coef0": 1},
    {"kernel": "sigmoid", "gamma": 0.005, "coef0": -0.5},
]


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else np.asarray(matrix, np.float64)


def classes(n_rows, n_classes=2, seed=0):
    return make_classification(n_rows, 8, n_informative=5, n_classes=n_classes, random_state=seed)


def kernel_of(model, left, right):
    """In float64, with distances from differences. The RBF kernel is less 1, which the dual ignores."""
    left, right = dense(left), dense(right)
    gamma = model.gamma_ if hasattr(model, "gamma_") else model._gamma
    if model.kernel == "rbf":
        return np.expm1(-gamma * cdist(left, right, "sqeuclidean"))
    if model.kernel == "linear":
        return (left - right[0]) @ (right - right[0]).T
    affine = gamma * left @ right.T + model.coef0
    return affine**model.degree if model.kernel == "poly" else np.tanh(affine)


def problems(model, y):
    """Each problem's rows, targets, coefficients and intercept."""
    coef = np.zeros((model.dual_coef_.shape[0], len(y)))
    coef[:, model.support_] = dense(model.dual_coef_)
    if not hasattr(model, "classes_") or len(model.classes_) == 2:
        targets = np.where(y == model.classes_[1], 1.0, -1.0) if hasattr(model, "classes_") else y
        yield np.arange(len(y)), targets, coef[0], model.intercept_[0]
        return
    for (a, b), intercept in zip(combinations(range(len(model.classes_)), 2), model.intercept_, strict=True):
        rows = np.flatnonzero(np.isin(y, model.classes_[[a, b]]))
        is_first = y[rows] == model.classes_[a]
        yield (
            rows,
            np.where(is_first, 1.0, -1.0),
            np.where(is_first, coef[b - 1, rows], coef[a, rows]),
            intercept,
        )


def dual_objective(model, X, y):
    total = 0
    for rows, targets, coef, _ in problems(model, y):
        used = X[rows[coef != 0]]
        quadratic = coef[coef != 0] @ kernel_of(model, used, used) @ coef[coef != 0]
        total += targets @ coef - getattr(model, "epsilon", 0) * np.abs(coef).sum() - quadratic / 2
    return total


def assert_optimal(model, X, y, weights=1.0, slack=1.5):
    """Check feasibility, the optimality conditions, and that the model's own values are those of its dual."""
    is_classifier = hasattr(model, "classes_")
    own = (
        model.set_params(decision_function_shape="ovo").decision_function if is_classifier else model.predict
    )
    answers = own(X).reshape(len(y), -1)
    for place, (rows, targets, coef, intercept) in enumerate(problems(model, y)):
        bound = (model.C * np.broadcast_to(weights, len(y)))[rows]
        lower = np.where(targets > 0, 0, -bound) if is_classifier else -bound
        upper = np.where(targets < 0, 0, bound) if is_classifier else bound
        assert np.all((lower <= coef) & (coef <= upper))
        assert abs(coef.sum()) <= 1e-12 * np.abs(coef).sum()
        values = kernel_of(model, X[rows], X[rows[coef != 0]]) @ coef[coef != 0]
        # The linear kernel here has another origin, and so another intercept.
        values += np.mean(answers[rows, place] - values) if model.kernel == "linear" else intercept
        assert_allclose(answers[rows, place], values, rtol=0, atol=model.tol / 2)
        epsilon = getattr(model, "epsilon", 0)
        gains = (targets - values - np.where(coef >= 0, epsilon, -epsilon))[coef < upper]
        losses = (targets - values - np.where(coef > 0, epsilon, -epsilon))[coef > lower]
        assert max(gains.max(), -losses.min()) <= slack * model.tol


def libsvm_like(model):
    theirs = getattr(sklearn.svm, type(model).__name__)()
    names = theirs.get_params().keys() - {"probability"}
    return theirs.set_params(**{name: getattr(model, name) for name in names})


@pytest.mark.parametrize("settings", KERNELS, ids=lambda settings: settings["kernel"])
@pytest.mark.parametrize(("n_rows", "n_classes"), [(90, 2), (400, 4), (1300, 2)])
def test_svc_reaches_libsvms_objective(settings, n_rows, n_classes):
    X, y = classes(n_rows, n_classes)
    weights = np.random.default_rng(0).uniform(0.2, 2, n_rows)
    ours = SVC(class_weight={0: 2}, **settings).fit(X, y, weights)
    theirs = libsvm_like(ours).fit(X, y, weights)
    assert dual_objective(ours, X, y) == pytest.approx(dual_objective(theirs, X, y), rel=1e-5)
    assert np.mean(ours.predict(X) == theirs.predict(X)) >= 0.997
    assert_optimal(ours, X, y, weights * np.where(y == 0, 2, 1))


@pytest.mark.parametrize("settings", KERNELS, ids=lambda settings: settings["kernel"])
@pytest.mark.parametrize(("n_rows", "epsilon"), [(100, 0), (1200, 0.5)])
def test_svr_reaches_libsvms_objective(settings, n_rows, epsilon):
    X, y = make_friedman1(n_rows, noise=1, random_state=0)
    X = 2 * X - 1  # LIBSVM is slow on a polynomial of features that are not centred
    weights = np.random.default_rng(0).uniform(0.2, 2, n_rows)
    ours = SVR(C=3, epsilon=epsilon, **settings).fit(X, y, weights)
    theirs = libsvm_like(ours).fit(X, y, weights)
    assert dual_objective(ours, X, y) == pytest.approx(dual_objective(theirs, X, y), rel=1e-6)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=0.02)
    assert_optimal(ours, X, y, weights)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_attributes_are_scikit_learns(storage, n_classes, kernel):
    X, y = classes(150, n_classes)
    X, y = storage(X), np.array(["d", "b", "c", "a"])[y]
    ours = SVC(kernel=kernel, C=0.3, tol=1e-9, class_weight="balanced", gamma="auto").fit(X, y)
    theirs = libsvm_like(ours).fit(X, y)
    for name in ("classes_", "support_", "n_support_", "shape_fit_", "fit_status_", "n_features_in_"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name), name)
    for name in ("support_vectors_", "dual_coef_", "intercept_", "class_weight_", "coef_"):
        assert hasattr(ours, name) == hasattr(theirs, name)
        if hasattr(ours, name):
            assert sp.issparse(getattr(ours, name)) == sp.issparse(getattr(theirs, name))
            assert_allclose(dense(getattr(ours, name)), dense(getattr(theirs, name)), atol=1e-4, err_msg=name)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    queries = np.random.default_rng(0).normal(size=(2000, 8))
    for shape, break_ties in [("ovo", False), ("ovr", False), ("ovr", True)]:
        for model in (ours, theirs):
            model.set_params(decision_function_shape=shape, break_ties=break_ties)
        assert_allclose(
            ours.decision_function(queries[:99]), theirs.decision_function(queries[:99]), atol=1e-4
        )
        assert_array_equal(ours.predict(queries), theirs.predict(queries))


def hard_cases():
    X, y = classes(1100)
    yield "offset", X + 1.7e9, y, {}
    yield "offset float32", np.float32(X + 1e5), y, {}
    yield "offset linear", X + 1e8, y, {"kernel": "linear"}
    yield "outlier", np.r_[X[1:], np.full((1, 8), 1e15)], np.roll(y, -1), {"gamma": 0.1}
    yield "far clusters", X + 1e8 * (np.arange(1100) % 3)[:, None], y, {"gamma": 0.1}
    yield "near clusters", X + 15 * (np.arange(1100) % 3)[:, None], y, {"gamma": 0.1, "C": 10}
    yield "unscaled", X * 10.0 ** np.arange(-3, 5), y, {"C": 1000}
    yield "tiny values", X * 1e-60, y, {}
    yield "huge values", X * 1e28, y, {}
    yield "large C", X, y, {"C": 1e5}
    yield "large C, few features", X[:, :2], y, {"C": 3e3}
    yield "tiny gamma", X, y, {"gamma": 1e-9, "C": 1e8}
    yield "huge gamma", X, y, {"gamma": 1e6}
    yield "duplicates", np.repeat(X[:22], 50, axis=0), y, {"C": 30}
    yield "no shrinking or cache", X, y, {"C": 100, "shrinking": False, "cache_size": 1e-9}
    yield "small cache", X, y, {"C": 100, "cache_size": 0.1}
    words = sp.random_array((1100, 300), density=0.02, rng=0)
    dated = sp.hstack([words, X[:, :1] + 1.7e9, 1e9 * (np.arange(1100)[:, None] % 5 == 0)], format="csr")
    yield "sparse with dates", dated, y, {"gamma": 0.5}
    yield "unscaled linear", *load_breast_cancer(return_X_y=True), {"kernel": "linear"}


@pytest.mark.parametrize("case", list(hard_cases()), ids=lambda case: case[0])
def test_hard_data_is_solved_to_the_tolerance(case):
    _, X, y, settings = case
    assert_optimal(SVC(**settings).fit(X, y), X, y)


def test_svr_takes_large_and_offset_targets():
    X, y = make_friedman1(1100, noise=1, random_state=0)
    assert_optimal(SVR(C=1e5, epsilon=1e3).fit(X, 1e4 * y), X, 1e4 * y)
    assert_allclose(SVR().fit(X, y + 1e11).predict(X) - 1e11, SVR().fit(X, y).predict(X), atol=5e-3)
    flat = SVR(epsilon=100).fit(sp.csr_array(X), y)
    assert flat.support_vectors_.shape == (0, 10)
    assert_allclose(pickle.loads(pickle.dumps(flat)).predict(X), (y.min() + y.max()) / 2)


@pytest.mark.parametrize("seed", range(24))
def test_random_problems_are_solved_to_the_tolerance(seed):
    random = np.random.default_rng(seed)
    n_rows, n_features = random.choice([5, 70, 300, 1050]), random.choice([1, 3, 17, 290])
    X = random.normal(size=(n_rows, n_features)) * (
        random.random((n_rows, n_features)) < random.choice([0.1, 1])
    )
    y = X[:, 0] + random.normal(size=n_rows)
    weights = np.r_[np.ones(3), random.choice([0, 0.5, 1, 7], n_rows - 3)]
    model = [SVC, SVR][seed % 2](C=10 ** random.uniform(-2, 1), **KERNELS[seed // 2 % 4])
    if isinstance(model, SVC):
        y = np.r_[0, 1, 2, np.digitize(y[3:], [-0.5, 0.5])]
    assert_optimal(model.fit(X, y, weights), X, y, weights)
    sparse = clone(model).fit(sp.csr_array(X), y, weights)
    assert_array_equal(dense(sparse.dual_coef_), model.dual_coef_)


@pytest.mark.parametrize("settings", KERNELS, ids=lambda settings: settings["kernel"])
def test_a_rows_answer_does_not_depend_on_its_batch(settings):
    X, y = classes(1100, 3)
    model = SVC(C=0.1, decision_function_shape="ovo", **settings).fit(X, y)
    queries = X[:150] * np.where(np.arange(150) % 7, 1, 1e25)[:, None]
    together = model.decision_function(queries)
    assert np.isfinite(together).all()
    assert_array_equal(together, [model.decision_function(row[None])[0] for row in queries])


def test_a_wide_linear_model_predicts_without_its_weights():
    X, y = classes(300, 7)
    narrow = sp.csr_array(X + 100)
    wide = sp.csr_array((narrow.data, narrow.indices * 100_000, narrow.indptr), shape=(300, 2**20))
    model = SVC(kernel="linear", tol=1e-8, decision_function_shape="ovo")
    expected = clone(model).fit(X, y).decision_function(X)
    assert_allclose(model.fit(wide, y).decision_function(wide), expected, atol=1e-5)


@pytest.mark.parametrize("kind", [SVC, SVR])
def test_precomputed_and_callable_kernels(kind, tmp_path):
    X, y = classes(300, 3)
    expected = kind(kernel="linear", tol=1e-9).fit(X, y).predict(X[:50])
    gram = X @ X.T
    model = kind(kernel="precomputed", tol=1e-9).fit(gram, y)
    model.save(tmp_path / "model")
    assert_allclose(parlearn.load(tmp_path / "model").predict(gram[:50]), expected, atol=1e-6)
    assert_allclose(model.predict(np.float32(gram[:50])), expected, atol=1e-3)
    assert cross_val_score(model, gram, y, cv=2).shape == (2,)
    for wrong, message in [
        (gram[:, :9], "square"),
        (sp.csr_array(gram), "dense"),
        (np.triu(gram), "symmetric"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(wrong, y)

    given = X.copy()
    model.set_params(kernel=np.inner).fit(given, y)
    given[:] = 0
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(X[:50]), expected, atol=1e-6)
    with pytest.raises(ValueError, match="callable"):
        model.save(tmp_path / "model")
    assert model.set_params(kernel="rbf").fit(X, y).predict(X).shape == y.shape


def test_a_callable_kernel_takes_any_rows():
    def shared_letters(left, right):
        return np.array([[len(set(a) & set(b)) for b in right] for a in left])

    model = SVC(kernel=shared_letters).fit(["aab", "abb", "xy", "yz"], [0, 0, 1, 1])
    assert model.predict(["zy", "ba"]).tolist() == [1, 0]


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_are_as_good_as_libsvms(n_classes, tmp_path):
    X, y = classes(1200, n_classes)
    ours = SVC(probability=True, random_state=0).fit(X[:600], y[:600])
    found = ours.predict_proba(X[600:])
    assert_allclose(found.sum(axis=1), 1)
    assert_allclose(ours.predict_log_proba(X[600:]), np.log(found))
    ours.save(tmp_path / "model")
    assert_array_equal(parlearn.load(tmp_path / "model").predict_proba(X[600:]), found)
    assert_array_equal(clone(ours).set_params(n_jobs=1).fit(X[:600], y[:600]).probA_, ours.probA_)
    if "probability" in sklearn.svm.SVC().get_params():
        expected = (
            sklearn.svm.SVC(probability=True, random_state=0).fit(X[:600], y[:600]).predict_proba(X[600:])
        )
        assert np.abs(found - expected).mean() < 0.01
        assert log_loss(y[600:], found) < 1.02 * log_loss(y[600:], expected)
    plain = SVC().fit(X, y)
    assert not hasattr(plain, "predict_proba")
    with pytest.raises(NotFittedError):
        plain.set_params(probability=True).predict_proba(X)


def test_weights_are_repeats_and_a_class_without_any_is_never_predicted():
    X, y = load_iris(return_X_y=True)
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    model = SVC(gamma=0.3, tol=1e-10, decision_function_shape="ovo")
    repeated = clone(model).fit(np.repeat(X, counts, axis=0), np.repeat(y, counts))
    assert_allclose(model.fit(X, y, counts).decision_function(X), repeated.decision_function(X), atol=1e-7)
    assert set(model.fit(X, y, y != 0).predict(X)) == {1, 2}
    with pytest.raises(ValueError, match="at least 2 classes"):
        model.fit(X, y, y == 0)


def test_class_weights_and_a_hard_margin_survive_a_file(tmp_path):
    X, y = load_iris(return_X_y=True)
    model = SVC(C=np.inf, class_weight={0: 1, 1: 2, 2: 3}).fit(X, y)
    assert model.score(X, y) == 1
    model.save(tmp_path / "model")
    assert parlearn.load(tmp_path / "model").get_params() == model.get_params()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"C": np.inf}, "too large for double precision; lower C"),
        ({"kernel": "poly", "degree": 500, "gamma": 10}, "scale the features, or lower gamma or degree"),
        ({"kernel": "cubic"}, "kernel must be one of"),
        ({"gamma": -1}, "gamma"),
        ({"gamma": "large"}, "gamma"),
        ({"C": 0}, "C must be"),
        ({"tol": 0}, "tol"),
        ({"cache_size": 0}, "cache_size"),
        ({"decision_function_shape": "all"}, "decision_function_shape"),
    ],
)
def test_what_has_no_answer_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        SVC(**settings).fit([[0, 1], [0, 1], [2, 3], [4, 1]], [0, 1, 0, 1])


def test_fitted_arrays_cannot_be_edited_to_no_effect():
    model = SVC(kernel="linear").fit(*classes(50))
    for name in ("dual_coef_", "intercept_", "coef_", "support_vectors_"):
        with pytest.raises(ValueError, match="read-only"):
            getattr(model, name)[0] = 0
        with pytest.raises(AttributeError):
            setattr(model, name, 0)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_max_iter_warns_and_verbose_shows_a_bar(n_classes, capsys):
    with pytest.warns(ConvergenceWarning, match="max_iter=7"):
        model = SVC(max_iter=7, verbose=True).fit(*classes(300, n_classes))
    assert model.fit_status_ == 1
    assert_array_equal(model.n_iter_, 7)
    assert "100%" in capsys.readouterr().err


def test_real_data_gets_scikit_learns_labels(data_dir):
    with lzma.open(data_dir / "a9a" / "a9a.t.xz") as file:
        adult, incomes = load_svmlight_file(file)
    adult.indices, adult.indptr = adult.indices.astype(np.int32), adult.indptr.astype(np.int32)
    for X, y in [(adult[:4000], incomes[:4000]), load_digits(return_X_y=True)]:
        ours, theirs = (kind().fit(X[:-700], y[:-700]) for kind in (SVC, sklearn.svm.SVC))
        assert np.mean(ours.predict(X[-700:]) == theirs.predict(X[-700:])) >= 0.998
        assert dual_objective(ours, X, y) == pytest.approx(dual_objective(theirs, X, y), rel=1e-5)
