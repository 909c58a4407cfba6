"""PCA and TruncatedSVD against LAPACK's singular value decomposition, and against scikit-learn."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn.decomposition as peer
from awkward import check_ctrl_c_stops
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from test_docs import ROOT
from threadpoolctl import threadpool_limits

import parlearn
from parlearn.decomposition import PCA, TruncatedSVD

ATTRIBUTES = ("components_", "singular_values_", "explained_variance_", "explained_variance_ratio_")


@pytest.fixture(autouse=True, scope="module")
def serial_references():
    with threadpool_limits(1, "blas"):  # its threads spin, which is slow on a busy machine
        yield


def with_spectrum(n_rows, n_features, values, seed=0):
    """Centred rows with exactly these singular values."""
    random = np.random.default_rng(seed)
    left = random.normal(size=(n_rows, len(values)))
    left = np.linalg.qr(left - left.mean(axis=0))[0]
    return left * values @ np.linalg.qr(random.normal(size=(n_features, len(values))))[0].T


def correlated(n_rows, n_features, seed=0):
    random = np.random.default_rng(seed)
    mixing = random.normal(size=(n_features, n_features)) * 0.8 ** np.arange(n_features)[:, None]
    return random.normal(size=(n_rows, n_features)) @ mixing + random.normal(size=n_features)


def sparse_rows(n_rows, n_features, per_row=12, seed=0):
    random = np.random.default_rng(seed)
    columns = (n_features * random.random(n_rows * per_row) ** 2).astype(int)  # unsorted, with repeats
    offsets = np.arange(n_rows + 1) * per_row
    return sp.csr_array((random.random(len(columns)), columns, offsets), shape=(n_rows, n_features))


def assert_exact(model, X, tolerance=1e-9):
    """The components are orthonormal singular vectors, and their values are the largest."""
    X = (X.toarray() if sp.issparse(X) else X).astype(float)
    X = X - X.mean(axis=0) if isinstance(model, PCA) else X
    V, values = model.components_.astype(float), model.singular_values_.astype(float)
    squares = np.linalg.eigvalsh(X @ X.T if len(X) < X.shape[1] else X.T @ X)[::-1][: len(V)]
    assert_allclose(values**2, squares, rtol=tolerance, atol=1e-13 * squares[0])
    assert_allclose(V @ V.T, np.eye(len(V)), atol=tolerance)
    assert_allclose((X @ V.T).T @ X, squares[:, None] * V, atol=tolerance * squares[0])
    assert (V.max(axis=1) >= -V.min(axis=1) * (1 - 1e-6)).all()


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize(("shape", "wanted"), [((90, 20), None), ((90, 20), 0.9), ((20, 45), 6), ((9, 4), 1)])
def test_pca_agrees_with_scikit_learn(shape, wanted, whiten, storage):
    X, new = correlated(*shape), correlated(*shape, seed=1)
    ours = PCA(wanted, whiten=whiten).fit(storage(X))
    theirs = peer.PCA(wanted, whiten=whiten, svd_solver="full").fit(X)
    for name in (*ATTRIBUTES, "mean_", "noise_variance_", "n_components_", "n_samples_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9, err_msg=name)
    coordinates = theirs.transform(new)
    assert_allclose(ours.transform(storage(new)), coordinates, atol=1e-6)
    assert_allclose(ours.inverse_transform(coordinates), theirs.inverse_transform(coordinates), atol=1e-7)
    assert_array_equal(ours.fit_transform(storage(X)), ours.transform(storage(X)))

    theirs.whiten = False  # whitening does not change the data's distribution
    assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=1e-9)
    assert_allclose(ours.get_precision() @ ours.get_covariance(), np.eye(shape[1]), atol=1e-6)
    density = multivariate_normal(theirs.mean_, theirs.get_covariance())
    assert_allclose(ours.score_samples(storage(X)), density.logpdf(X), rtol=1e-7)
    assert ours.score(storage(new)) == pytest.approx(theirs.score(new))


@pytest.mark.parametrize("offset", [0, 1e5])
@pytest.mark.parametrize("shape", [(200, 30), (30, 200), (500, 900)])
def test_truncated_svd_agrees_with_arpack(shape, offset):
    X = sparse_rows(*shape)
    X = sp.hstack([X, offset + np.arange(shape[0])[:, None] % 2], format="csr")
    ours, theirs = TruncatedSVD(7).fit(X), peer.TruncatedSVD(7, algorithm="arpack", random_state=0).fit(X)
    if offset:  # ARPACK squares the condition number
        theirs = peer.TruncatedSVD(7, n_oversamples=min(shape), n_iter=0).fit(X)
    for name in ATTRIBUTES:
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-7, atol=1e-7, err_msg=name)
    assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-6)
    assert_allclose(ours.inverse_transform(np.eye(7)), ours.components_)


@pytest.mark.parametrize("kind", [PCA, TruncatedSVD])
@pytest.mark.parametrize("shape", [(1500, 700), (700, 1500)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-5)])
def test_every_method_is_exact(kind, shape, dtype, tolerance):
    X = sparse_rows(*shape).astype(dtype)
    few = kind(12, random_state=0).fit(X)
    assert few.solver_ == "lanczos"
    assert few.history_[-1]["loss"] < tolerance
    assert_exact(few, X, tolerance)
    every = kind(700, random_state=0).fit(X.toarray())
    assert every.solver_ == ("covariance" if shape[1] == 700 else "gram")
    assert every.components_.dtype == dtype
    assert_exact(every, X, 20 * tolerance)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-5)])
@pytest.mark.parametrize("shape", [(1300, 1200), (1200, 1300)])
def test_lanczos_on_dense_rows_far_from_zero(shape, dtype, tolerance):
    X = (with_spectrum(*shape, 1e3 * 0.7 ** np.arange(30)) + 1e4).astype(dtype)
    model = PCA(5, random_state=0).fit(X)
    assert model.solver_ == "lanczos"
    assert_exact(model, X, tolerance)


@pytest.mark.parametrize(("shape", "wanted"), [((300, 40), None), ((41, 300), 40), ((1300, 1200), 6)])
def test_small_components_keep_their_digits(shape, wanted):
    values = np.logspace(0, -10, wanted or 40)
    model = PCA(wanted, random_state=0).fit(with_spectrum(*shape, values))
    assert_allclose(model.singular_values_, values, rtol=1e-5)
    assert_allclose(model.components_ @ model.components_.T, np.eye(len(values)), atol=1e-9)


def test_small_components_of_float32_rows_keep_their_digits():
    X = with_spectrum(20_000, 200, np.logspace(0, -4, 200)).astype(np.float32)
    exact = np.linalg.svd(X - X.mean(axis=0, dtype=float), compute_uv=False)
    assert_allclose(PCA().fit(X).singular_values_, exact, rtol=1e-5)


@pytest.mark.parametrize("shape", [(200, 30), (30, 200), (1300, 1200)])
def test_components_beyond_the_rank_are_orthonormal_and_whiten_to_zero(shape):
    X = with_spectrum(*shape, [3.0, 2, 1])
    model = PCA(6, whiten=True, random_state=0).fit(X)
    assert_exact(model, X)
    assert_allclose(model.transform(X).var(axis=0, ddof=1), [1, 1, 1, 0, 0, 0], atol=1e-9)
    with pytest.raises(ValueError, match="vary in only 3 of"):
        model.score(X)


def test_every_copy_of_a_repeated_value_is_found():
    counts = np.repeat([9, 4, 1], [25, 25, 2950])
    columns = np.repeat(np.arange(3000), counts)
    one_hot = sp.csr_array((np.ones(len(columns)), (np.arange(len(columns)), columns)))
    model = TruncatedSVD(30, random_state=0).fit(one_hot)
    assert model.solver_ == "lanczos"
    assert_allclose(model.singular_values_, np.repeat([3, 2], [25, 5]))


def test_a_share_of_the_variance_of_large_sparse_rows():
    X = sparse_rows(1500, 1200)
    model, every = PCA(0.2, random_state=0).fit(X), PCA().fit(X)
    assert model.solver_ == "lanczos"
    assert model.n_components_ == 1 + np.count_nonzero(every.explained_variance_ratio_.cumsum() <= 0.2) > 16
    assert model.noise_variance_ == pytest.approx(every.explained_variance_[model.n_components_ :].mean())


def test_sparse_rows_stay_sparse():
    X = sparse_rows(100_000, 50_000, per_row=2)  # 40 GB if dense
    assert PCA(1, tol=1e-2, random_state=0).fit_transform(X).mean() == pytest.approx(0, abs=1e-12)


def test_large_noise_is_solved_roughly_unless_exactness_is_asked_for():
    X = np.random.default_rng(0).standard_normal((2400, 2000))
    X[:, 0] *= 1e5  # resolved first, in a run of its own
    rough, exact = (PCA(5, svd_solver=hint, random_state=0).fit(X) for hint in ("auto", "arpack"))
    assert (rough.solver_, exact.solver_) == ("randomized", "lanczos")
    assert_allclose(rough.explained_variance_, exact.explained_variance_, rtol=2e-3)
    assert_allclose(rough.transform(X).var(axis=0, ddof=1), rough.explained_variance_)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1500, 700), (700, 1500)])
def test_a_sparse_column_far_from_zero_costs_no_accuracy(shape):
    X, seconds = sparse_rows(*shape), np.arange(shape[0])[:, None] % 3.0
    near, far = (PCA(5, random_state=0).fit(sp.hstack([X, seconds + start])) for start in (0, 1.7e12))
    assert far.solver_ == "lanczos"
    assert_allclose(far.components_, near.components_, atol=1e-6)


def test_randomized_is_at_least_as_accurate_as_scikit_learns():
    X = sparse_rows(1500, 1200)
    ours = TruncatedSVD(20, algorithm="randomized", n_iter=2, random_state=0).fit(X)
    theirs = peer.TruncatedSVD(20, n_iter=2, random_state=0).fit(X)
    assert ours.solver_ == "randomized"
    assert np.sum(ours.transform(X) ** 2) >= np.sum(theirs.transform(X) ** 2)
    assert_allclose(ours.explained_variance_, ours.transform(X).var(axis=0))


@pytest.mark.parametrize("seed", range(8))
def test_mle_agrees_with_scikit_learn_in_any_units(seed):
    X = correlated(40, 12, seed) + np.random.default_rng(seed).normal(size=(40, 12))
    expected = peer.PCA("mle").fit(X).n_components_
    assert [PCA("mle").fit(scale * X).n_components_ for scale in (1, 1e-20)] == [expected] * 2


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_the_offset_identity(storage):
    X = np.repeat(np.eye(2, dtype=np.float32) + 10_000, 50, axis=0)
    model = PCA().fit(storage(X))
    assert_allclose(model.explained_variance_, [50 / 99, 0], atol=1e-7)
    assert_allclose(model.components_[0], [0.5**0.5, -(0.5**0.5)], rtol=1e-6)
    assert_allclose(np.abs(model.transform(storage(X))), [[0.5**0.5, 0]] * 100, atol=1e-6)


@pytest.mark.parametrize(("scale", "dtype"), [(1e-100, float), (1e25, float), (1e-18, "f4"), (1e17, "f4")])
def test_units_do_not_matter(scale, dtype):
    X = correlated(6000, 300)
    found = PCA(3, whiten=True).fit_transform((scale * X).astype(dtype))
    assert_allclose(found, PCA(3, whiten=True).fit_transform(X), atol=1e-4)


def test_degenerate_shapes():
    assert_array_equal(PCA().fit_transform([[1.0, 2, 3]]), [[0]])
    assert TruncatedSVD(5).fit_transform(np.eye(3, 8)).shape == (3, 3)
    X = correlated(30, 4)
    empty = PCA(0).fit(X)
    assert_allclose(empty.inverse_transform(empty.transform(X)), [X.mean(axis=0)] * 30)
    assert empty.score(X) == pytest.approx(peer.PCA(0).fit(X).score(X))


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (PCA(4), np.eye(3, 5), r"n_components=4 .* min\(n_samples, n_features\)=3"),
        (PCA(1.0), np.eye(3), "n_components must be"),
        (PCA("mle"), np.eye(3, 5), "as many rows as columns"),
        (PCA(svd_solver="lapack"), np.eye(3), "svd_solver must be one of"),
        (PCA(), 1e-200 * np.eye(3), "scale it up"),
        (PCA(), [[1e300], [-1e300]], "row 0, column 0"),
        (TruncatedSVD(4), np.eye(5, 3), "n_components=4 must be at most n_features=3"),
    ],
)
def test_bad_requests_are_named(model, X, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X)


def test_changed_attributes_are_followed_and_saved(tmp_path):
    X = correlated(50, 5)
    model = PCA(3).fit(X)
    before = model.transform(X)
    model.components_[0] *= -1
    model.mean_ = model.mean_ + model.components_[1]
    model.set_params(whiten=True).save(tmp_path / "model")
    expected = (before * [-1, 1, 1] - [0, 1, 0]) / np.sqrt(model.explained_variance_)
    for each in (model, parlearn.load(tmp_path / "model")):
        assert_allclose(each.transform(X), expected, atol=1e-12)
    model.components_ *= 2
    with pytest.raises(ValueError, match="orthonormal"):
        model.score(X)
    model.components_ = model.components_[:2]
    with pytest.raises(ValueError, match="explained_variance_ has 3 values, but components_ has 2 rows"):
        model.transform(X)


def test_feature_names():
    frame = pd.DataFrame(correlated(20, 3), columns=list("abc"))
    assert list(PCA(2).set_output(transform="pandas").fit_transform(frame)) == ["pca0", "pca1"]
    assert list(TruncatedSVD(1).fit(frame).get_feature_names_out()) == ["truncatedsvd0"]


@pytest.mark.parametrize("wanted", [10, 600])
def test_the_same_bits_on_any_threads(wanted):
    X = sparse_rows(2000, 600)
    serial = PCA(wanted, random_state=0, n_jobs=1).fit(X).components_
    for n_jobs in (2, 3, 16, 64):
        assert_array_equal(PCA(wanted, random_state=0, n_jobs=n_jobs).fit(X).components_, serial)


@pytest.mark.parametrize("wanted", [400, None])
def test_ctrl_c_stops_a_long_fit(wanted):
    X = sparse_rows(50_000, 20_000 if wanted else 4000)
    check_ctrl_c_stops(lambda: PCA(wanted).fit(X))


def test_three_ranks(launch, tmp_path):
    command = [*launch(3), sys.executable, "-m", "mpi4py", Path(__file__).with_name("pca_job.py"), tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    assert "passed on 3 ranks" in done.stdout


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_example_runs(tmp_path, monkeypatch, capsys):
    pytest.importorskip("matplotlib")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / "digits_pca.py"))
    assert f"{peer.PCA(0.9).fit(load_digits().data).n_components_} of the 64" in capsys.readouterr().out
    assert (tmp_path / "digits_pca.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("name", "options", "arrays"),
    [
        ("TruncatedSVD", {}, ["components_"]),
        ("PCA", {}, ["components_", "mean_"]),
        ("PCA", {"whiten": True}, ["components_", "mean_", "explained_variance_"]),
    ],
)
def test_arrays_may_be_assigned_with_no_fit(name, options, arrays, dtype):
    X = correlated(80, 6).astype(dtype)
    expected = getattr(peer, name)(3, **options).fit(X)
    expected.components_ *= 2  # they need not be orthonormal
    model = getattr(parlearn.decomposition, name)(**options)
    for array in arrays:
        with pytest.raises(NotFittedError):
            model.transform(X)
        setattr(model, array, getattr(expected, array))
    coordinates = model.transform(X)
    assert coordinates.dtype == dtype
    assert_allclose(coordinates, expected.transform(X), atol=1e-3)
    assert_allclose(model.inverse_transform(coordinates), expected.inverse_transform(coordinates), atol=1e-3)


def test_assigned_arrays_are_saved_once_all_are_there(tmp_path):
    X = correlated(80, 6)
    expected, model = peer.PCA(3).fit(X), PCA()
    for array in (*ATTRIBUTES, "mean_"):
        setattr(model, array, getattr(expected, array))
    with pytest.raises(NotFittedError, match="noise_variance_"):
        model.save(tmp_path / "model")
    model.noise_variance_ = expected.noise_variance_
    model.save(tmp_path / "model")
    assert parlearn.load(tmp_path / "model").score(X) == pytest.approx(expected.score(X))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
@pytest.mark.parametrize("name", ["PCA", "TruncatedSVD", "NMF"])
def test_fitted_arrays_have_scikit_learns_dtypes(name, dtype):
    X = load_digits().data[:50, :8].astype(dtype)
    found, expected = (getattr(module, name)(1).fit(X) for module in (parlearn.decomposition, peer))
    for attribute, value in vars(expected).items():
        if isinstance(value, np.ndarray):
            assert getattr(found, attribute).dtype == value.dtype
