"""LinearRegression and Ridge, against dense solvers and scikit-learn; and what all linear models share."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.linear_model
from numpy.testing import assert_allclose, assert_array_equal
from references import assert_alike, least_non_negative_residual
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

import parlearn
from parlearn._cli.main import main
from parlearn.linear_model import LinearRegression, Ridge


@pytest.fixture(autouse=True, scope="module")
def _one_blas_thread():
    """The references are small, and BLAS's idle threads would spin."""
    with threadpool_limits(1, "blas"):
        yield


def problem(n_rows, n_features, n_targets=2, density=1.0):
    random = np.random.default_rng(n_rows + n_features)
    X = (random.normal(size=(n_rows, n_features)) + 0.5) * (random.random((n_rows, n_features)) < density)
    y = X @ random.normal(size=(n_features, n_targets)) + random.normal(size=(n_rows, n_targets)) + 3
    return X, y, random.integers(0, 4, n_rows).astype(float)


def stacked(X, y, alpha=0.0, weights=None, fit_intercept=True):
    """The same problem, with no weights, intercept or penalty."""
    weights = np.ones(len(X)) if weights is None else weights
    X, y = (
        np.sqrt(weights)[:, None] * (part - fit_intercept * np.average(part, 0, weights))
        for part in (X.astype(float), y)
    )
    size = X.shape[1]
    return np.vstack([X, np.sqrt(alpha) * np.eye(size)]), np.vstack([y, np.zeros((size, y.shape[1]))])


def exact(*arguments):
    return np.linalg.lstsq(*stacked(*arguments), rcond=1e-11)[0].T


def assert_near(found, expected, share):
    assert_allclose(found, expected, rtol=0, atol=share * np.abs(expected).max())


@pytest.mark.parametrize("shape", [(300, 7), (40, 40), (30, 150), (450, 210)])
@pytest.mark.parametrize("solver", ["auto", "svd", "lsqr"])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_ridge_finds_the_minimum(shape, solver, storage, fit_intercept):
    X, y, weights = problem(*shape, n_targets=3, density=0.4)
    X[:, 2], X[:, 3] = 0, 7
    alphas = [0.5, 20.0, 0.5]
    model = Ridge(alphas, fit_intercept=fit_intercept, solver=solver, tol=1e-11).fit(storage(X), y, weights)
    assert model.solver_ == {"auto": "cholesky", "svd": "qr", "lsqr": "sparse_cg"}[solver]
    expected = np.vstack([exact(X, y[:, [at]], alphas[at], weights, fit_intercept) for at in range(3)])
    assert_near(model.coef_, expected, 1e-8)
    assert_near(model.intercept_, fit_intercept * np.average(y - X @ expected.T, 0, weights), 1e-7)


