"""Alternating least squares for implicit feedback."""

import os
from typing import ClassVar

from .. import _core
from .._support.parameters import (
    Auto,
    Converters,
    HalfLife,
    Seed,
    as_count,
    as_half_life,
    as_integer,
    as_real,
    as_text,
)
from ._ranking import RankingFactorRecommender


class ImplicitALS(RankingFactorRecommender):
    """Recommend from clicks, plays or purchases, by weighted least squares over all pairs.

    It minimises ``sum c_ui (p_ui - w_u . h_i)^2`` plus a penalty on the factors (Hu, Koren and Volinsky,
    2008). ``p`` is 1 for a like, else 0; ``c`` is ``1 + alpha * strength(|value|)``, and 1 with no event.
    A value above 0 is a like, one below 0 a dislike, and 0 only marks the item as seen.

    With ``regularization="auto"``, the fit tunes it on an internal validation split, together with the other
    parameters that are ``None`` or ``"auto"``. It then trains the final model on all the data.

    Parameters
    ----------
    n_factors : int, default=64
        The length of each factor vector.
    regularization : float or "auto", default="auto"
        The weight of the penalty.
    alpha : float or "auto", default="auto"
        How much more an event weighs than a pair with none. Untuned, it is 1.
    max_iter : int, optional
        The number of passes over the data. With early stopping, it is the upper limit.
    solver : {"auto", "cg", "cholesky"}, default="auto"
        Conjugate gradient, which ``"auto"`` means, or exact solves, which are much slower.
    regularization_exponent : float, optional
        From 0 to 1. The penalty of a user or an item is multiplied by the sum of ``c`` over all its pairs,
        raised to this power. Untuned, it is 0.
    confidence : {"linear", "log", "binary"}, optional
        The strength of a value ``v``: ``v``, ``ln(1 + v)`` or 1. Untuned, it is ``"linear"``.
    half_life : timedelta, str or float, optional
        The age at which an event counts half, such as ``"90d"``. A number is in the times' own unit, or
        counts the user's later events if there is only an order. If omitted, age does not matter.
    popularity_weight : float, optional
        From 0 to 1000: how much the scores favour popular items, which helps where events are few.
        Untuned, it is 0.
    early_stopping : bool, optional
        Choose the number of passes on validation data. By default it does so if ``max_iter`` is ``None``.
    warm_start : bool, default=False
        Start from the fitted model's factors, for the ids that it shares with the new data.
    checkpoint : str or path-like, optional
        A file in which ``fit`` keeps its work. `parlearn.load` opens it as a model.
    checkpoint_interval : float, optional
        The seconds between checkpoints, or 0 for every pass. The default is 60, or more if writing is slow.
    resume : bool, default=False
        Go on from ``checkpoint``. If there is no such file yet, start afresh, with a warning.
    n_jobs : int, optional
        The number of threads. ``None`` and -1 mean every usable core, and -2 means all but one.
    random_state : int, Generator or RandomState, optional
        Fixes the result, on any number of threads.
    verbose : bool, default=False
        Show a progress bar with the running loss on standard error.

    Attributes
    ----------
    user_factors_, item_factors_ : ndarray of shape (n_users, n_factors), (n_items, n_factors)
        The factor vector of each user and of each item.
    user_ids_, item_ids_ : ndarray of shape (n_users,), (n_items,)
        The id of each row above.
    history_ : list of dict
        For each pass: ``stage`` ("search", "fit" or "update"), ``iteration``, ``seconds``, ``loss`` and
        ``validation`` (the NDCG@50 of the validation data, or None). The loss is the objective, as a
        share of what it is with all factors at 0.
    n_iter_ : int
        The passes that trained the final model.
    solver_ : str
        The solver that ran.
    best_params_ : dict
        The final values of the parameters that the fit can tune.

    Examples
    --------
    >>> from parlearn.datasets import make_ratings
    >>> model = ImplicitALS(8, random_state=0).fit(make_ratings(200, 100, 4000))
    >>> model.recommend(7, n=3).shape
    (3, 5)
    """

    _kind = "implicit_als"
    _options_type = _core.ImplicitAlsOptions
    _fixed_options: ClassVar[Converters] = {
        "n_factors": as_integer,
        "half_life": as_half_life,
        "solver": as_text,
    }
    _tunable_options: ClassVar[Converters] = {
        "regularization": as_real,
        "regularization_exponent": as_real,
        "alpha": as_real,
        "confidence": as_text,
        "max_iter": as_count,
        "popularity_weight": as_real,
    }

    def __init__(
        self,
        n_factors: int = 64,
        *,
        regularization: float | Auto = "auto",
        alpha: float | Auto = "auto",
        max_iter: int | Auto = None,
        solver: str = "auto",
        regularization_exponent: float | Auto = None,
        confidence: str | None = None,
        half_life: HalfLife = None,
        popularity_weight: float | Auto = None,
        early_stopping: bool | Auto = None,
        warm_start: bool = False,
        checkpoint: str | os.PathLike[str] | None = None,
        checkpoint_interval: float | Auto = None,
        resume: bool = False,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_factors = n_factors
        self.regularization = regularization
        self.alpha = alpha
        self.max_iter = max_iter
        self.solver = solver
        self.regularization_exponent = regularization_exponent
        self.confidence = confidence
        self.half_life = half_life
        self.popularity_weight = popularity_weight
        self.early_stopping = early_stopping
        self.warm_start = warm_start
        self.checkpoint = checkpoint
        self.checkpoint_interval = checkpoint_interval
        self.resume = resume
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @property
    def solver_(self) -> str:
        """The solver that ran."""
        return str(self._settings_of(self._fitted.model)["solver"])
