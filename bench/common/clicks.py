"""Real click data, one evaluator for every model's factors, and the peers that learn from clicks."""

import lzma
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from common.measure import THREADS, Settings
from common.peers import require
from parlearn.recommend import Interactions, read_interactions

FACTORS = 64
IMPLICIT_ITERATIONS = 15
_LIST_LENGTH = 20
_FILES = {"lastfm-2k": "lastfm-2k/user_artists.dat*", "ml-1m": "ml-1m/ratings*.dat*"}


class Clicks(NamedTuple):
    """Two matrices of one shape, holding 1 for each click."""

    train: Any
    test: Any


class Factors(NamedTuple):
    """A model whose scores are ``users @ items.T``."""

    users: NDArray[np.float32]
    items: NDArray[np.float32]


def load(settings: Settings, name: str) -> Clicks:
    """Give Gowalla's published split, or another set with a random fifth held out."""
    if name != "gowalla":
        matrix = read_interactions(settings.find(_FILES[name])).to_csr()
        matrix.data[:] = 1
        return hold_out(matrix)
    pairs = [_adjacency(settings.find(f"gowalla/{part}.txt.xz")) for part in ("train", "test")]
    shape = tuple(pairs[0].max(axis=1) + 1)
    return Clicks(*(_matrix(users, items, shape) for users, items in pairs))


def hold_out(matrix: Any) -> Clicks:
    """Split clicks four to one."""
    parts = (part.to_frame() for part in Interactions.from_sparse(matrix).split(0.2, random_state=0))
    return Clicks(*(_matrix(part["user"], part["item"], matrix.shape) for part in parts))


def recall(model: Factors, data: Clicks, every: int = 1) -> float:
    """Give the mean Recall@20 over all items, for every so many of the users with a test click."""
    users = np.flatnonzero(np.diff(data.test.indptr))[::every]
    total = 0.0
    for batch in np.array_split(users, 1 + len(users) // 500):
        scores = model.users[batch] @ model.items.T
        scores[data.train[batch].nonzero()] = -np.inf
        best = np.argpartition(scores, -_LIST_LENGTH, axis=1)[:, -_LIST_LENGTH:]
        relevant = data.test[batch]
        hits = relevant[np.arange(len(batch))[:, None], best].toarray().sum(axis=1)
        total += float((hits / np.diff(relevant.indptr)).sum())
    return total / len(users)


def factors_of(model: Any) -> Factors:
    """Take the factors of one of our models that was fitted to a matrix."""
    return Factors(model.user_factors_, model.item_factors_)


def implicit_als(train: Any, **options: float) -> Factors:
    """Fit implicit's ALS, with BLAS on one thread as it asks."""
    als = require("implicit.cpu.als")
    with require("threadpoolctl").threadpool_limits(1, "blas"):
        peer = als.AlternatingLeastSquares(
            factors=FACTORS, iterations=IMPLICIT_ITERATIONS, num_threads=THREADS, random_state=0, **options
        )
        peer.fit(train, show_progress=False)
    return Factors(peer.user_factors, peer.item_factors)


def _adjacency(path: Path) -> NDArray[np.int64]:
    """Read lines of a user and then that user's items, into a row of users and a row of items."""
    with lzma.open(path, "rt") as lines:
        rows = [line.split() for line in lines]
    return np.array([(row[0], item) for row in rows for item in row[1:]], np.int64).T


def _matrix(users: Any, items: Any, shape: Any) -> Any:
    return sp.csr_matrix((np.ones(len(users), np.float32), (users, items)), shape=shape)
