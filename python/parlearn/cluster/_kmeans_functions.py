"""k-means and its start, as functions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._estimators.base import as_sample_weights
from .._estimators.features import as_matrix, view
from .._support.parameters import as_count, as_integer, draw_seed, thread_request
from ._kmeans import KMeans


def k_means(
    X: Any, n_clusters: int, *, sample_weight: Any = None, return_n_iter: bool = False, **parameters: Any
) -> tuple[Any, ...]:
    """Fit a `KMeans`, and return what it found.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
    n_clusters : int
        The number of clusters.
    sample_weight : array of shape (n_samples,), optional
        The weight of each row. By default all are 1.
    return_n_iter : bool, default=False
        Whether to return the number of iterations too.
    **parameters
        Any other argument of `KMeans`.

    Returns
    -------
    tuple
        The centres, the labels, the inertia and, if asked for, the number of iterations.
    """
    model = KMeans(n_clusters, **parameters).fit(X, sample_weight=sample_weight)
    found = (model.cluster_centers_, model.labels_, model.inertia_)
    return (*found, model.n_iter_) if return_n_iter else found


def kmeans_plusplus(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    x_squared_norms: Any = None,
    random_state: Any = None,
    n_local_trials: int | None = None,
    n_jobs: int | None = None,
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Choose rows to start k-means from, by greedy k-means++.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
    n_clusters : int
        The number of clusters.
    sample_weight : array of shape (n_samples,), optional
        The weight of each row. By default all are 1.
    x_squared_norms : ignored
        It would only save time.
    random_state : int, Generator or RandomState, optional
        The seed of the random choices.
    n_local_trials : int, optional
        Rows tried for each centre; by default 2 + ln(n_clusters). 1 is plain k-means++.
    n_jobs : int, optional
        The number of threads. ``None`` and -1 mean every usable core.

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
    indices : ndarray of shape (n_clusters,)
        Their rows in ``X``.
    """
    matrix = as_matrix(X, "X")
    rows = _core.kmeans_plusplus(
        view(matrix),
        as_integer(n_clusters, "n_clusters"),
        draw_seed(random_state),
        as_sample_weights(sample_weight, matrix.shape[0]),
        None if n_local_trials is None else as_count(n_local_trials, "n_local_trials"),
        thread_request(n_jobs),
    )
    centers = matrix[rows]
    return centers if isinstance(centers, np.ndarray) else centers.toarray(), rows.astype(np.int64)
