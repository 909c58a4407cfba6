import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import neighbors as theirs
from sklearn.base import clone
from sklearn.exceptions import DataConversionWarning

import parlearn
from parlearn import neighbors as ours
from parlearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors

METRICS = ["euclidean", "manhattan", "cosine"]
# The number of features, how the points are held, and the solver that follows for the Euclidean distance.
LAYOUTS = [(3, np.asarray, "kd_tree"), (21, np.asarray, "brute"), (21, sp.csr_array, "inverted_index")]
layouts = pytest.mark.parametrize(("width", "hold", "solver"), LAYOUTS, ids=[row[2] for row in LAYOUTS])


def normal(rows, cols, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, cols))


def low_rank(rows, cols, seed=0):
    return normal(rows, 5, seed) @ normal(5, cols, 99) + 0.05 * normal(rows, cols, seed + 1)


def all_distances(queries, points, metric):
    queries, points = queries.astype(float), points.astype(float)
    if metric != "cosine":
        return cdist(queries, points, "cityblock" if metric == "manhattan" else metric)
    lengths = [np.linalg.norm(rows, axis=1, keepdims=True) for rows in (queries, points)]
    units = [
        rows / np.where(size > 0, size, 1) for rows, size in zip((queries, points), lengths, strict=True)
    ]
    return np.where((lengths[0] == 0) | (lengths[1].T == 0), 1, cdist(*units, "sqeuclidean") / 2)


def assert_nearest(found, table, rtol=1e-11, atol=0):
    distances, indices = found
    assert_allclose(distances, np.sort(table)[:, : indices.shape[1]], rtol=rtol, atol=atol)
    assert_allclose(distances, np.take_along_axis(table, indices, 1), rtol=rtol, atol=atol)
    assert (np.diff(np.sort(indices)) > 0).all()


def scanned_and_indexed(model, queries, k=None):
    """Return the neighbours from a new model's scan, which its index must find too once it has been built."""
    scanned = model.kneighbors(queries, k)
    model.kneighbors(queries[[0] * 500], 1)
    assert_array_equal(model.kneighbors(queries, k), scanned)
    return scanned


def with_outliers(X):
    X[::97] *= 1e25
    return X


AWKWARD = {
    "plain": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "half_zeros": lambda X: X * (np.abs(X) > 1),
    "offset": lambda X: (X + 1e6).astype(np.float32),
    "timestamps": lambda X: X + 1.7e9,
    "far_clusters": lambda X: X + 1e7 * (np.arange(len(X)) % 3)[:, None],
    "scales": lambda X: X * np.logspace(-8, 8, X.shape[1]),
    "outliers": with_outliers,
    "tiny": lambda X: X * 1e-100,
    "huge": lambda X: (X * 1e28).astype(np.float32),
}


@layouts
@pytest.mark.parametrize("metric", METRICS)
def test_neighbors_are_exact_on_awkward_data(metric, width, hold, solver):
    for spoil in AWKWARD.values():
        X, Q = np.split(spoil(normal(760, width)), [700])
        model = NearestNeighbors(metric=metric).fit(hold(X))
        (distances, indices), table = scanned_and_indexed(model, hold(Q), 7), all_distances(Q, X, metric)
        if metric == "cosine":  # unit vectors are rounded, here too, so the error in an angle is absolute
            assert_nearest((np.sqrt(distances), indices), np.sqrt(table), atol=1e-15)
        else:
            assert_nearest((distances, indices), table)
    assert model.solver_ == ("brute" if (solver, metric) == ("kd_tree", "cosine") else solver)


@layouts
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("k", [1, 9, 150, 599])
def test_the_lowest_index_wins_a_tie_and_no_point_is_its_own_neighbor(k, metric, width, hold, solver):
    rng = np.random.default_rng(0)
    X = rng.integers(-1, 2, (40, width))[rng.integers(40, size=600)].astype(float)
    table = all_distances(X, X, metric)
    model = NearestNeighbors(n_neighbors=k, metric=metric).fit(hold(X))
    assert_array_equal(model.kneighbors(X)[1], table.argsort(kind="stable")[:, :k])
    assert_array_equal(
        clone(model).fit(hold(X)).kneighbors(X[:9])[1], table[:9].argsort(kind="stable")[:, :k]
    )
    np.fill_diagonal(table, np.inf)
    assert_array_equal(model.kneighbors(return_distance=False), table.argsort(kind="stable")[:, :k])


