"""The lists that a trained recommender gives."""

import copy
import os
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import IO, Any, TypeVar

import numpy as np
import pandas as pd
import scipy.sparse as sp

from .. import _core
from .._events.conversion import as_interactions
from .._events.interactions import Interactions
from .._support.parameters import thread_request
from .._tables.frames import is_frame
from .._tables.values import as_values
from .._tables.writer import write_frames
from ._catalog_codec import encode_catalog
from ._filters import ItemFilter
from ._fitted import IdTable, to_core
from ._histories import flatten_histories, warn_of_unknown
from ._request import ListRequest
from ._similarity import SimilarityMixin

_ROWS_IN_A_CHUNK = 250_000  # bounds the memory of write_recommendations; not tuned

_Self = TypeVar("_Self", bound="ListsMixin")


class ListsMixin(SimilarityMixin):
    """Top items for known users and for new ones, under any filter."""

    def recommend(
        self,
        users: Any = None,
        n: int = 10,
        *,
        exclude_seen: bool = True,
        among: Any = None,
        exclude: Any = None,
        where: Any = None,
        max_per: Any = None,
        show: Any = None,
        explain: bool = False,
    ) -> pd.DataFrame:
        """List the best items for users.

        Parameters
        ----------
        users : id or sequence of ids, optional
            If omitted, every user of the training data. After a fit with ``comm``, see ``own_user_ids_``.
        n : int, default=10
            The most items in a list. A list is short rather than padded.
        exclude_seen : bool, default=True
            Leave out each user's training items.
        among, exclude : sequence of item ids, optional
            Only these items, and never these. Unknown ones are ignored. ``among`` may be an `item_filter`.
        where : mapping, optional
            Only items whose catalogue columns hold these values, as in ``{"category": ["mugs", "cups"],
            "in_stock": True, "price": slice(5, 20)}``. A slice includes both ends, and ``None`` matches an
            empty cell. A cell with several values, as a list or as ``Action|Comedy``, needs one to match.
        max_per : mapping, optional
            The most items in a list that share a value of a catalogue column, as in ``{"brand": 2}``.
        show : str or sequence of str, optional
            Catalogue columns to add to the result.
        explain : bool, default=False
            Add the columns ``reason`` and ``because``, the item of the history that adds most to the score.

        Returns
        -------
        pandas.DataFrame
            Columns ``user``, ``item``, ``score`` (not clipped), ``rank`` (from 1) and ``cold``. A user with
            no history gets trending items, with ``cold=True``. A model of ratings orders items by the score
            plus a popularity term, unless ``among`` is given.
        """
        request = self._request(n, exclude_seen, among, exclude, where, max_per, show, explain)
        return next(self._recommend_in_chunks(users, request, exclude_seen, None))

    def write_recommendations(
        self,
        path: str | os.PathLike[str] | IO[str],
        users: Any = None,
        n: int = 10,
        *,
        exclude_seen: bool = True,
        among: Any = None,
        exclude: Any = None,
        where: Any = None,
        max_per: Any = None,
        show: Any = None,
        explain: bool = False,
    ) -> None:
        """Write what `recommend` returns to a file, in bounded memory.

        Parameters
        ----------
        path : str, path-like or text stream
            Parquet if it ends in ``.parquet``; else CSV, compressed if it ends in ``.gz``, ``.bz2``, ``.xz``
            or ``.zip``, and with tabs if it is a ``.tsv``. An older file is replaced only once the new one is
            whole.
        users, n, exclude_seen, among, exclude, where, max_per, show, explain
            As for `recommend`.
        """
        request = self._request(n, exclude_seen, among, exclude, where, max_per, show, explain)
        write_frames(self._recommend_in_chunks(users, request, exclude_seen, _ROWS_IN_A_CHUNK), path)

    def recommend_for(
        self,
        items: Any,
        values: Any = None,
        n: int = 10,
        *,
        exclude_seen: bool = True,
        among: Any = None,
        exclude: Any = None,
        where: Any = None,
        max_per: Any = None,
        show: Any = None,
        explain: bool = False,
    ) -> pd.DataFrame:
        """List the best items for a new user, without retraining.

        Parameters
        ----------
        items : id or sequence of ids
            The user's history, oldest first. Models that know about order use it. Unknown items are left out,
            with a warning.
        values : array-like of shape (n_items,), optional
            What the user gave them. If omitted, each counts as given the highest training rating, or a
            ranking model's median like.
        n, exclude_seen, among, exclude, where, max_per, show, explain
            As for `recommend`.

        Returns
        -------
        pandas.DataFrame
            Columns ``item``, ``score``, ``rank`` and ``cold``. With no known item, or for a ranking
            model no like, the list is cold.
        """
        request = self._request(n, exclude_seen, among, exclude, where, max_per, show, explain)
        fitted = request.fitted
        if isinstance(items, Mapping):
            raise TypeError("Pass the history as two sequences, items and values, not as a mapping.")
        ids = fitted.items.convert(items)
        ratings = None if values is None else as_values(values if np.ndim(values) else [values])
        if ratings is not None and len(ratings) != len(ids):
            raise ValueError(f"There are {len(ids):,} items but {len(ratings):,} values.")
        indices = fitted.items.look_up(ids)
        warn_of_unknown(ids, indices)
        return request.frame(fitted.model.recommend_for(indices, ratings, *request.arguments))

    def recommend_for_each(
        self,
        histories: Any,
        n: int = 10,
        *,
        exclude_seen: bool = True,
        among: Any = None,
        exclude: Any = None,
        where: Any = None,
        max_per: Any = None,
        show: Any = None,
        explain: bool = False,
    ) -> pd.DataFrame:
        """List the best items for many new users or sessions, as `recommend_for` does for one.

        Parameters
        ----------
        histories : sequence of sequences of item ids, Interactions, data frame or sparse matrix
            Each sequence is a history, oldest first. Events give one for each of their users, with its
            values, order and times; what the model knows of a user of the same id is not used.
        n, exclude_seen, among, exclude, where, max_per, show, explain
            As for `recommend`.

        Returns
        -------
        pandas.DataFrame
            The columns of `recommend`. ``user`` is the position of a sequence, or the events' user id.
        """
        request = self._request(n, exclude_seen, among, exclude, where, max_per, show, explain)
        fitted = request.fitted
        if isinstance(histories, Interactions) or is_frame(histories) or sp.issparse(histories):
            data = as_interactions(histories, None, are_counts=fitted.model.are_counts, n_jobs=self.n_jobs)
            users = IdTable(_core.IdMap(data._user_ids), "user")
            items = IdTable(_core.IdMap(fitted.items.comparable(data._item_ids)), "item")
            indices = fitted.items.look_up(data._item_ids)
            if (indices < 0).any():
                warn_of_unknown(data._item_ids[data._items], indices[data._items])
            found = fitted.model.recommend_for_events(to_core(data, users, items), *request.arguments)
            return request.frame(found, user=users.column.take(found[0]))
        offsets, ids = flatten_histories(histories, fitted.items)
        indices = fitted.items.look_up(ids)
        warn_of_unknown(ids, indices)
        found = fitted.model.recommend_for_each(offsets, indices, *request.arguments)
        return request.frame(found, user=found[0])

    def item_filter(self, among: Any = None, exclude: Any = None, where: Any = None) -> ItemFilter:
        """Prepare a filter once, so that requests with it are about as fast as those with none.

        Parameters
        ----------
        among, exclude, where
            As for `recommend`. An item must pass all three.

        Returns
        -------
        ItemFilter
            To pass as ``among``, from any thread.
        """
        return ItemFilter(self._served, among, exclude, where, thread_request(self.n_jobs))

    def with_catalog(self: _Self, catalog: Any) -> _Self:
        """Make a copy that has this catalogue in place of any other, without retraining.

        Parameters
        ----------
        catalog : data frame
            Indexed by item id, as from `read_catalog`. Ids that the model lacks join ``item_ids_``.

        Returns
        -------
        estimator
            It shares what this one has learned, which stays as it is.
        """
        other = copy.copy(self)
        other._set_catalog(encode_catalog(catalog, self._served.items.id_map))
        return other

    @abstractmethod
    def _set_catalog(self, catalog: _core.Catalog) -> None:
        """Replace the fitted state by one with this catalogue."""

    def _request(self, n: int, exclude_seen: bool, among: Any, *others: Any) -> ListRequest:
        among = among if isinstance(among, ItemFilter) else self._scorable("item", among)
        return ListRequest(self._served, thread_request(self.n_jobs), n, exclude_seen, among, *others)

    def _recommend_in_chunks(
        self, users: Any, request: ListRequest, exclude_seen: bool, max_rows: int | None
    ) -> Iterator[pd.DataFrame]:
        """Yield at least one frame; with no ``max_rows``, exactly one."""
        fitted = request.fitted
        if users is None and fitted.share and (exclude_seen or not fitted.share.gathered):
            raise ValueError(
                "This model was trained on several ranks, and no rank can list items for every user. Pass "
                "model.own_user_ids_ on each rank, or save the model and load the file."
            )
        indices, users_at = fitted.users.select(self._scorable("user", users))
        n_users = max(len(indices), 1)
        step = n_users if max_rows is None else max(max_rows // min(request.n, len(fitted.items.id_map)), 1)
        for first in range(0, n_users, step):
            found = fitted.model.recommend(indices[first : first + step], *request.arguments)
            yield request.frame(found, user=users_at(found[0] + first))