@pytest.mark.parametrize("shape", [(2500, 9), (400, 300), (25, 25), (30, 200), (2, 3), (5, 1)])
@pytest.mark.parametrize("flaw", ["none", "columns", "rows", "low rank"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_shortest_solution_and_the_spectrum(shape, flaw, fit_intercept):
    X, y, _ = problem(*shape)
    if flaw == "columns":
        X = np.c_[X, 1000 * X[:, 0], X[:, 0] - X[:, -1], np.full(len(X), 0.1)]
    elif flaw == "rows":
        X[-1] = X[0]
    elif flaw == "low rank":
        X = X[:, :3] @ np.random.default_rng(0).normal(size=(min(3, shape[1]), shape[1]))
    model = LinearRegression(fit_intercept=fit_intercept).fit(X, y)
    assert_near(model.coef_, exact(X, y, 0, None, fit_intercept), 1e-8)
    values = np.linalg.svd(X - fit_intercept * X.mean(0), compute_uv=False)
    assert_near(model.singular_, values, 1e-11)
    assert model.rank_ == (values > 1e-11 * values[0]).sum()


@pytest.mark.parametrize("shape", [(200, 12), (12, 200)])
def test_tol_cuts_singular_values_off(shape):
    X, y, _ = problem(*shape)
    left, _, right = np.linalg.svd(X, full_matrices=False)
    X = left * np.logspace(0, -5.5, 12) @ right
    model = LinearRegression(tol=2e-3, fit_intercept=False).fit(X, y)
    assert (model.rank_, model.solver_) == (6, "svd")
    assert_near(model.coef_, np.linalg.lstsq(X, y, rcond=2e-3)[0].T, 1e-10)


@pytest.mark.parametrize("degree", [4, 7, 10, 14])
@pytest.mark.parametrize("span", [1, 100])
def test_polynomials_fit_as_in_an_orthogonal_basis(degree, span):
    x = np.linspace(0, span, 200)
    y = np.sin(9 * x / span)
    X = np.vander(x, degree + 1)[:, :-1]
    model = LinearRegression().fit(X, y)
    assert model.rank_ == degree
    assert_near(model.predict(X), np.polynomial.Chebyshev.fit(x, y, degree)(x), 1e-7)


@pytest.mark.parametrize("model", [LinearRegression(), Ridge(0), Ridge(0, solver="lsqr", tol=1e-9)])
@pytest.mark.parametrize("storage", [np.asarray, np.float32, sp.csr_array])
def test_units_do_not_matter_even_beside_collinear_columns(model, storage):
    X, y, _ = problem(300, 5)
    X = np.c_[X, np.eye(3)[np.arange(300) % 3]]
    units = np.array([1e9, 1e-9, 1, 1, 1e4, 1, 1, 1])
    assert_near(model.fit(storage(X * units), y).coef_ * units, exact(X, y), 1e-6)


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 0), (np.float64, 1e6)])
def test_a_column_that_is_a_rounded_sum_is_dependent(dtype, offset):
    X, y, _ = problem(500, 4)
    given = (X + offset).astype(dtype)
    model = LinearRegression().fit(np.c_[given, given[:, 0] + given[:, 1]], y)
    assert model.rank_ == 4
    assert_near(model.coef_, exact(np.c_[X, X[:, 0] + X[:, 1]], y), 1e-5)


@pytest.mark.parametrize("shape", [(900, 220), (220, 900)])
@pytest.mark.parametrize("shared", [0, 30, 3000])
def test_float32_rows_get_the_float64_answer(shape, shared):
    X, y, _ = problem(*shape)
    X = (X + shared * X[:, :1] + 1e4).astype(np.float32)
    assert_near(Ridge().fit(X, y).coef_, exact(X, y, 1.0), 1e-6)


@pytest.mark.parametrize("shape", [(200, 30), (30, 80), (20, 600)])
@pytest.mark.parametrize(("alpha", "solver"), [(0, "auto"), (2, "auto"), (2, "svd"), (2, "lsqr")])
def test_positive_coefficients_are_the_best_such(shape, alpha, solver):
    X, y, weights = problem(*shape)
    X[:, 1] = X[:, 0] * (alpha == 0)
    model = Ridge(alpha, positive=True, solver=solver, tol=1e-7).fit(X, y, weights)
    A, B = stacked(X, y, alpha, weights)
    assert model.coef_.min() == 0
    for coef, b in zip(model.coef_, B.T, strict=True):
        assert np.linalg.norm(A @ coef - b) == pytest.approx(least_non_negative_residual(A, b), abs=1e-7)


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge"])
@pytest.mark.parametrize("shape", [(3000, 1500), (1500, 6000)])
def test_large_sparse_fits_are_no_worse_than_scikit_learns(name, shape):
    X = sp.random_array(shape, density=0.004, format="csr", random_state=np.random.default_rng(0))
    y = X @ np.cos(np.arange(shape[1])) + 0.1 * np.sin(np.arange(shape[0]))
    ours, theirs = (getattr(each, name)().fit(X, y) for each in (parlearn.linear_model, sklearn.linear_model))
    found, expected = (
        np.sum((model.predict(X) - y) ** 2) + getattr(model, "alpha", 0) * np.sum(model.coef_**2)
        for model in (ours, theirs)
    )
    assert ours.solver_ == "sparse_cg"
    assert found <= expected * (1 + 1e-9)
    assert_near(ours.coef_, theirs.coef_, 1e-2)


