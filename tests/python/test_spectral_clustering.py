"""Spectral clustering finds known clusters, in points and in networks, and says when it cannot."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.cluster
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits, make_blobs, make_circles, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import normalized_mutual_info_score, pairwise_distances
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import kneighbors_graph
from spectral_graphs import apart, camps, clique, communities, from_pairs, joined, path, with_chains

import parlearn
from parlearn.cluster import SpectralClustering, spectral_clustering
from parlearn.graph import Graph, read_edges

pytestmark = pytest.mark.filterwarnings("error")

METHODS = ["kmeans", "cluster_qr", "discretize"]
MOONS = make_moons(400, noise=0.07, random_state=0)
BLOBS = make_blobs(240, centers=[[0, 0], [5, 0], [0, 5], [5, 5]], cluster_std=0.9, random_state=0)


def fit(X, k, **options):
    return SpectralClustering(k, **({"random_state": 0} | options)).fit(X)


def fit_matrix(W, k, **options):
    return fit(W, k, affinity="precomputed", **options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("laplacian", ["normalized", "unnormalized", "signed"])
def test_two_cliques(method, laplacian):
    W = joined(apart(clique(10), clique(10)), 0, 10)
    W.indices, W.indptr = W.indices.astype(np.int64), W.indptr.astype(np.int64)
    labels = spectral_clustering(W, n_clusters=2, assign_labels=method, laplacian=laplacian)
    assert_array_equal(labels, np.repeat([0, 1], 10))


def test_shapes_and_digits():
    digits, classes = load_digits(return_X_y=True)
    assert ari(classes[:400], fit(digits[:400], 10).labels_) > 0.75
    for X, y in (MOONS, make_circles(500, noise=0.05, factor=0.5, random_state=0)):
        model = fit(X[::2], 2)
        assert ari(y, model.predict(X)) > 0.98
        assert_array_equal(fit(X[::2] * 2.0**40, 2).labels_, model.labels_)


@pytest.mark.parametrize("name", ["spiral", "jain", "unbalance"])
def test_sipu(data_dir, name):
    X, y = (np.loadtxt(data_dir / "sipu" / f"{name}.{part}.gz") for part in ("data", "labels0"))
    assert ari(y, fit(X, len(set(y))).labels_) > 0.99


@pytest.mark.parametrize("method", METHODS)
def test_the_textbook_settings_agree_with_scikit_learn(method):
    options = {"gamma": 0.4, "assign_labels": method, "random_state": 0}
    theirs = sklearn.cluster.SpectralClustering(4, **options).fit(BLOBS[0])
    ours = fit(BLOBS[0], 4, normalize_rows=False, **options)
    assert ari(ours.labels_, theirs.labels_) == 1
    assert ours.labels_.dtype == ours.predict(BLOBS[0]).dtype == theirs.labels_.dtype


def test_geometry_is_not_regularized_when_it_comes_as_a_matrix():
    X, y = make_moons(400, noise=0.05, random_state=0)
    thinned = (y == 0) | (np.arange(400) % 3 == 0)
    neighbors = kneighbors_graph(X, 10)
    for W, truth in ((neighbors + neighbors.T, y), (rbf_kernel(X[thinned], gamma=60), y[thinned])):
        model = fit_matrix(W, 2)
        assert (model.regularization_, ari(truth, model.labels_)) == (0, 1)
    assert ari(truth, fit_matrix(W, 2, regularization=0.5).labels_) < 0.5


def test_small_but_real_clusters_are_kept():
    X, y = make_blobs([700, 700, 14], centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
    neighbors = kneighbors_graph(X, 10)
    assert ari(y, fit(X, 3).labels_) == ari(y, fit_matrix(neighbors + neighbors.T, 3).labels_) == 1


@pytest.mark.parametrize("size", [1, 2, 5, 9])
def test_outliers_use_up_no_cluster(size):
    X, y = BLOBS
    huddle = [60, 60] + 1e-3 * np.random.default_rng(0).normal(size=(size, 2))
    assert ari(y, fit(np.vstack([X, huddle]), 4).labels_[: len(y)]) > 0.9


def test_surplus_components_of_points_join_the_nearest():
    X, y = make_blobs([60, 50, 40, 30], centers=[[0, 0], [100, 0], [120, 0], [0, 20]], random_state=0)
    with pytest.warns(UserWarning, match="2 had to share"):
        model = fit(X, 2)
    assert ari(np.isin(y, [1, 2]), model.labels_) == 1
    assert model.suggested_n_clusters_ == 4
    assert_array_equal(model.predict(X + 0.01), model.labels_)


def test_surplus_components_of_a_graph_are_grouped_whole():
    with pytest.warns(UserWarning, match="4 separate components"):
        labels = fit_matrix(apart(*map(clique, (40, 30, 20, 15))), 2).labels_
    assert_array_equal(labels, np.repeat([0, 1, 1, 0], (40, 30, 20, 15)))


@pytest.mark.parametrize("direction", [[1], [1, 2, 3]])
def test_a_line_is_not_cut_at_chance_gaps(direction):
    X, y = make_blobs(600, centers=[[0], [6], [12]], random_state=2)
    X = X * direction
    model = fit(X, 3)
    assert model.n_neighbors_ > 10
    assert ari(y, model.labels_) > 0.95
    assert ari(y, model.predict(X + 1e-3)) > 0.95


@pytest.mark.parametrize("options", [{}, {"n_neighbors": 10}, {"affinity": "nearest_neighbors"}])
def test_a_line_with_no_clear_gap_is_reported(options):
    with pytest.warns(UserWarning, match="chance gaps"):
        fit(np.arange(300.0)[:, None], 3, **options)


@pytest.mark.parametrize("copies", [5, 15])
def test_near_duplicates_do_not_shatter_the_graph(copies):
    X, y = make_blobs(60, centers=[[0, 0], [7, 0], [0, 7]], random_state=1)
    X = np.repeat(X, copies, axis=0) + np.random.default_rng(0).normal(0, 1e-3, (60 * copies, 2))
    assert ari(np.repeat(y, copies), fit(X, 3).labels_) == 1


def test_no_more_clusters_are_suggested_than_distinct_points():
    model = fit(np.ones((5, 2)), "auto")
    assert model.suggested_n_clusters_ == model.n_clusters_ == 1


def test_a_small_community_does_not_draw_in_a_large_one(tmp_path):
    rng = np.random.default_rng(0)
    y = np.arange(2000) % 10 == 0
    u, v = rng.integers(2000, size=(2, 8000))
    home = np.where(y[u], v // 10 * 10, v // 10 * 10 + rng.integers(1, 10, 8000))
    W = from_pairs(u, np.where(rng.random(8000) < 0.3, v, home), 2000)
    W = joined(W, np.arange(0, 1990), np.arange(10, 2000))  # no node is isolated
    model = fit_matrix(W, 2)
    assert ari(y, model.labels_) > 0.88
    model.save(tmp_path / "model")
    assert ari(y, parlearn.load(tmp_path / "model").predict(W + 1e-9 * sp.eye_array(2000))) > 0.88


def test_middling_strays_are_set_aside_only_if_the_rest_holds_every_cluster():
    W, y = communities(1200, 3, degree=16)
    W = apart(W, clique(50), path(60))
    with pytest.warns(UserWarning, match="2 small component"):
        assert ari(y, fit_matrix(W, 3).labels_[:1200]) > 0.99
    assert ari([*y, *[3] * 50], fit_matrix(W[:1250, :1250], 4).labels_) > 0.99


def test_equal_points_share_a_label():
    X = np.repeat([[0.0, 0], [1, 0], [0, 3]], 30, axis=0)
    for options in ({}, {"gamma": 1}):
        with pytest.warns(ConvergenceWarning, match="Only 3 distinct clusters"):
            assert_array_equal(fit(X, 5, **options).labels_, np.repeat([0, 1, 2], 30))
    assert ari(np.repeat(MOONS[1], 12), fit(np.repeat(MOONS[0], 12, axis=0), 2).labels_) == 1


@pytest.mark.parametrize("method", METHODS)
def test_stray_components_are_set_aside(method):
    W, y = communities(3000, 4, degree=16)
    W = apart(W, *[clique(2)] * 3, sp.csr_array((5, 5)))
    with pytest.warns(UserWarning, match="8 small component.*11 of the 3,011 nodes.*-1"):
        model = fit_matrix(W, 4, assign_labels=method)
    assert ari(y, model.labels_[:3000]) > 0.99
    assert_array_equal(model.labels_[3000:], -1)
    assert_array_equal(model.predict(W), model.labels_)
    assert model.suggested_n_clusters_ == 4


@pytest.mark.parametrize("spread", [0, 0.7])
def test_dangling_chains_follow_their_hosts(spread):
    W, y = communities(1200, 4, degree=30, spread=spread)
    lengths = [5, 12, 40, 600]
    W = with_chains(W, lengths)
    model = fit_matrix(W, 4)
    assert ari(y, model.labels_[:1200]) > 0.95
    assert_array_equal(model.labels_[1200:], np.repeat(model.labels_[:4], lengths))
    assert ari(y, fit_matrix(W, 4, regularization=0).labels_[:1200]) < 0.5


def test_email_departments(data_dir):
    graph = read_edges(data_dir / "email-eu-core" / "email-Eu-core.txt")
    ids, departments = np.loadtxt(data_dir / "email-eu-core" / "email-Eu-core-department-labels.txt", int).T
    with pytest.warns(UserWarning, match="19 small"):
        model = fit(graph, 42)
    assert_array_equal(model.node_ids_, np.sort(ids))
    assert normalized_mutual_info_score(departments[np.argsort(ids)], model.labels_) > 0.7


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shares", [(1, 1), (9, 1), (1, 1, 1), (10, 5, 3, 2), (1,) * 7])
def test_planted_camps(shares, method):
    W, y = camps(900, shares, degree=12 * len(shares), noise=0.1)
    model = fit_matrix(W[:800, :800], len(shares), laplacian="signed", assign_labels=method)
    assert ari(y[:800], model.labels_) > 0.95
    assert ari(y[800:], model.predict(W[800:, :800])) > 0.9


@pytest.mark.parametrize("shares", [(6, 3, 1), (10, 1, 1, 1)])
def test_a_large_camp_of_a_sparse_graph_is_not_split(shares):
    W, y = camps(1500, shares, degree=3 * len(shares), noise=0.02, seed=3)
    assert ari(y, fit_matrix(W, len(shares), laplacian="signed").labels_) > 0.9


def test_highland_tribes(data_dir):
    graph = read_edges(data_dir / "small-signed" / "highlandtribes.txt")
    known = np.zeros(16)
    known[[0, 1, 14, 15]] = 1
    assert ari(known, fit(graph, 2, laplacian="signed").labels_) == 1
    known[[4, 8, 9, 12, 13]] = 2
    assert ari(known, fit(graph, 3, laplacian="signed").labels_) == 1
    assert ari(known, fit(graph, "auto", laplacian="signed").labels_) == 1


@pytest.mark.parametrize("k", [2, 5, 12])
def test_the_eigengap_counts_clusters(k):
    X, y = make_blobs(60 * k, 10, centers=k, random_state=k)
    for model, truth in (
        (fit(X, "auto"), y),
        (fit_matrix(communities(120 * k, k, degree=25)[0], "auto"), np.arange(120 * k) % k),
    ):
        assert model.n_clusters_ == model.suggested_n_clusters_ == model.embedding_.shape[1] == k
        assert ari(truth, model.labels_) > 0.99


def test_spare_eigenvalues_of_a_large_graph_are_rough_but_show_the_gap():
    W, y = communities(21_000, 3, degree=16)
    model = fit_matrix(W, 3, n_init=1)
    assert ari(y, model.labels_) > 0.99
    assert model.residuals_[:3].max() <= 1e-5 < model.residuals_[-1]
    assert model.suggested_n_clusters_ == fit_matrix(W, 2, n_init=1).suggested_n_clusters_ == 3


def test_a_graph_of_new_ids_is_labelled_by_its_edges(tmp_path):
    ids = [f"n{number}" for number in range(20)]
    fit(Graph(joined(apart(clique(10), clique(10)), 0, 10), ids), 2).save(tmp_path / "model")
    model = parlearn.load(tmp_path / "model")
    new = Graph.from_edges(["a", "b", "c"], ["n3", "n15", "d"])
    assert dict(zip(new.node_ids, model.predict(new), strict=True)) == {
        **{"a": 0, "b": 1, "c": -1, "d": -1},
        **{"n3": 0, "n15": 1},
    }
    with pytest.raises(ValueError, match="knows no node ids"):
        fit(MOONS[0], 2).predict(new)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_other_kernels_predict_after_loading(tmp_path, form):
    X, y = BLOBS
    fit(form(X[::2]), 4, affinity="laplacian", gamma=0.8).save(tmp_path / "model")
    assert ari(y, parlearn.load(tmp_path / "model").predict(form(X))) > 0.9


def test_a_callable_kernel_and_precomputed_neighbors():
    X, y = BLOBS[0][:90], BLOBS[1][:90]
    model = fit(
        X[:60], 4, affinity=lambda a, b, c: np.exp(-c * ((a - b) ** 2).sum()), kernel_params={"c": 0.4}
    )
    assert ari(y, model.predict(X)) > 0.9
    model = fit(pairwise_distances(X[:60]), 4, affinity="precomputed_nearest_neighbors")
    assert_array_equal(model.labels_, fit(X[:60], 4, affinity="nearest_neighbors").labels_)
    assert ari(y, model.predict(pairwise_distances(X, X[:60]))) > 0.85


@pytest.mark.parametrize("form", [np.asarray, sp.coo_array])
def test_asymmetric_and_negative_affinities(form):
    W = np.triu(rbf_kernel(BLOBS[0], gamma=0.4))
    with pytest.warns(UserWarning, match="not symmetric"):
        model = fit_matrix(form(W), 4)
    assert abs(model.affinity_matrix_ - (W + W.T) / 2).max() == 0
    W[7, 3] = -2
    with pytest.raises(ValueError, match=r'row 7, column 3.*laplacian="signed"'):
        model.fit(form(W))
    with pytest.raises(ValueError, match='laplacian="signed"'):
        model.predict(form(W))
    assert len(model.labels_) == 240


def test_affinities_that_are_read_as_points_are_noticed():
    with pytest.warns(UserWarning, match="affinity='precomputed'"):
        fit(rbf_kernel(BLOBS[0]), 4)


@pytest.mark.parametrize(
    ("X", "options", "error", "message"),
    [
        (MOONS[0], {"n_clusters": 401}, ValueError, "400 samples allow at most 400"),
        (MOONS[0], {"n_clusters": 10**9}, MemoryError, "n_clusters=1000000000"),
        (np.zeros((10**6, 1)), {"gamma": 1}, MemoryError, "between all 1000000 points"),
        (MOONS[0][:1], {}, ValueError, "1 sample"),
        (MOONS[0], {"affinity": "precomputed"}, ValueError, "square"),
        (MOONS[0], {"affinity": "magic"}, ValueError, "affinity must be"),
        (MOONS[0], {"eigen_solver": "magic"}, ValueError, "eigen_solver"),
        (MOONS[0], {"kernel_params": {"gamma": 2}}, ValueError, "kernel_params"),
        (MOONS[0], {"laplacian": "unnormalized", "regularization": 1}, ValueError, "must be 0"),
        (MOONS[0], {"assign_labels": "cluster_qr", "n_components": 3}, ValueError, "must equal n_clusters"),
        (MOONS[0], {"min_component_size": 500}, ValueError, "lower min_component_size"),
        (MOONS[0][:9], {"affinity": "nearest_neighbors"}, ValueError, "only 9 samples"),
        (path(30), {"affinity": "precomputed_nearest_neighbors"}, ValueError, "row 0 of X stores only 1"),
        (Graph(path(30)), {"gamma": 2}, ValueError, "gamma does not apply"),
    ],
)
def test_refusals(X, options, error, message):
    with pytest.raises(error, match=message):
        SpectralClustering(**options).fit(X)


@pytest.mark.parametrize(
    ("tensor", "value"),
    [("labels", 7), ("labels", -1), ("graph.indices", 400), ("vectors", np.nan), ("widths", -1)],
)
def test_damaged_files_are_refused(tmp_path, model_parts, tensor, value):
    fit(MOONS[0], 2).save(tmp_path / "model")
    parts = model_parts(tmp_path / "model")
    parts.tensors[tensor][-1] = value
    with pytest.raises(parlearn.ModelFileError, match=tensor):
        parlearn.load(parts.write(tmp_path / "damaged"))
