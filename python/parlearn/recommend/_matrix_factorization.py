"""Matrix factorisation for explicit ratings."""

import os
from typing import ClassVar

from .. import _core
from .._support.parameters import Auto, Converters, Seed, as_count, as_flag, as_integer, as_real, as_text
from ._factors import FactorRecommender
from ._ratings import RatingRecommender


class MatrixFactorization(RatingRecommender, FactorRecommender):
    """Predict ratings, and recommend, from factors and biases of users and items.

    Every solver minimises, over the observed ratings, with ``n`` the number of a user's or item's ratings::

        sum (rating - mean - b_u - c_i - w_u . h_i)^2
          + regularization * sum n^regularization_exponent (|w_u|^2 + |h_i|^2)
          + bias_regularization * sum n^bias_regularization_exponent (b_u^2 + c_i^2)

    With ``regularization="auto"``, the fit tunes it on an internal validation split, together with the other
    penalties that are ``None`` or ``"auto"``. It then trains the final model on all the data.

    Parameters
    ----------
    n_factors : int, default=64
        The length of each factor vector.
    solver : {"auto", "sgd", "dsgd", "hogwild", "nomad", "als", "ccd", "ccd++"}, default="auto"
        ``"dsgd"`` is another name for ``"sgd"``. Hogwild and NOMAD depend on the threads' timing; the others
        give the same bits on any number of threads.
    regularization : float or "auto", default="auto"
        In the ratings' units, as in LIBMF, and the same to every solver.
    max_iter : int, optional
        The number of passes over the data. With early stopping, it is the upper limit.
    biases : bool, default=True
        False drops the mean and both biases.
    nonnegative : bool, default=False
        Keep the factors at or above 0. ALS refuses it.
    regularization_exponent : float, optional
        From 0 to 1. Untuned, it is 1.
    bias_regularization : float, optional
        Untuned, it equals ``regularization``.
    bias_regularization_exponent : float, optional
        From 0 to 1. Untuned, it equals the factors' exponent.
    learning_rate : float, optional
        The first step of the SGD solvers, on ratings scaled to unit deviation. Other solvers refuse it.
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
        Fixes the start, the order of updates and the internal split.
    verbose : bool, default=False
        Show a progress bar with the running loss on standard error.

    Attributes
    ----------
    user_factors_, item_factors_ : ndarray of shape (n_users, n_factors), (n_items, n_factors)
        The factor vector of each user and of each item.
    user_biases_, item_biases_ : ndarray of shape (n_users,), (n_items,)
        The bias of each user and of each item.
    global_bias_ : float
        The mean training rating, or 0 without biases.
    user_ids_, item_ids_ : ndarray of shape (n_users,), (n_items,)
        The id of each row above.
    history_ : list of dict
        For each pass: ``stage`` ("search", "fit" or "update"), ``iteration``, ``seconds``, ``loss`` (the
        training RMSE) and ``validation`` (its RMSE, or None).
    n_iter_ : int
        The passes that trained the final model.
    solver_ : str
        The solver that ran.
    best_params_ : dict
        The penalties, ``max_iter`` and any ``learning_rate`` that the model ended with.

    Examples
    --------
    >>> from parlearn.datasets import make_ratings
    >>> model = MatrixFactorization(8, random_state=0).fit(make_ratings(200, 100, 4000))
    >>> model.recommend(7, n=3).shape
    (3, 5)
    """

    _kind = "matrix_factorization"
    _options_type = _core.MatrixFactorizationOptions
    _fixed_options: ClassVar[Converters] = {
        "n_factors": as_integer,
        "solver": as_text,
        "biases": as_flag,
        "nonnegative": as_flag,
    }
    _tunable_options: ClassVar[Converters] = {
        "regularization": as_real,
        "regularization_exponent": as_real,
        "bias_regularization": as_real,
        "bias_regularization_exponent": as_real,
        "learning_rate": as_real,
        "max_iter": as_count,
    }

    def __init__(
        self,
        n_factors: int = 64,
        *,
        solver: str = "auto",
        regularization: float | Auto = "auto",
        max_iter: int | Auto = None,
        biases: bool = True,
        nonnegative: bool = False,
        regularization_exponent: float | Auto = None,
        bias_regularization: float | Auto = None,
        bias_regularization_exponent: float | Auto = None,
        learning_rate: float | Auto = None,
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
        self.solver = solver
        self.regularization = regularization
        self.max_iter = max_iter
        self.biases = biases
        self.nonnegative = nonnegative
        self.regularization_exponent = regularization_exponent
        self.bias_regularization = bias_regularization
        self.bias_regularization_exponent = bias_regularization_exponent
        self.learning_rate = learning_rate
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
