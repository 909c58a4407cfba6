"""The blend of signals that a learned ranker orders."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any, ClassVar, Literal

import pandas as pd

from .. import _core
from .._events.interactions import Interactions
from .._support.messages import show
from .._support.parameters import Auto, Converters, Seed, as_integer, as_text, unless_auto
from ._content import content_features
from ._ranking import RankingRecommender
from ._serving import FactorAttributes


def _as_names(value: Any, name: str) -> str:
    """Join names with commas, as C++ takes them."""
    if isinstance(value, str):
        return value
    if not isinstance(value, Iterable):
        raise TypeError(f"{name} must be a list of names, not {show(value)}.")
    return ",".join(as_text(part, f"Each of {name}") for part in value)


class AutoRecommender(RankingRecommender, FactorAttributes):
    """Recommend from any log with no tuning: for known users, for anonymous sessions, and to buy again.

    Factors, item and user neighbours, EASE, transitions, sequence factors, trends and each user's repeats
    propose candidates, and a small network orders them. The network learns from validation events that those
    signals have not seen. They are then fitted on all the data. Times and order are used if present.
    Items with no event are placed by the titles, tags and categories of a catalogue.

    Parameters
    ----------
    n_factors : int, default=64
        The length of each factor vector.
    validation_split : {"auto", "time", "last", "random"}, default="auto"
        The validation split, and so the question that `recommend` answers: what a user likes in the coming
        weeks, next, or at any time. "auto" follows a `split` at random or by last event that gave the data,
        and is otherwise the first that gives enough queries with a history.
    signals : list of str or "auto", default="auto"
        Which of "item_neighbors", "user_neighbors", "ease", "transitions" and "sequence" to use if the data
        allows. "auto" leaves out those that are far behind the best. The other signals are always used.
    n_jobs : int, optional
        The number of threads. ``None`` and -1 mean every usable core, and -2 means all but one.
    random_state : int, Generator or RandomState, optional
        Fixes the result, on any number of threads.
    verbose : bool, default=False
        Show progress bars on standard error.

    Attributes
    ----------
    user_factors_, item_factors_ : ndarray of shape (n_users, n_factors), (n_items, n_factors)
        The factors of the factor signal.
    user_ids_, item_ids_ : ndarray of shape (n_users,), (n_items,)
        The id of each row above.
    signals_ : pandas.DataFrame
        Each signal's own score on the validation events, and its part in the blend.
    history_ : list of dict
        For each step: ``stage`` ("inner", "search", "ranker", "fit" or "update"), ``iteration``,
        ``seconds``, ``loss`` and ``validation``.
    best_params_ : dict
        The final values of the parameters that the fit can tune.

    Examples
    --------
    >>> from parlearn.datasets import make_ratings
    >>> model = AutoRecommender(8, random_state=0).fit(make_ratings(200, 100, 4000))
    >>> model.recommend_for([3, 14, 15], n=3)["rank"].tolist()
    [1, 2, 3]
    """

    _kind = "auto_recommender"
    _options_type = _core.AutoRecommenderOptions
    _fixed_options: ClassVar[Converters] = {"n_factors": as_integer}
    _tunable_options: ClassVar[Converters] = {"validation_split": as_text, "signals": _as_names}

    def __init__(
        self,
        n_factors: int = 64,
        *,
        validation_split: Literal["time", "last", "random"] | Auto = "auto",
        signals: Sequence[str] | Auto = "auto",
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_factors = n_factors
        self.validation_split = validation_split
        self.signals = signals
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @property
    def signals_(self) -> pd.DataFrame:
        """A row for each signal that was tried, by name.

        ``ndcg`` is its own NDCG@10 for new items among the blend's candidates, on a sample of the validation
        events, and ``ndcg_with_repeats`` counts seen items too. ``part`` is its share in the variation of the
        blend's scores, and ``used`` is False if it was left out. ``attrs["blend"]`` has the blend's own two
        scores, and the ``standard_error`` of the first. With too few events to hold out, scores are NaN.
        """
        rows, blend = _core.blend_report(self._fitted.model)
        frame = pd.DataFrame(rows, columns=["signal", "used", "ndcg", "ndcg_with_repeats", "part"])
        frame.attrs["blend"] = dict(zip(("ndcg", "ndcg_with_repeats", "standard_error"), blend, strict=True))
        return frame.set_index("signal")

    @property
    def best_params_(self) -> dict[str, Any]:
        """The settings that the model ended with. Passed back, they train it again with no search."""
        chosen = super().best_params_
        return chosen | {"signals": [name for name in chosen["signals"].split(",") if name]}

    def _options_for(self, data: Interactions) -> Any:
        options = self._options()
        options.validation_split = options.validation_split or data._held_out
        return options

    def _item_features(self, catalog: _core.Catalog) -> _core.Features | None:
        return content_features(catalog)

    def _check_objective_is_unchanged(self, model: _core.Recommender) -> None:
        joined = copy(self)
        joined.signals = unless_auto(_as_names, self.signals, "signals")
        RankingRecommender._check_objective_is_unchanged(joined, model)
