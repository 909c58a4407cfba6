"""What every recommender does, whatever it was trained to minimise."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from typing import IO, Any, ClassVar, Literal, TypeVar, cast

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from .. import _core
from .._annotations import annotate, read_count, read_matrix_shape, read_parameters
from .._parameters import (
    Converters,
    Open,
    as_flag,
    as_integer,
    draw_seed,
    thread_request,
    unless_open,
)
from .._progress import OnProgress, progress_bars
from .._tables.ids import Codes, Ids
from .._tables.interactions import Interactions, as_held_out, as_interactions, as_pairs
from .._tables.messages import show, warn
from .._tables.splits import Seed
from .._tables.values import as_values
from .._tables.writer import write_frames
from ._fitted import Fitted, indices_in, is_sequence, own_tables, to_core, warn_if_renumbered
from ._results import as_frame

_Self = TypeVar("_Self", bound="BaseRecommender")

_ROWS_IN_A_CHUNK = 250_000
_HOW_TO_SOLVE = ("solver", "learning_rate", "max_iter")  # options that are no part of the objective


class BaseRecommender(BaseEstimator, ABC):  # type: ignore[misc]
    """The methods and fitted attributes that recommenders share.

    A subclass gives its parameters and how to score. ``_core`` has its ``fit_KIND`` and ``KIND_settings``.
    """

    _kind: ClassVar[str]  # its name in model files
    _predicts_ratings: ClassVar[bool]
    _options_type: ClassVar[type]
    # The fields of the options, besides early_stopping and random_state. best_params_ reports the open ones.
    _fixed_options: ClassVar[Converters]
    _open_options: ClassVar[Converters]
    _state: Fitted | None = None

    early_stopping: bool | Open
    warm_start: bool
    n_jobs: int | None
    random_state: Seed
    verbose: bool | int

    @abstractmethod
    def _score(self, data: Interactions) -> float:
        """Measure the model on held-out events; higher is better."""

    def _check_values(self, data: Interactions, role: str) -> None:
        """Warn if the events are of a kind that this model does not suit."""

    def _check_model(self, model: _core.Recommender) -> None:
        """Warn if training gave a model that is of no use."""

    def fit(self: _Self, X: Any, y: Any = None, *, validation: Any = None) -> _Self:
        """Train on events. If it fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : Interactions, data frame, sparse matrix or array-like of shape (n_events, 2)
            A sparse matrix's ids are its row and column numbers. A dense array holds user and item ids.
        y : array-like of shape (n_events,), optional
            The values, for a dense array or a data frame.
        validation : like ``X``, or a tuple ``(X, y)``, optional
            Events on which to choose open settings, in place of an internal split. They are not trained on.

        Returns
        -------
        self
        """
        data = as_interactions(X, y)
        self._check_values(data, "training")
        users, items = own_tables(data)
        held_out = None
        if validation is not None:
            events = as_held_out(validation)
            self._check_values(events, "validation")
            indices = indices_in(users, items, events)
            held_out = _core.Interactions(*indices, events._values, users.id_map, items.id_map)
        start = self._state if as_flag(self.warm_start, "warm_start") else None
        if start is not None:
            start.users.check_type(data._user_ids)
            start.items.check_type(data._item_ids)
        with self._progress() as on_progress:
            model = getattr(_core, f"fit_{self._kind}")(
                to_core(data, users, items),
                self._options(),
                held_out,
                None if start is None else start.model,
                thread_request(self.n_jobs),
                on_progress,
            )
        self._check_model(model)
        self._state = Fitted(model, data._matrix_shape)
        return self

    def partial_fit(
        self: _Self, X: Any, y: Any = None, *, duplicates: Literal["last", "sum", "error"] | None = None
    ) -> _Self:
        """Add events, users and items. If it fails or is interrupted, the estimator stays as it was.

        It runs a few passes over the old and new events, from the model's factors and under its settings.
        If ``regularization`` is open, it searches and trains afresh each time that the events have doubled.
        New ids go after the old ones. On an unfitted estimator it is `fit`.

        Parameters
        ----------
        X, y
            As for `fit`.
        duplicates : {"last", "sum", "error"}, optional
            What becomes of a pair that the model has already, or that repeats in ``X``. Left out, the last
            value is kept, with a warning; for a ranking model, events without values sum.

        Returns
        -------
        self
        """
        if duplicates not in (None, "last", "sum", "error"):
            raise ValueError(f"duplicates must be 'last', 'sum' or 'error', not {show(duplicates)}.")
        data, fitted = as_interactions(X, y, duplicates), self._state
        if fitted is None:
            return self.fit(data)
        self._check_objective_is_unchanged(fitted.model)
        self._check_values(data, "new")
        events = fitted.view_foreign(data)
        policy = duplicates or ("last" if data._has_values or self._predicts_ratings else "sum")
        options = self._options()
        outgrown = options.regularization is None and fitted.model.n_events + len(data) >= 2 * fitted.tuned_on
        afresh, n_jobs = options if outgrown else None, thread_request(self.n_jobs)
        with self._progress() as on_progress:
            model = _core.partial_fit(fitted.model, events, policy, afresh, n_jobs, on_progress)
        n_repeats = fitted.model.n_events + len(data) - model.n_events
        if n_repeats and duplicates is None and policy == "last":
            warn(
                f"The model already had {n_repeats:,} of these {len(data):,} pairs; kept the new value of "
                "each. Set duplicates to 'last', 'sum' or 'error'."
            )
        self._check_model(model)
        self._state = fitted.updated(model, from_matrix=data._matrix_shape is not None, retuned=outgrown)
        return self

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
            and 0 for an unknown item.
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
        return self._score(self._fold_of(X, y))

    def recommend(
        self,
        users: Any = None,
        n: int = 10,
        *,
        exclude_seen: bool = True,
        among: Any = None,
        exclude: Any = None,
    ) -> pd.DataFrame:
        """List the best items for users.

        Parameters
        ----------
        users : id or sequence of ids, optional
            Left out, every user of the training data.
        n : int, default=10
            The most items in a list. A list is short rather than padded.
        exclude_seen : bool, default=True
            Leave out each user's training items.
        among, exclude : sequence of item ids, optional
            Only these items, and never these. Unknown ones are ignored.

        Returns
        -------
        pandas.DataFrame
            Columns ``user``, ``item``, ``score`` (not clipped), ``rank`` (from 1) and ``cold``. A user with
            no history gets popular items, with ``cold=True``.
        """
        return next(self._recommend_in_chunks(users, n, exclude_seen, among, exclude, None))

    def write_recommendations(
        self,
        path: str | os.PathLike[str] | IO[str],
        users: Any = None,
        n: int = 10,
        *,
        exclude_seen: bool = True,
        among: Any = None,
        exclude: Any = None,
    ) -> None:
        """Write what `recommend` returns to a file, in bounded memory.

        Parameters
        ----------
        path : str, path-like or text stream
            Parquet if it ends in ``.parquet``; else CSV, compressed if it ends in ``.gz``, ``.bz2``, ``.xz``
            or ``.zip``, and with tabs if it is a ``.tsv``. An older file is replaced only once the new one is
            whole.
        users, n, exclude_seen, among, exclude
            As for `recommend`.
        """
        write_frames(
            self._recommend_in_chunks(users, n, exclude_seen, among, exclude, _ROWS_IN_A_CHUNK), path
        )

    def recommend_for(
        self,
        items: Any,
        values: Any = None,
        n: int = 10,
        *,
        exclude_seen: bool = True,
        among: Any = None,
        exclude: Any = None,
    ) -> pd.DataFrame:
        """List the best items for a new user, without retraining.

        Parameters
        ----------
        items : id or sequence of ids
            The user's history. Unknown items are left out, with a warning.
        values : array-like of shape (n_items,), optional
            What the user gave them. Left out, each counts as given the highest training rating, or a
            ranking model's median like.
        n, exclude_seen, among, exclude
            As for `recommend`.

        Returns
        -------
        pandas.DataFrame
            Columns ``item``, ``score``, ``rank`` and ``cold``. With no known item, or for a ranking
            model no like, the list is cold.
        """
        fitted = self._fitted
        if isinstance(items, Mapping):
            raise TypeError("Pass the history as two sequences, items and values, not as a mapping.")
        ids = fitted.items.convert(items)
        ratings = None if values is None else as_values(values if np.ndim(values) else [values])
        if ratings is not None and len(ratings) != len(ids):
            raise ValueError(f"There are {len(ids):,} items but {len(ratings):,} values.")
        indices = fitted.items.look_up(ids)
        unknown = ids[indices < 0]
        if len(unknown):
            warn(
                f"Left out {len(unknown):,} of {len(ids):,} items as unknown to the model, "
                f"such as {show(unknown.item(0))}."
            )
        options = self._list_options(fitted, n, exclude_seen, among, exclude)
        _, best, scores, ranks, cold = fitted.model.recommend_for(indices, ratings, *options)
        return as_frame(item=fitted.items.column.take(best), score=scores, rank=ranks, cold=cold)

    def similar_items(self, item: int | str, n: int = 10) -> pd.DataFrame:
        """List the items whose factors point most nearly the same way as an item's.

        Parameters
        ----------
        item : id
            An item of the training data.
        n : int, default=10
            The most items to list.

        Returns
        -------
        pandas.DataFrame
            Columns ``item``, ``score`` (the cosine) and ``rank``; never the item itself.
        """
        fitted = self._fitted
        if is_sequence(item):
            raise TypeError(f"item must be one id, not {show(item)}.")
        index = int(fitted.items.find(item)[0])
        if index < 0:
            raise ValueError(f"The item {show(item)} is unknown to the model.")
        n_jobs = thread_request(self.n_jobs)
        _, best, scores, ranks, _ = fitted.model.similar_items(index, as_integer(n, "n"), n_jobs)
        return as_frame(item=fitted.items.column.take(best), score=scores, rank=ranks)

    def save(self, path: str | os.PathLike[str], events: bool = True) -> None:
        """Write the estimator to a file that `parlearn.load` and the C++ library read.

        Parameters
        ----------
        path : str or path-like
            An older file is replaced only once the new one is whole and on disk.
        events : bool, default=True
            False leaves out the training events, and with them the means to mask seen items and to
            `partial_fit`.
        """
        path, events, fitted = os.path.expanduser(path), as_flag(events, "events"), self._state
        if fitted is None:
            _core.save_unfitted(self._kind, path, annotate(self))
        else:
            notes = annotate(self, matrix_shape=fitted.matrix_shape, tuned_on=fitted.tuned_on)
            _core.save_recommender(fitted.model, path, events, notes)

    @property
    def user_factors_(self) -> NDArray[np.float32]:
        """A read-only view of shape (n_users, n_factors), in the order of ``user_ids_``."""
        return self._fitted.model.user_factors

    @property
    def item_factors_(self) -> NDArray[np.float32]:
        """A read-only view of shape (n_items, n_factors), in the order of ``item_ids_``."""
        return self._fitted.model.item_factors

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
    def user_ids_(self) -> Ids:
        """The id of each row of ``user_factors_``."""
        return self._fitted.users.ids

    @property
    def item_ids_(self) -> Ids:
        """The id of each row of ``item_factors_``."""
        return self._fitted.items.ids

    @property
    def history_(self) -> list[dict[str, Any]]:
        """For each training pass: ``stage``, ``iteration``, ``seconds``, ``loss`` and ``validation``."""
        return self._fitted.model.history

    @property
    def n_iter_(self) -> int:
        """The passes that trained the final model."""
        return int(self._settings_of(self._fitted.model)["max_iter"])

    @property
    def best_params_(self) -> dict[str, Any]:
        """The settings that the model ended with. Passed back, they train it again with no search."""
        settings = self._settings_of(self._fitted.model)
        return {name: settings[name] for name in self._open_options if settings[name] is not None}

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

    def _fold_of(self, X: Any, y: Any) -> Interactions:
        """Convert the test events of a cross-validation, and point out a split that measures nothing."""
        fitted = self._fitted
        trained_on = fitted.matrix_shape
        data = as_interactions(X, y)
        if trained_on and data._matrix_shape and data._matrix_shape != trained_on:
            raise ValueError(
                f"The sparse matrix has shape {data._matrix_shape}, but the training one had {trained_on}. "
                "Slicing rows renumbers the users; split Interactions.from_sparse(X) instead."
            )
        self._check_values(data, "test")
        for what, table, ids, codes in (
            ("user", fitted.users, data._user_ids, data._users),
            ("item", fitted.items, data._item_ids, data._items),
        ):
            n_unknown = np.count_nonzero((table.look_up(ids) < 0)[codes])
            if 2 * n_unknown > len(data):
                warn(
                    f"{n_unknown:,} of {len(data):,} test events have an unknown {what}, so the score says "
                    f"little about the factors. If the rows are sorted by {what}, shuffle the folds: "
                    "cv=KFold(shuffle=True)."
                )
        return data

    def _progress(self) -> AbstractContextManager[OnProgress | None]:
        return progress_bars(
            self.verbose, "validation RMSE" if self._predicts_ratings else "validation NDCG@50"
        )

    def _check_objective_is_unchanged(self, model: _core.Recommender) -> None:
        """Refuse a parameter that was set after the fit, which an update would otherwise ignore."""
        settings = self._settings_of(model)
        for name in (*self._fixed_options, *self._open_options):
            value = getattr(self, name)
            if name not in _HOW_TO_SOLVE and value not in (None, "auto", settings[name]):
                raise ValueError(
                    f"{name} is {show(value)}, but the model was trained with {settings[name]!r}. "
                    "partial_fit keeps the model's settings; call fit to change them."
                )

    def _options(self) -> Any:
        """Convert the parameters for the fit, which checks what they mean."""
        options = self._options_type()
        for name, convert in self._fixed_options.items():
            setattr(options, name, convert(getattr(self, name), name))
        for name, convert in self._open_options.items():
            setattr(options, name, unless_open(convert, getattr(self, name), name))
        options.early_stopping = unless_open(as_flag, self.early_stopping, "early_stopping")
        options.random_state = draw_seed(self.random_state)
        return options

    @classmethod
    def _settings_of(cls, model: _core.Recommender) -> dict[str, Any]:
        """Give the parameters that train this very model, with none left open."""
        settings = getattr(_core, f"{cls._kind}_settings")(model)
        names = (*cls._fixed_options, *cls._open_options, "early_stopping", "random_state")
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

    def _list_options(
        self, fitted: Fitted, n: int, exclude_seen: bool, among: Any, exclude: Any
    ) -> tuple[int, bool, Codes | None, Codes | None, int]:
        return (
            as_integer(n, "n"),
            as_flag(exclude_seen, "exclude_seen"),
            None if among is None else fitted.items.find(among),
            None if exclude is None else fitted.items.find(exclude),
            thread_request(self.n_jobs),
        )

    def _recommend_in_chunks(
        self, users: Any, n: int, exclude_seen: bool, among: Any, exclude: Any, max_rows: int | None
    ) -> Iterator[pd.DataFrame]:
        """Yield at least one frame; with no ``max_rows``, exactly one."""
        fitted = self._fitted
        options = self._list_options(fitted, n, exclude_seen, among, exclude)
        indices, users_at = fitted.users.select(users)
        n_users = max(len(indices), 1)
        step = n_users if max_rows is None else max(max_rows // min(n, len(fitted.items.id_map)), 1)
        for first in range(0, n_users, step):
            queries, best, scores, ranks, cold = fitted.model.recommend(
                indices[first : first + step], *options
            )
            queries += first
            yield as_frame(
                user=users_at(queries),
                item=fitted.items.column.take(best),
                score=scores,
                rank=ranks,
                cold=cold,
            )
