"""Every estimator beside its peer on the digits or MovieLens 100K, where threads could be a burden."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from common.clicks import FACTORS, IMPLICIT_ITERATIONS, implicit_als
from common.measure import THREADS, Comparison, Row, Settings, Timing, ratio_row, timed
from common.peers import LIBMF_EPOCHS, Libmf, require
from common.problems import LAMBDA
from parlearn.recommend import ImplicitALS, MatrixFactorization, RoBiRank, read_interactions

Call = Callable[[], object]

_LEAST_SECONDS = 0.2
_SPINNING_SECONDS = 0.15  # how long an idle pool of threads may keep the cores after its last call
_ON_DIGITS: dict[str, dict[str, Any]] = {
    "cluster.KMeans": {"n_clusters": 10},
    "cluster.MiniBatchKMeans": {"n_clusters": 10},
    "cluster.SpectralClustering": {"n_clusters": 10, "affinity": "nearest_neighbors"},
    "manifold.SpectralEmbedding": {"n_neighbors": 10},
    "neighbors.NearestNeighbors": {},
    "neighbors.KNeighborsClassifier": {},
    "neighbors.KNeighborsRegressor": {},
    "decomposition.PCA": {"n_components": 10},
    "decomposition.TruncatedSVD": {"n_components": 10},
    "decomposition.NMF": {"n_components": 10},
    "linear_model.LinearRegression": {},
    "linear_model.Ridge": {},
    "linear_model.RidgeCV": {},
    "linear_model.RidgeClassifier": {},
    "linear_model.RidgeClassifierCV": {},
    "linear_model.Lasso": {"alpha": 0.1},
    "linear_model.ElasticNet": {"alpha": 0.1},
    "linear_model.LassoCV": {},
    "linear_model.ElasticNetCV": {},
    "linear_model.LogisticRegression": {},
    "linear_model.LogisticRegressionCV": {},
    "svm.LinearSVC": {},
}


def run(settings: Settings) -> list[Row]:
    """Time whole fits, each side with the same arguments."""
    rows = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # some peers stop unconverged
        for name, own_fit, peer_fit in (*_on_digits(), *_on_movielens(settings)):
            ours, peer = Timing(), Timing()
            for _ in range(settings.rounds):
                ours.seconds.append(_mean_seconds(own_fit))
                peer.seconds.append(_mean_seconds(peer_fit))
            detail = Comparison(f"{1e3 * ours.median:.3g} ms", f"{1e3 * peer.median:.4g} ms")
            rows.append(ratio_row(name, peer, ours, detail, least=1))
    return rows


def _mean_seconds(call: Call) -> float:
    time.sleep(_SPINNING_SECONDS)
    first = timed(call).median
    repeats = int(_LEAST_SECONDS / first)
    return timed(lambda: [call() for _ in range(repeats)]).median / repeats if repeats else first


def _on_digits() -> Iterator[tuple[str, Call, Call]]:
    X, y = load_digits(return_X_y=True)

    def fit(package: str, path: str) -> Any:
        module, name = path.split(".")
        model = getattr(import_module(f"{package}.{module}"), name)(**_ON_DIGITS[path])
        if "random_state" in model.get_params():
            model.set_params(random_state=0)
        model.fit(X, y)
        return model.kneighbors(X) if module == "neighbors" else model

    for path in _ON_DIGITS:
        yield f"`{path.split('.')[1]}`", partial(fit, "parlearn", path), partial(fit, "sklearn", path)


def _on_movielens(settings: Settings) -> Iterator[tuple[str, Call, Call]]:
    ratings = read_interactions(settings.find("ml-100k/u.data*"))
    clicks = ratings.to_csr().astype(np.float32)
    clicks.data[:] = 1
    common: dict[str, Any] = {"n_factors": FACTORS, "n_jobs": THREADS, "random_state": 0}
    factorization = MatrixFactorization(solver="sgd", regularization=LAMBDA, max_iter=LIBMF_EPOCHS, **common)
    yield (
        "`MatrixFactorization`, beside LIBMF",
        partial(factorization.fit, ratings),
        Libmf(ratings, FACTORS).fit,
    )
    als = ImplicitALS(regularization=10.0, alpha=1.0, max_iter=IMPLICIT_ITERATIONS, **common)
    peer_als = partial(implicit_als, 2 * clicks, regularization=10.0)
    yield "`ImplicitALS`, beside implicit", partial(als.fit, clicks), peer_als
    ranker = RoBiRank(regularization=LAMBDA, max_iter=10, **common)
    warp = require("lightfm").LightFM(no_components=FACTORS, loss="warp", random_state=0)
    peer_warp = partial(warp.fit, clicks.tocoo(), epochs=10, num_threads=THREADS)
    yield "`RoBiRank`, beside LightFM's WARP", partial(ranker.fit, clicks), peer_warp
