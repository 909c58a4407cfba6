"""What the recommenders that predict ratings share."""

import numpy as np

from .._events.interactions import Interactions
from .._support.messages import Message, Option, warn
from ._base import BaseRecommender


class RatingRecommender(BaseRecommender):
    """A model of explicit ratings, whose scores are in the ratings' units."""

    _predicts_ratings = True

    def _score(self, data: Interactions) -> float:
        return -float(np.sqrt(np.mean(np.square(self.predict(data) - data._values))))

    def _check_values(self, data: Interactions, role: str) -> None:
        if data._has_values:
            return
        if role == "test":  # its lists can still be judged
            warn("The test data has no values, so each event counts as a rating of 1.")
            return
        raise ValueError(
            Message(
                f"The {role} data has no values, and {type(self).__name__} is for ratings; give them with ",
                Option("value", text="a value column, or as y"),
                ". For clicks, use ",
                Option("model", "robirank", "RoBiRank"),
                ".",
            )
        )
