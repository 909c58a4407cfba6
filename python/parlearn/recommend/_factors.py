"""What the recommenders whose factors a solver fits share: passes, warm starts, checkpoints and ranks."""

from __future__ import annotations

import os
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._group import group_of
from .._locking import training_lock
from .._parameters import Open, as_flag, unless_open
from .._tables.ids import Ids
from ._base import BaseRecommender
from ._checkpoints import Request, checkpoint_request
from ._fitted import Fitted, IdTable
from ._served import FactorAttributes
from ._training import fit_alone, fit_together

_Self = TypeVar("_Self", bound="FactorRecommender")


class FactorRecommender(FactorAttributes, BaseRecommender):
    """A recommender whose score is the product of a user's and an item's factors."""

    _other_fields = ("early_stopping", "random_state")

    early_stopping: bool | Open
    warm_start: bool
    checkpoint: str | os.PathLike[str] | None
    checkpoint_interval: float | Open
    resume: bool

    def fit(
        self: _Self,
        X: Any,
        y: Any = None,
        *,
        validation: Any = None,
        catalog: Any = None,
        comm: Any = None,
        gather: bool = True,
    ) -> _Self:
        """Train on events. If it fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : Interactions, data frame, sparse matrix or array-like of shape (n_events, 2)
            A sparse matrix's ids are its row and column numbers. A dense array holds user and item ids.
        y : array-like of shape (n_events,), optional
            The values, for a dense array or a data frame.
        validation : like ``X``, or a tuple ``(X, y)``, optional
            Events on which to choose open settings, in place of an internal split. They are not trained on.
        catalog : data frame, optional
            Facts about the items, indexed by id, for ``where``, ``max_per`` and ``show``. The model keeps it.
        comm : mpi4py communicator, optional
            Train one model on all its ranks. Each passes any part of the rows, or ``None``, with global ids:
            a sparse matrix has the full shape. An error on one rank is raised on all.
        gather : bool, default=True
            With ``comm``, False leaves each rank with the factors of only its own users.

        Returns
        -------
        self
        """
        with training_lock(self):
            if comm is None:
                as_flag(gather, "gather")
                self._state = fit_alone(self, X, y, validation, catalog)
            else:
                self._state = fit_together(self, X, y, validation, catalog, group_of(comm), gather)
        return self

    @property
    def user_biases_(self) -> NDArray[np.float32]:
        """A read-only view of shape (n_users,); all zero for a model without biases."""
        return self._fitted.model.user_biases

    @property
    def item_biases_(self) -> NDArray[np.float32]:
        """A read-only view of shape (n_items,); all zero for a model without biases."""
        return self._fitted.model.item_biases

    @property
    def global_bias_(self) -> float:
        """The mean training value, or 0 for a model without biases."""
        return self._fitted.model.global_bias

    @property
    def own_user_ids_(self) -> Ids:
        """The users whose training events this process has: all of them, unless ``fit`` had ``comm``."""
        fitted = self._fitted
        return (IdTable(fitted.share.own_ids, "user") if fitted.share else fitted.users).ids

    @property
    def n_iter_(self) -> int:
        """The passes that trained the final model."""
        return int(self._settings_of(self._fitted.model)["max_iter"])

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An earlier release's pickle has none of these.
        added = {"checkpoint": None, "checkpoint_interval": None, "resume": False}
        if not self._predicts_ratings:
            added |= {"half_life": None, "popularity_weight": None}
        super().__setstate__(added | state)

    def _warm_start(self) -> Fitted | None:
        return self._state if as_flag(self.warm_start, "warm_start") else None

    def _checkpoint_request(self, is_shown: bool = True) -> Request:
        return checkpoint_request(self, is_shown)

    def _searches(self, options: Any) -> bool:
        return options.regularization is None

    def _options(self) -> Any:
        options = super()._options()
        options.early_stopping = unless_open(as_flag, self.early_stopping, "early_stopping")
        return options
