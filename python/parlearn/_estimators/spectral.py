"""What the spectral estimators share: their input, their options, their warnings and their attributes."""

from __future__ import annotations

import warnings
from functools import partial
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from .. import _core
from .._support.messages import Hint, Message, Option, show
from .._support.parameters import (
    Converters,
    as_integer,
    as_real,
    as_text,
    draw_seed,
    thread_request,
    unless_auto,
)
from .._support.progress import OnProgress
from ..graph import Graph
from .base import Estimator, float_dtype
from .features import column_names, sparse_result, view

MATRIX_AFFINITIES = ("precomputed", "precomputed_nearest_neighbors")
OWN_AFFINITIES = ("rbf", "nearest_neighbors", *MATRIX_AFFINITIES)
_SOLVER_HINTS = (None, "lanczos", "arpack", "lobpcg", "amg")

integer_or_auto = partial(unless_auto, as_integer)
real_or_auto = partial(unless_auto, as_real)


class SpectralEstimator(Estimator):
    """A subclass gives its parameters, and how to compute an affinity that C++ does not know."""

    _options_type: ClassVar[Any]
    _keeps_float32: ClassVar[bool] = False  # from a kernel or a matrix, as in scikit-learn
    _converters: ClassVar[Converters] = {
        "gamma": real_or_auto,
        "n_neighbors": integer_or_auto,
        "laplacian": as_text,
        "regularization": real_or_auto,
        "min_component_size": integer_or_auto,
        "eigen_tol": real_or_auto,
        "max_iter": integer_or_auto,
        "random_state": lambda value, _: draw_seed(value),
    }

    affinity: Any
    eigen_solver: str | None
    gamma: float | None
    laplacian: str
    n_jobs: int | None

    @property
    def affinity_matrix_(self) -> Any:
        """A copy of the symmetric affinities: dense if they were given or computed so, else a CSR matrix."""
        model = self._fitted
        matrix = sparse_result(model.graph, shape=(model.n_samples, model.n_samples))
        joins_all = model.settings.affinity == "rbf" and model.settings.gamma is not None
        matrix = matrix.astype(float_dtype(self._notes), copy=False)
        return matrix.toarray() if joins_all or self._notes.get("dense") else matrix

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.affinity in MATRIX_AFFINITIES
        takes_signs = self.affinity == "precomputed" and str(self.laplacian).startswith("signed")
        tags.input_tags.positive_only = tags.input_tags.pairwise and not takes_signs
        return tags

    def _kernel(self, rows: Any, points: Any = None) -> Any:
        """Compute the affinities of ``rows`` to the training ``points``, or to each other."""
        raise NotImplementedError

    def _fit(self, X: Any, options: Any, on_progress: OnProgress | None = None) -> tuple[Any, dict[str, Any]]:
        """Return the model, and notes on the form of its input."""
        if self.eigen_solver not in _SOLVER_HINTS:
            raise ValueError(f"eigen_solver must be one of {_SOLVER_HINTS}, not {show(self.eigen_solver)}.")
        for name, convert in self._converters.items():
            setattr(options, name, convert(getattr(self, name), name))
        n_jobs = thread_request(self.n_jobs)
        options.affinity, node_ids, points = "precomputed", None, None
        if isinstance(X, Graph):
            self._check_takes_graph()
            matrix, node_ids = self._training_matrix(X.adjacency), _core.IdMap(X.node_ids)
        elif self.affinity in OWN_AFFINITIES:
            matrix, options.affinity = self._training_matrix(X), self.affinity
        else:
            rows = self._training_matrix(X)
            matrix, points = self._training_matrix(self._kernel(rows)), view(rows)
        model = self._model_type.fit(view(matrix), options, node_ids, points, n_jobs, on_progress)
        if options.affinity not in MATRIX_AFFINITIES and _is_symmetric(matrix):
            advice = Hint("; for affinities, pass ", Option("affinity", "precomputed"))
            message = Message("The data is symmetric, but was read as points", advice, ".")
            warnings.warn(message, UserWarning, stacklevel=3)
        dense = options.affinity == "precomputed" and not sp.issparse(matrix)
        notes = {"dense": dense}
        if self._keeps_float32 and matrix.dtype == np.float32 and not isinstance(X, Graph):
            notes["float32"] = not options.affinity.endswith("nearest_neighbors")
        return model, notes

    def _finish_fit(self, X: Any, model: Any, notes: dict[str, Any], messages: list[str]) -> None:
        """End a fit. The warnings come first, since they may be raised as errors."""
        if model.report.symmetrized:
            messages = ["The affinity is not symmetric; it was averaged with its transpose.", *messages]
        for message in messages:
            warnings.warn(message, UserWarning, stacklevel=3)
        if not model.converged:
            worst = model.residuals[: model.settings.n_components].max()
            message = Message(
                f"The eigensolver did not converge: a residual is {worst:.2g}. Raise ",
                Option.bare("max_iter"),
                Hint(" or ", Option.bare("eigen_tol")),
                ".",
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self._set_state(model, column_names(X), **notes)

    def _check_takes_graph(self) -> None:
        if self.affinity not in ("precomputed", self._options_type().affinity) or self.gamma is not None:
            name = "affinity" if self.gamma is None else "gamma"
            raise ValueError(f"A Graph brings its own affinities, so {name} does not apply; leave it out.")

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        ids = model.node_ids
        return {
            "embedding_": model.embedding.astype(float_dtype(notes), copy=False),
            "eigenvalues_": model.eigenvalues,
            "residuals_": model.residuals,
            "node_ids_": np.arange(model.n_samples) if ids is None else ids.to_array(),
            "n_connected_components_": model.report.n_connected,
            "laplacian_": model.settings.laplacian,
            "regularization_": model.settings.regularization,
            "n_iter_": model.n_iter,
            "solver_": "lanczos",
        }

    def _extend(self, method: Any, X: Any, known: NDArray[Any]) -> NDArray[Any]:
        """Call the model's ``predict`` or ``transform``, whose training results are ``known``."""
        model, n_jobs = self._fitted, thread_request(self.n_jobs)
        places = None
        if isinstance(X, Graph):
            rows, places = self._edges_to_training_nodes(X)
        else:
            rows = self._query_matrix(X)
            if model.settings.affinity == "precomputed" and (points := model.points) is not None:
                if isinstance(points, tuple):
                    points = sp.csr_matrix(points, shape=(model.n_samples, model.n_features))
                rows = self._training_matrix(self._kernel(rows, points))
        results: NDArray[Any] = method(view(rows), n_jobs).reshape(-1, *known.shape[1:])
        if known.dtype.kind == "i" or rows.dtype == np.float32:
            results = results.astype(known.dtype, copy=False)
        if places is not None:
            results[places >= 0] = known[places[places >= 0]]
        return results

    def _edges_to_training_nodes(self, graph: Graph) -> tuple[Any, NDArray[np.int32]]:
        """Return each node's row of affinities, and its place among the training nodes or -1."""
        model = self._fitted
        if (ids := model.node_ids) is None:
            raise ValueError(
                f"This {type(self).__name__} was not fitted on a Graph, so it knows no node ids."
            )
        places = ids.find(graph.node_ids)
        edges = ((graph.adjacency + graph.adjacency.T) / 2).tocoo()
        kept = places[edges.col] >= 0
        entries = edges.data[kept], (edges.row[kept], places[edges.col[kept]])
        return self._training_matrix(sp.csr_array(entries, shape=(graph.n_nodes, model.n_samples))), places


def _is_symmetric(matrix: Any) -> bool:
    if matrix.shape[0] != matrix.shape[1]:
        return False
    return bool(abs(matrix - matrix.T).max() <= 1e-6 * abs(matrix + matrix.T).max())


def small_components(model: Any, outcome: str) -> list[str]:
    """Word the warning about components that were set aside. ``fate`` is that of their nodes in a graph."""
    report, settings = model.report, model.settings
    if report.n_small == 0:
        return []
    least_size = Option.bare("min_component_size")
    remedy = Message("Lower ", least_size, " to keep them.")
    if settings.affinity not in MATRIX_AFFINITIES:
        outcome = "each follows the nearest point outside them"
        remedy = Message(wider_graph(settings), ", or lower ", least_size, ".")
    return [
        Message(
            f"The graph is not fully connected: {report.n_small:,} small component(s) or isolated node(s), "
            f"with {report.n_small_nodes:,} of the {model.n_samples:,} nodes, were set aside; {outcome}. ",
            remedy,
        )
    ]


def wider_graph(settings: Any) -> Message:
    """Say how to join more points."""
    if settings.affinity == "rbf" and settings.gamma is not None:
        return Message("Lower ", Option.bare("gamma"))
    return Message("Raise ", Option.bare("n_neighbors"))
