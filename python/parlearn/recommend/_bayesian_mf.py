"""Bayesian matrix factorisation for explicit ratings."""

from typing import ClassVar

from .. import _core
from .._support.parameters import Auto, Converters, Seed, as_count, as_flag, as_integer
from ._ratings import RatingRecommender
from ._serving import BiasAttributes


class BayesianMF(RatingRecommender, BiasAttributes):
    """Predict ratings, and recommend, by averaging over many factorisations. There is nothing to tune.

    A rating is ``mean + b_u + c_i + w_u . h_i`` plus normal noise. Gibbs sampling draws the factors, the
    biases, their priors and the noise level from their posterior. The mean of the samples' predictions is
    compressed into one set of factors and biases, which serves as `MatrixFactorization`'s does.

    The model keeps no sample, so `partial_fit` takes as long as `fit`, except for a few events in a long log.
    `fit` takes no ``validation``.

    Parameters
    ----------
    n_factors : int, default=32
        The length of each factor vector, in the samples and in the model. Unneeded factors shrink away.
    max_iter : int, optional
        The number of sweeps over the data, with the burn-in. The default is 200, or up to 1,000 if the
        burn-in is long.
    implicit : bool, default=True
        Learn each user's prior from which items the user rated, and each item's from who rated it.
    n_jobs : int, optional
        The number of threads. ``None`` and -1 mean every usable core. The result does not depend on it.
    random_state : int, Generator or RandomState, optional
        Fixes the draws.
    verbose : bool, default=False
        Show a progress bar with the running loss on standard error.

    Attributes
    ----------
    user_factors_, item_factors_ : ndarray of shape (n_users, n_factors), (n_items, n_factors)
        The factor vector of each user and of each item, with the strongest factors first.
    user_biases_, item_biases_ : ndarray of shape (n_users,), (n_items,)
        The bias of each user and of each item.
    global_bias_ : float
        The rating expected of the average user for the average item.
    user_ids_, item_ids_ : ndarray of shape (n_users,), (n_items,)
        The id of each row above.
    history_ : list of dict
        For each sweep: ``stage``, ``iteration``, ``seconds`` and ``loss`` (that one sample's training RMSE).
        The stage is "fit", "update", or "search" for the short chains that choose the start.
    n_iter_ : int
        The sweeps that trained the model.
    best_params_ : dict
        The ``max_iter`` that the model ended with.

    Examples
    --------
    >>> from parlearn.datasets import make_ratings
    >>> model = BayesianMF(8, random_state=0).fit(make_ratings(200, 100, 4000))
    >>> model.recommend(7, n=3).shape
    (3, 5)
    """

    _kind = "bayesian_mf"
    _options_type = _core.BayesianMfOptions
    _fixed_options: ClassVar[Converters] = {"n_factors": as_integer, "implicit": as_flag}
    _tunable_options: ClassVar[Converters] = {"max_iter": as_count}

    def __init__(
        self,
        n_factors: int = 32,
        *,
        max_iter: int | Auto = None,
        implicit: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_factors = n_factors
        self.max_iter = max_iter
        self.implicit = implicit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @property
    def n_iter_(self) -> int:
        """The sweeps that trained the model."""
        return int(self.best_params_["max_iter"])
