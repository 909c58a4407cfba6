"""What the recommenders that learn from likes share."""

from .. import _core
from .._events.interactions import Interactions
from .._ranks.group import Allgather, allgather_local
from .._support.messages import Message, Option, warn
from ._base import BaseRecommender
from ._factors import FactorRecommender
from ._scorers import ranking_scorer

_MIN_SCORE = 1e-4  # a like scores about 1, or more
_MIN_EVENTS = 20  # a handful may hold no order to learn at any penalty


class RankingRecommender(BaseRecommender):
    """A model of clicks, plays or purchases, whose scores only order the items for one user."""

    def _score(self, data: Interactions) -> float:
        return ranking_scorer("ndcg", k=10).measure(self, data)


class RankingFactorRecommender(RankingRecommender, FactorRecommender):
    """A ranking model whose factors a solver fits."""

    def _check_model(self, model: _core.Recommender, allgather: Allgather = allgather_local) -> None:
        def are_shrunk(rows: slice) -> bool:
            users, items = (
                max(allgather(max(side[rows].max(initial=0), -side[rows].min(initial=0))))
                for side in (model.user_factors, model.item_factors)
            )
            return float(users) * float(items) < _MIN_SCORE

        # The first rows nearly always settle it, which spares a small update a pass over the factors.
        if (
            sum(allgather(model.n_events)) >= _MIN_EVENTS
            and are_shrunk(slice(1000))
            and are_shrunk(slice(None))
        ):
            penalty = f"{self._settings_of(model)['regularization']:.3g}"
            warn(
                Message(
                    Option("regularization", penalty, f"regularization={penalty}"),
                    " has shrunk every factor to nearly 0, so the lists mean little. Lower it, or give the "
                    "model more events.",
                )
            )
