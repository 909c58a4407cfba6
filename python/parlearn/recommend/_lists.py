"""The lists that a trained recommender gives."""

import os
from collections.abc import Iterator, Mapping
from typing import IO, Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from .. import _core
from .._parameters import as_flag, as_integer, thread_request
from .._tables.event_input import as_interactions
from .._tables.frames import is_frame
from .._tables.ids import Codes
from .._tables.interactions import Interactions
from .._tables.messages import show
from .._tables.values import as_values
from .._tables.writer import write_frames
from ._fitted import Fitted, IdTable, is_sequence, to_core
from ._histories import flatten_histories, warn_of_unknown
from ._results import as_frame
from ._served import Served

_ROWS_IN_A_CHUNK = 250_000


class ListsMixin(Served):
    """Top items for known users, for new ones, and near an item."""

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
            Left out, every user of the training data. After a fit with ``comm``, see ``own_user_ids_``.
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
            no history gets trending items, with ``cold=True``. A model of ratings orders items by the score
            plus a popularity term, unless ``among`` is given.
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
            The user's history, oldest first. Models that know about order use it. Unknown items are left out,
            with a warning.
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
        fitted = self._served
        if isinstance(items, Mapping):
            raise TypeError("Pass the history as two sequences, items and values, not as a mapping.")
        ids = fitted.items.convert(items)
        ratings = None if values is None else as_values(values if np.ndim(values) else [values])
        if ratings is not None and len(ratings) != len(ids):
            raise ValueError(f"There are {len(ids):,} items but {len(ratings):,} values.")
        indices = fitted.items.look_up(ids)
        warn_of_unknown(ids, indices)
        options = self._list_options(fitted, n, exclude_seen, among, exclude)
        _, best, scores, ranks, cold = fitted.model.recommend_for(indices, ratings, *options)
        return as_frame(item=fitted.items.column.take(best), score=scores, rank=ranks, cold=cold)

    def recommend_for_each(
        self,
        histories: Any,
        n: int = 10,
        *,
        exclude_seen: bool = True,
        among: Any = None,
        exclude: Any = None,
    ) -> pd.DataFrame:
        """List the best items for many new users or sessions, as `recommend_for` does for one.

        Parameters
        ----------
        histories : sequence of sequences of item ids, Interactions, data frame or sparse matrix
            Each sequence is a history, oldest first. Events give one for each of their users, with its
            values, order and times; what the model knows of a user of the same id is not used.
        n, exclude_seen, among, exclude
            As for `recommend`.

        Returns
        -------
        pandas.DataFrame
            The columns of `recommend`. ``user`` is the position of a sequence, or the events' user id.
        """
        fitted = self._served
        options = self._list_options(fitted, n, exclude_seen, among, exclude)
        if isinstance(histories, Interactions) or is_frame(histories) or sp.issparse(histories):
            data = as_interactions(histories, None, are_counts=fitted.model.are_counts, n_jobs=self.n_jobs)
            users = IdTable(_core.IdMap(data._user_ids), "user")
            items = IdTable(_core.IdMap(fitted.items.comparable(data._item_ids)), "item")
            indices = fitted.items.look_up(data._item_ids)
            if (indices < 0).any():
                warn_of_unknown(data._item_ids[data._items], indices[data._items])
            places, *columns = fitted.model.recommend_for_events(to_core(data, users, items), *options)
            return _as_lists(fitted, users.column.take(places), *columns)
        offsets, ids = flatten_histories(histories, fitted.items)
        indices = fitted.items.look_up(ids)
        warn_of_unknown(ids, indices)
        return _as_lists(fitted, *fitted.model.recommend_for_each(offsets, indices, *options))

    def similar_items(self, item: int | str, n: int = 10) -> pd.DataFrame:
        """List the items that are most like an item.

        Parameters
        ----------
        item : id
            An item of the training data.
        n : int, default=10
            The most items to list.

        Returns
        -------
        pandas.DataFrame
            Columns ``item``, ``score`` and ``rank``; never the item itself. For a model with factors, the
            score is the cosine of those.
        """
        fitted = self._served
        if is_sequence(item):
            raise TypeError(f"item must be one id, not {show(item)}.")
        index = int(fitted.items.find(item)[0])
        if index < 0:
            raise ValueError(f"The item {show(item)} is unknown to the model.")
        n_jobs = thread_request(self.n_jobs)
        _, best, scores, ranks, _ = fitted.model.similar_items(index, as_integer(n, "n"), n_jobs)
        return as_frame(item=fitted.items.column.take(best), score=scores, rank=ranks)

    def _list_options(
        self, fitted: Fitted, n: int, exclude_seen: bool, among: Any, exclude: Any
    ) -> tuple[int, bool, Codes | None, Codes | None, int]:
        return (
            as_integer(n, "n"),
            as_flag(exclude_seen, "exclude_seen"),
            None if among is None else fitted.items.find(self._scorable("item", among)),
            None if exclude is None else fitted.items.find(exclude),
            thread_request(self.n_jobs),
        )

    def _recommend_in_chunks(
        self, users: Any, n: int, exclude_seen: bool, among: Any, exclude: Any, max_rows: int | None
    ) -> Iterator[pd.DataFrame]:
        """Yield at least one frame; with no ``max_rows``, exactly one."""
        fitted = self._served
        options = self._list_options(fitted, n, exclude_seen, among, exclude)
        if users is None and fitted.share and (exclude_seen or not fitted.share.gathered):
            raise ValueError(
                "This model was trained on several ranks, and no rank can list items for every user. Pass "
                "model.own_user_ids_ on each rank, or save the model and load the file."
            )
        indices, users_at = fitted.users.select(self._scorable("user", users))
        n_users = max(len(indices), 1)
        step = n_users if max_rows is None else max(max_rows // min(n, len(fitted.items.id_map)), 1)
        for first in range(0, n_users, step):
            queries, *columns = fitted.model.recommend(indices[first : first + step], *options)
            yield _as_lists(fitted, users_at(queries + first), *columns)


def _as_lists(fitted: Fitted, users: Any, items: Any, scores: Any, ranks: Any, cold: Any) -> pd.DataFrame:
    return as_frame(user=users, item=fitted.items.column.take(items), score=scores, rank=ranks, cold=cold)
