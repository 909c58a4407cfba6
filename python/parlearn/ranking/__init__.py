"""Ranking with features: of documents for a query, and of items for a user."""

from ._bilinear import BilinearRanker
from ._letor import read_letor
from ._linear import LinearRanker
from ._queries import ndcg_score

__all__ = ["BilinearRanker", "LinearRanker", "ndcg_score", "read_letor"]
