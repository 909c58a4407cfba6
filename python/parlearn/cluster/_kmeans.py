"""k-means."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._estimators.row_partition import RowPartition, fit_scope
from .._support.messages import Hint, Message, Option, show
from .._support.parameters import Auto, as_flag, as_text
from ._kmeans_base import CenterEstimator

_ALGORITHMS = ("lloyd", "elkan", "auto")
_TOO_SMALL = {"euclidean": 1e-145, "kl": 1e-28}  # near where squares vanish, and near the centres' floor


class KMeans(CenterEstimator):
    """Cluster rows round centres, by Lloyd's algorithm and a search beyond its local optimum.

    It minimises the inertia: the weighted sum of each row's cost at its best centre.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : {"k-means++", "random", "random_partition"}, array or callable, default="k-means++"
        Greedy k-means++, random rows, the centres of a random partition, the centres themselves, or
        ``init(X, n_clusters, random_state)``, which returns them.
    n_init : int or "auto", default="auto"
        The number of starts; the best is kept. "auto" is 1 for k-means++ or an array, and otherwise 10.
    max_iter : int, default=300
        The most iterations in one run of Lloyd's algorithm.
    tol : float, default=1e-4
        A run ends once the centres' squared moves add up to at most this times the features' mean variance.
        For the last three metrics, once the inertia falls by at most ``tol / 100`` of itself.
        After refinement of dense rows, also once it falls by at most ``tol * (n_features - 32) / 320``.
    verbose : bool or int, default=0
        Show progress on standard error.
    random_state : int, Generator or RandomState, optional
        The same seed gives the same bits on any number of threads.
    copy_x : bool, default=True
        Has no effect: ``X`` is never changed, and C-ordered or CSR floats are never copied.
    algorithm : {"lloyd", "elkan", "auto"}, default="lloyd"
        Has no effect: the bounds are chosen by the data's shape, and all give Lloyd's labels.
    metric : {"euclidean", "cosine", "manhattan", "kl", "itakura_saito"}, default="euclidean"
        The cost: squared distance, 1 - cosine, the sum of absolute differences, or one of the two
        divergences. "kl" needs values of at least 0, and "itakura_saito" positive ones.
    refine : bool or "auto", default="auto"
        Improve on Lloyd's result by breathing (Fritzke, 2020), which moves centres from where they are
        least needed to where they are most. "auto" does so unless ``init`` is an array or a callable.
    n_jobs : int, optional
        The number of threads. ``None`` and -1 mean every usable core.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        They have the data's dtype. If you change them, ``predict``, ``transform``, ``score`` and ``save``
        follow.
    labels_ : ndarray of shape (n_samples,)
        What ``predict`` gives for the training rows; after a fit with ``comm``, for this rank's.
    inertia_ : float
        The weighted sum of each training row's cost at its centre.
    n_iter_ : int
        The iterations in the last run of Lloyd's algorithm.
    solver_ : {"hamerly", "yinyang", "elkan", "lloyd"}
        The bounds that ran; "lloyd" has none.
    history_ : list of dict
        The inertia, as ``loss``, after each breathing cycle and after each iteration of the last run.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        It is set only if ``X`` was a data frame with text for column names.
    """

    _kind = "kmeans"
    _model_type = _core.KMeans
    _callable_starts = 10

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | Auto = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: bool | int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        metric: str = "euclidean",
        refine: bool | Auto = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.refine = refine
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, comm: Any = None) -> KMeans:
        """Find the centres.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : ignored
        sample_weight : array of shape (n_samples,), optional
            At least 0. A row of weight 0 gets a label, and does not affect the centres.
        comm : mpi4py communicator, optional
            Fit the rows of all its ranks. Each passes any part of them, which may be empty or ``None``,
            and gets the same centres and inertia. "k-means++" then means k-means||.

        Returns
        -------
        self
        """
        with fit_scope(self, comm) as partition:
            options = self._options(partition)
            model, notes = self._train(
                partition.in_core(_core.fit_kmeans), options, X, sample_weight, partition
            )
            labels = model.labels
            self._warn_of_unused_clusters(labels, X, partition)
        self._set_state(model, **notes)
        if partition.group is not None:
            self._group, self.labels_ = partition.group, labels  # even if there are none
        return self

    def fit_predict(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, comm: Any = None
    ) -> NDArray[np.int32]:
        """Fit, and return each row's cluster. The arguments are those of ``fit``."""
        labels: NDArray[np.int32] = self.fit(X, sample_weight=sample_weight, comm=comm).labels_
        return labels

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, comm: Any = None
    ) -> NDArray[Any]:
        """Fit, and return each row's distance to each centre. The arguments are those of ``fit``."""
        return self.fit(X, sample_weight=sample_weight, comm=comm).transform(X)

    def _options(self, partition: RowPartition) -> _core.KMeansOptions:
        as_flag(self.copy_x, "copy_x")
        if as_text(self.algorithm, "algorithm") not in _ALGORITHMS:
            raise ValueError(f"algorithm must be one of {_ALGORITHMS}, not {show(self.algorithm)}.")
        if partition.group is not None and callable(self.init):
            raise ValueError(
                "A callable init cannot be used with comm, since it would see only one rank's rows. "
                "Pass the same centers on every rank instead."
            )
        return self._shared_options(_core.KMeansOptions())

    def _empty_cluster_cause(self, X: Any, partition: RowPartition) -> str:
        matrix, _ = partition.rows(X, self._training_matrix)
        values = matrix if isinstance(matrix, np.ndarray) else matrix.data
        largest = max(partition.allgather(float(max(values.max(initial=0), -values.min(initial=0)))))
        if 0 < largest < _TOO_SMALL.get(self.metric, 0):
            return f"the data's values, at most {largest:.0e}, are too small to tell apart; scale them up"
        return Message(
            "the data has too few distinct rows", Hint(" with ", Option("sample_weight", text="weight"))
        )