@pytest.mark.parametrize("hold", [np.asarray, sp.csr_array])
def test_the_cosine_puts_zeros_at_one_and_copies_at_zero(hold):
    X = np.array([[0, 0], [0.1, 0.7], [0, 0], [-0.1, -0.7], [0.1, 0.7], [0.7, 0]])
    distances, indices = scanned_and_indexed(NearestNeighbors(metric="cosine").fit(hold(X)), X[:3], 6)
    distances, indices = distances[:2], indices[:2]
    assert_array_equal(indices, [[0, 1, 2, 3, 4, 5], [1, 4, 5, 0, 2, 3]])
    assert_allclose(distances, [[1] * 6, [0, 0, 1 - 0.02**0.5, 1, 1, 2]], rtol=1e-14)


@pytest.mark.parametrize("spoil", [*AWKWARD.values(), np.round, np.zeros_like, lambda X: X[:, [0] * 50]])
def test_points_near_a_subspace_are_exact_on_awkward_data(spoil):
    X, Q = np.split(spoil(low_rank(4240, 50)), [4200])
    assert_nearest(scanned_and_indexed(NearestNeighbors().fit(X), Q), all_distances(Q, X, "euclidean"))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_points_near_a_subspace_are_exact_for_queries_on_and_off_it(metric):
    X = low_rank(4500, 64)
    Q = np.vstack([low_rank(40, 64, seed=5), 30 * normal(40, 64), X[:5], np.full((1, 64), 1e29)])
    model, table = NearestNeighbors(n_neighbors=12, metric=metric).fit(X), all_distances(Q, X, metric)
    assert_nearest(scanned_and_indexed(model, Q), table, rtol=1e-9)
    assert_nearest(model.kneighbors(Q[50:51]), table[50:51], rtol=1e-9)


@pytest.mark.parametrize(
    "X", [normal(5000, 2), normal(5000, 40), low_rank(5000, 64), sp.csr_array(normal(900, 9))]
)
def test_neither_threads_nor_the_other_queries_change_the_bits(X):
    first = NearestNeighbors(n_jobs=1).fit(X).kneighbors(X[:900])
    for n_jobs in (2, 3, 16, 64):
        model = NearestNeighbors(n_jobs=n_jobs).fit(X)
        for count in (1, 70, 900):
            assert_array_equal(model.kneighbors(X[:count]), [part[:count] for part in first])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("spoil", ["plain", "offset", "far_clusters", "outliers"])
def test_very_wide_points_are_exact(spoil, metric):
    X, Q = np.split(AWKWARD[spoil](normal(160, 2500)), [105])
    model, table = NearestNeighbors(metric=metric).fit(X), all_distances(Q, X, metric)
    assert_nearest(model.kneighbors(Q), table, atol=1e-15)
    assert_nearest(model.kneighbors(Q[:1]), table[:1], atol=1e-15)


def test_a_scan_that_threads_share_finds_what_the_tree_does():
    X = np.round(20 * normal(40001, 3))
    scanned_and_indexed(NearestNeighbors(n_jobs=3).fit(X), X[:30], 60)


def test_sparse_rows_mean_what_scipy_means_however_wide():
    columns = np.array([2 * 10**9, 7, 2 * 10**9, 7, 5, 7])
    X = sp.csr_array(([1.0, 2, 2, 0, 1, 6], columns, [0, 3, 4, 6]), shape=(3, 2 * 10**9 + 1))
    Q = sp.csr_array(([4.0, 3], [6, 2 * 10**9], [0, 2]), shape=(1, X.shape[1]))
    distances, indices = NearestNeighbors(metric="l1").fit(X).kneighbors(Q, 3)
    assert (distances.tolist(), indices.tolist()) == ([[6, 7, 14]], [[0, 1, 2]])
    assert X.nnz == 6


