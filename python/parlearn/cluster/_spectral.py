"""Clustering by the eigenvectors of a graph's Laplacian."""

from __future__ import annotations

import warnings
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels

from .. import _core
from .._estimators.spectral import (
    OWN_AFFINITIES,
    SpectralEstimator,
    integer_or_auto,
    small_components,
    wider_graph,
)
from .._support.memory import require_result
from .._support.messages import Message, Option, show
from .._support.parameters import Auto, Converters, Seed, as_count, as_flag, as_integer, as_real, as_text
from .._support.progress import progress_bars


class SpectralClustering(ClusterMixin, SpectralEstimator):  # type: ignore[misc]
    """Cluster points of any shape, or the nodes of a graph, by the lowest eigenvectors of its Laplacian.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        ``"auto"`` takes what the eigengap suggests, from 2 to ``max_clusters``.
    eigen_solver : {"lanczos", "arpack", "lobpcg", "amg"}, optional
        A hint only: ``solver_`` says what ran.
    n_components : int, optional
        Eigenvectors to cluster; one for each cluster if left out. Only ``"kmeans"`` takes another number.
        Too few to split every connected component are raised to ``n_clusters``.
    random_state : int, Generator or RandomState, optional
        The seed of the random choices.
    n_init : int, default=10
        The number of starts of k-means. The best is then refined.
    gamma : float, optional
        With ``"rbf"``, joins all pairs by ``exp(-gamma * distance**2)``. If omitted, the width adapts to each
        point, and only neighbours are joined. For scikit-learn's other kernels it is 1 if left out.
    affinity : str or callable, default="rbf"
        From points: ``"rbf"``, ``"nearest_neighbors"``, or what ``pairwise_kernels`` takes. From a square
        matrix: ``"precomputed"`` (affinities) or ``"precomputed_nearest_neighbors"`` (distances).
        A `Graph` needs none.
    n_neighbors : int or "auto", default="auto"
        Each point counts as its own first. ``"auto"`` is 10, but with the adaptive width it rises for points
        that lie along a line or are near-duplicates, if that gives a clearer eigengap.
    eigen_tol : float or "auto", default="auto"
        The largest residual, as a share of the Laplacian's norm: 1e-5, or 1e-10 up to 2,000 nodes.
    assign_labels : {"kmeans", "cluster_qr", "discretize"}, default="kmeans"
        The method that turns the embedding into labels.
    degree, coef0 : float, default=3 and 1
        For the polynomial and sigmoid kernels.
    kernel_params : dict, optional
        Arguments of a callable ``affinity``.
    laplacian : str, default="normalized"
        ``"normalized"`` and ``"unnormalized"`` relax the normalised cut and the ratio cut.
        ``"signed_normalized"`` and ``"signed_unnormalized"`` take negative affinities, and find clusters with
        positive edges inside and negative ones between. ``"signed"``
        is the former, or with ``regularization=0`` the
        latter, which is the textbook ``|D| - W``.
    regularization : float or "auto", default="auto"
        Added to every degree, as a share of the mean degree; 0 is the textbook operator. ``"auto"`` is 0
        unless a graph or matrix has hubs, or its eigenvectors localise on dangling nodes. It also lets the
        fit compress heavy-tailed weights.
    normalize_rows : bool, default=True
        Scale the embedding's rows to length 1.
    min_component_size : int or "auto", default="auto"
        Smaller connected components are set aside, with a warning. Their nodes have the label -1, or if they
        are points, that of the nearest point that was kept. If this and ``regularization`` are ``"auto"``,
        the fit may also solve without stray groups of nodes or the sparsest points, and then attach them.
    max_clusters : int, default=20
        The most that ``n_clusters="auto"`` may choose.
    max_iter : int, optional
        The limit on how many times the eigensolver extends its basis.
    n_jobs : int, optional
        The number of threads. The default is every usable core. The result does not depend on it.
    verbose : bool, default=False
        Show progress on standard error.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        From 0 for the largest cluster; -1 for a node that was set aside.
    embedding_ : ndarray of shape (n_samples, n_components)
        The rows that were clustered.
    eigenvalues_, residuals_ : ndarray
        For each column of the embedding and a few more eigenvectors, the Laplacian's eigenvalue, and the
        norm of ``L v - eigenvalue * v``.
    suggested_n_clusters_ : int
        What the clearest gap in ``eigenvalues_`` points to.
    n_clusters_ : int
        The clusters that were found.
    weight_scale_ : float or None
        If the weights had a heavy tail, they were clustered as ``log1p(weight / weight_scale_)``.
    affinity_matrix_ : ndarray or CSR matrix of shape (n_samples, n_samples)
        The symmetric affinities between the training rows.
    node_ids_ : ndarray of shape (n_samples,)
        A `Graph`'s ids, else the row numbers.
    n_connected_components_ : int
        The number of connected components of the graph.
    n_neighbors_, laplacian_, regularization_, solver_, n_iter_
        The values that the fit used.

    Examples
    --------
    >>> likes = [[0, 1, -1], [1, 0, -1], [-1, -1, 0]]
    >>> SpectralClustering(2, affinity="precomputed", laplacian="signed").fit_predict(likes).tolist()
    [0, 0, 1]
    """

    _kind = "spectral_clustering"
    _model_type = _core.SpectralClustering
    _options_type = _core.SpectralClusteringOptions
    _converters: ClassVar[Converters] = SpectralEstimator._converters | {
        "n_clusters": integer_or_auto,
        "max_clusters": as_integer,
        "n_components": integer_or_auto,
        "assign_labels": as_text,
        "n_init": as_count,
        "normalize_rows": as_flag,
    }

    labels_: NDArray[np.integer[Any]]
    embedding_: NDArray[np.float64]

    def __init__(
        self,
        n_clusters: int | Auto = 8,
        *,
        eigen_solver: str | None = None,
        n_components: int | None = None,
        random_state: Seed = None,
        n_init: int = 10,
        gamma: float | None = None,
        affinity: Any = "rbf",
        n_neighbors: int | Auto = "auto",
        eigen_tol: float | Auto = "auto",
        assign_labels: str = "kmeans",
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        laplacian: str = "normalized",
        regularization: float | Auto = "auto",
        normalize_rows: bool = True,
        min_component_size: int | Auto = "auto",
        max_clusters: int = 20,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.eigen_solver = eigen_solver
        self.n_components = n_components
        self.random_state = random_state
        self.n_init = n_init
        self.gamma = gamma
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.eigen_tol = eigen_tol
        self.assign_labels = assign_labels
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.laplacian = laplacian
        self.regularization = regularization
        self.normalize_rows = normalize_rows
        self.min_component_size = min_component_size
        self.max_clusters = max_clusters
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> SpectralClustering:
        """Cluster the rows. If it fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array-like, sparse matrix, data frame or Graph
            Points, or a square matrix if ``affinity`` is precomputed.
        y : ignored

        Returns
        -------
        self
        """
        for name in ("degree", "coef0"):
            as_real(getattr(self, name), name)
        if self.kernel_params and not callable(self.affinity):
            raise ValueError(
                "kernel_params is for a callable affinity; pass gamma, degree and coef0 by name."
            )
        with progress_bars(self.verbose) as on_progress:
            model, notes = self._fit(X, self._options_type(), on_progress)
        if (found := model.labels.max() + 1) < model.settings.n_clusters:
            message = Message(
                f"Only {found} distinct clusters were found, not ",
                Option("n_clusters", model.settings.n_clusters),
                ". There may be too few distinct points or eigenvectors.",
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self._finish_fit(X, model, notes, small_components(model, "their label is -1") + _fit_warnings(model))
        return self

    def predict(self, X: Any) -> NDArray[np.integer[Any]]:
        """Label new rows by Nystrom's extension, or in a signed graph by their edges to each cluster.

        Parameters
        ----------
        X : array-like, sparse matrix, data frame or Graph
            Points; or if ``affinity`` is precomputed, a column for each training node; or after a fit on a
            `Graph`, one whose edges tie new ids to known ones.

        Returns
        -------
        ndarray of shape (n_rows,)
            A training row gets its own label, and a node with no edge to any cluster gets -1.
        """
        return self._extend(self._fitted.predict, X, self.labels_)

    def _kernel(self, rows: Any, points: Any = None) -> Any:
        require_result((rows.shape[0], (rows if points is None else points).shape[0]))
        if callable(self.affinity):
            return pairwise_kernels(rows, points, metric=self.affinity, **(self.kernel_params or {}))
        if self.affinity not in (names := sorted({*OWN_AFFINITIES, *kernel_metrics()})):
            raise ValueError(f"affinity must be callable or one of {names}, not {show(self.affinity)}.")
        return pairwise_kernels(
            rows,
            points,
            metric=self.affinity,
            filter_params=True,
            gamma=1.0 if self.gamma is None else self.gamma,
            degree=self.degree,
            coef0=self.coef0,
        )

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        labels = model.labels.astype(np.int32 if model.settings.assign_labels == "kmeans" else np.int64)
        return super()._attributes_of(model, notes) | {
            "labels_": labels,
            "n_neighbors_": model.settings.n_neighbors,
            "weight_scale_": model.weight_scale or None,
            "n_clusters_": int(labels.max()) + 1,
            "suggested_n_clusters_": model.suggested_n_clusters,
        }


def spectral_clustering(
    affinity: Any,
    *,
    n_clusters: int | Auto = 8,
    n_components: int | None = None,
    eigen_solver: str | None = None,
    random_state: Seed = None,
    n_init: int = 10,
    eigen_tol: float | Auto = "auto",
    assign_labels: str = "kmeans",
    verbose: bool | int = False,
    **options: Any,
) -> NDArray[np.integer[Any]]:
    """Cluster the nodes of a graph.

    Parameters
    ----------
    affinity : array-like or sparse matrix of shape (n_nodes, n_nodes), or Graph
    n_clusters, n_components, eigen_solver, random_state, n_init, eigen_tol, assign_labels, verbose
        As for `SpectralClustering`.
    **options
        Its other arguments, such as ``laplacian`` and ``n_jobs``.

    Returns
    -------
    ndarray of shape (n_nodes,)
        From 0 for the largest cluster; -1 for a node that was set aside.
    """
    estimator = SpectralClustering(
        n_clusters,
        affinity="precomputed",
        n_components=n_components,
        eigen_solver=eigen_solver,
        random_state=random_state,
        n_init=n_init,
        eigen_tol=eigen_tol,
        assign_labels=assign_labels,
        verbose=verbose,
        **options,
    )
    return estimator.fit(affinity).labels_


def _fit_warnings(model: Any) -> list[str]:
    report, settings = model.report, model.settings
    if report.fragile:
        return [
            Message(
                "The points lie along lines or are near-duplicates, and no clear eigengap backs these "
                "clusters, so they may have been cut at chance gaps. Raise ",
                Option.bare("n_neighbors"),
                f" from {settings.n_neighbors}, or use k-means.",
            )
        ]
    if report.n_grouped == 0:
        return []
    remedy = "Ask" if settings.affinity == "precomputed" else Message(wider_graph(settings), ", or ask")
    n_large = report.n_connected - report.n_small
    return [
        Message(
            f"The graph is not fully connected: it has {n_large:,} separate components, "
            f"so {report.n_grouped:,} had to share a cluster with a larger one. ",
            remedy,
            " for more clusters.",
        )
    ]
