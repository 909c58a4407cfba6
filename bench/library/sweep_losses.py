"""The sweep's evaluators. Each scores any library's fitted model, and lower is better."""

from typing import Any

import numpy as np
import scipy.sparse
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.utils.extmath import row_norms

from library.sweep_data import Problem
from linear import logistic_fits, svc_fits

_SCORED_ROWS = 20_000


def _float64(problem: Problem) -> Any:
    return problem.values.astype(np.float64, copy=False)


def least_squares(model: Any, _: Any, problem: Problem) -> float:
    """Give the ridge objective. A thousandth of the targets' squares is added, since a wide fit reaches 0."""
    y = problem.y
    if hasattr(model, "classes_"):
        y = np.where(y[:, None] == model.classes_[1 if len(model.classes_) == 2 else 0 :], 1.0, -1.0)
    coef = np.atleast_2d(model.coef_).astype(np.float64)
    errors = _float64(problem) @ coef.T + model.intercept_ - y.reshape(len(y), -1)
    return float(np.sum(errors**2) + getattr(model, "alpha", 0) * np.sum(coef**2) + 1e-3 * np.sum(y**2))


def elastic_net(model: Any, _: Any, problem: Problem) -> float:
    """Give the objective of the lasso or the elastic net."""
    coef = model.coef_.astype(np.float64)
    errors = _float64(problem) @ coef + model.intercept_ - problem.y
    penalty = model.l1_ratio * np.abs(coef).sum() + (1 - model.l1_ratio) * (coef @ coef) / 2
    return float(np.mean(errors**2) / 2 + model.alpha * penalty)


def logistic(model: Any, _: Any, problem: Problem) -> float:
    """Give the penalised log loss."""
    return logistic_fits.objective(model, problem.values, problem.y, model.C)


def hinge(model: Any, _: Any, problem: Problem) -> float:
    """Give the objective of a linear SVM."""
    return svc_fits.objective(model, _float64(problem), problem.y)


def held_out(model: Any, _: Any, problem: Problem) -> float:
    """Give 2 less the accuracy or the R2 on new rows, for models that choose their own penalty."""
    return float(2 - model.score(problem.X_test, problem.y_test))


def projection(model: Any, _: Any, problem: Problem) -> float:
    """Give the squares that the components leave unexplained."""
    X, components = _float64(problem), model.components_.astype(np.float64)
    mean = np.asarray(X.mean(axis=0)).ravel() * hasattr(model, "mean_")
    total = row_norms(X, squared=True).sum() - X.shape[0] * (mean @ mean)
    return float(1.001 * total - np.sum((X @ components.T - components @ mean) ** 2))


def factorization(model: Any, W: Any, problem: Problem) -> float:
    """Give the squared error of W H, without forming it."""
    X, W, H = _float64(problem), W.astype(np.float64), model.components_.astype(np.float64)
    total = row_norms(X, squared=True).sum()
    return float(1.001 * total - 2 * np.sum((X @ H.T) * W) + np.sum((W.T @ W) * (H @ H.T)))


def inertia(model: Any, _: Any, problem: Problem) -> float:
    """Give the squared distances to the nearest centres, for evenly spaced rows."""
    X = problem.values[:: max(1, problem.shape.rows // _SCORED_ROWS)].astype(np.float64)
    return float(np.sum(pairwise_distances_argmin_min(X, model.cluster_centers_.astype(np.float64))[1] ** 2))


def neighbor_distances(_: Any, found: Any, problem: Problem) -> float:
    """Give the distances from the first queries to the rows that were found, computed afresh."""
    X, queries = problem.values, problem.X_test[:20]
    queries = queries.toarray() if problem.shape.sparse else np.asarray(queries)
    total = 0.0
    for query, rows in zip(queries.astype(np.float64), found[1], strict=False):
        near = X[rows].toarray() if problem.shape.sparse else X[rows]
        total += np.linalg.norm(near - query, axis=1).sum()
    return 1 + float(total)


def graph_cut(model: Any, _: Any, problem: Problem) -> float:
    """Give 1 plus the mean Rayleigh quotient of the graph's Laplacian, for the embedding or the clusters."""
    graph = scipy.sparse.csr_array(model.affinity_matrix_, dtype=np.float64)
    graph = graph - scipy.sparse.diags_array(graph.diagonal())
    if hasattr(model, "embedding_"):
        vectors = model.embedding_
    else:
        vectors = (model.labels_[:, None] == np.unique(model.labels_)).astype(np.float64)
    return float(2 - np.mean(np.sum(vectors * (graph @ vectors), axis=0) / (graph.sum(axis=1) @ vectors**2)))
