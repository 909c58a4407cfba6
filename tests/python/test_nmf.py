"""NMF: its optimality conditions, its quality beside scikit-learn's, missing entries, and bad input."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.decomposition
from awkward import check_ctrl_c_stops
from numpy.testing import assert_allclose, assert_array_equal
from references import least_non_negative_residual
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

import parlearn
from parlearn.decomposition import NMF, non_negative_factorization

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def planted(rows=120, cols=40, rank=4, noise=0.0, seed=0):
    random = np.random.default_rng(seed)
    W, H = (random.random(shape) * (random.random(shape) < 0.6) for shape in ((rows, rank), (rank, cols)))
    return np.maximum(W @ H + noise * random.normal(size=(rows, cols)), 0)


def hide(X, share, seed=1):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def residuals(X, W, H):
    return np.nan_to_num(W.astype(float) @ H.astype(float) - X)


def losses(model):
    return np.array([record["loss"] for record in model.history_ if record["stage"] == "fit"])


@pytest.fixture(scope="module")
def digits():
    return load_digits().data


@pytest.mark.parametrize("missing", [0, 0.3, 0.7])
@pytest.mark.parametrize(
    ("alpha_W", "alpha_H", "l1_ratio"), [(0, 0, 0), (0.01, 0.002, 0), (0.002, 0.001, 0.5), (0.001, 0.001, 1)]
)
def test_a_fit_is_stationary_for_scikit_learns_objective(missing, alpha_W, alpha_H, l1_ratio):
    X = hide(planted(noise=0.05), missing)
    penalties = {"alpha_W": alpha_W, "alpha_H": alpha_H, "l1_ratio": l1_ratio}
    model = NMF(3, tol=1e-12, max_iter=3000, random_state=0, **penalties)
    W, H = model.fit_transform(X), model.components_
    R = residuals(X, W, H)
    objective = np.sum(R**2) / 2
    for factor, slope, strength in ((W, R @ H.T, X.shape[1] * alpha_W), (H, W.T @ R, X.shape[0] * alpha_H)):
        assert factor.min() >= 0
        gradient = slope + strength * (l1_ratio + (1 - l1_ratio) * factor)
        assert np.abs(np.minimum(factor, gradient)).max() < 1e-4
        objective += strength * (l1_ratio * factor.sum() + (1 - l1_ratio) * np.sum(factor**2) / 2)
    assert losses(model)[-1] == pytest.approx(objective, rel=1e-7)
    assert np.diff(losses(model)).max() <= 1e-12 * objective
    assert model.reconstruction_err_ == pytest.approx(np.linalg.norm(R), rel=1e-9)
    assert model.solver_ == ("ccd" if missing else "hals")


@pytest.mark.parametrize(("k", "storage"), [(5, np.float64), (10, sp.csr_array), (25, np.float32)])
def test_the_digits_are_fitted_no_worse_than_by_scikit_learn(digits, k, storage):
    X = storage(digits)
    model = NMF(k, random_state=0)
    W = model.fit_transform(X)
    assert W.dtype == model.components_.dtype == X.dtype
    error = np.linalg.norm(residuals(digits, W, model.components_))
    assert model.reconstruction_err_ == pytest.approx(error, rel=1e-6)
    with threadpool_limits(1):
        assert error <= sklearn.decomposition.NMF(k, random_state=0).fit(digits).reconstruction_err_
    assert_array_equal(W, model.transform(X))


def test_the_search_leaves_a_poor_local_minimum():
    X = sp.block_diag([np.full((10, 10), value) for value in (5.0, 4.0, 3.0, 1.0)]).toarray()
    H = X[[0, 10, 30]]
    plain, refined = (NMF(3, init="custom", refine=refine, random_state=0) for refine in ("auto", True))
    assert plain.fit(X, W=H.T, H=H).reconstruction_err_ == pytest.approx(30)
    assert refined.fit(X, W=H.T, H=H).reconstruction_err_ == pytest.approx(10)


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("init", ["nndsvd", "nndsvda", "nndsvdar", "random"])
def test_every_start_finds_planted_factors(init, missing):
    X = planted()
    model = NMF(4, init=init, alpha_W=0, random_state=0).fit(hide(X, missing))
    assert model.reconstruction_err_ < 1e-4 * np.linalg.norm(X)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_the_error_is_accurate_near_a_perfect_fit(storage):
    X = planted(3000, 200, noise=1e-9)  # large enough to begin in float
    model = NMF(4, tol=1e-10, random_state=0)
    error = np.linalg.norm(residuals(X, model.fit_transform(storage(X)), model.components_))
    assert error < 1e-6 * np.linalg.norm(X)
    assert model.reconstruction_err_ == pytest.approx(error, rel=1e-5)


@pytest.mark.parametrize("scale", [1e-60, 1e-5, 1e4, 1e25])
def test_the_scale_of_the_data_does_not_matter(scale):
    X = planted(3000, 120, noise=0.05)
    expected, found = (NMF(4, random_state=0).fit(each).reconstruction_err_ for each in (X, scale * X))
    assert found / scale == pytest.approx(expected, rel=1e-4)


def test_dead_components_are_restarted_and_the_start_is_untouched():
    X = planted()
    W, H = np.zeros((120, 4)), np.zeros((4, 40))
    W[:, 0] = H[0] = 1
    model = NMF(init="custom", random_state=0).fit(X, W=W, H=H)
    assert model.reconstruction_err_ < 1e-3 * np.linalg.norm(X)
    assert (W.sum(), H.sum()) == (120, 40)


def test_a_strong_penalty_may_kill_every_component():
    X = planted()
    model = NMF(4, alpha_W=100, l1_ratio=1, random_state=0)
    assert not model.fit_transform(X).any()
    assert model.reconstruction_err_ == pytest.approx(np.linalg.norm(X))


@pytest.mark.parametrize("missing", [0, 0.3, 0.9])
@pytest.mark.parametrize(("k", "offset"), [(6, 0), (6, 100), (50, 0)])
def test_transform_is_non_negative_least_squares(k, offset, missing):
    X = hide(planted(30, noise=0.1) + offset, missing)
    H = np.random.default_rng(2).random((k, 40)) + offset
    W, same, _ = non_negative_factorization(X, H=H, update_H=False)
    assert_array_equal(same, H)
    assert W.min() >= 0
    expected = [
        least_non_negative_residual(H.T[seen], x[seen]) if (seen := ~np.isnan(x)).any() else 0 for x in X
    ]
    assert_allclose(np.linalg.norm(residuals(X, W, H), axis=1), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("k", "missing", "noise", "bound"), [(4, 0.5, 0, 0.005), (4, 0.5, 0.1, 0.07), (20, 0.6, 0.1, 0.1)]
)
def test_held_out_entries_are_filled_in_at_default_arguments(k, missing, noise, bound):
    truth = planted(300, 60)
    X = hide(planted(300, 60, noise=noise), missing)
    model = NMF(k, random_state=0)
    W = model.fit_transform(X)
    assert np.sqrt(np.mean((model.inverse_transform(W) - truth)[np.isnan(X)] ** 2)) < bound
    assert_array_equal(W, model.transform(X))


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("beta_loss", ["frobenius", "kullback-leibler"])
@pytest.mark.parametrize("missing", [0.5, 0.9])
def test_a_fit_to_whole_rows_fills_gaps_better_than_column_means(digits, missing, beta_loss, tmp_path):
    train, test = digits[:1400], digits[1400:]
    X = hide(test, missing)
    model = NMF(16, beta_loss=beta_loss, random_state=0).fit(train)
    W = model.transform(X)
    found, baseline = (
        np.sqrt(np.mean((filled - test)[np.isnan(X)] ** 2))
        for filled in (model.inverse_transform(W), train.mean(axis=0))
    )
    assert found < baseline
    assert_allclose(model.transform(sp.csr_array(X)), W, atol=1e-6)
    beside_gaps = model.transform(np.vstack([test[:5], X[:5]]))
    assert_allclose(beside_gaps, np.vstack([model.transform(test[:5]), W[:5]]), atol=1e-9)
    model.save(tmp_path / "model")
    assert_array_equal(parlearn.load(tmp_path / "model").transform(X), W)


@pytest.mark.parametrize("beta_loss", [2, 1])
def test_components_may_be_assigned_with_no_fit(beta_loss, tmp_path):
    X = planted(noise=0.1)
    fitted, model = NMF(3, beta_loss=beta_loss, random_state=0), NMF(beta_loss=beta_loss)
    W = fitted.fit_transform(X)
    model.components_ = fitted.components_
    model.save(tmp_path / "model")
    for each in (model, parlearn.load(tmp_path / "model")):
        assert_array_equal(each.transform(X), W)
        assert_allclose(each.inverse_transform(W), W @ fitted.components_)
        assert len(each.get_feature_names_out()) == 3
    with pytest.warns(UserWarning, match="no penalty"):
        model.transform(hide(X, 0.5))
    assert model.set_params(n_components=2).fit(X).transform(X).shape == (120, 2)


def test_sparse_zeros_are_observed_and_stored_nan_is_not():
    X = hide(planted(noise=0.02), 0.2)
    dense, sparse = (NMF(3, random_state=0).fit(each) for each in (X, sp.csr_array(X)))
    assert sparse.alpha_W_ == pytest.approx(dense.alpha_W_)
    assert_allclose(sparse.components_, dense.components_, atol=1e-6)
    assert_allclose(sparse.transform(sp.csr_array(X)), dense.transform(X), atol=1e-6)


@pytest.mark.parametrize("alpha", ["auto", 0])
@pytest.mark.parametrize("gaps", [np.s_[3], np.s_[:, 5], np.s_[:]], ids=["a row", "a column", "everything"])
def test_what_was_never_observed_comes_out_as_zero(gaps, alpha):
    X = planted()
    X[gaps] = np.nan
    model = NMF(4, alpha_W=alpha, random_state=0)
    filled = model.inverse_transform(model.fit_transform(X))
    assert_allclose(filled, np.nan_to_num(X), atol=0.01)


@pytest.mark.parametrize("missing", [0, 0.1])
def test_the_same_bits_on_any_threads(missing):
    X = hide(planted(1500, 200, noise=0.1), missing)
    for alpha, counts in (("auto", (2, 3)), (0.001, (16, 64))):
        model = NMF(4, alpha_W=alpha, max_iter=5, random_state=0, n_jobs=1)
        serial = model.fit_transform(X)
        for n_jobs in counts:
            assert_array_equal(model.set_params(n_jobs=n_jobs).fit_transform(X), serial)


def test_ctrl_c_stops_a_fit_with_missing_entries():
    X = hide(np.random.default_rng(0).random((20_000, 200)), 0.4)
    check_ctrl_c_stops(lambda: NMF(100, init="random").fit(X))


def test_edited_components_are_used_and_saved(tmp_path):
    X = planted()
    model = NMF(4, random_state=0)
    W = model.fit_transform(X)
    model.components_ *= 2
    model.save(tmp_path / "model")
    for each in (model, parlearn.load(tmp_path / "model")):
        assert_allclose(each.transform(X), W / 2, atol=1e-9)
        assert_allclose(each.inverse_transform(sp.csr_array(W)), W @ model.components_)
    model.components_[1, 2] = -1
    with pytest.raises(ValueError, match="row 1, column 2"):
        model.transform(X)


def test_running_out_of_iterations_warns(recwarn):
    assert NMF(3, max_iter=30, tol=0).fit(planted()).n_iter_ == 30
    assert not recwarn
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        NMF(3, max_iter=1).fit(planted())


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("bad", [-0.5, np.inf])
def test_the_first_bad_value_is_named(storage, bad):
    X = hide(planted(), 0.1)
    model = NMF(2).fit(X)
    X[[17, 40], [2, 1]] = bad
    for call in (model.fit, model.transform):
        with pytest.raises(ValueError, match="row 17, column 2"):
            call(storage(X))


@pytest.mark.parametrize(
    ("options", "start", "message"),
    [
        ({"beta_loss": "poisson"}, {}, "beta_loss must be a number or one of"),
        ({"beta_loss": 11}, {}, "beta_loss must be from"),
        ({"beta_loss": "itakura-saito"}, {}, "X contains zeros"),
        ({"beta_loss": 1, "refine": True}, {}, "refine needs"),
        ({"init": "svd"}, {}, "init must be"),
        ({"init": "nndsvd", "n_components": 41}, {}, "n_components <= min"),
        ({"alpha_H": -1}, {}, "alpha_H"),
        ({"init": "custom"}, {"H": np.ones((2, 40))}, "both W and H"),
        ({"init": "custom"}, {"W": np.ones((120, 3)), "H": np.ones((2, 40))}, r"W has shape \(120, 3\)"),
        ({"init": "custom"}, {"W": np.ones((120, 2)), "H": -np.ones((2, 40))}, "H has -1"),
    ],
)
def test_bad_arguments_are_named(options, start, message):
    with pytest.raises(ValueError, match=message):
        NMF(**options).fit(planted(), **start)


def test_a_start_that_is_not_used_warns():
    with pytest.warns(RuntimeWarning, match="ignored"):
        NMF(2).fit(planted(), H=np.ones((2, 40)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_search_on_a_sample_of_tall_data_keeps_a_few_heavy_rows(dtype):
    X = np.c_[planted(rows=20_000, cols=20, rank=3, noise=0.05), np.zeros(20_000)].astype(dtype)
    X[[5, 9000], -1] = 100
    model = NMF(4, init="random", random_state=0, n_jobs=1).fit(X)
    with threadpool_limits(1):
        peer = sklearn.decomposition.NMF(4, random_state=0).fit(X)
    assert model.reconstruction_err_ <= 1.001 * peer.reconstruction_err_
    assert_array_equal(model.components_, NMF(4, init="random", random_state=0, n_jobs=3).fit(X).components_)
