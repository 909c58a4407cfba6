"""What every recommender does, whatever it was trained to minimise."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from typing import Any, ClassVar, Literal, TypeVar, cast

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from .. import _core
from .._estimators.annotations import annotate, read_count, read_matrix_shape, read_parameters
from .._events.conversion import as_held_out, as_interactions, as_pairs
from .._events.interactions import Interactions
from .._ranks.group import Allgather, allgather_local
from .._support.locking import training_lock
from .._support.messages import Message, Option, show, warn
from .._support.parameters import (
    Converters,
    Seed,
    as_flag,
    as_half_life,
    draw_seed,
    thread_request,
    unless_auto,
)
from .._support.progress import OnProgress, progress_bars
from ._catalog_codec import encode_catalog
from ._checkpoints import JOB_PARAMETERS, CheckpointRequest
from ._fitted import Fitted, id_tables_of, indices_in, to_core, warn_if_renumbered
from ._lists import ListsMixin
from ._tuned import TunedRegularization, tuned

_Self = TypeVar("_Self", bound="BaseRecommender")

_SOLVER_OPTIONS = ("solver", "learning_rate", "max_iter")  # options that are no part of the objective


class BaseRecommender(ListsMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """The methods and fitted attributes that recommenders share.

    A subclass gives its parameters and the class variables. ``_core`` has its ``fit_KIND``, ``update_KIND``
    and ``KIND_settings``.
    """

    _kind: ClassVar[str]  # its name in model files
    _options_type: ClassVar[type]
    # The fields of the options, besides random_state. best_params_ has the tunable ones and half_life.
    _fixed_options: ClassVar[Converters] = {}
    _tunable_options: ClassVar[Converters] = {}
    _other_fields: ClassVar[tuple[str, ...]] = ("random_state",)  # which _options sets by itself
    _state: Fitted | None = None

    n_jobs: int | None
    random_state: Seed
    verbose: bool | int

    @abstractmethod
    def _score(self, data: Interactions) -> float:
        """Measure the model on held-out events; higher is better."""

    def _check_model(self, model: _core.Recommender, allgather: Allgather = allgather_local) -> None:
        """Warn if training gave a model that is of no use."""

    def fit(self: _Self, X: Any, y: Any = None, *, validation: Any = None, catalog: Any = None) -> _Self:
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

        Returns
        -------
        self
        """
        with training_lock(self):
            self._state = self._fit_local(X, y, validation, catalog)
        return self

    def _fit_local(self, X: Any, y: Any, validation: Any, catalog: Any) -> Fitted:
        """Train in this process."""
        data = as_interactions(X, y, n_jobs=self.n_jobs)
        self._check_values(data, "training")
        start = self._warm_start()
        users, items = id_tables_of(data, (start.users, start.items) if start else None)
        table = None if catalog is None else encode_catalog(catalog, items.id_map)
        held_out = None
        if validation is not None:
            events = as_held_out(validation)
            self._check_values(events, "validation")
            indices = indices_in(users, items, events)
            held_out = _core.Interactions(*indices, events._values, users.id_map, items.id_map)
        if start and start.share and not start.share.gathered:
            start.require_all_shards("a warm start", "or pass comm again")
        with self._progress() as on_progress:
            model = getattr(_core, f"fit_{self._kind}")(
                to_core(data, users, items),
                self._options_for(data),
                held_out,
                None if start is None else start.model,
                self._checkpoint_request(),
                thread_request(self.n_jobs),
                on_progress,
            )
        self._check_model(model)
        fitted = Fitted(model, data._matrix_shape)
        return fitted if table is None else self._with_catalog(fitted, table)

    def partial_fit(
        self: _Self, X: Any, y: Any = None, *, duplicates: Literal["last", "sum", "error"] | None = None
    ) -> _Self:
        """Add events, users and items. If it fails or is interrupted, the estimator stays as it was.

        It keeps the model's settings, and a factor model runs a few passes from its factors; a few events
        in a long log change only the rows concerned. If the settings were searched for, it searches and
        trains afresh each time that the events have doubled.
        New ids go after the old ones. On an unfitted estimator it is `fit`. Calls from several threads take
        turns.

        Parameters
        ----------
        X, y
            As for `fit`.
        duplicates : {"last", "sum", "error"}, optional
            How to treat a pair that the model has already, or that repeats in ``X``. If omitted, values
            add up if the model was fitted on counts, or if a ranking model is given counts or no values.
            Otherwise the last value is kept, by time if both have times, with a warning.

        Returns
        -------
        self
        """
        if duplicates not in (None, "last", "sum", "error"):
            raise ValueError(f"duplicates must be 'last', 'sum' or 'error', not {show(duplicates)}.")
        with training_lock(self):
            fitted = self._state
            are_counts = fitted is not None and fitted.model.are_counts
            data = as_interactions(X, y, duplicates, are_counts=are_counts, n_jobs=self.n_jobs)
            if fitted is None:
                return self.fit(data)
            self._state = self._updated(fitted, data, duplicates)
        return self

    def _updated(self, fitted: Fitted, data: Interactions, duplicates: str | None) -> Fitted:
        fitted.require_all_shards("partial_fit", "or fit again with comm and warm_start=True")
        self._check_objective_is_unchanged(fitted.model)
        self._check_values(data, "new")
        events = fitted.view_for_lookup(data)
        adds_up = fitted.model.are_counts or (
            (data._are_counts or not data._has_values) and not self._predicts_ratings
        )
        policy = duplicates or ("sum" if adds_up else "last")
        options = self._options()
        outgrown = self._searches(options) and fitted.model.n_events + len(data) >= 2 * fitted.tuned_on
        afresh, n_jobs = options if outgrown else None, thread_request(self.n_jobs)
        update = getattr(_core, f"update_{self._kind}")
        with self._progress() as on_progress:
            model = update(fitted.model, events, policy, afresh, n_jobs, on_progress)
        n_repeats = fitted.model.n_events + len(data) - model.n_events
        if n_repeats and duplicates is None and policy == "last":
            found = f"The model already had {n_repeats:,} of these {len(data):,} pairs; "
            kept = "kept the latest value of each. Set "
            warn(Message(found, kept, Option.bare("duplicates"), " to 'last', 'sum' or 'error'."))
        self._check_model(model)
        updated = fitted.updated(model, from_matrix=data._matrix_shape is not None, retuned=outgrown)
        # A model that was trained afresh has yet to learn from its catalogue.
        return (
            updated if not outgrown or model.catalog is None else self._with_catalog(updated, model.catalog)
        )

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Score pairs of a user and an item.

        Parameters
        ----------
        X : Interactions, data frame, sparse matrix or array-like of shape (n_pairs, 2)
            A sparse matrix gives its stored entries, in the order of ``X.tocoo()``.

        Returns
        -------
        ndarray of shape (n_pairs,)
            Ratings are clipped to the training range, and unknown ids fall back on the biases and the mean.
            A ranking model gives the scores of `recommend`: for a cold user the item's share of the likes,
            and for an unknown item a finite score below every known one's.
        """
        fitted = self._fitted
        if isinstance(X, Interactions):
            users, items = indices_in(fitted.users, fitted.items, X)
        else:
            user_ids, item_ids = as_pairs(X)
            users, items = fitted.users.look_up(user_ids), fitted.items.look_up(item_ids)
            warn_if_renumbered(fitted.users, fitted.items, cast(Any, X).shape if sp.issparse(X) else None)
        return fitted.model.predict(users, items, thread_request(self.n_jobs))

    def score(self, X: Any, y: Any = None) -> float:
        """Measure the model on held-out events, for scikit-learn's model selection.

        Parameters
        ----------
        X, y
            As for `fit`. A sparse matrix must have the shape of the training one.

        Returns
        -------
        float
            Higher is better: for ratings, minus the RMSE; for a ranking model, NDCG@10.
        """
        return self._score(self._as_test_fold(X, y))

    def save(self, path: str | os.PathLike[str], events: bool = True) -> None:
        """Write the estimator to a file that `parlearn.load` and the C++ library read.

        After a fit with ``comm``, every rank must call it, and rank 0 writes one file.

        Parameters
        ----------
        path : str or path-like
            An older file is replaced only once the new one is whole and on disk.
        events : bool, default=True
            False leaves out the training events, and with them the means to mask seen items and to
            `partial_fit`. A model that scores a user by the user's history then needs `recommend_for`.
        """
        self._save(path, events)

    def _save(self, path: str | os.PathLike[str], events: bool, **more_notes: Any) -> None:
        fitted, estimator = self._state, self._completed()
        group = fitted and fitted.group
        with group.collective_scope("save") if group else nullcontext():
            path, events = os.path.expanduser(path), as_flag(events, "events")
            if fitted is None:
                _core.save_unfitted(self._kind, path, annotate(estimator, JOB_PARAMETERS))
                return
            notes = annotate(
                estimator,
                JOB_PARAMETERS,
                matrix_shape=fitted.matrix_shape,
                tuned_on=fitted.tuned_on,
                **more_notes,
            )
            if group:
                _core.save_shards(group.enter_core(), fitted.model, path, events, notes)
            else:
                _core.save_recommender(fitted.model, path, events, notes)

    @property
    def history_(self) -> list[dict[str, Any]]:
        """For each training pass: ``stage``, ``iteration``, ``seconds``, ``loss`` and ``validation``."""
        return self._fitted.model.history

    @property
    def best_params_(self) -> dict[str, Any]:
        """The settings that the model ended with. Passed back, they train it again with no search."""
        settings = self._settings_of(self._fitted.model)
        chosen = {name: settings[name] for name in self._tunable_options if settings[name] is not None}
        if "regularization" in chosen:
            companions = {
                name: chosen[name] for name in chosen if name not in ("regularization", *_SOLVER_OPTIONS)
            }
            chosen["regularization"] = tuned(chosen["regularization"], self._kind, companions)
        return chosen | {name: settings[name] for name in settings.keys() & {"half_life"}}

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    @property
    def _fitted(self) -> Fitted:
        # NotFittedError is an AttributeError, so hasattr finds no fitted attribute before fit.
        if self._state is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")
        return self._state

    @property
    def _served(self) -> Fitted:
        return self._fitted

    def _item_features(self, catalog: _core.Catalog) -> _core.Features | None:
        """Make a row of features for each of a catalogue's, if the scorer places items by their content."""
        return None

    def _with_catalog(self, fitted: Fitted, catalog: _core.Catalog) -> Fitted:
        model = fitted.model.with_catalog(catalog, self._item_features(catalog), thread_request(self.n_jobs))
        return Fitted(model, fitted.matrix_shape, fitted.tuned_on, fitted.group)

    def _set_catalog(self, catalog: _core.Catalog) -> None:
        self._state = self._with_catalog(self._fitted, catalog)

    def _warm_start(self) -> Fitted | None:
        """Return the model that a fit starts from."""
        return None

    def _checkpoint_request(self, is_shown: bool = True) -> CheckpointRequest | None:
        """Return where a fit keeps its work. ``is_shown`` is true on the rank that prints."""
        return None

    def _searches(self, options: Any) -> bool:
        """Return whether a fit under these options chooses settings on validation data."""
        is_open = (getattr(options, name) is None for name in self._tunable_options)
        return any(is_open) or getattr(options, "half_life", None) == "auto"

    def _progress(self, is_shown: bool = True) -> AbstractContextManager[OnProgress | None]:
        return progress_bars(
            is_shown and self.verbose, "validation RMSE" if self._predicts_ratings else "validation NDCG@50"
        )

    def _check_objective_is_unchanged(self, model: _core.Recommender) -> None:
        """Refuse a parameter that was set after the fit, which an update would otherwise ignore."""
        settings = self._settings_of(model)
        for name in (*self._fixed_options, *self._tunable_options):
            value = getattr(self, name)
            given = as_half_life(value) if name == "half_life" else value
            if name not in _SOLVER_OPTIONS and given not in (None, "auto", settings[name]):
                raise ValueError(
                    f"{name} is {show(value)}, but the model was trained with {settings[name]!r}. "
                    "partial_fit keeps the model's settings; call fit to change them."
                )

    def _completed(self: _Self) -> _Self:
        """Return the estimator, or a copy whose automatic settings are those tuned with its penalty."""
        penalty = getattr(self, "regularization", None)
        if not isinstance(penalty, TunedRegularization) or penalty.owner != self._kind:
            return self
        completed = copy(self)
        for name, value in penalty.companions.items():
            is_unused = name.startswith("bias_") and not getattr(self, "biases", True)
            if getattr(self, name) in (None, "auto") and not is_unused:
                setattr(completed, name, value)
        return completed

    def _options(self) -> Any:
        """Convert the parameters for the fit, which checks what they mean."""
        options, completed = self._options_type(), self._completed()
        for name, convert in self._fixed_options.items():
            setattr(options, name, convert(getattr(self, name), name))
        for name, convert in self._tunable_options.items():
            setattr(options, name, unless_auto(convert, getattr(completed, name), name))
        if "random_state" in self._other_fields:
            options.random_state = draw_seed(self.random_state)
        return options

    def _options_for(self, data: Interactions) -> Any:
        """Return the options for a fit to ``data``."""
        return self._options()

    @classmethod
    def _settings_of(cls, model: _core.Recommender) -> dict[str, Any]:
        """Return the parameters that train this very model, with none left automatic."""
        settings = getattr(_core, f"{cls._kind}_settings")(model)
        names = (*cls._fixed_options, *cls._tunable_options, *cls._other_fields)
        return {name: getattr(settings, name) for name in names}

    @classmethod
    def _from_file(cls: type[_Self], file: _core.ModelFile, path: str) -> _Self:
        model = file.read_recommender() if file.has_model else None
        estimator = cls(**read_parameters(file, path, cls, model))
        if model is not None:
            estimator._state = Fitted(
                model, read_matrix_shape(file, path), read_count(file, path, "tuned_on")
            )
        return estimator
