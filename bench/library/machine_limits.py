"""The inner loops, through whole calls, beside this machine's SGEMM rate and memory bandwidth."""

import statistics
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from common.measure import THREADS, Row, Settings, alternate
from common.peers import require
from common.problems import FACTORS, list_model, plain_fit, ten_million
from parlearn.cluster import KMeans
from parlearn.decomposition import PCA
from parlearn.linear_model import Ridge
from parlearn.neighbors import NearestNeighbors
from parlearn.recommend import ImplicitALS

LEAST_PRODUCT_SHARE = 0.85
_SGEMM_SIZE = 4096
_STREAM_FLOATS = 250_000_000


class _Work(NamedTuple):
    """A call, and the operations or bytes that the textbook method needs for it."""

    name: str
    call: Callable[[], object]
    amount: float
    unit: str = "GFLOP/s"
    least: float | None = None


def run(settings: Settings) -> list[Row]:
    """Time each call in turn with the two limits."""
    limits = {limit.unit: limit for limit in _limits()}
    works = [*limits.values(), *_recommending(settings), *_dense_and_sparse()]
    with require("threadpoolctl").threadpool_limits(THREADS):
        timings = alternate({work.name: work.call for work in works}, settings.rounds)
    rates = {
        work.name: [work.amount / 1e9 / seconds for seconds in timings[work.name].seconds] for work in works
    }
    rows = []
    for work in works:
        rate, limit = f"{statistics.median(rates[work.name]):.0f} {work.unit}", limits[work.unit]
        shares = [own / most for own, most in zip(rates[work.name], rates[limit.name], strict=True)]
        share = statistics.median(shares)
        measured = f"{share:.0%} ({min(shares):.0%} to {max(shares):.0%})"
        verdict = (f"at least {work.least:.0%}", share >= work.least) if work.least else ()
        rows.append(Row(work.name, rate, "") if work is limit else Row(work.name, measured, rate, *verdict))
    return rows


def _limits() -> Iterator[_Work]:
    square, product = np.ones((2, _SGEMM_SIZE, _SGEMM_SIZE), np.float32)
    yield _Work(
        "**SGEMM**, by NumPy", partial(np.matmul, square, square.copy(), out=product), 2 * _SGEMM_SIZE**3
    )
    stream = np.ones((THREADS, _STREAM_FLOATS // THREADS), np.float32)

    def read() -> object:
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(np.max, stream))

    yield _Work("**Reading memory**, by NumPy", read, stream.nbytes, "GB/s")


def _recommending(settings: Settings) -> Iterator[_Work]:
    ratings = ten_million(settings.scale).train
    products = 2 * 64 * ratings.n_users * ratings.n_items
    yield _Work(
        "Top 10 for all users", list_model(settings.scale).recommend, products, least=LEAST_PRODUCT_SHARE
    )
    # A product, and two rows that each become a * row + b * other.
    yield _Work("SGD, 10 passes", partial(plain_fit, ratings, "sgd", 10), 10 * len(ratings) * 8 * FACTORS)
    # On each side, a residual and three steps of conjugate gradient, each a product and a sum.
    sweeps = len(ratings) * 2 * 4 * 4
    yield _Work("ALS, 2 passes", partial(plain_fit, ratings, "als", 2), 2 * sweeps * FACTORS)
    als = ImplicitALS(64, regularization=10.0, alpha=2.0, max_iter=15, n_jobs=THREADS, random_state=0)
    yield _Work("`ImplicitALS`, 15 passes", partial(als.fit, ratings), 15 * sweeps * 64)


def _dense_and_sparse() -> Iterator[_Work]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200_000, 256), np.float32)
    search = NearestNeighbors(n_neighbors=10, n_jobs=THREADS).fit(X[:50_000])
    queries = X[-10_000:]
    yield _Work(
        "10 nearest of 50,000 points",
        partial(search.kneighbors, queries),
        2 * queries.size * 50_000,
        least=LEAST_PRODUCT_SHARE,
    )
    centers = KMeans(1000, init=X[:1000], max_iter=1, n_jobs=THREADS).fit(X[:2000])
    yield _Work(
        "Nearest of 1,000 centres", partial(centers.predict, X), 2 * X.size * 1000, least=LEAST_PRODUCT_SHARE
    )
    wide = X.reshape(-1, 512)
    yield _Work("`PCA` of 512 features", partial(PCA(10, n_jobs=THREADS).fit, wide), wide.size * 512)
    ridge = Ridge(n_jobs=THREADS).fit(X[:1000], X[:1000, 0])
    yield _Work("`Ridge.predict`, dense", partial(ridge.predict, X), X.nbytes, "GB/s")
    sparse = sp.csr_matrix(np.where(X > 0, X, 0))
    stored = sparse.data.nbytes + sparse.indices.nbytes
    yield _Work("`Ridge.predict`, sparse", partial(ridge.predict, sparse), stored, "GB/s")
