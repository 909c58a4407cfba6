"""What the recommenders that learn from likes share."""

from .._tables.interactions import Interactions
from ._base import BaseRecommender
from ._scorers import ranking_scorer


class RankingRecommender(BaseRecommender):
    """A model of clicks, plays or purchases, whose scores only order the items for one user."""

    _predicts_ratings = False

    def _score(self, data: Interactions) -> float:
        return ranking_scorer("ndcg", k=10).measure(self, data)
