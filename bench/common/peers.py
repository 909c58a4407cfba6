"""The libraries that we are compared with, each set up to do its best."""

import contextlib
import importlib
import io
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from common.measure import THREADS, SkipError, timed
from common.problems import LAMBDA
from parlearn.recommend import Interactions, MatrixFactorization

LIBMF_EPOCHS = 12


def require(module: str) -> Any:
    """Import an optional module quietly, or skip the benchmark."""
    try:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
            warnings.simplefilter("ignore", SyntaxWarning)
            return importlib.import_module(module)
    except ImportError as error:
        raise SkipError(f"{error}; docs/benchmarks.md says how to install the peers.") from None


class Libmf:
    """LIBMF on one training set with integer ids, converted beforehand to the array that it takes."""

    def __init__(self, train: Interactions, factors: int) -> None:
        self._module = require("libmf.mf")
        self._rows = np.ascontiguousarray(train.to_frame()[["user", "item", "value"]], np.float32)
        self._factors = factors

    def fit(self, epochs: int = LIBMF_EPOCHS) -> "LibmfModel":
        """Train with the L2 penalty alone."""
        peer = self._module.MF(
            k=self._factors,
            nr_threads=THREADS,
            nr_bins=20,
            nr_iters=epochs,
            lambda_p1=0,
            lambda_q1=0,
            lambda_p2=LAMBDA,
            lambda_q2=LAMBDA,
            quiet=True,
        )
        peer.fit(self._rows)
        return LibmfModel(peer.model)


class LibmfModel:
    """Predicts as LIBMF does: the mean, for an id that is out of range or has a row of NaN."""

    def __init__(self, model: Any) -> None:
        self._users = np.ctypeslib.as_array(model.P, (model.m, model.k))
        self._items = np.ctypeslib.as_array(model.Q, (model.n, model.k))
        self._mean = model.b

    def predict(self, pairs: pd.DataFrame, /) -> NDArray[Any]:
        """Return a rating for each pair."""
        users, items = pairs["user"].to_numpy(), pairs["item"].to_numpy()
        inside = (users < len(self._users)) & (items < len(self._items))
        scores = np.full(len(pairs), np.nan)
        scores[inside] = np.einsum("ek,ek->e", self._users[users[inside]], self._items[items[inside]])
        return np.where(np.isnan(scores), self._mean, scores)


class ImplicitLists:
    """implicit's top 10 from our model's factors, with whichever number of BLAS threads it runs faster on."""

    def __init__(self, model: MatrixFactorization, train: Interactions) -> None:
        als = require("implicit.cpu.als")
        self._pools = require("threadpoolctl").ThreadpoolController()
        with self._pools.limit(limits=1, user_api="blas"):  # or it warns
            self._peer = als.AlternatingLeastSquares(
                factors=model.item_factors_.shape[1], num_threads=THREADS
            )
        self._peer.user_factors = np.array(model.user_factors_, np.float32, order="C")
        self._peer.item_factors = np.array(model.item_factors_, np.float32, order="C")
        self._seen = train.to_csr()
        trial = partial(self._top_ten, self._seen[: train.n_users // 10])
        trial(1)  # warms the caches for both
        self.blas_threads = min((1, THREADS), key=lambda threads: timed(partial(trial, threads)).median)

    def recommend(self) -> Any:
        """Return ten item indices for each user."""
        return self._top_ten(self._seen, self.blas_threads)

    def _top_ten(self, seen: Any, blas_threads: int) -> Any:
        with self._pools.limit(limits=blas_threads, user_api="blas"):
            return self._peer.recommend(
                np.arange(seen.shape[0]), seen, N=10, filter_already_liked_items=True
            )[0]
