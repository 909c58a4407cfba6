"""The closed-form regression of each item on the others."""

from typing import ClassVar

from .. import _core
from .._support.parameters import Auto, Converters, HalfLife, Seed, as_half_life, as_real, as_text
from ._ranking import RankingRecommender


class EASE(RankingRecommender):
    """Recommend by a ridge regression of each item on all the others (Steck, 2019).

    With ``X`` the weighted likes, the table ``B`` has a zero diagonal and minimises
    ``|X - X B|^2 + regularization * |B|^2``. A history ``x`` scores the items as ``x B``.

    A parameter that is ``"auto"`` is chosen on validation data: the latest events, where there are times.
    The final model has used all the data.

    Parameters
    ----------
    regularization : float or "auto", default="auto"
        The weight of the penalty, above 0.
    half_life : timedelta, str, float, None or "auto", default="auto"
        The age at which an event counts half, such as ``"14d"``; a number is in the times' unit. With only
        an order, it is a number of events, and ages each history but not the table. ``None`` ignores age.
    solver : {"auto", "dense", "sparse"}, default="auto"
        ``"dense"`` is exact, and takes ``4 * n_items**2`` bytes. ``"sparse"`` regresses each item on a block
        of its neighbours, for catalogues of any size. ``"auto"`` goes by the numbers of items and events.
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
    solver_ : str
        The solver that ran.
    best_params_ : dict
        The parameters that can be chosen, as the model ended with them. Passed back, they skip the search.

    Examples
    --------
    >>> from parlearn.datasets import make_ratings
    >>> model = EASE(random_state=0).fit(make_ratings(200, 100, 4000))
    >>> len(model.recommend(7, n=3))
    3
    """

    _kind = "ease"
    _options_type = _core.EaseOptions
    _fixed_options: ClassVar[Converters] = {"half_life": as_half_life, "solver": as_text}
    _tunable_options: ClassVar[Converters] = {
        "regularization": as_real,
        "popularity_weight": as_real,
    }

    def __init__(
        self,
        regularization: float | Auto = "auto",
        *,
        half_life: HalfLife = "auto",
        solver: str = "auto",
        popularity_weight: float | Auto = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | int = False,
    ) -> None:
        self.regularization = regularization
        self.half_life = half_life
        self.solver = solver
        self.popularity_weight = popularity_weight
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @property
    def solver_(self) -> str:
        """The solver that ran."""
        return str(self._settings_of(self._fitted.model)["solver"])
