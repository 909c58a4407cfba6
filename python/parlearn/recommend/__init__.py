"""Recommenders, the data that they learn from, and their evaluation."""

from .._tables.interactions import Interactions
from .._tables.reader import read_interactions
from ._evaluation import evaluate
from ._matrix_factorization import MatrixFactorization

__all__ = ["Interactions", "MatrixFactorization", "evaluate", "read_interactions"]
