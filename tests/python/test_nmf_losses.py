"""NMF with a beta-divergence: its optimality conditions, and its quality beside scikit-learn's."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.decomposition
from awkward import check_ctrl_c_stops
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import Bounds, minimize
from scipy.special import kl_div
from sklearn.datasets import load_digits
from test_nmf import hide, losses, planted
from threadpoolctl import threadpool_limits

from parlearn.decomposition import NMF

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def divergence(X, Y, beta):
    seen = ~np.isnan(X)
    x, y = X[seen].astype(float), Y[seen].astype(float)
    if beta == 1:
        return kl_div(x, y).sum()
    if beta == 0:
        return np.sum(x / y - np.log(x / y) - 1)
    cross = x[x > 0] @ y[x > 0] ** (beta - 1)
    return (np.sum(x**beta + (beta - 1) * y**beta) - beta * cross) / (beta * (beta - 1))


def counts(rows, cols, mean):
    rates = planted(rows, cols)
    return np.random.default_rng(3).poisson(mean * rates / rates.mean()).astype(float)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize(("alpha", "l1_ratio"), [(0, 0), (0.002, 0.5)])
@pytest.mark.parametrize("beta", [-0.5, 0, 0.5, 1, 1.5, 3])
def test_l_bfgs_cannot_improve_a_fit(beta, alpha, l1_ratio, missing):
    X = hide(planted(70, 30, noise=0.05) + 0.2, missing)
    model = NMF(
        2, beta_loss=beta, alpha_W=alpha, l1_ratio=l1_ratio, tol=1e-13, max_iter=30_000, random_state=0
    )
    W, H = model.fit_transform(X), model.components_
    assert min(W.min(), H.min()) >= 0
    assert model.reconstruction_err_ == pytest.approx(np.sqrt(2 * divergence(X, W @ H, beta)), rel=1e-9)
    strengths = alpha * np.repeat([30, 70], [W.size, H.size])

    def value_and_gradient(both):
        w, h = both[: W.size].reshape(W.shape), both[W.size :].reshape(H.shape)
        slopes = np.nan_to_num((w @ h - X) * (w @ h) ** (beta - 2))
        gradient = np.r_[(slopes @ h.T).ravel(), (w.T @ slopes).ravel()]
        penalty = strengths @ (l1_ratio * both + (1 - l1_ratio) * both**2 / 2)
        return divergence(X, w @ h, beta) + penalty, gradient + strengths * (l1_ratio + (1 - l1_ratio) * both)

    both = np.r_[W.ravel(), H.ravel()]
    objective = value_and_gradient(both)[0]
    with threadpool_limits(1):
        polished = minimize(
            value_and_gradient, both, jac=True, bounds=Bounds(1e-12), options={"ftol": 0, "maxiter": 100}
        )
    assert objective == pytest.approx(polished.fun, rel=1e-5)
    assert losses(model)[-1] == pytest.approx(objective, rel=1e-6)
    assert np.diff(losses(model)).max() <= 0
    assert model.solver_ == "mu"


@pytest.mark.parametrize(
    ("beta", "storage"), [(1, np.float64), (1, sp.csr_array), (0, np.float32), (1.5, np.float64)]
)
def test_the_digits_are_fitted_no_worse_than_by_scikit_learn(beta, storage):
    digits = load_digits().data + (beta == 0)
    X = storage(digits)
    model = NMF(10, beta_loss=beta, random_state=0)
    W = model.fit_transform(X)
    assert W.dtype == model.components_.dtype == X.dtype
    error = np.sqrt(2 * divergence(digits, W @ model.components_, beta))
    assert model.reconstruction_err_ == pytest.approx(error, rel=1e-5)
    with threadpool_limits(1):
        peer = sklearn.decomposition.NMF(10, solver="mu", beta_loss=beta, random_state=0).fit(digits)
    assert error <= peer.reconstruction_err_
    assert_array_equal(W, model.transform(X))


@pytest.mark.parametrize(("beta", "missing"), [(1, 0), (1, 0.02), (0.5, 0), (1.5, 0)])
@pytest.mark.parametrize("mean", [0.1, 2])
def test_sparse_and_dense_counts_give_one_fit_on_any_threads(mean, beta, missing):
    X = hide(counts(900, 150, mean), missing)
    model = NMF(4, beta_loss=beta, init="random", alpha_W=0, max_iter=15, random_state=0, n_jobs=1)
    W = model.fit_transform(X)
    found = divergence(X, W @ model.components_, beta)
    assert model.reconstruction_err_ == pytest.approx(np.sqrt(2 * found), rel=1e-6)
    assert found <= losses(model)[-1] * (1 + 1e-5)
    assert_array_equal(model.set_params(n_jobs=3).fit_transform(X), W)
    assert_allclose(model.fit_transform(sp.csr_array(X)), W, atol=1e-9)


@pytest.mark.parametrize("beta", [0, 0.5, 1])
@pytest.mark.parametrize("scale", [1e-40, 1e-5, 1e25])
def test_the_scale_of_the_data_does_not_matter(scale, beta):
    X = planted(600, 60, noise=0.05) + 0.1
    expected, found = (
        NMF(4, beta_loss=beta, random_state=0).fit(each).reconstruction_err_ for each in (X, scale * X)
    )
    assert found / scale ** (beta / 2) == pytest.approx(expected, rel=2e-3)


def test_a_faint_column_keeps_an_estimate_and_an_empty_one_has_none():
    X = planted(noise=0.05) * np.r_[1e-12, 0, np.ones(38)]
    model = NMF(4, beta_loss=1, random_state=0)
    found = divergence(X, model.fit_transform(X) @ model.components_, 1)
    assert model.reconstruction_err_ == pytest.approx(np.sqrt(2 * found))
    assert not model.components_[:, 1].any()


def test_missing_counts_are_filled_in_at_default_arguments():
    truth = 5 * planted(300, 60) / planted(300, 60).mean()
    X = hide(counts(300, 60, 5), 0.5)
    model = NMF(4, beta_loss="kullback-leibler", random_state=0)
    filled = model.inverse_transform(model.fit_transform(X))
    assert np.sqrt(np.mean((filled - truth)[np.isnan(X)] ** 2)) < truth.std() / 3


@pytest.mark.parametrize("beta", [0.5, 1, 3])
def test_zeros_and_unseen_columns_give_finite_weights(beta):
    X = counts(50, 20, 2)
    X[3] = X[:, 5] = 0
    model = NMF(3, beta_loss=beta, random_state=0)
    assert not model.fit_transform(X)[3].any()
    assert np.isfinite(model.transform(X + 1)).all()
    assert not model.fit_transform(0 * X).any()


def test_ctrl_c_stops_a_fit():
    X = np.random.default_rng(0).random((20_000, 200))
    check_ctrl_c_stops(lambda: NMF(100, beta_loss=0.5, init="random", tol=0).fit(X))
