"""Add the other estimators' golden files to a format version's folder: ``python make_estimators.py v2``.

Only the missing ones are made, since an existing file stands for one that users hold. Each has a JSON file
beside it, with the method to call, its rows and its answer. A registered kind that takes a matrix and is not
in ``MODELS`` is fitted with its defaults.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from parlearn._loading import estimator_classes
from parlearn.cluster import KMeans, MiniBatchKMeans, SpectralClustering
from parlearn.decomposition import NMF, PCA, TruncatedSVD
from parlearn.graph import Graph
from parlearn.linear_model import (
    ElasticNet,
    ElasticNetCV,
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    LogisticRegressionCV,
    Ridge,
    RidgeClassifier,
    RidgeClassifierCV,
    RidgeCV,
)
from parlearn.manifold import SpectralEmbedding
from parlearn.neighbors import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    KNeighborsTransformer,
    NearestNeighbors,
)
from parlearn.svm import SVC, SVR, LinearSVC
from parlearn.text import WordRank

random = np.random.default_rng(0)
groups = np.arange(30) % 3
X = random.normal(size=(30, 3)) + 3 * np.eye(3)[groups]
rows = (random.normal(size=(6, 3)) + 3 * np.eye(3)[groups[:6]]).round(2).tolist()
frame = pd.DataFrame(X, columns=["a", "b", "ç"])
sparse = sp.csr_array(np.maximum(X, 0))
signed_graph = Graph.from_edges(["ann", "ann", "bob", "zoë"], ["bob", "zoë", "di", "di"], [1, -1, -1, 1])
targets = X @ [[1, 0], [0, 2], [-1, 1]] + np.sin(X[:, :2])
names = np.array(["x", "é", "z"])[groups]

MODELS = {
    "kmeans": (KMeans(3, random_state=0).fit(frame), "transform", rows),
    "kmeans_cosine": (KMeans(3, metric="cosine", random_state=0).fit(sparse), "transform", rows),
    "mini_batch_kmeans": (MiniBatchKMeans(3, random_state=0).partial_fit(X), "transform", rows),
    "nearest_neighbors": (NearestNeighbors(n_neighbors=2, metric="cosine").fit(sparse), "kneighbors", rows),
    "kneighbors_transformer": (
        KNeighborsTransformer(n_neighbors=2, p=3, metric_params={"w": [1, 0.5, 2]}).fit(X),
        "kneighbors",
        rows,
    ),
    "kneighbors_classifier": (
        KNeighborsClassifier().fit(X, names),
        "predict",
        rows,
    ),
    "kneighbors_regressor": (
        KNeighborsRegressor(weights="distance").fit(np.float32(X), X[:, :2]),
        "predict",
        rows,
    ),
    "spectral_embedding": (SpectralEmbedding(random_state=0).fit(X), "transform", rows),
    "spectral_clustering": (SpectralClustering(3, random_state=0).fit(X), "predict", rows),
    "spectral_signed": (
        SpectralClustering(2, laplacian="signed", random_state=0).fit(signed_graph),
        "predict",
        [[1, 0, 0, -1], [0, -1, 1, 0]],
    ),
    "pca": (PCA(2, whiten=True).fit(frame), "transform", rows),
    "truncated_svd": (TruncatedSVD(2, random_state=0).fit(sparse), "transform", rows),
    "nmf": (NMF(2, random_state=0).fit(sparse), "transform", np.abs(rows).tolist()),
    "linear_regression": (LinearRegression().fit(X, targets), "predict", rows),
    "ridge": (Ridge([0.5, 2]).fit(np.float32(X), targets), "predict", rows),
    "ridge_cv": (RidgeCV().fit(X, targets), "predict", rows),
    "ridge_classifier": (RidgeClassifier().fit(X, names), "decision_function", rows),
    "ridge_classifier_cv": (RidgeClassifierCV().fit(X, names), "predict", rows),
    "lasso": (Lasso(0.1).fit(sparse, targets[:, 0]), "predict", rows),
    "elastic_net": (ElasticNet(0.1).fit(X, targets), "predict", rows),
    "lasso_cv": (LassoCV(alphas=4, cv=3).fit(X, targets[:, 0]), "predict", rows),
    "elastic_net_cv": (
        ElasticNetCV(l1_ratio=[0.5, 1], alphas=4, cv=3).fit(X, targets[:, 0]),
        "predict",
        rows,
    ),
    "logistic_regression_cv": (LogisticRegressionCV(Cs=3, cv=2).fit(X, names), "predict_proba", rows),
    "logistic_regression": (LogisticRegression().fit(X, names), "predict_proba", rows),
    "linear_svc": (LinearSVC(random_state=0).fit(sparse, names == "é"), "decision_function", rows),
    "svc": (SVC(probability=True, random_state=0).fit(frame, names), "predict_proba", rows),
    "svr": (SVR(kernel="poly", coef0=1).fit(sparse, targets[:, 0]), "predict", rows),
    "word_rank": (
        WordRank(3, max_iter=3, random_state=0).fit(
            [["zoë", "new york", "王", "zoë"], ["a", "zoë", "王"]] * 5
        ),
        "__getitem__",
        ["王", "a", "new york", "zoë"],
    ),
}
for kind, cls in estimator_classes().items():
    if kind not in MODELS and not cls.__module__.startswith(("parlearn.recommend", "parlearn.ranking")):
        model = cls().fit(np.abs(X), groups)
        MODELS[kind] = (
            model,
            "transform" if hasattr(model, "transform") else "predict",
            np.abs(rows).tolist(),
        )
ATTRIBUTES = (
    *("labels_", "node_ids_", "feature_names_in_", "classes_", "eigenvalues_", "inertia_"),
    *("components_", "explained_variance_", "coef_", "intercept_", "alpha_", "mse_path_"),
    *("vocabulary_", "counts_", "n_tokens_"),
)

folder = Path(__file__).parent / sys.argv[1] / "estimators"
folder.mkdir(parents=True, exist_ok=True)
for name, (model, method, queries) in MODELS.items():
    if not (folder / f"{name}.model").exists():
        model.save(folder / f"{name}.model")
        record = {"class": type(model).__name__, "method": method, "rows": queries}
        record["answer"] = np.asarray(getattr(model, method)(queries)).tolist()
        record["attributes"] = {
            key: np.asarray(getattr(model, key)).tolist() for key in ATTRIBUTES if hasattr(model, key)
        }
        (folder / f"{name}.json").write_text(json.dumps(record) + "\n", encoding="utf-8")
