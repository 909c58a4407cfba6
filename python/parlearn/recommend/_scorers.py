"""Ranking metrics for scikit-learn's model selection."""

from dataclasses import dataclass
from typing import Any

from sklearn.pipeline import Pipeline

from .._events.interactions import Interactions
from .._support.messages import show
from ._evaluation import Settings, as_recommender, as_settings, measure_model, warn_of_training_pairs
from ._serving import ServingMixin

_METRICS = ("ndcg", "recall", "precision", "map", "hit_rate", "mrr", "coverage")


@dataclass(frozen=True)
class RankingScorer:
    """What `ranking_scorer` returns. Unlike a closure it can be pickled, as a fitted search is."""

    metric: str
    k: int
    min_value: float | None
    exclude_seen: bool = True

    def __call__(self, estimator: Any, X: Any, y: Any = None) -> float:
        """Measure a fitted recommender on held-out events."""
        if isinstance(estimator, Pipeline):
            return self(estimator[-1], estimator[:-1].transform(X) if len(estimator) > 1 else X, y)
        model = as_recommender(estimator)
        return self.measure(model, model._as_test_fold(X, y))

    def measure(self, model: ServingMixin, test: Interactions) -> float:
        """Return the metric, refusing test events that leave it undefined."""
        settings = Settings(self.k, self.min_value, self.exclude_seen, baselines=False)
        figures = measure_model(model, test, settings)
        warn_of_training_pairs(figures, settings)
        if self.exclude_seen and figures["seen_pairs"] == figures["n_events"]:
            return 0.0  # a search's training score
        if not figures["all"]["n_ranked_users"]:
            new = " of a new pair" if self.exclude_seen and figures["seen_pairs"] else ""
            relevant = "above 0" if self.min_value is None else f"at least {self.min_value:g}"
            raise ValueError(f"No test value{new} is {relevant}, so there is no relevant item to rank.")
        return float(figures["all"]["means"]["model"][self.metric])


def ranking_scorer(
    metric: str = "ndcg", k: int = 10, *, exclude_seen: bool = True, min_value: float | None = None
) -> RankingScorer:
    """Make a ``scoring`` argument for ``GridSearchCV``, ``cross_val_score`` and their like.

    Parameters
    ----------
    metric : {"ndcg", "recall", "precision", "map", "hit_rate", "mrr", "coverage"}, default="ndcg"
    k, exclude_seen, min_value
        As for `evaluate`.

    Returns
    -------
    callable
        Takes any recommender, or a pipeline that ends in one, and held-out ``X`` and ``y``.

    Examples
    --------
    >>> ranking_scorer("recall", k=20)
    RankingScorer(metric='recall', k=20, min_value=None, exclude_seen=True)
    """
    if metric not in _METRICS:
        raise ValueError(f"metric must be one of {', '.join(map(repr, _METRICS))}, not {show(metric)}.")
    settings = as_settings(k, min_value, exclude_seen)
    return RankingScorer(metric, settings.k, settings.min_value, settings.exclude_seen)
