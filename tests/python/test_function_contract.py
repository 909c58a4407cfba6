"""What every public function that takes a matrix must do with awkward input and threads."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from awkward import LAYOUTS, SPARSE_FORMATS, exit_code_in_fork, laid_out
from numpy.testing import assert_allclose, assert_array_equal

from parlearn.cluster import MiniBatchKMeans, k_means, kmeans_plusplus, spectral_clustering
from parlearn.decomposition import non_negative_factorization
from parlearn.linalg import eigsh
from parlearn.linear_model import enet_path, lasso_path
from parlearn.manifold import spectral_embedding
from parlearn.neighbors import kneighbors_graph, radius_neighbors_graph


def targets(X):
    return np.arange(X.shape[0]) % 4


def one_component(X, **jobs):
    """With more, the factors are not unique, and rounding chooses among them."""
    return non_negative_factorization(X, n_components=1, tol=1e-9, random_state=0, **jobs)[0]


# A new function joins this table. Each gives one array.
FUNCTIONS = {
    "k_means": lambda X, **jobs: k_means(X, 4, random_state=0, **jobs)[0],
    "kmeans_plusplus": lambda X, **jobs: kmeans_plusplus(X, 4, random_state=0, **jobs)[0],
    "partial_fit": lambda X, **jobs: (
        MiniBatchKMeans(4, random_state=0, **jobs).partial_fit(X).cluster_centers_
    ),
    "spectral_clustering": lambda X, **jobs: spectral_clustering(X, n_clusters=4, random_state=0, **jobs),
    "spectral_embedding": lambda X, **jobs: spectral_embedding(X, n_components=3, random_state=0, **jobs),
    "non_negative_factorization": one_component,
    "lasso_path": lambda X, **jobs: lasso_path(X, targets(X), alphas=3, eps=0.1, tol=1e-12, **jobs)[1],
    "enet_path": lambda X, **jobs: enet_path(X, targets(X), alphas=3, eps=0.1, tol=1e-12, **jobs)[1],
    "kneighbors_graph": lambda X, **jobs: kneighbors_graph(X, 3, mode="distance", **jobs).toarray(),
    "radius_neighbors_graph": lambda X, **jobs: radius_neighbors_graph(
        X, 4, mode="distance", **jobs
    ).toarray(),
    "eigsh": lambda X, **jobs: eigsh(X, 4, **jobs)[1],
}


@pytest.fixture(params=FUNCTIONS.values(), ids=FUNCTIONS)
def function(request):
    return request.param


def affinities(size):
    """Four groups, as a symmetric matrix with zeros and no negative value, which suits every function."""
    groups = np.arange(size) % 4
    noise = np.random.default_rng(0).random((size, size))
    matrix = (noise + noise.T) / 2 + (groups[:, None] == groups)
    return np.where(matrix < 0.5, 0, matrix)


@pytest.fixture
def X():
    return affinities(60)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300])
def test_the_first_bad_value_is_named(function, X, bad, storage):
    if np.isnan(bad) and function is FUNCTIONS["non_negative_factorization"]:
        bad = -1
    X[[17, 40], [2, 1]] = bad
    with pytest.raises(ValueError, match="row 17, column 2"):
        function(storage(X))


def test_no_rows_are_refused(function):
    with pytest.raises(ValueError, match=r"0 (sample|rows)|\(0, 0\)"):
        function(np.empty((0, 0)))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_zero_rows_and_columns_give_a_finite_result(function, X):
    X[:5] = X[:, :5] = 0
    assert np.isfinite(function(X)).all()


@pytest.mark.parametrize("convert", SPARSE_FORMATS)
def test_sparse_formats_mean_what_scipy_means(function, X, convert):
    matrix = convert(sp.csr_array(X))
    before = pickle.dumps(matrix)
    assert_allclose(function(matrix), function(X), atol=1e-6)
    assert pickle.dumps(matrix) == before


@pytest.mark.parametrize(
    ("array", "value", "message"),
    [("indices", 60, "out of range"), ("indices", -1, "out of range"), ("indptr", 0, "fall")],
)
def test_broken_csr_is_refused(function, X, array, value, message):
    matrix = sp.csr_array(X)
    getattr(matrix, array)[5] = value
    with pytest.raises(ValueError, match=message):
        function(matrix)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_memory_layout_is_accepted(function, X, layout, tmp_path):
    given = laid_out(X.copy(), layout, tmp_path)
    assert_array_equal(function(given), function(X))
    assert_array_equal(given, X)


def test_threads_give_the_same_bits_and_a_forked_child_can_run(function):
    X = affinities(300)
    serial = function(X, n_jobs=1)
    for n_jobs in (2, 16):
        assert_array_equal(function(X, n_jobs=n_jobs), serial)
    assert exit_code_in_fork(lambda: function(X, n_jobs=2)) == 0
