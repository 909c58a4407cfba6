"""Items that go together, as a sparse table."""

from typing import ClassVar

from .. import _core
from .._support.parameters import Auto, Converters, HalfLife, Seed, as_half_life, as_integer, as_real
from ._ranking import RankingRecommender


class ItemKNN(RankingRecommender):
    """Recommend the items that most often go with those of a user's history.

    With ``X`` the weighted likes and ``d`` the sums of its columns and rows, item ``i`` gives item ``j``
    ``d_i^-source_exponent * sum_u (X_ui X_uj d_u^-user_exponent) * d_j^-target_exponent``. The exponents
    (0.5, 0, 0.5) are the cosine, and (1, 1, beta) are RP3beta.

    A parameter that is ``"auto"`` is chosen on validation data: the latest events, where there are times.
    The final model has used all the data.

    Parameters
    ----------
    n_neighbors : int, default=100
        How many other items each item keeps.
    half_life : timedelta, str, float, None or "auto", default="auto"
        The age at which an event counts half, such as ``"14d"``; a number is in the times' unit. With only
        an order, it is a number of events, and ages each history but not the table. ``None`` ignores age.
    source_exponent, user_exponent, target_exponent : float or "auto", default="auto"
        From 0 to 1. They damp popular items in a history, long histories, and popular items in a list.
    popularity_weight : float, optional
        What the most popular item gains, in units of a typical item's largest entry. Left as ``None``, it is
        chosen if anything else is, and is otherwise 0.
    n_jobs : int, optional
        The number of threads. ``None`` and -1 mean every usable core, and -2 means all but one.
    random_state : int, Generator or RandomState, optional
        Picks the validation data, and so fixes the result on any number of threads.
    verbose : bool, default=False
        Show a progress bar on standard error.

    Attributes
    ----------
    user_ids_, item_ids_ : ndarray of shape (n_users,), (n_items,)
        The users and the items that the model knows.
    history_ : list of dict
        For each trial and fit: ``stage``, ``iteration``, ``seconds`` and ``validation`` (NDCG@50, or None).
    best_params_ : dict
        The parameters that can be chosen, as the model ended with them. Passed back, they skip the search.

    Examples
    --------
    >>> from parlearn.datasets import make_ratings
    >>> model = ItemKNN(random_state=0).fit(make_ratings(200, 100, 4000))
    >>> len(model.recommend(7, n=3))
    3
    """

    _kind = "item_knn"
    _options_type = _core.ItemKnnOptions
    _fixed_options: ClassVar[Converters] = {"n_neighbors": as_integer, "half_life": as_half_life}
    _tunable_options: ClassVar[Converters] = {
        "source_exponent": as_real,
        "user_exponent": as_real,
        "target_exponent": as_real,
        "popularity_weight": as_real,
    }

    def __init__(
        self,
        n_neighbors: int = 100,
        *,
        half_life: HalfLife = "auto",
        source_exponent: float | Auto = "auto",
        user_exponent: float | Auto = "auto",
        target_exponent: float | Auto = "auto",
        popularity_weight: float | Auto = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.half_life = half_life
        self.source_exponent = source_exponent
        self.user_exponent = user_exponent
        self.target_exponent = target_exponent
        self.popularity_weight = popularity_weight
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
