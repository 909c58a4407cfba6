"""What the recommenders whose factors a solver fits share: passes, warm starts, checkpoints and ranks."""

from __future__ import annotations

import os
from numbers import Integral
from typing import Any, TypeVar

from .. import _core
from .._arrays.ids import Ids
from .._events.conversion import as_arguments
from .._ranks.group import Group, group_of
from .._support.locking import training_lock
from .._support.parameters import Auto, as_flag, thread_request, unless_auto
from ._base import BaseRecommender
from ._catalog_codec import encode_catalog
from ._checkpoints import CheckpointRequest, checkpoint_request
from ._fitted import Fitted, IdTable, id_tables_of, to_core, view_with_own_ids
from ._rank_events import RankEvents
from ._serving import BiasAttributes

_Self = TypeVar("_Self", bound="FactorRecommender")


class FactorRecommender(BiasAttributes, BaseRecommender):
    """A recommender whose score is the product of a user's and an item's factors."""

    _other_fields = ("early_stopping", "random_state")

    early_stopping: bool | Auto
    warm_start: bool
    checkpoint: str | os.PathLike[str] | None
    checkpoint_interval: float | Auto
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
            Events on which to tune the settings, in place of an internal split. They are not trained on.
        catalog : data frame, optional
            Item attributes, indexed by id, for ``where``, ``max_per`` and ``show``. The model keeps them.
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
                self._state = self._fit_local(X, y, validation, catalog)
            else:
                self._state = self._fit_distributed(X, y, validation, catalog, group_of(comm), gather)
        return self

    def _fit_distributed(
        self, X: Any, y: Any, validation: Any, catalog: Any, group: Group, gather: bool
    ) -> Fitted:
        """Train one model on the parts of all ranks."""
        with group.collective_scope("fit"), group.merging_warnings():
            group.require_same(
                {"The estimator": type(self).__name__, "Having a catalog": catalog is not None}
            )
            gather, n_jobs, options = (
                as_flag(gather, "gather"),
                thread_request(self.n_jobs),
                self._options(),
            )
            checkpoint = self._checkpoint_request(is_shown=group.rank == 0)
            first_seed = group.allgather(options.random_state)[0]
            if not isinstance(self.random_state, Integral):
                options.random_state = first_seed
            part = RankEvents(X, y, group)
            self._check_values(part.data, "training")
            start = self._warm_start()
            users, items = id_tables_of(part.data, (start.users, start.items) if start else None)
            held_part = held_out = None
            if any(group.allgather(validation is not None)):
                held_part = RankEvents(*as_arguments(validation), group)
                self._check_values(held_part.data, "validation")
                held_out = view_with_own_ids(users, items, held_part.data)
            events, start_model = to_core(part.data, users, items), None if start is None else start.model
            with self._progress(is_shown=group.rank == 0) as on_progress:
                model, n_repeats, n_held_repeats = _core.fit_parts(
                    group.enter_core(),
                    events,
                    options,
                    held_out,
                    start_model,
                    checkpoint,
                    part.duplicates,
                    gather,
                    n_jobs,
                    on_progress,
                )
            part.warn_of_repeats(n_repeats)
            if held_part:
                held_part.warn_of_repeats(n_held_repeats)
            self._check_model(model, group.allgather)
            fitted = Fitted(model, part.data._matrix_shape, part.n_rows - n_repeats, group)
            if catalog is None:
                return fitted
            return self._with_catalog(fitted, encode_catalog(catalog, model.item_ids))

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

    def _checkpoint_request(self, is_shown: bool = True) -> CheckpointRequest:
        return checkpoint_request(
            self.checkpoint, self.checkpoint_interval, self.resume, self.random_state, self.verbose, is_shown
        )

    def _searches(self, options: Any) -> bool:
        return options.regularization is None

    def _options(self) -> Any:
        options = super()._options()
        options.early_stopping = unless_auto(as_flag, self.early_stopping, "early_stopping")
        return options
