"""Mini-batch and online k-means."""

from __future__ import annotations

from typing import Any

from .. import _core
from .._estimators.base import as_sample_weights
from .._estimators.features import view
from .._estimators.row_partition import RowPartition
from .._support.locking import training_lock
from .._support.parameters import INT32_MAX, Auto, as_flag, as_integer, as_real, thread_request
from ._kmeans_base import CenterEstimator


class MiniBatchKMeans(CenterEstimator):
    """Cluster rows a batch at a time, keeping each centre at the mean of all the rows that it was given.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : {"k-means++", "random", "random_partition"}, array or callable, default="k-means++"
        As in `KMeans`.
    max_iter : int, default=100
        The most passes' worth of batches.
    batch_size : int, default=1024
        Rows drawn for each step of ``fit``. 1 is online k-means, in ``partial_fit`` too.
    verbose : bool or int, default=0
        Show progress on standard error.
    compute_labels : bool, default=True
        If False there is no ``labels_``, and ``inertia_`` is estimated from the batches.
    random_state : int, Generator or RandomState, optional
        The same seed gives the same bits on any number of threads.
    tol : float, default=0.0
        If above 0, ``fit`` ends once a batch changes the centres this little, as in `KMeans`.
    max_no_improvement : int or None, default=10
        ``fit`` ends after this many batches in which the smoothed loss did not fall. Batches of under 256
        rows are counted in groups of that many rows.
    init_size : int, optional
        Rows drawn for the start. By default the most of 3 batches, 10 rows a cluster, and 3,072.
    n_init : int or "auto", default="auto"
        The number of starts; the best is kept. "auto" is 1 for k-means++ or an array, and otherwise 3.
    reassignment_ratio : float, default=0.01
        A centre that has had less than this share of the busiest one's rows moves to a random row.
    metric : {"euclidean", "cosine", "kl", "itakura_saito"}, default="euclidean"
        As in `KMeans`.
    refine : bool or "auto", default="auto"
        Start from a refined k-means of the ``init_size`` rows. "auto" does so unless ``init`` is an array
        or a callable.
    n_jobs : int, optional
        The number of threads. ``None`` and -1 mean every usable core.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        If you change it, the other methods follow.
    labels_ : ndarray of shape (n_samples,)
        The clusters of the rows that were last given.
    inertia_ : float
        The inertia of the rows that were last given.
    n_iter_ : int
        Passes' worth of batches in ``fit``.
    n_steps_ : int
        Batches so far.
    solver_ : {"mini_batch", "online"}
        The solver that ran.
    history_ : list of dict
        The estimated inertia, as ``loss``, after each pass of ``fit``.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        It is set only if ``X`` was a data frame with text for column names.
    """

    _kind = "mini_batch_kmeans"
    _model_type = _core.MiniBatchKMeans
    _callable_starts = 3

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: bool | int = 0,
        compute_labels: bool = True,
        random_state: Any = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | Auto = "auto",
        reassignment_ratio: float = 0.01,
        metric: str = "euclidean",
        refine: bool | Auto = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.metric = metric
        self.refine = refine
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> MiniBatchKMeans:
        """Find the centres afresh, from batches drawn at random.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : ignored
        sample_weight : array of shape (n_samples,), optional
            Rows are drawn in proportion to it.

        Returns
        -------
        self
        """
        with training_lock(self):
            model, notes = self._train(_core.fit_mini_batch_kmeans, self._options(), X, sample_weight)
            if self.compute_labels:
                self._warn_of_unused_clusters(model.labels, X)
            self._set_state(model, **notes)
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> MiniBatchKMeans:
        """Learn from the next rows of a stream, as one batch, or if ``batch_size`` is 1, one by one.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            If the first rows are fewer than the clusters, the centres left over wait for later ones.
        y : ignored
        sample_weight : array of shape (n_samples,), optional
            The weight of each row. By default all are 1.

        Returns
        -------
        self
        """
        with training_lock(self):
            if self.__sklearn_is_fitted__() and not self._is_assigned:
                matrix = self._query_matrix(X)
                weights = as_sample_weights(sample_weight, matrix.shape[0])
                model = self._current_model().with_settings(self._options())
                model, notes = (
                    model.partial_fit(view(matrix), weights, thread_request(self.n_jobs)),
                    self._notes,
                )
            else:
                model, notes = self._train(_core.start_mini_batch_kmeans, self._options(), X, sample_weight)
            self._set_state(model, **notes)
        return self

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        return super()._attributes_of(model, notes) | {"n_steps_": model.n_steps}

    def _empty_cluster_cause(self, X: Any, partition: RowPartition) -> str:
        return "the data has too few distinct rows with weight, or the batches left a center with none"

    def _options(self) -> _core.MiniBatchKMeansOptions:
        options = self._shared_options(_core.MiniBatchKMeansOptions())
        options.batch_size = as_integer(self.batch_size, "batch_size")
        options.compute_labels = as_flag(self.compute_labels, "compute_labels")
        options.reassignment_ratio = as_real(self.reassignment_ratio, "reassignment_ratio")
        patience, size = self.max_no_improvement, self.init_size
        options.max_no_improvement = (
            None if patience is None else as_integer(patience, "max_no_improvement", 0, INT32_MAX)
        )
        options.init_size = None if size is None else as_integer(size, "init_size")
        return options
