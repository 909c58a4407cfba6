import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import neighbors as theirs
from sklearn.cluster import DBSCAN
from sklearn.manifold import TSNE, Isomap
from sklearn.metrics import DistanceMetric, pairwise_distances
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from test_neighbors import AWKWARD, assert_nearest, normal

import parlearn
from parlearn.manifold import SpectralEmbedding
from parlearn.neighbors import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    KNeighborsTransformer,
    NearestNeighbors,
    _metrics,
)


def minkowski(Q, X, p, w=1):
    gaps = np.abs(Q.astype(float)[:, None] - X) * np.power(w, 1 / p)
    largest = gaps.max(axis=2)
    return largest * ((gaps / np.where(largest > 0, largest, 1)[..., None]) ** p).sum(axis=2) ** (1 / p)


def codes(rows, cols, n_values):
    return np.random.default_rng(0).integers(n_values, size=(rows, cols))


def assert_ranked(model, Q, table, k=9):
    """Check the order of ties too, by count and by a radius for each query."""
    order, ranked = table.argsort(kind="stable"), np.sort(table)
    distances, indices = model.kneighbors(Q, k)
    assert_array_equal(indices, order[:, :k])
    assert_allclose(distances, ranked[:, :k], rtol=1e-9, atol=1e-15)
    for query, found in enumerate(model.radius_neighbors(Q, distances[:, -1], return_distance=False)):
        assert_array_equal(found, order[query][ranked[query] <= ranked[query, k - 1]])


@pytest.mark.parametrize("width", [3, 41])
@pytest.mark.parametrize(
    ("p", "weighted"), [(0.1, False), (1.5, True), (2, True), (3, False), (300, True), (np.inf, False)]
)
def test_any_power_is_exact_on_awkward_data(p, weighted, width):
    w = np.arange(width) ** 3.0 if weighted else None
    for spoil in AWKWARD.values():
        X, Q = np.split(spoil(normal(615, width)), [600])
        model = NearestNeighbors(p=p, metric_params={"w": w}).fit(X)
        assert_nearest(model.kneighbors(Q, 7), minkowski(Q, X, p, w if weighted else 1))


def test_powers_rank_points_that_float32_cannot_tell_apart():
    X = normal(900, 5)
    for p in (0.3, 2.5, 40):
        shell = X / minkowski(np.zeros((1, 5)), X, p).T * (1 + 1e-7 * normal(900, 1, 1))
        found = NearestNeighbors(p=p).fit(shell).kneighbors(np.zeros((1, 5)))
        assert_nearest(found, minkowski(np.zeros((1, 5)), shell, p), rtol=1e-13)


@pytest.mark.parametrize("width", [1, 6, 33, 130])
@pytest.mark.parametrize(
    ("metric", "n_values"),
    [("hamming", 2), ("hamming", 5), ("hamming", 3000), ("jaccard", 2), ("jaccard", 3), ("chebyshev", 9)],
)
def test_counts_are_exact_and_the_lowest_index_wins_a_tie(metric, n_values, width):
    X = codes(700, width, n_values) / 3
    X[5:7] = 0
    Q = np.vstack([X[:20], X[20:40] + (codes(20, width, 4) == 0) * 0.1])
    reference = (lambda rows: rows != 0) if metric == "jaccard" else np.asarray
    model = NearestNeighbors(metric=metric).fit(X)
    for k in (9, 100):
        assert_ranked(model, Q, cdist(reference(Q), reference(X), metric), k)
    assert_array_equal(model.kneighbors(sp.csr_array(Q)), model.kneighbors(Q))
    own = cdist(reference(X), reference(X), metric)
    np.fill_diagonal(own, np.inf)
    assert_ranked(model, None, own)


def test_only_jaccard_takes_sparse_points():
    X = codes(200, 70, 5) == 0
    assert_ranked(NearestNeighbors(metric="jaccard").fit(sp.csr_array(X)), X, cdist(X, X, "jaccard"))
    for options in ({"metric": "hamming"}, {"metric": "chebyshev"}, {"metric": "haversine"}, {"p": 3}):
        with pytest.raises(ValueError, match="needs dense points"):
            NearestNeighbors(**options).fit(sp.csr_array(X))


