"""Recommenders, the data that they learn from, and their evaluation."""

from .._events.interactions import Interactions
from .._events.reader import read_interactions
from .._tables.catalog import read_catalog
from ._auto import AutoRecommender
from ._bayesian_mf import BayesianMF
from ._comparison import compare
from ._ease import EASE
from ._evaluation import evaluate
from ._filters import ItemFilter
from ._implicit_als import ImplicitALS
from ._item_knn import ItemKNN
from ._matrix_factorization import MatrixFactorization
from ._popularity import Popularity
from ._robirank import RoBiRank
from ._scorers import ranking_scorer

__all__ = [
    "EASE",
    "AutoRecommender",
    "BayesianMF",
    "ImplicitALS",
    "Interactions",
    "ItemFilter",
    "ItemKNN",
    "MatrixFactorization",
    "Popularity",
    "RoBiRank",
    "compare",
    "evaluate",
    "ranking_scorer",
    "read_catalog",
    "read_interactions",
]
