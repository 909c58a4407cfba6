"""Spectral embeddings against dense solves and scikit-learn, their new rows, and their files."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.manifold
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_swiss_roll
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import rbf_kernel
from spectral_graphs import apart, clique, cycle, path

import parlearn
from parlearn.graph import Graph
from parlearn.manifold import SpectralEmbedding, spectral_embedding

pytestmark = pytest.mark.filterwarnings("error")

POINTS = np.random.default_rng(0).normal(size=(200, 3)) * [3, 1.7, 1]


def random_graph(n, density, signed):
    rng = np.random.default_rng(n)
    upper = np.triu(rng.uniform(-1 if signed else 0, 2, (n, n)) * (rng.random((n, n)) < density))
    return upper + upper.T


def on_matrix(n_components, **options):
    return SpectralEmbedding(n_components, affinity="precomputed", random_state=0, **options)


@pytest.mark.parametrize("density", [0.06, 1])
@pytest.mark.parametrize(
    ("laplacian", "regularization"),
    [
        *(
            (name, 0)
            for name in ("normalized", "unnormalized", "signed", "signed_normalized", "signed_unnormalized")
        ),
        ("normalized", 0.5),
        ("signed", 2),
    ],
)
def test_eigenpairs_and_new_rows_obey_the_laplacian(laplacian, regularization, density):
    signed = laplacian.startswith("signed")
    given = random_graph(250, density, signed)
    model = on_matrix(4, laplacian=laplacian, regularization=regularization).fit(sp.csr_array(given))
    W = given - np.diag(np.diag(given))
    degrees = abs(W).sum(axis=1)
    tau = regularization * degrees.mean()
    plain = "unnormalized" in laplacian or (laplacian, regularization) == ("signed", 0)
    assert ("unnormalized" in model.laplacian_) == plain
    mass = np.ones(250) if plain else degrees + tau
    L = (np.diag(degrees + tau) - W) / np.sqrt(np.outer(mass, mass))
    assert_allclose(model.eigenvalues_, np.linalg.eigvalsh(L)[0 if signed else 1 :][:4], rtol=1e-9)
    V = model.embedding_ * np.sqrt(mass)[:, None]
    assert_allclose(V.T @ V, np.eye(4), atol=1e-9)
    assert_allclose(np.linalg.norm(L @ V - V * model.eigenvalues_, axis=0), model.residuals_, atol=1e-11)
    assert model.residuals_.max() < 1e-7
    assert_array_equal(model.affinity_matrix_.toarray(), given)
    assert_array_equal(model.transform(given[::-1]), model.embedding_[::-1])
    # One more entry keeps the rows from being recognised.
    assert_allclose(model.transform(W + 1e-13 * np.eye(250)), model.embedding_, atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_neighbors": 12},
        {"affinity": "rbf", "gamma": 0.3},
        {"affinity": lambda X: rbf_kernel(X, gamma=0.2)},
        {"affinity": "precomputed_nearest_neighbors", "n_neighbors": 15},
    ],
)
def test_agrees_with_scikit_learn(options):
    X = pairwise_distances(POINTS) if "precomputed" in str(options.get("affinity")) else POINTS
    ours = SpectralEmbedding(3, random_state=0, **options).fit(X)
    theirs = sklearn.manifold.SpectralEmbedding(3, random_state=0, **options).fit(X)
    assert_allclose(ours.embedding_, theirs.embedding_, atol=1e-7)
    assert sp.issparse(ours.affinity_matrix_) == sp.issparse(theirs.affinity_matrix_)
    assert abs(ours.affinity_matrix_ - theirs.affinity_matrix_).max() < 1e-12


@pytest.mark.parametrize("norm_laplacian", [True, False])
@pytest.mark.parametrize("drop_first", [True, False])
def test_the_function_agrees_with_scikit_learn(norm_laplacian, drop_first):
    options = {"norm_laplacian": norm_laplacian, "drop_first": drop_first, "random_state": 0}
    W = random_graph(120, 0.2, signed=False)
    assert_allclose(
        spectral_embedding(W, **options), sklearn.manifold.spectral_embedding(W, **options), atol=1e-7
    )


def test_the_path_on_four_nodes():
    constant, ramp = spectral_embedding(path(4), n_components=2, drop_first=False).T
    assert_allclose(constant, np.sqrt(1 / 6))
    assert_allclose(ramp / ramp[2], [-2, -1, 1, 2])


def test_repeated_eigenvalues_are_all_found():
    steps = 1 - np.cos(2 * np.pi * np.array([1, 1, 2, 2, 3, 3]) / 300)
    assert_allclose(on_matrix(6).fit(cycle(300)).eigenvalues_, steps, rtol=1e-7)
    with pytest.warns(UserWarning, match="3 separate components"):
        model = on_matrix(8).fit(apart(*[cycle(300)] * 3))
    assert_allclose(model.eigenvalues_, [0, 0, *[steps[0]] * 6], rtol=1e-7)
    assert_allclose(2 * model.embedding_.T @ model.embedding_, np.eye(8), atol=1e-8)
    assert_allclose(model.embedding_.sum(axis=0), 0, atol=1e-8)


def test_every_component_has_a_place_and_strays_have_none():
    with pytest.warns(UserWarning, match="not fully connected") as caught:
        model = on_matrix(1).fit(apart(*map(clique, (20, 25, 30, 35, 2, 1))))
    assert "2 small component(s)" in str(caught[0].message)
    assert len(np.unique(model.embedding_[:110])) == 4
    assert_array_equal(model.embedding_[110:], 0)
    assert model.n_connected_components_ == 6


def test_nodes_of_tiny_degree_are_placed_by_their_edges():
    X = np.vstack([POINTS, [[24, 0, 0]]])
    W = rbf_kernel(X, gamma=0.5)
    assert 0 < W[-1, :-1].sum() < 1e-40
    model = on_matrix(2).fit(W)
    expected = W[-1, :-1] @ model.embedding_[:-1] / W[-1, :-1].sum() / (1 - model.eigenvalues_)
    assert_allclose(model.embedding_[-1], expected, rtol=1e-6)


@pytest.mark.parametrize("options", [{}, {"affinity": "rbf"}, {"affinity": "rbf", "gamma": 0.3}])
def test_new_points_land_where_they_belong(options):
    X, along = make_swiss_roll(1200, random_state=0)
    model = SpectralEmbedding(1, n_neighbors=12, random_state=0, **options).fit(X[:1000])
    assert_array_equal(model.transform(X[:1000]), model.embedding_)
    order = np.argsort(along[:1000])
    expected = np.interp(along[1000:], along[order], model.embedding_[order, 0])
    assert np.corrcoef(model.transform(X[1000:])[:, 0], expected)[0, 1] > 0.99
    assert abs(model.transform([[1e6, 0, 0]])).max() < 1.1 * abs(model.embedding_).max()


@pytest.mark.parametrize("options", [{}, {"affinity": "rbf"}, {"affinity": "rbf", "gamma": 0.1}])
def test_storage_and_offsets_do_not_matter(options):
    X = np.round(POINTS * 1024) / 1024 * (POINTS > -1.5)
    expected = SpectralEmbedding(random_state=0, **options).fit_transform(X)
    for form in (sp.csr_array(X), np.float32(X + 1e4), np.asfortranarray(X + 1e12)):
        assert_allclose(SpectralEmbedding(random_state=0, **options).fit_transform(form), expected, atol=1e-8)


def test_failure_to_converge_is_reported():
    W = random_graph(600, 0.02, signed=False)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = on_matrix(3, max_iter=1).fit(W)
    assert model.residuals_.max() > 1e-8


def test_files_keep_the_model_and_its_ids(tmp_path):
    graph = Graph(cycle(40), [f"é{n}" for n in range(40)])
    for model, X in ((SpectralEmbedding(), graph), (SpectralEmbedding(affinity="rbf"), POINTS)):
        model.fit(X).save(tmp_path / "model")
        new = X if X is graph else X + 0.1
        for copy in (parlearn.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
            assert copy.get_params() == model.get_params()
            assert_array_equal(copy.node_ids_, model.node_ids_)
            assert_array_equal(copy.transform(new), model.transform(new))
            assert (copy.affinity_matrix_ != model.affinity_matrix_).nnz == 0
    assert list(model.get_feature_names_out()) == ["spectralembedding0", "spectralembedding1"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("affinity", ["nearest_neighbors", "rbf", "precomputed"])
def test_dtypes_are_scikit_learns(tmp_path, affinity, dtype):
    X = (rbf_kernel(POINTS, gamma=0.2) if affinity == "precomputed" else POINTS).astype(dtype)
    expected = sklearn.manifold.SpectralEmbedding(affinity=affinity).fit_transform(X).dtype
    SpectralEmbedding(affinity=affinity).fit(X).save(tmp_path / "model")
    model = parlearn.load(tmp_path / "model")
    assert model.embedding_.dtype == model.transform(X).dtype == expected
    assert_array_equal(model.transform(X), model.embedding_)