def one_hot(n_rows, sizes):
    """Fields whose levels have frequencies of about 1 / rank."""
    random = np.random.default_rng(0)
    levels = [((size + 1) ** random.random(n_rows)).astype(int) - 1 for size in sizes]
    X = np.hstack([np.eye(size)[level] for size, level in zip(sizes, levels, strict=True)])
    return X, X @ random.normal(size=(X.shape[1], 2)) + random.normal(size=(n_rows, 2))


@pytest.mark.parametrize("storage", [np.asarray, np.float32, sp.csr_array])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("sizes", [(3, 7, 150), (5,) * 20])
def test_one_hot_fields_get_the_shortest_solution_without_qr(storage, fit_intercept, sizes):
    X, y = one_hot(2000, sizes)
    weights = np.arange(len(X)) % 3.0
    model = LinearRegression(fit_intercept=fit_intercept).fit(storage(X), y, weights)
    assert model.solver_ == "cholesky"
    share = 1e-6 if storage is np.float32 else 1e-10
    assert_near(model.coef_, exact(X, y, 0, weights, fit_intercept), share)
    if storage is np.asarray:
        centered = stacked(X, y, 0, weights, fit_intercept)[0]
        assert model.rank_ == np.linalg.matrix_rank(centered)
        assert_near(model.singular_, np.linalg.svd(centered, compute_uv=False), 1e-10)


@pytest.mark.parametrize("size", [1e-5, 1e-9])
def test_a_column_that_is_only_nearly_dependent_is_kept(size):
    X, y = one_hot(500, (4, 9))
    X[:, 0] += size * np.sin(np.arange(len(X)))
    y[:, 0] = np.sin(np.arange(len(X)))
    model = LinearRegression().fit(X, y[:, 0])
    assert model.rank_ == 12
    assert model.score(X, y[:, 0]) > 0.999


@pytest.mark.parametrize("alpha", [1e-9, 1e-3, 1.0, 1e3])
@pytest.mark.parametrize("n_targets", [1, 2])
def test_conjugate_gradients_find_the_coefficients_of_one_hot_fields(alpha, n_targets):
    X, y = one_hot(6000, (3, 20, 300))
    y = y[:, :n_targets]
    model = Ridge(alpha, solver="sparse_cg").fit(sp.csr_array(X), y)
    expected = exact(X, y, alpha)
    assert np.linalg.norm(model.coef_ - expected) < (1e-4 if alpha >= 1e-3 else 1e-3) * np.linalg.norm(
        expected
    )


@pytest.mark.parametrize("shape", [(400, 5), (400, 130), (60, 130)])
@pytest.mark.parametrize("n_targets", [5, 70, 450])
def test_many_targets(shape, n_targets):
    X, y, weights = problem(*shape, n_targets)
    model = Ridge(n_jobs=1).fit(X, y, weights)
    assert_near(model.coef_, exact(X, y, 1.0, weights), 1e-10)
    assert_array_equal(model.coef_, Ridge(n_jobs=3).fit(X, y, weights).coef_)


def test_stopping_short_warns_and_leaves_a_history():
    X, y, _ = problem(100, 40, 1)
    with pytest.warns(ConvergenceWarning, match="after 3 iteration"):
        model = Ridge(solver="sparse_cg", max_iter=3).fit(X, y[:, 0])
    objective = np.sum((model.predict(X) - y[:, 0]) ** 2) + np.sum(model.coef_**2)
    assert [record["iteration"] for record in model.history_] == [1, 2, 3]
    assert model.history_[-1]["loss"] == pytest.approx(objective)


