"""MiniBatchKMeans, against running means and scikit-learn."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.cluster
from awkward import untidy_csr
from test_kmeans import blobs, costs, positive

import parlearn
from parlearn.cluster import KMeans, MiniBatchKMeans


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "kl", "itakura_saito"])
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("size", [1, 7, 100])
def test_a_center_is_the_mean_of_all_that_it_was_given(metric, sparse, size):
    X = positive(metric, 400)
    weights = np.random.default_rng(0).integers(3, size=len(X)) / 2
    values = X / np.linalg.norm(X, axis=1, keepdims=True) if metric == "cosine" else X
    centers, sums, counts = X[-5:] + 0.1, np.zeros((5, 7)), np.zeros(5)
    weights[0] = 1
    model = MiniBatchKMeans(5, init=centers.copy(), metric=metric, batch_size=size, reassignment_ratio=0)
    for first in range(0, len(X), size):
        batch = slice(first, first + size)
        labels = costs(X[batch], np.maximum(centers, 1e-30), metric).argmin(axis=1)
        np.add.at(sums, labels, weights[batch, None] * values[batch])
        np.add.at(counts, labels, weights[batch])
        centers[counts > 0] = (sums / np.maximum(counts, 1e-9)[:, None])[counts > 0]
    step = 50 if size == 1 else size
    for first in range(0, len(X), step):
        rows = X[first : first + step]
        rows = untidy_csr(sp.csr_array(rows)) if sparse else rows
        model.partial_fit(rows, sample_weight=weights[first : first + step])
    if metric == "cosine":
        centers /= np.linalg.norm(centers, axis=1, keepdims=True)
    np.testing.assert_allclose(model.cluster_centers_, centers, atol=1e-12)
    np.testing.assert_array_equal(model.labels_, model.predict(rows))
    assert model.n_steps_ == -(-len(X) // size)


@pytest.mark.parametrize("batch_size", [1, 1024])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_a_fit_is_near_k_means_and_beats_scikit_learns(batch_size, storage):
    X = blobs(20_000, 4, 30, spread=6)
    model = MiniBatchKMeans(30, batch_size=batch_size, random_state=0).fit(storage(X))
    assert model.inertia_ == pytest.approx(-model.score(X))
    assert model.inertia_ < 1.01 * KMeans(30, random_state=0).fit(X).inertia_
    assert model.inertia_ < sklearn.cluster.MiniBatchKMeans(30, random_state=0).fit(X).inertia_


def test_each_rule_ends_a_fit():
    X = blobs(5000, 3)

    def fit(**parameters):
        return MiniBatchKMeans(5, batch_size=500, max_iter=20, random_state=0, **parameters).fit(X)

    whole = fit(max_no_improvement=None, compute_labels=False)
    assert (whole.n_steps_, whole.n_iter_, len(whole.history_)) == (200, 20, 20)
    assert not hasattr(whole, "labels_")
    assert whole.inertia_ == pytest.approx(-whole.score(X), rel=0.05)
    assert fit(max_no_improvement=2).n_steps_ < fit().n_steps_ < 200
    assert fit(max_no_improvement=None, tol=1e-3).n_steps_ < 50


def test_batches_are_drawn_by_weight():
    X = np.repeat([[0.0], [1], [1000]], 2000, axis=0)
    model = MiniBatchKMeans(1, random_state=0).fit(X, sample_weight=np.repeat([1, 3, 0], 2000))
    assert model.cluster_centers_[0, 0] == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
def test_a_starved_center_moves_only_if_asked(storage):
    X = storage(blobs(3000, 2))
    for ratio, moves in ((0.01, True), (0, False)):
        model = MiniBatchKMeans(2, init=[[0, 0], [1e3, 1e3]], reassignment_ratio=ratio, random_state=0).fit(X)
        assert (model.cluster_centers_.max() < 100) == moves


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_a_stream_may_begin_with_fewer_rows_than_clusters(storage):
    model = MiniBatchKMeans(3)
    for value, label in ((5, 0), (5, 0), (50, 1), (-40, 2), (8, 0)):
        assert model.partial_fit(storage([[float(value)]])).labels_ == [label]
    np.testing.assert_allclose(model.cluster_centers_.ravel(), [6, 50, -40])


def test_a_stream_goes_on_from_a_file_and_from_changed_centers(tmp_path):
    first, second = np.split(blobs(1000, 3), 2)
    model = MiniBatchKMeans(20, reassignment_ratio=0.5, random_state=0).partial_fit(first)
    model.save(tmp_path / "model")
    loaded = parlearn.load(tmp_path / "model").partial_fit(second)
    np.testing.assert_array_equal(loaded.cluster_centers_, model.partial_fit(second).cluster_centers_)
    model.cluster_centers_[0] = 1e3
    assert model.set_params(reassignment_ratio=0).partial_fit(second).cluster_centers_[0, 0] == 1e3
    with pytest.raises(ValueError, match="cannot change"):
        model.set_params(n_clusters=3).partial_fit(second)


@pytest.mark.parametrize("sparse", [False, True])
def test_threads_do_not_change_the_bits(sparse):
    X = blobs(6000, 100)
    rows = sp.csr_array(X * (X > 0)) if sparse else X
    first, *others = (
        MiniBatchKMeans(12, batch_size=3000, max_iter=3, init_size=300, random_state=0, n_jobs=n).fit(rows)
        for n in (1, 2, 3, 16, 64)
    )
    for other in others:
        np.testing.assert_array_equal(other.cluster_centers_, first.cluster_centers_)


def test_medians_are_refused_by_name():
    with pytest.raises(ValueError, match=r"manhattan.*use KMeans"):
        MiniBatchKMeans(2, metric="manhattan").fit(np.eye(3))


def test_weights_of_one_are_no_weights():
    X = np.random.default_rng(0).random((5000, 3))
    model = MiniBatchKMeans(4, batch_size=100, random_state=0)
    plain = model.fit(X).cluster_centers_
    assert np.array_equal(model.fit(X, sample_weight=np.ones(len(X))).cluster_centers_, plain)
