"""What the recommenders that learn from likes share."""

import math

from .._tables.interactions import Interactions
from ._base import BaseRecommender
from ._evaluation import evaluate


class RankingRecommender(BaseRecommender):
    """A model of clicks, plays or purchases, whose scores only order the items for one user."""

    def _score(self, data: Interactions) -> float:
        ndcg = float(evaluate(self, data, k=10)["ndcg"])
        if math.isnan(ndcg):
            raise ValueError("No test value is above 0, so there is no like to rank.")
        return ndcg