@pytest.mark.parametrize("spread", [2, 1e-4])
def test_the_haversine_crosses_the_poles_and_the_date_line(spread):
    X = normal(900, 2) * spread + [0.8, np.pi]
    X[::2, 1] -= 2 * np.pi
    model, table = NearestNeighbors(metric="haversine").fit(X), pairwise_distances(X, metric="haversine")
    assert_ranked(model, X[:50], table[:50])
    assert len(model.radius_neighbors(X[:1], np.pi)[0][0]) == len(X)
    np.fill_diagonal(table, np.inf)
    assert_nearest(model.kneighbors(), table, atol=1e-15)
    with pytest.raises(ValueError, match="latitude"):
        model.fit(normal(9, 3))


@pytest.mark.parametrize("isa", ["baseline", "avx2"])
def test_narrower_instruction_sets_find_the_same_neighbors(isa):
    program = """
import numpy as np
from parlearn.neighbors import NearestNeighbors
X = np.random.default_rng(0).integers(4, size=(500, 37))
for options in [{"p": 3}, {"p": np.inf}, {"metric": "hamming"}, {"metric": "jaccard"}]:
    print(NearestNeighbors(**options).fit(X).kneighbors(X[:50])[1].tolist())
print(NearestNeighbors(metric="chebyshev").fit(X[:, :5]).kneighbors()[1].tolist())
"""
    outputs = [
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | extra)
        for extra in ({}, {"PARLEARN_ISA": isa})
    ]
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_precomputed_tables_and_graphs(dtype):
    X = codes(300, 3, 6)
    table = cdist(X, X).astype(dtype)
    graph = KNeighborsTransformer(n_neighbors=60).fit_transform(X).astype(dtype)
    own = table + np.diag(np.full(300, np.inf))
    for given in (table, graph, graph.tocoo(), graph.sorted_indices()):
        model = pickle.loads(pickle.dumps(NearestNeighbors(metric="precomputed").fit(given)))
        assert_ranked(model, given, table)
        assert_ranked(model, None, own)
    with pytest.raises(ValueError, match=r"row 0 .* stores only 60 besides its own"):
        model.kneighbors(n_neighbors=61)
    for call in (model.fit, model.kneighbors):
        for bad in (-table, -graph):
            with pytest.raises(ValueError, match="Negative"):
                call(bad)
        with pytest.raises(TypeError, match="distance of 0"):
            call(graph.tobsr((2, 2)))


def test_cross_validation_cuts_a_precomputed_table_both_ways():
    X, y = normal(60, 3), np.arange(60) % 2
    scores = cross_val_score(KNeighborsClassifier(metric="precomputed"), cdist(X, X), y)
    assert_array_equal(scores, cross_val_score(KNeighborsClassifier(), X, y))


def negative_dot(a, b, scale=1):
    return -scale * (a @ b)


@pytest.mark.parametrize(
    ("metric", "params"),
    [
        ("canberra", None),
        ("correlation", None),
        ("seuclidean", {"V": np.arange(1.0, 5)}),
        ("mahalanobis", {"VI": np.eye(4) + 0.5}),
        ("chebyshev", {"w": np.array([1.0, 0, 1, 1])}),
        (negative_dot, {"scale": 2}),
        (DistanceMetric.get_metric("braycurtis"), None),
    ],
)
def test_other_metrics_are_scikit_learns(metric, params, monkeypatch, tmp_path):
    monkeypatch.setattr(_metrics, "_CHUNK_VALUES", 1000)
    X, Q = normal(70, 4), normal(30, 4, 1)
    measure = metric.pairwise if isinstance(metric, DistanceMetric) else None
    measure = measure or (lambda A, B: cdist(A, B, metric, **params or {}))
    model = NearestNeighbors(metric=metric, metric_params=params).fit(X)
    if isinstance(metric, str):
        model.save(tmp_path / "model")
        model = parlearn.load(tmp_path / "model")
    else:
        with pytest.raises(TypeError, match="pickle"):
            model.save(tmp_path / "model")
        model = pickle.loads(pickle.dumps(model))
    assert_nearest(model.kneighbors(Q), measure(Q, X))
    if metric is not negative_dot:
        assert_ranked(model, None, measure(X, X) + np.diag(np.full(70, np.inf)))
    with pytest.raises(ValueError, match="NaN"):
        model.kneighbors(Q * np.nan)


