"""Laplacian eigenmaps."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from .. import _core
from .._estimators.spectral import OWN_AFFINITIES, SpectralEstimator, small_components
from .._support.messages import show
from .._support.parameters import Auto, Converters, Seed, as_flag, as_integer


class SpectralEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SpectralEstimator):  # type: ignore[misc]
    """Place points, or the nodes of a graph, by the lowest eigenvectors of the graph's Laplacian.

    Parameters
    ----------
    n_components : int, default=2
        Coordinates for each node. The constant eigenvector is left out; the signed Laplacians have none.
    affinity : str or callable, default="nearest_neighbors"
        ``"nearest_neighbors"``, ``"rbf"``, ``"precomputed"`` or ``"precomputed_nearest_neighbors"``, as for
        `SpectralClustering`; or a function from ``X`` to its affinity matrix, which rules out ``transform``
        and ``save``. A `Graph` needs none.
    gamma : float, optional
        With ``"rbf"``, joins all pairs by ``exp(-gamma * distance**2)``. If omitted, the width adapts to each
        point, and only neighbours are joined.
    random_state : int, Generator or RandomState, optional
        Drives the eigensolver's start.
    eigen_solver : {"lanczos", "arpack", "lobpcg", "amg"}, optional
        A hint only: ``solver_`` says what ran.
    eigen_tol : float or "auto", default="auto"
        The largest residual, as a share of the Laplacian's norm: 1e-5, or 1e-10 up to 2,000 nodes.
    n_neighbors : int, optional
        Each point counts as its own first. If omitted, a tenth of the rows, kept within 10 to 100.
    laplacian : str, default="normalized"
        ``"normalized"``, ``"unnormalized"`` (``D - W``), or for negative affinities ``"signed_normalized"``
        and ``"signed_unnormalized"`` (``|D| - W``). ``"signed"`` is ``|D| - W`` unless it is regularized.
    regularization : float or "auto", default=0
        Added to every degree, as a share of the mean degree. ``"auto"`` suits networks with dangling nodes.
    min_component_size : int or "auto", default="auto"
        Smaller connected components are set aside, with a warning. Their nodes lie at the origin, or if they
        are points, at the nearest point that was kept.
    max_iter : int, optional
        The limit on how many times the eigensolver extends its basis.
    n_jobs : int, optional
        The number of threads. The default is every usable core. The result does not depend on it.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
        It is float32 if the input is, unless only nearest neighbours are joined, with no kernel.
    eigenvalues_, residuals_ : ndarray of shape (n_components,)
        For each column, the Laplacian's eigenvalue, and the norm of ``L v - eigenvalue * v``.
    affinity_matrix_ : ndarray or CSR matrix of shape (n_samples, n_samples)
        The symmetric affinities between the training rows.
    node_ids_ : ndarray of shape (n_samples,)
        A `Graph`'s ids, else the row numbers.
    n_connected_components_ : int
        The number of connected components of the graph.
    n_neighbors_, gamma_, laplacian_, regularization_, solver_, n_iter_
        The values that the fit used. ``gamma_`` is ``None`` where the width adapts.

    Examples
    --------
    >>> path = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    >>> SpectralEmbedding(2, affinity="precomputed").fit(path).eigenvalues_.round(6)
    array([1., 2.])
    """

    _kind = "spectral_embedding"
    _model_type = _core.SpectralEmbedding
    _options_type = _core.SpectralEmbeddingOptions
    _keeps_float32 = True
    _converters: ClassVar[Converters] = SpectralEstimator._converters | {"n_components": as_integer}

    embedding_: NDArray[np.floating[Any]]

    def __init__(
        self,
        n_components: int = 2,
        *,
        affinity: Any = "nearest_neighbors",
        gamma: float | None = None,
        random_state: Seed = None,
        eigen_solver: str | None = None,
        eigen_tol: float | Auto = "auto",
        n_neighbors: int | None = None,
        laplacian: str = "normalized",
        regularization: float | Auto = 0,
        min_component_size: int | Auto = "auto",
        max_iter: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.affinity = affinity
        self.gamma = gamma
        self.random_state = random_state
        self.eigen_solver = eigen_solver
        self.eigen_tol = eigen_tol
        self.n_neighbors = n_neighbors
        self.laplacian = laplacian
        self.regularization = regularization
        self.min_component_size = min_component_size
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> SpectralEmbedding:
        """Embed the rows. If it fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array-like, sparse matrix, data frame or Graph
            Points, or a square matrix if ``affinity`` is precomputed.
        y : ignored

        Returns
        -------
        self
        """
        model, notes = self._fit(X, self._options_type())
        self._finish_fit(X, model, notes, _fit_warnings(model))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> NDArray[np.floating[Any]]:
        """Embed the rows, and return ``embedding_``. The arguments are those of ``fit``."""
        return self.fit(X).embedding_

    def transform(self, X: Any) -> NDArray[np.floating[Any]]:
        """Place new rows by Nystrom's extension. A training row gets its own place.

        Parameters
        ----------
        X : array-like, sparse matrix, data frame or Graph
            Points; or if ``affinity`` is precomputed, a column for each training node; or after a fit on a
            `Graph`, one whose edges tie new ids to known ones.

        Returns
        -------
        ndarray of shape (n_rows, n_components)
            A node with no edge to the embedding lies at the origin. It is float32 if ``X`` and
            ``embedding_`` are.
        """
        return self._extend(self._fitted.transform, X, self.embedding_)

    @property
    def _n_features_out(self) -> int:
        return int(self._fitted.settings.n_components)

    def _kernel(self, rows: Any, points: Any = None) -> Any:
        if not callable(self.affinity):
            raise ValueError(
                f"affinity must be callable or one of {OWN_AFFINITIES}, not {show(self.affinity)}."
            )
        if points is not None:
            raise ValueError(
                "A callable affinity cannot relate new rows to the training ones. To transform, "
                "use affinity='precomputed' and pass rows of affinities."
            )
        return self.affinity(rows)

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        chosen = {"n_neighbors_": model.settings.n_neighbors, "gamma_": model.settings.gamma}
        return super()._attributes_of(model, notes) | chosen


def spectral_embedding(
    adjacency: Any,
    *,
    n_components: int = 8,
    eigen_solver: str | None = None,
    random_state: Seed = None,
    eigen_tol: float | Auto = "auto",
    norm_laplacian: bool = True,
    drop_first: bool = True,
    signed: bool = False,
    n_jobs: int | None = None,
) -> NDArray[np.floating[Any]]:
    """Return the lowest eigenvectors of a graph's textbook Laplacian, with no regularization.

    Parameters
    ----------
    adjacency : array-like or sparse matrix of shape (n_nodes, n_nodes), or Graph
    n_components, eigen_solver, random_state, eigen_tol, n_jobs
        As for `SpectralEmbedding`.
    norm_laplacian : bool, default=True
        Use the normalised Laplacian, and divide its eigenvectors by the roots of the degrees. Isolated
        nodes then lie at the origin.
    drop_first : bool, default=True
        Leave out the constant eigenvector. A signed Laplacian has none, and drops nothing.
    signed : bool, default=False
        Use the signed Laplacian, which takes negative weights.

    Returns
    -------
    ndarray of shape (n_nodes, n_components)
    """
    normalized = as_flag(norm_laplacian, "norm_laplacian")
    prefix = "signed_" if as_flag(signed, "signed") else ""
    estimator = SpectralEmbedding(
        n_components,
        affinity="precomputed",
        random_state=random_state,
        eigen_solver=eigen_solver,
        eigen_tol=eigen_tol,
        laplacian=prefix + ("normalized" if normalized else "unnormalized"),
        min_component_size=2 if normalized else 1,
        n_jobs=n_jobs,
    )
    options = _core.SpectralEmbeddingOptions()
    options.drop_first = as_flag(drop_first, "drop_first")
    model, notes = estimator._fit(adjacency, options)
    estimator._finish_fit(adjacency, model, notes, _fit_warnings(model))
    return estimator.embedding_


def _fit_warnings(model: Any) -> list[str]:
    concerns = small_components(model, "they lie at the origin")
    if (n_large := model.report.n_connected - model.report.n_small) > 1:
        concerns.append(
            f"The graph is not fully connected: it has {n_large:,} separate components, "
            "and the first coordinates only tell them apart."
        )
    return concerns
