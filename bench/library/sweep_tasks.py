"""What the sweep draws for each estimator, and how it judges the fit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from library import sweep_losses as losses
from library.sweep_data import Problem, Shape, draw_kind, draw_shape, log_uniform

_EXACT = 1e-3
_LOCAL = 1e-2  # for local minima, and for scores on held-out rows
_TRIES = 300  # shapes, after which k is halved
_MOST_WORK = 4e9
_LEAST_WORK = 5e7  # the benchmark of small data covers less


@dataclass(frozen=True)
class Task:
    """An estimator's part in the sweep.

    ``work`` is roughly scikit-learn's time in nanoseconds, and serves only to bound the sweep's length.
    Two losses within ``tolerance`` of each other, relatively, are of equal quality.
    """

    path: str
    k_range: tuple[int, int]
    work: Callable[[Shape], float]
    loss: Callable[[Any, Any, Problem], float]
    tolerance: float = _EXACT
    target: str = ""
    k_option: str = ""

    @property
    def name(self) -> str:
        """Give the class's name."""
        return self.path.split(".")[1]

    def draw(self, rng: np.random.Generator, scale: float) -> Shape:
        """Draw until the work is in range. Half of all supervised problems have one output or two classes."""
        low, high = self.k_range
        kind, is_plain = draw_kind(rng), not self.k_option and rng.random() < 0.5
        if self.loss is losses.graph_cut and kind == "one-hot":
            kind = "dense"  # ties among neighbours would give each library a different graph
        k, most = low if is_plain else log_uniform(rng, low, high), _MOST_WORK * scale
        while True:
            for _ in range(_TRIES):
                shape = draw_shape(rng, kind, k)
                is_valid = max(shape.rows, shape.cols) * k <= 3e7
                is_valid &= self.target == "values" or 10 * k <= shape.rows
                is_valid &= self.k_option != "n_components" or k < shape.cols
                if is_valid and _LEAST_WORK * min(scale, 1) <= self.work(shape) <= most:
                    return shape
            k, most = (max(low, k // 2), most) if k > low else (k, 2 * most)

    def options(self, problem: Problem) -> dict[str, Any]:
        """Give the arguments that all libraries take. The others keep their defaults."""
        options: dict[str, Any] = {self.k_option: problem.shape.k} if self.k_option else {}
        if self.name.startswith("Spectral"):
            options |= {"affinity": "nearest_neighbors", "n_neighbors": 10}
        if self.loss is losses.elastic_net:  # a fiftieth of the penalty that leaves no coefficient
            correlations = problem.values.T @ (problem.y - problem.y.mean())
            options["alpha"] = float(np.abs(correlations).max()) / problem.shape.rows / 50
        return options


def _products(shape: Shape, width: int) -> float:
    """Estimate the time of the data's product with ``width`` vectors."""
    return shape.stored * (1.5 + width / 2 if shape.sparse else 0.5 + width / 40)


def _gram(shape: Shape) -> float:
    return shape.rows * shape.cols * shape.side / 80 + shape.side**3 / 100


def _ridge(shape: Shape) -> float:
    if shape.sparse:
        return 100 * shape.k * (_products(shape, 1) + shape.rows + shape.cols)
    return _gram(shape) + 10 * _products(shape, 1) + 2 * _products(shape, shape.k) + 20 * shape.rows * shape.k


def _least_squares(shape: Shape) -> float:
    return 4 * _ridge(shape)


def _ridge_cv(shape: Shape) -> float:
    return 5 * _gram(shape) + shape.side**3 / 2 + shape.rows * (shape.side / 5 + 100) * (shape.k + 10)


def _logistic(shape: Shape) -> float:
    passes = 150 if shape.scaled else 1500
    return passes * (_products(shape, shape.k) + 8 * (shape.rows + 2 * shape.cols) * shape.k)


def _svc(shape: Shape) -> float:
    return shape.stored * (1 if shape.k == 2 else shape.k) * (150 if shape.scaled else 1500)


def _lasso(shape: Shape) -> float:
    return 60 * _products(shape, 1)


def _lasso_cv(shape: Shape) -> float:
    if shape.sparse or 3 * shape.cols > shape.rows:
        return 60_000 * _products(shape, 1) + 100_000 * shape.cols
    return 200 * _products(shape, 1) + 5 * _gram(shape) + 5000 * shape.cols**2


def _svd(shape: Shape) -> float:
    return 25 * _products(shape, shape.k + 10) + 3 * (shape.rows + shape.cols) * (shape.k + 10) ** 2


def _nmf(shape: Shape) -> float:
    return 400 * _products(shape, shape.k) + 150 * (shape.rows + shape.cols) * shape.k * (shape.k + 4)


def _kmeans(shape: Shape) -> float:
    return 40 * (_products(shape, shape.k) + (shape.rows + 2 * shape.cols) * shape.k)


def _neighbors(shape: Shape) -> float:
    return 4 * _products(shape, 1000) + shape.rows * (20_000 if shape.sparse else 4000)


def _spectral(shape: Shape) -> float:
    return _products(shape, shape.rows) + 40 * shape.rows**2 + shape.rows**3 / 50


_OUTPUTS, _CLASSES, _ONE = (1, 2000), (2, 300), (1, 1)
_NEAREST = (1, 100), _neighbors, losses.neighbor_distances
TASKS = (
    Task("linear_model.LinearRegression", _OUTPUTS, _least_squares, losses.least_squares, target="values"),
    Task("linear_model.Ridge", _OUTPUTS, _ridge, losses.least_squares, target="values"),
    Task("linear_model.RidgeClassifier", _CLASSES, _ridge, losses.least_squares, target="classes"),
    Task("linear_model.RidgeCV", _OUTPUTS, _ridge_cv, losses.held_out, _LOCAL, "values"),
    Task("linear_model.RidgeClassifierCV", _CLASSES, _ridge_cv, losses.held_out, _LOCAL, "classes"),
    Task("linear_model.Lasso", _ONE, _lasso, losses.elastic_net, target="values"),
    Task("linear_model.ElasticNet", _ONE, _lasso, losses.elastic_net, target="values"),
    Task("linear_model.LassoCV", _ONE, _lasso_cv, losses.held_out, _LOCAL, "values"),
    Task("linear_model.ElasticNetCV", _ONE, _lasso_cv, losses.held_out, _LOCAL, "values"),
    Task("linear_model.LogisticRegression", _CLASSES, _logistic, losses.logistic, target="classes"),
    Task(
        "linear_model.LogisticRegressionCV",
        _CLASSES,
        lambda shape: 25 * _logistic(shape),
        losses.held_out,
        _LOCAL,
        "classes",
    ),
    Task("svm.LinearSVC", _CLASSES, _svc, losses.hinge, target="classes"),
    Task("decomposition.PCA", (2, 256), _svd, losses.projection, k_option="n_components"),
    Task("decomposition.TruncatedSVD", (2, 256), _svd, losses.projection, k_option="n_components"),
    Task("decomposition.NMF", (2, 100), _nmf, losses.factorization, _LOCAL, k_option="n_components"),
    Task("cluster.KMeans", (2, 4096), _kmeans, losses.inertia, _LOCAL, k_option="n_clusters"),
    Task("cluster.MiniBatchKMeans", (2, 4096), _kmeans, losses.inertia, _LOCAL, k_option="n_clusters"),
    Task("cluster.SpectralClustering", (2, 30), _spectral, losses.graph_cut, _LOCAL, k_option="n_clusters"),
    Task("manifold.SpectralEmbedding", (2, 30), _spectral, losses.graph_cut, k_option="n_components"),
    Task("neighbors.NearestNeighbors", *_NEAREST, k_option="n_neighbors"),
    Task("neighbors.KNeighborsTransformer", *_NEAREST, k_option="n_neighbors"),
    Task("neighbors.KNeighborsClassifier", *_NEAREST, k_option="n_neighbors"),
    Task("neighbors.KNeighborsRegressor", *_NEAREST, k_option="n_neighbors"),
)
