"""The items that are popular lately."""

from datetime import timedelta
from typing import ClassVar

from .. import _core
from .._support.parameters import Converters, Seed, as_half_life
from ._ranking import RankingRecommender


class Popularity(RankingRecommender):
    """Recommend trending items: the same list for everybody, less what each has seen.

    An item's score is its share of all likes, where a like counts ``2 ** (-age / half_life)``. A user likes
    an item once, at the latest time, however often or however much.

    Parameters
    ----------
    half_life : timedelta, str, float or None, default="auto"
        A duration such as ``"14d"``, a number in the times' unit, or ``None`` to count all time alike. For
        data with only an order, a number of the user's later events. ``"auto"`` takes the one that best
        predicts the latest tenth of the events: none if there are no times, or nothing drifts.
    n_jobs : int, optional
        The number of threads. ``None`` and -1 mean every usable core. The result does not depend on it.
    random_state : int, Generator or RandomState, optional
        Has no effect, since nothing here is random. Every recommender takes it.
    verbose : bool, default=False
        Show a progress bar on standard error.

    Attributes
    ----------
    user_ids_, item_ids_ : ndarray of shape (n_users,), (n_items,)
        The users and the items that the model knows.
    best_params_ : dict
        The ``half_life`` that the model ended with.
    history_ : list of dict
        Each half-life tried (stage "search"), from none to the shortest, then the count ("fit").

    Examples
    --------
    >>> events = Interactions(["ann", "bob", "cat"], ["old", "old", "new"], times=[1, 2, 30])
    >>> Popularity(half_life=7).fit(events).recommend("dan")["item"].tolist()
    ['new', 'old']
    """

    _kind = "popularity"
    _options_type = _core.PopularityOptions
    _fixed_options: ClassVar[Converters] = {"half_life": as_half_life}
    _other_fields = ()

    def __init__(
        self,
        half_life: timedelta | str | float | None = "auto",
        *,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | int = False,
    ) -> None:
        self.half_life = half_life
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
