"""Strays, heavy weights and bridging noise take no cluster, while small and sparse true clusters do."""

import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.preprocessing import scale
from spectral_graphs import apart, clique, communities, joined
from spectral_sweep import draw, score

import parlearn
from parlearn.cluster import SpectralClustering

pytestmark = pytest.mark.filterwarnings("error")


def on_matrix(k, **options):
    return SpectralClustering(k, affinity="precomputed", random_state=0, **options)


def with_cliques():
    W, y = communities(4000, 4, degree=20)
    return joined(apart(W, *[clique(15)] * 3), np.arange(3), 4000 + 15 * np.arange(3)), y


@pytest.mark.parametrize("method", ["kmeans", "cluster_qr", "discretize"])
def test_hanging_cliques_follow_their_hosts(method):
    W, y = with_cliques()
    model = on_matrix(4, assign_labels=method).fit(W)
    assert ari(y, model.labels_[:4000]) > 0.99
    assert_array_equal(model.labels_[4000:], np.repeat(model.labels_[:3], 15))
    assert_array_equal(model.predict(W), model.labels_)
    assert_array_equal(model.predict(1.001 * W[4000:]), model.labels_[4000:])
    assert model.n_connected_components_ == 1
    assert (model.affinity_matrix_ != W).nnz == 0


def test_hanging_cliques_are_not_counted_as_clusters():
    assert on_matrix("auto").fit(with_cliques()[0]).n_clusters_ == 4


@pytest.mark.parametrize("options", [{"regularization": 0}, {"min_component_size": 1}])
def test_given_settings_solve_the_whole_graph(options):
    labels = on_matrix(4, **options).fit_predict(with_cliques()[0])
    assert_array_equal(np.bincount(labels), [4000, 15, 15, 15])


def test_heavy_weights_are_compressed_for_new_nodes_too(tmp_path):
    W, y = communities(2400, 4, degree=20)
    W = sp.triu(W, format="csr")
    W.data = np.random.default_rng(0).lognormal(0, 2, W.nnz)
    W = sp.csr_array(W + W.T)
    model = on_matrix(4).fit(W[:2000, :2000])
    assert model.weight_scale_ == pytest.approx(1, rel=0.5)
    assert ari(y[:2000], model.labels_) > 0.95
    assert_array_equal(model.predict(W[:2000, :2000]), model.labels_)
    model.save(tmp_path / "model")
    new = parlearn.load(tmp_path / "model").predict(W[2000:, :2000])
    assert_array_equal(new, model.predict(W[2000:, :2000]))
    assert ari(y[2000:], new) > 0.95
    assert on_matrix(4).fit(W.sign()).weight_scale_ is None


@pytest.mark.parametrize("affinity", ["rbf", "nearest_neighbors"])
@pytest.mark.parametrize("seed", range(4))
def test_noise_does_not_bridge_rings(seed, affinity):
    X, y, model = draw("rings", seed)
    model.set_params(affinity=affinity).fit(X)
    assert ari(y, model.labels_) > 0.98
    assert_array_equal(model.predict(X), model.labels_)
    new, truth, _ = draw("rings", seed + 100)
    assert ari(truth, model.predict(new)) > 0.98


@pytest.mark.parametrize(
    "family",
    [
        "a small community",
        "many cliques",
        "large cliques",
        "cliques on unbalanced communities",
        "chains, cliques and lollipops",
        "cliques, some disconnected",
        "cliques that are clusters",
        "weights, sigma 2",
        "weights and cliques",
        "a heavy minority",
        "kernel of blobs",
        "rings and a small blob",
        "rings and a sparse blob",
        "moons in clutter",
        "moons, noise 0.13",
        "a sparse blob beside dense ones",
        "blobs of unequal size",
        "blobs of unequal density",
    ],
)
def test_families(family):
    warnings.filterwarnings("ignore", "The graph is not fully connected")
    for seed in range(3):
        X, truth, model = draw(family, seed)
        assert score(truth, model.fit_predict(X)) > 0.8


@pytest.mark.parametrize("seed", range(6))
def test_compression_keeps_what_only_the_weights_tell(seed):
    warnings.filterwarnings("ignore", "The graph is not fully connected")
    W, truth, model = draw("weights alone tell", seed)
    compressed = score(truth, model.fit_predict(W))
    assert compressed >= score(truth, model.set_params(regularization=model.regularization_).fit_predict(W))


def test_chance_pieces_of_a_small_set_are_not_clusters():
    labels = SpectralClustering(3, random_state=0).fit_predict(scale(load_iris().data))
    assert np.bincount(labels).min() > 30


@pytest.mark.parametrize("family", ["weights and cliques", "rings and a small blob"])
def test_threads_do_not_change_the_result(family):
    X, _, model = draw(family, 0)
    assert_array_equal(*(model.set_params(n_jobs=n_jobs).fit(X).embedding_ for n_jobs in (1, 2)))


@pytest.mark.parametrize("n_components", [1, 2, 3])
def test_few_eigenvectors_still_give_every_cluster(n_components):
    X, y = make_blobs(400, centers=[[0, 0], [30, 0]], random_state=0)
    labels = SpectralClustering(8, n_components=n_components, random_state=0).fit_predict(X)
    assert len(set(labels)) == len(set(zip(labels, y, strict=True))) == 8