@pytest.mark.parametrize(
    "model", [LinearRegression(), LinearRegression(positive=True), Ridge(), Ridge(solver="lsqr")]
)
@pytest.mark.parametrize("shape", [(5000, 30), (700, 330), (300, 400)])
def test_threads_do_not_change_the_bits(model, shape):
    X, y, weights = problem(*shape)
    X[:, 0], X[0] = X[:, 1], X[1]
    serial = model.set_params(n_jobs=1).fit(X, y, weights + 1).coef_
    for n_jobs in (3, 64):
        assert_array_equal(model.set_params(n_jobs=n_jobs).fit(X, y, weights + 1).coef_, serial)


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge"])
@pytest.mark.parametrize("columns", [0, [0], [0, 1]])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_shapes_and_types_are_scikit_learns(name, columns, dtype, fit_intercept):
    X, y, _ = problem(30, 4)
    X, y = X.astype(dtype), y[:, columns]
    ours, theirs = (
        getattr(each, name)(fit_intercept=fit_intercept).fit(X, y)
        for each in (parlearn.linear_model, sklearn.linear_model)
    )
    for read in (lambda model: model.coef_, lambda model: model.intercept_, lambda model: model.predict(X)):
        assert type(read(ours)) is type(read(theirs))
        assert_alike(read(ours), read(theirs), rtol=1e-3)


def test_one_row_predicts_its_target():
    model = LinearRegression().fit([[1.0, 2.0]], [5.0])
    assert (model.predict([[7.0, 7.0]]), model.rank_, model.singular_) == (5, 0, 0)


def test_edits_of_the_coefficients_are_followed(tmp_path):
    X, y, _ = problem(50, 3)
    model = Ridge([1, 2]).fit(X, y)
    model.coef_[0, 1] = 0
    model.intercept_ = 4
    model.save(tmp_path / "model")
    for each in (model, parlearn.load(tmp_path / "model")):
        assert_allclose(each.predict(X), X @ model.coef_.T + 4)
    for wrong, message in ((np.ones((2, 4)), "2 x 4"), (np.full((2, 3), np.nan), "NaN")):
        model.coef_ = wrong
        with pytest.raises(ValueError, match=message):
            model.predict(X)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [1, np.nan, 2]}, "y has NaN in row 1"),
        ({"y": [[1, 1], [1, 1], [1, np.inf]]}, "y has inf in row 2, column 1"),
        ({"y": [1, 2]}, "y has 2 rows, but X has 3"),
        ({"y": ["a", "b", "c"]}, "y must hold numbers"),
        ({"sample_weight": [1, -1, 1]}, "sample_weight has -1 in row 1"),
        ({"sample_weight": 0}, "zero for every row"),
        ({"alpha": [1, 2]}, "alpha has 2 values, but y has 1"),
        ({"alpha": -1}, "alpha"),
    ],
)
def test_bad_input_is_named(arguments, message):
    arguments = {"y": [1, 2, 3], "alpha": 1} | arguments
    with pytest.raises(ValueError, match=message):
        Ridge(arguments.pop("alpha")).fit(np.eye(3), **arguments)


@pytest.mark.parametrize("bad", [np.nan, -np.inf, 2e30, 1e200])
def test_bad_values_that_cancel_are_still_refused(bad):
    with pytest.raises(ValueError, match="row 0, column 1"):
        Ridge().fit([[1, bad], [2, -bad]], [1, 2])


def test_info_describes_a_model(tmp_path, capsys):
    LinearRegression().fit([[1, 0], [2, 0], [3, 0]], [3, 5, 7]).save(tmp_path / "model")
    main(["info", str(tmp_path / "model")])
    facts = dict(map(str.strip, line.split("  ", 1)) for line in capsys.readouterr().out.splitlines())
    assert (facts["coefficients"], facts["rank"], facts["intercept"]) == ("2 (1 not zero)", "1", "1")


def test_ransac_needs_no_min_samples():
    X, y, _ = problem(100, 3, 1)
    y[:10] += 100
    ours, theirs = (
        sklearn.linear_model.RANSACRegressor(kind(), random_state=0).fit(X, y)
        for kind in (LinearRegression, sklearn.linear_model.LinearRegression)
    )
    assert not ours.inlier_mask_[:10].any()
    assert_allclose(ours.predict(X), theirs.predict(X))