@pytest.mark.parametrize("metric", METRICS)
def test_rare_and_common_sparse_columns_agree_with_the_dense_points(metric):
    X = normal(2500, 60) * (np.random.default_rng(1).random((2500, 60)) < np.linspace(0.01, 0.3, 60))
    table = all_distances(X[:80], X, metric)
    assert_nearest(NearestNeighbors(metric=metric).fit(sp.csc_array(X)).kneighbors(X[:80]), table, atol=1e-14)
    assert_nearest(NearestNeighbors(metric=metric).fit(X).kneighbors(sp.coo_array(X[:80])), table, atol=1e-14)


@layouts
@pytest.mark.parametrize("metric", METRICS)
def test_a_radius_takes_in_its_boundary_nearest_first(metric, width, hold, solver):
    X = normal(1500, width)
    model = NearestNeighbors(metric=metric).fit(hold(X))
    everything, order = model.kneighbors(X[:30], len(X))
    for radius in (0, everything[0, 40], np.inf):
        distances, indices = model.radius_neighbors(X[:30], radius)
        for query, inside in enumerate(everything <= radius):
            assert_array_equal(indices[query], order[query][inside])
            assert_array_equal(distances[query], everything[query][inside])


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize("include_self", [False, True, "auto"])
@pytest.mark.parametrize(
    ("name", "size"), [("kneighbors_graph", 1), ("kneighbors_graph", 4), ("radius_neighbors_graph", 0.9)]
)
def test_graphs_match_scikit_learns(name, size, include_self, mode):
    X, options = normal(80, 3), {"mode": mode, "include_self": include_self, "p": 1}
    expected = getattr(theirs, name)(X, size, **options)
    for source in (X, NearestNeighbors(metric="minkowski", p=1).fit(X)):
        graph = getattr(ours, name)(source, size, **options)
        assert type(graph) is type(expected)
        assert_array_equal(graph.indptr, expected.indptr)
        assert_allclose(graph.toarray(), expected.toarray())


LABELS = np.random.default_rng(2).integers(4, size=(200, 2))


@pytest.mark.parametrize("weights", ["uniform", "distance", None, lambda distances: np.exp(-distances)])
@pytest.mark.parametrize(
    "y", [7 - 5 * LABELS[:, 0], LABELS, np.array(["=1+1", "Zoë", "007", "7"])[LABELS], LABELS[:, 0] > 1]
)
def test_predictions_match_scikit_learns(y, weights):
    X = normal(200, 4)
    for Q in (np.vstack([normal(50, 4, 1), X[:5]]), None):
        mine, peer = (module.KNeighborsClassifier(4, weights=weights).fit(X, y) for module in (ours, theirs))
        assert_array_equal(mine.classes_, peer.classes_, strict=True)
        assert_array_equal(mine.predict(Q), peer.predict(Q), strict=True)
        assert_allclose(mine.predict_proba(Q), peer.predict_proba(Q))
        if y.dtype.kind == "i":
            mine, peer = (
                module.KNeighborsRegressor(4, weights=weights).fit(X, y) for module in (ours, theirs)
            )
            assert_allclose(mine.predict(Q), peer.predict(Q), atol=1e-12)


def test_a_column_of_labels_warns_and_a_column_of_targets_stays_one():
    X, y = normal(200, 2), LABELS[:, :1]
    with pytest.warns(DataConversionWarning):
        assert KNeighborsClassifier().fit(X, y).predict(X).shape == (200,)
    assert KNeighborsRegressor().fit(X, y).predict(X).shape == (200, 1)


def test_the_count_and_the_weights_can_change_without_a_refit():
    X, y = normal(200, 2), LABELS[:, 0]
    changes = {"n_neighbors": 11, "weights": "distance"}
    changed = KNeighborsRegressor().fit(X, y).set_params(**changes)
    assert_array_equal(changed.predict(None), KNeighborsRegressor(**changes).fit(X, y).predict(None))


