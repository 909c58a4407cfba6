"""The registry of the kinds of model, and loading the one that a file holds."""

import importlib
import os
from typing import Any

from . import _core

# The module and class of each kind that a file may name; a file never names code to import.
# The contract tests and the golden files cover every entry.
_ESTIMATORS = {
    "auto_recommender": ("parlearn.recommend", "AutoRecommender"),
    "matrix_factorization": ("parlearn.recommend", "MatrixFactorization"),
    "bayesian_mf": ("parlearn.recommend", "BayesianMF"),
    "implicit_als": ("parlearn.recommend", "ImplicitALS"),
    "robirank": ("parlearn.recommend", "RoBiRank"),
    "popularity": ("parlearn.recommend", "Popularity"),
    "item_knn": ("parlearn.recommend", "ItemKNN"),
    "ease": ("parlearn.recommend", "EASE"),
    "linear_ranker": ("parlearn.ranking", "LinearRanker"),
    "bilinear_ranker": ("parlearn.ranking", "BilinearRanker"),
    "kmeans": ("parlearn.cluster", "KMeans"),
    "mini_batch_kmeans": ("parlearn.cluster", "MiniBatchKMeans"),
    "spectral_clustering": ("parlearn.cluster", "SpectralClustering"),
    "spectral_embedding": ("parlearn.manifold", "SpectralEmbedding"),
    "nearest_neighbors": ("parlearn.neighbors", "NearestNeighbors"),
    "kneighbors_transformer": ("parlearn.neighbors", "KNeighborsTransformer"),
    "kneighbors_classifier": ("parlearn.neighbors", "KNeighborsClassifier"),
    "kneighbors_regressor": ("parlearn.neighbors", "KNeighborsRegressor"),
    "pca": ("parlearn.decomposition", "PCA"),
    "truncated_svd": ("parlearn.decomposition", "TruncatedSVD"),
    "nmf": ("parlearn.decomposition", "NMF"),
    "latent_dirichlet_allocation": ("parlearn.decomposition", "LatentDirichletAllocation"),
    "linear_regression": ("parlearn.linear_model", "LinearRegression"),
    "ridge": ("parlearn.linear_model", "Ridge"),
    "ridge_cv": ("parlearn.linear_model", "RidgeCV"),
    "ridge_classifier": ("parlearn.linear_model", "RidgeClassifier"),
    "ridge_classifier_cv": ("parlearn.linear_model", "RidgeClassifierCV"),
    "lasso": ("parlearn.linear_model", "Lasso"),
    "elastic_net": ("parlearn.linear_model", "ElasticNet"),
    "lasso_cv": ("parlearn.linear_model", "LassoCV"),
    "elastic_net_cv": ("parlearn.linear_model", "ElasticNetCV"),
    "logistic_regression": ("parlearn.linear_model", "LogisticRegression"),
    "logistic_regression_cv": ("parlearn.linear_model", "LogisticRegressionCV"),
    "linear_svc": ("parlearn.svm", "LinearSVC"),
    "svc": ("parlearn.svm", "SVC"),
    "svr": ("parlearn.svm", "SVR"),
    "word_rank": ("parlearn.text", "WordRank"),
}


def estimator_class(kind: str) -> Any:
    """Import the class of a kind of model."""
    module, name = _ESTIMATORS[kind]
    return getattr(importlib.import_module(module), name)


def estimator_classes() -> dict[str, Any]:
    """Import every class, by its kind."""
    return {kind: estimator_class(kind) for kind in _ESTIMATORS}


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that was saved from Python or C++.

    Parameters
    ----------
    path : str or path-like
        A file written by ``save``. It holds no code, and nothing in it is run.

    Returns
    -------
    estimator
        Of the class that was saved, with its parameters; fitted if it was.

    Raises
    ------
    ModelFileError
        If the file is truncated, damaged, from a newer release, or not a model file.
    OSError
        If it cannot be read.
    """
    path = os.path.expanduser(path)
    file = _core.ModelFile(path)
    if file.kind not in _ESTIMATORS:
        raise _core.ModelFileError(
            f"{path} is from a newer release: this one has no model of kind {file.kind!r}; upgrade parlearn"
        )
    return estimator_class(file.kind)._from_file(file, path)