def test_weights_by_distance_refuse_negative_ones_beyond_rounding():
    X, y = normal(30, 4), np.arange(30.0)
    model = KNeighborsRegressor(weights="distance", metric=lambda a, b: np.abs(a - b).sum() - 1e-9)
    assert_array_equal(model.fit(X, y).predict(X), y)
    with pytest.raises(ValueError, match="negative distances"):
        model.set_params(metric=negative_dot).fit(X, y).predict(X)


def test_missing_values_are_for_nan_euclidean():
    X, y = np.where(normal(40, 6, 1) > 1.5, np.nan, normal(40, 6)), np.arange(40.0)
    mine, peer = (
        cls(metric="nan_euclidean").fit(X, y) for cls in (KNeighborsRegressor, theirs.KNeighborsRegressor)
    )
    assert_allclose(pickle.loads(pickle.dumps(mine)).predict(X), peer.predict(X))
    with pytest.raises(ValueError, match="gives NaN for row 0"):
        mine.predict(X * np.nan)
    with pytest.raises(ValueError, match="NaN"):
        KNeighborsRegressor(metric="canberra").fit(X, y)


@pytest.mark.parametrize(
    "options",
    [{"p": 3, "metric_params": {"w": [1, 2]}}, {"p": np.inf}, {"p": 0.5}]
    + [{"metric": name} for name in ("haversine", "hamming", "jaccard")],
)
def test_every_metric_survives_a_file_and_any_threads(options, tmp_path):
    X = normal(3000, 2).round(1)
    model = NearestNeighbors(n_jobs=1, **options).fit(X)
    model.save(tmp_path / "model")
    loaded = parlearn.load(tmp_path / "model").set_params(n_jobs=3)
    assert_array_equal(loaded.kneighbors(), model.kneighbors())
    np.testing.assert_equal(loaded.effective_metric_params_, model.effective_metric_params_)


def test_the_radii_must_match_the_queries():
    X = normal(9, 2)
    for radius, message in [([1, 2], "9 queries"), ([1] * 8 + [-1], "radius"), ([np.nan] * 9, "radius")]:
        with pytest.raises(ValueError, match=message):
            NearestNeighbors().fit(X).radius_neighbors(X, radius)


def test_fit_takes_the_points_of_an_estimator_or_a_tree():
    X = normal(50, 3)
    first = NearestNeighbors().fit(X)
    for source in (first, theirs.KDTree(X), theirs.BallTree(X)):
        assert_array_equal(NearestNeighbors().fit(source).kneighbors(), first.kneighbors())


@pytest.mark.parametrize(
    "step",
    [
        DBSCAN(eps=0.6, metric="precomputed"),
        Isomap(n_neighbors=8, metric="precomputed", eigen_solver="dense"),
        TSNE(perplexity=5, metric="precomputed", init="random", max_iter=250, random_state=0),
        SpectralEmbedding(affinity="precomputed_nearest_neighbors", n_neighbors=8, random_state=0),
        KNeighborsRegressor(metric="precomputed", weights="distance"),
    ],
    ids=lambda step: type(step).__name__,
)
def test_the_transformer_feeds_other_estimators_as_scikit_learns_does(step):
    X, results = normal(80, 2), []
    for cls in (KNeighborsTransformer, theirs.KNeighborsTransformer):
        chain = make_pipeline(cls(n_neighbors=30), step)
        if hasattr(step, "predict"):
            results.append(chain.fit(X, X[:, 0]).predict(X + 0.1))
        else:
            results.append(chain.fit_predict(X) if hasattr(step, "fit_predict") else chain.fit_transform(X))
    assert_allclose(*results, atol=1e-6)


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
def test_the_transformers_graph_is_scikit_learns(mode):
    X = normal(40, 3)
    mine, peer = (cls(mode=mode, p=3).fit(X) for cls in (KNeighborsTransformer, theirs.KNeighborsTransformer))
    assert_array_equal(mine.transform(X).indices, peer.transform(X).indices)
    assert_allclose(mine.transform(X).data, peer.transform(X).data)
    assert_array_equal(mine.get_feature_names_out(), peer.get_feature_names_out())
