"""The lists that a trained recommender gives."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import IO, Any

import numpy as np
import pandas as pd

from .._parameters import as_flag, as_integer, thread_request
from .._tables.ids import Codes
from .._tables.messages import show, warn
from .._tables.values import as_values
from .._tables.writer import write_frames
from ._fitted import Fitted, is_sequence
from ._results import as_frame

_ROWS_IN_A_CHUNK = 250_000


class ListsMixin(ABC):
    """Top items for known users, for a new one, and near an item."""

    n_jobs: int | None

    @property
    @abstractmethod
    def _fitted(self) -> Fitted:
        """What ``fit`` learned."""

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
        if users is None and fitted.share and (exclude_seen or not fitted.share.gathered):
            raise ValueError(
                "This model was trained on several ranks, and no rank can list items for every user. Pass "
                "model.own_user_ids_ on each rank, or save the model and load the file."
            )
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
