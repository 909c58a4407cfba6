"""The generated problems, and the fixed-length fit that several benchmarks time on them."""

from functools import cache
from typing import NamedTuple

from common.measure import THREADS
from parlearn.datasets import make_ratings
from parlearn.recommend import Interactions, MatrixFactorization

Shape = tuple[int, int, int]  # users, items and ratings

TEN_MILLION = (70_000, 10_700, 10_000_000)
NETFLIX = (480_189, 17_770, 99_000_000)
FACTORS = 100
LAMBDA = 0.05


class Split(NamedTuple):
    """Settings are chosen on ``validation``, and only reported on ``test``."""

    train: Interactions
    validation: Interactions
    test: Interactions


def scaled(shape: Shape, scale: float) -> Shape:
    """Resize a problem. This keeps the ratings a user, and enough items to hold them."""
    n_users, n_items, n_ratings = shape
    users = max(round(n_users * scale), 100)
    return users, max(round(n_items * scale**0.5), 1000), n_ratings * users // n_users


def generate(shape: Shape, scale: float) -> Interactions:
    """Make a problem."""
    return make_ratings(*scaled(shape, scale))


@cache
def ten_million(scale: float) -> Split:
    """Split the 10M problem 94 : 3 : 3. It comes shuffled, so slices are random samples."""
    data = generate(TEN_MILLION, scale)
    held = len(data) * 3 // 100
    return Split(data[2 * held :], data[:held], data[held : 2 * held])


def plain_fit(data: Interactions, solver: str, passes: int, threads: int = THREADS) -> MatrixFactorization:
    """Fit with no search and no early stopping."""
    return MatrixFactorization(
        FACTORS, solver=solver, regularization=LAMBDA, max_iter=passes, n_jobs=threads, random_state=0
    ).fit(data)


@cache
def list_model(scale: float) -> MatrixFactorization:
    """Train the model whose lists are timed. It has no biases, so that a peer can compute the same scores."""
    return MatrixFactorization(
        64, solver="sgd", regularization=LAMBDA, max_iter=6, biases=False, n_jobs=THREADS, random_state=0
    ).fit(ten_million(scale).train)