@pytest.mark.parametrize(
    ("options", "metric"),
    [
        ({"p": 1}, "manhattan"),
        ({"metric_params": {"p": 1}}, "manhattan"),
        ({"metric": "cityblock"}, "manhattan"),
        ({"metric": "l1"}, "manhattan"),
        ({"metric": "l2", "p": 1}, "euclidean"),
        ({"p": 2.0}, "euclidean"),
    ],
)
@pytest.mark.parametrize("algorithm", ["auto", "brute", "kd_tree", "ball_tree"])
def test_aliases_and_hints(algorithm, options, metric):
    X = normal(100, 12)
    model = NearestNeighbors(algorithm=algorithm, leaf_size=2, **options).fit(X)
    assert model.solver_ == ("kd_tree" if "tree" in algorithm else "brute")
    assert_nearest(model.kneighbors(X), all_distances(X, X, metric))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "precomputed"}, "square"),
        ({"metric": "external"}, "'external' is unknown"),
        ({"metric": 7}, "unknown"),
        ({"p": 0}, "p must"),
        ({"p": 1e-4}, "overflow"),
        ({"metric_params": {"w": [1, 2, 3]}}, "3 weights"),
        ({"metric_params": {"w": [1, -2]}}, "weights w"),
        ({"metric": "cosine", "metric_params": {"w": [1, 2]}}, "'w'"),
        ({"algorithm": "lsh"}, "'lsh'"),
        ({"weights": "rank"}, "'rank'"),
        ({"n_neighbors": 0}, "n_neighbors"),
        ({"n_neighbors": 10**8}, "n_samples = 200"),
        ({"leaf_size": 0}, "leaf_size"),
        ({"weights": np.zeros_like}, "row 0 .* add up to 0"),
        ({"weights": np.ravel}, "shape"),
        ({"weights": lambda distances: distances * np.nan}, "not all finite"),
    ],
)
def test_bad_options_are_named(options, message):
    X = normal(200, 2)
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(**options).fit(X, LABELS[:, 0]).predict(X)


def test_bad_data_is_named_and_leaves_the_earlier_fit():
    X, y = normal(6, 2), np.arange(6.0)
    for model in (KNeighborsClassifier(1).fit(X, y), KNeighborsRegressor(1).fit(X, y)):
        for bad, message in [(y[:5], "5 rows"), (np.where(y == 3, np.nan, y), "y has NaN in row 3")]:
            with pytest.raises(ValueError, match=message):
                model.fit(X + 1, bad)
        with pytest.raises(ValueError, match="not its own neighbour"):
            model.kneighbors(n_neighbors=6)
        assert_array_equal(model.predict(X), y)
    with pytest.raises(ValueError, match="y has NaN in row 1"):
        KNeighborsClassifier().fit(X[:2], pd.Series(["a", None]))
    with pytest.raises(ValueError, match="radius"):
        NearestNeighbors().fit(X).radius_neighbors(X, -1)
    with pytest.raises(ValueError, match="fitted with 'cosine'"):
        ours.kneighbors_graph(NearestNeighbors(metric="cosine").fit(X), 2)


def test_too_many_neighbors_for_memory_are_refused_at_once():
    model = NearestNeighbors().fit(normal(400_000, 1))
    with pytest.raises(MemoryError, match=r"needs .* GB"):
        model.kneighbors(n_neighbors=399_999)


@layouts
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (NearestNeighbors(radius=np.inf, p=1), None),
        (KNeighborsRegressor(weights="distance"), LABELS[:, :1]),
        (KNeighborsClassifier(), LABELS.astype(np.uint8)),
        (KNeighborsClassifier(3), pd.Series(LABELS[:, 0]).astype(str)),
    ],
)
def test_models_survive_files_and_pickles_and_keep_their_own_points(model, y, width, hold, solver, tmp_path):
    X, Q = normal(200, width).astype(np.float32), normal(20, width, 1)

    def answers(fitted):
        return [*fitted.kneighbors(Q), *([] if y is None else [fitted.predict(Q)])]

    expected = answers(model.fit(hold(X), y))
    X[:] = 0
    model.save(tmp_path / "model")
    for copy in (model, parlearn.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert (copy.get_params(), copy.solver_) == (model.get_params(), solver)
        for found, wanted in zip(answers(copy), expected, strict=True):
            assert_array_equal(found, wanted, strict=True)
