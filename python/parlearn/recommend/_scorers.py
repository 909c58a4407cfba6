"""Ranking metrics for scikit-learn's model selection."""

from dataclasses import dataclass
from typing import Any

from sklearn.pipeline import Pipeline

from .._parameters import as_integer, as_real
from .._tables.interactions import Interactions
from .._tables.messages import show
from ._base import BaseRecommender
from ._evaluation import as_recommender, evaluate

_METRICS = ("ndcg", "recall", "precision", "map", "coverage")


@dataclass(frozen=True)
class RankingScorer:
    """What `ranking_scorer` returns. Unlike a closure it can be pickled, as a fitted search is."""

    metric: str
    k: int
    min_value: float | None

    def __call__(self, estimator: Any, X: Any, y: Any = None) -> float:
        """Measure a fitted recommender on held-out events."""
        if isinstance(estimator, Pipeline):
            return self(estimator[-1], estimator[:-1].transform(X) if len(estimator) > 1 else X, y)
        model = as_recommender(estimator)
        return self.measure(model, model._fold_of(X, y))

    def measure(self, model: BaseRecommender, test: Interactions) -> float:
        """Give the metric, refusing test events that leave it undefined."""
        report = evaluate(model, test, self.k, min_value=self.min_value)
        if not report["n_ranked_users"]:
            relevant = "above 0" if self.min_value is None else f"at least {self.min_value:g}"
            raise ValueError(f"No test value is {relevant}, so there is no relevant item to rank.")
        return float(report[self.metric])


def ranking_scorer(metric: str = "ndcg", k: int = 10, *, min_value: float | None = None) -> RankingScorer:
    """Make a ``scoring`` argument for ``GridSearchCV``, ``cross_val_score`` and their like.

    Parameters
    ----------
    metric : {"ndcg", "recall", "precision", "map", "coverage"}, default="ndcg"
    k, min_value
        As for `evaluate`.

    Returns
    -------
    callable
        Takes any recommender, or a pipeline that ends in one, and held-out ``X`` and ``y``.

    Examples
    --------
    >>> ranking_scorer("recall", k=20)
    RankingScorer(metric='recall', k=20, min_value=None)
    """
    if metric not in _METRICS:
        raise ValueError(f"metric must be one of {', '.join(map(repr, _METRICS))}, not {show(metric)}.")
    threshold = None if min_value is None else as_real(min_value, "min_value")
    return RankingScorer(metric, as_integer(k, "k"), threshold)
