"""KMeans, against plain references and scikit-learn."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.cluster
from awkward import untidy_csr
from scipy.spatial.distance import cdist
from scipy.special import kl_div
from sklearn.exceptions import ConvergenceWarning

import parlearn
from parlearn.cluster import KMeans, MiniBatchKMeans, k_means, kmeans_plusplus

METRICS = ["euclidean", "cosine", "manhattan", "kl", "itakura_saito"]


def blobs(n_rows, n_features, n_blobs=20, spread=2.0, seed=0):
    rng = np.random.default_rng(seed)
    centers = spread * rng.normal(size=(n_blobs, n_features))
    return centers[rng.integers(n_blobs, size=n_rows)] + rng.normal(size=(n_rows, n_features))


def positive(metric, n_rows=600):
    X = np.exp(blobs(n_rows, 7) / 3)
    return X if metric == "itakura_saito" else X * ((X > 0.8) | (np.arange(7) == 0))


def costs(X, centers, metric):
    if metric == "kl":
        return kl_div(X[:, None], centers).sum(axis=2)
    if metric == "itakura_saito":
        return (X[:, None] / centers - np.log(X[:, None] / centers) - 1).sum(axis=2)
    return cdist(X, centers, {"euclidean": "sqeuclidean", "manhattan": "cityblock"}.get(metric, metric))


def best_center(rows, metric):
    if metric == "cosine":
        total = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).sum(axis=0)
        return total / np.linalg.norm(total)
    return np.median(rows, axis=0) if metric == "manhattan" else rows.mean(axis=0)


@pytest.mark.parametrize(
    ("n_features", "k", "solver"),
    [(2, 9, "hamerly"), (10, 150, "hamerly"), (60, 20, "hamerly"), (260, 20, "elkan"), (90, 100, "yinyang")],
)
@pytest.mark.parametrize("tol", [0, 1e-2])
def test_given_centers_mean_scikit_learns_iterations(n_features, k, solver, tol):
    X = blobs(4000, n_features, spread=1)
    expected = sklearn.cluster.KMeans(k, init=X[:k], tol=tol).fit(X)
    for rows, name in ((X, solver), (sp.csr_array(X), "lloyd")):
        model = KMeans(k, init=X[:k], tol=tol).fit(rows)
        assert (model.solver_, model.n_iter_) == (name, expected.n_iter_)
        np.testing.assert_array_equal(model.labels_, expected.labels_)
        np.testing.assert_allclose(model.cluster_centers_, expected.cluster_centers_, atol=1e-12)
        assert model.inertia_ == pytest.approx(expected.inertia_, rel=1e-12)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("storage", [np.asarray, untidy_csr])
@pytest.mark.parametrize("init", ["k-means++", "random", "random_partition"])
def test_a_fit_ends_at_a_fixed_point(metric, storage, init):
    X = positive(metric)
    rows = X if storage is np.asarray else storage(sp.csr_array(X))
    model = KMeans(6, metric=metric, init=init, n_init=2, tol=0, random_state=0).fit(rows)
    expected = costs(X, model.cluster_centers_, metric)
    np.testing.assert_allclose(
        model.transform(rows) ** (2 if metric == "euclidean" else 1), expected, atol=1e-10
    )
    np.testing.assert_array_equal(model.labels_, expected.argmin(axis=1))
    np.testing.assert_array_equal(model.labels_, model.predict(rows))
    assert model.inertia_ == pytest.approx(expected.min(axis=1).sum(), rel=1e-10)
    assert model.score(rows) == pytest.approx(-model.inertia_, rel=1e-10)
    for label, center in enumerate(model.cluster_centers_):
        np.testing.assert_allclose(center, best_center(X[model.labels_ == label], metric), atol=1e-12)
    losses = np.array([record["loss"] for record in model.history_])
    assert (losses[1:] <= losses[:-1] * (1 + 1e-12)).all()


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_a_weight_is_that_many_copies(metric, storage):
    X = positive(metric)
    weights = np.random.default_rng(0).integers(4, size=len(X))
    model = KMeans(5, init=X[:5] + 0.1, metric=metric)
    expected = model.fit(storage(X.repeat(weights, axis=0))).cluster_centers_, model.inertia_
    model.fit(storage(X), sample_weight=weights)
    np.testing.assert_allclose(model.cluster_centers_, expected[0], atol=1e-12)
    assert model.inertia_ == pytest.approx(expected[1])
    np.testing.assert_array_equal(model.labels_, model.predict(storage(X)))


@pytest.mark.parametrize("init", ["k-means++", "random", "random_partition"])
def test_rows_without_weight_attract_no_center(init):
    X = np.vstack([blobs(40_000, 2), 1e6 + blobs(1000, 2)])
    model = KMeans(4, init=init, n_init=1, random_state=0).fit(X, sample_weight=X[:, 0] < 1e3)
    assert np.abs(model.cluster_centers_).max() < 10


def test_one_overwhelming_weight_hides_no_inertia():
    model = KMeans(1).fit([[0.1], [1.1], [3.1]], sample_weight=[1, 1e20, 1])
    assert model.inertia_ == pytest.approx(5)


@pytest.mark.parametrize("name", ["s1", "s3", "a3", "birch1", "unbalance"])
def test_defaults_find_every_true_cluster(data_dir, name):
    X, labels = (np.loadtxt(data_dir / "sipu" / f"{name}.{part}.gz") for part in ("data", "labels0"))
    truth = np.array([X[labels == label].mean(axis=0) for label in np.unique(labels)])
    for seed in range(5):
        distances = cdist(truth, KMeans(len(truth), random_state=seed).fit(X).cluster_centers_)
        assert len(set(distances.argmin(0))) == len(set(distances.argmin(1))) == len(truth)


def test_sampling_misses_no_small_remote_cluster():
    X = np.vstack([blobs(100_000, 3, 1), np.repeat(1e3 * np.eye(3), 2, axis=0)])
    for refine in (True, False):
        labels = KMeans(4, refine=refine, random_state=0).fit_predict(X)
        assert sorted(np.bincount(labels)) == [2, 2, 2, 100_000]


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("n_trials", [1, 4])
def test_seeding_is_as_good_as_one_center_at_a_time(storage, n_trials):
    X = blobs(400, 3, 40, spread=8)

    def mean_inertia(seed_with, rows):
        starts = (seed_with(rows, 40, n_local_trials=n_trials, random_state=seed)[0] for seed in range(60))
        return np.mean([cdist(X, start, "sqeuclidean").min(axis=1).sum() for start in starts])

    expected = mean_inertia(sklearn.cluster.kmeans_plusplus, X)
    assert mean_inertia(kmeans_plusplus, storage(X)) == pytest.approx(expected, rel=0.04)


@pytest.mark.parametrize(("n_rows", "n_features", "k"), [(3000, 200, 100), (20_000, 384, 12)])
def test_defaults_find_every_true_cluster_of_wide_rows(n_rows, n_features, k):
    rng = np.random.default_rng(0)
    truth = 0.7 * rng.normal(size=(k, n_features))
    X = truth[rng.integers(k, size=n_rows)] + rng.normal(size=(n_rows, n_features))
    for seed in range(3):
        model = KMeans(k, random_state=seed).fit(X)
        assert len(set(cdist(truth, model.cluster_centers_).argmin(axis=1))) == k
        np.testing.assert_array_equal(model.labels_, cdist(X, model.cluster_centers_).argmin(axis=1))


@pytest.mark.parametrize("is_weighted", [False, True])
def test_refinement_of_small_wide_clusters_leaves_no_worthwhile_move(is_weighted):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 100))
    weights = rng.uniform(0.5, 2, 800) if is_weighted else np.ones(800)

    def gain_of_best_moves(refine):
        model = KMeans(80, init=X[:80], refine=refine).fit(X, sample_weight=weights)
        totals, own = np.bincount(model.labels_, weights), (np.arange(800), model.labels_)
        squares = cdist(X, model.cluster_centers_, "sqeuclidean")
        rest = totals[model.labels_] - weights
        leaving = squares[own] * totals[model.labels_] / np.maximum(rest, 1e-9)
        joining = squares * totals / (totals + weights[:, None])
        joining[own] = np.inf
        return weights @ np.maximum(leaving - joining.min(axis=1), 0) / model.inertia_

    assert gain_of_best_moves(True) < 2e-3
    assert gain_of_best_moves(False) > 2e-2


def test_given_centers_are_refined_only_on_request():
    X = np.repeat([0.0, 1, 100, 200], 5)[:, None]
    start = [[0], [1], [150]]
    assert KMeans(3, init=start).fit(X).inertia_ == 25_000
    assert KMeans(3, init=lambda X, k, random_state: start).fit(X).inertia_ == 25_000
    assert KMeans(3, init=start, refine=True).fit(X).inertia_ == 2.5


@pytest.mark.parametrize(("metric", "scale"), [("euclidean", 1e-200), ("kl", 1e-40)])
def test_tiny_values_are_not_called_equal(metric, scale):
    with pytest.warns(ConvergenceWarning, match="too small to tell apart"):
        KMeans(3, metric=metric).fit(scale * np.arange(1.0, 10)[:, None])


def test_a_model_from_a_callable_start_is_saved(tmp_path):
    X = blobs(100, 2, 3)
    model = KMeans(3, init=lambda X, k, random_state: X[:k]).fit(X)
    model.save(tmp_path / "model")
    loaded = parlearn.load(tmp_path / "model")
    assert np.array_equal(loaded.cluster_centers_, model.cluster_centers_)
    assert loaded.init == "k-means++"
    assert callable(model.init)


def test_the_best_of_several_starts_is_kept():
    X = blobs(1000, 2, 30, spread=10)
    starts = iter([X[:30] * 0, KMeans(30, random_state=0).fit(X).cluster_centers_, X[:30]])
    assert KMeans(30, init=lambda *_, random_state: next(starts), n_init=3).fit(X).n_iter_ == 1
    one, many = (
        KMeans(30, init="random", n_init=n, refine=False, random_state=0).fit(X) for n in (1, "auto")
    )
    assert many.inertia_ < one.inertia_
    with pytest.warns(RuntimeWarning, match="one start") as caught:
        KMeans(30, init=X[:30], n_init=2).fit(X)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("max_iter", [1, 300])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_no_cluster_that_could_be_filled_stays_empty(max_iter, storage):
    X = storage([[0.0], [1], [10], [10]])
    model = KMeans(3, init=[[0], [5], [0]], max_iter=max_iter).fit(X)
    assert len(set(model.labels_)) == 3
    assert model.inertia_ == (0 if max_iter > 1 else 0.25)
    np.testing.assert_array_equal(model.labels_, model.predict(X))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_more_clusters_than_distinct_rows(metric, storage, init):
    X = np.tile(positive(metric, 3), (7, 1))
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)"):
        model = KMeans(5, init=init, metric=metric, random_state=0).fit(storage(X))
    np.testing.assert_array_equal(model.labels_, np.tile(model.labels_[:3], 7))
    assert 0 <= model.inertia_ < 1e-20


@pytest.mark.parametrize(
    ("dtype", "offset", "storage"),
    [(np.float32, 1e6, np.asarray), (np.float64, 1.7e9, np.asarray), (np.float64, 1.7e9, sp.csr_array)],
)
def test_an_offset_changes_nothing(dtype, offset, storage):
    X = (blobs(2000, 5) + offset).astype(dtype)
    centered = X.astype(np.float64) - offset
    model = KMeans(8, init=X[:8]).fit(storage(X))
    expected = KMeans(8, init=centered[:8]).fit(centered)
    assert model.cluster_centers_.dtype == dtype
    assert model.inertia_ == pytest.approx(expected.inertia_, rel=1e-5)
    assert (model.predict(storage(X)) == expected.labels_).mean() > 0.999
    np.testing.assert_allclose(model.transform(storage(X)), expected.transform(centered), atol=1e-2)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_cosine_sets_rows_of_zeros_aside(storage):
    X = blobs(200, 4)
    padded = storage(np.vstack([X, np.zeros((30, 4))]))
    model, expected = (KMeans(3, init=X[:3], metric="cosine").fit(rows) for rows in (padded, X))
    np.testing.assert_allclose(model.cluster_centers_, expected.cluster_centers_)
    np.testing.assert_array_equal(model.labels_, model.predict(padded))
    assert model.inertia_ == pytest.approx(expected.inertia_ + 30) == -model.score(padded)
    assert (model.transform(padded)[200:] == 1).all()


@pytest.mark.parametrize(
    ("shape", "k", "metric", "sparse"),
    [
        ((70_000, 4), 40, "euclidean", False),
        ((3000, 170), 50, "cosine", False),
        ((3000, 130), 90, "euclidean", False),
        ((3000, 40), 5, "manhattan", False),
        ((3000, 200), 9, "euclidean", True),
    ],
)
def test_threads_do_not_change_the_bits(shape, k, metric, sparse):
    X = blobs(*shape, spread=0.5).astype(np.float32)
    rows = sp.csr_array(X * (X > 1)) if sparse else X
    weights = np.random.default_rng(0).random(len(X))
    first, *others = (
        KMeans(k, metric=metric, max_iter=4, random_state=0, n_jobs=n).fit(rows, sample_weight=weights)
        for n in (1, 2, 3, 16, 64)
    )
    for other in others:
        assert other.inertia_ == first.inertia_
        np.testing.assert_array_equal(other.cluster_centers_, first.cluster_centers_)


def test_changed_centers_are_followed_and_saved(tmp_path):
    X = blobs(500, 3).astype(np.float32)
    model = KMeans(4, init=sp.csr_array(X[:4])).fit(X)
    model.cluster_centers_, model.labels_ = model.cluster_centers_[::-1], 3 - model.labels_
    model.save(tmp_path / "model")
    loaded = parlearn.load(tmp_path / "model")
    assert loaded.cluster_centers_.dtype == np.float32
    for labels in (model.predict(X), model.transform(X).argmin(axis=1), loaded.predict(X), loaded.labels_):
        np.testing.assert_array_equal(labels, model.labels_)
    model.cluster_centers_[0, 0] = np.nan
    with pytest.raises(ValueError, match="cluster_centers_ has a value that is not finite"):
        model.predict(X)


@pytest.mark.parametrize(
    ("tensor", "spoil"),
    [("centers", lambda a: a[1:]), ("centers", lambda a: a * np.nan), ("labels", lambda a: a + 1)],
)
def test_files_with_impossible_contents_are_refused(tmp_path, model_parts, tensor, spoil):
    KMeans(4).fit(blobs(50, 3)).save(tmp_path / "model")
    parts = model_parts(tmp_path / "model")
    parts.tensors[tensor] = spoil(parts.tensors[tensor])
    with pytest.raises(parlearn.ModelFileError, match=tensor):
        parlearn.load(parts.write(tmp_path / "spoiled"))


@pytest.mark.parametrize(
    ("parameters", "weights", "message"),
    [
        ({"n_clusters": 5}, None, "n_samples=4 should be >= n_clusters=5"),
        ({"metric": "l7"}, None, "metric must be one of"),
        ({"init": "best"}, None, "init must be one of"),
        ({"algorithm": "fast"}, None, "algorithm must be one of"),
        ({"tol": -1}, None, "tol must be"),
        ({"init": [[1, 2]]}, None, r"init has shape \(1, 2\)"),
        ({"init": [1, 2]}, None, "init must have a row for each cluster"),
        ({"init": [[1, 2], [0, 0]], "metric": "cosine"}, None, "init has only zeros.* row 1"),
        ({"metric": "kl"}, None, "-1 in row 3, column 1"),
        ({"metric": "itakura_saito"}, None, "0 in row 2, column 0"),
        ({"metric": "cosine"}, [0, 0, 1, 0], "only rows of zeros"),
        ({}, [1, -2, 1, 1], "sample_weight has -2 in row 1"),
        ({}, [1, 1, np.nan, 1], "sample_weight has nan in row 2"),
        ({}, [0, 0, 0, 0], "zero for every row"),
    ],
)
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_bad_input_is_named(parameters, weights, message, storage):
    X = storage([[1.0, 2], [3, 4], [0, 0], [5, -1]])
    with pytest.raises(ValueError, match=message):
        KMeans(2).set_params(**parameters).fit(X, sample_weight=weights)


def test_the_functions():
    X = blobs(30_000, 2, 5, spread=1000)
    centers, indices = kmeans_plusplus(sp.csr_array(X), 5, random_state=0)
    np.testing.assert_array_equal(centers, X[indices])
    assert cdist(X, centers).min(axis=1).max() < 10
    _, labels, inertia, n_iter = k_means(X, 5, init=centers, return_n_iter=True)
    np.testing.assert_array_equal(labels, cdist(X, centers).argmin(axis=1))
    assert (inertia, n_iter) == (pytest.approx(2 * len(X), rel=0.02), 1)


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
def test_centres_assigned_to_an_unfitted_model_are_used(kind, tmp_path):
    model = kind(3)
    model.cluster_centers_ = np.float32([[0, 0], [4, 0], [0, 0]])
    rows = np.float32([[1, 0], [4, 3]])
    assert model.predict(rows).tolist() == [0, 1]
    np.testing.assert_allclose(model.transform(rows), np.float32([[1, 3, 1], [5, 3, 5]]), strict=True)
    with pytest.raises(ValueError, match="only assigned"):
        model.save(tmp_path / "model")


@pytest.mark.parametrize("estimator", [KMeans, MiniBatchKMeans])
def test_dense_and_sparse_rows_number_their_clusters_alike(estimator):
    rng = np.random.default_rng(0)
    points = np.repeat(10 * np.eye(3, 5), 30, axis=0) + rng.normal(size=(90, 5))
    for seed in range(20):
        weights = rng.random(90)
        dense, sparse = (
            estimator(3, n_init=1, random_state=seed).fit(rows, sample_weight=weights)
            for rows in (points, sp.csr_array(points))
        )
        np.testing.assert_array_equal(dense.labels_, sparse.labels_)
