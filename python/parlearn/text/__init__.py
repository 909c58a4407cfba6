"""Word vectors from text."""

from ._scores import AnalogyScores, WordPairScores
from ._word_rank import WordRank

__all__ = ["AnalogyScores", "WordPairScores", "WordRank"]
