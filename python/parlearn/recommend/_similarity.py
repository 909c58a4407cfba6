"""Lists that start from items, from users' factors, or from the caller's own candidates."""

from typing import Any

import numpy as np
import pandas as pd

from .._arrays.ids import Codes
from .._events.conversion import as_pairs
from .._support import messages
from .._support.parameters import as_integer, thread_request
from ._fitted import IdTable, is_sequence
from ._request import ListRequest
from ._results import as_column, as_frame
from ._serving import ServingMixin


class SimilarityMixin(ServingMixin):
    """Similar items, similar users and reranking."""

    def similar_items(
        self,
        item: Any = None,
        n: int = 10,
        *,
        among: Any = None,
        exclude: Any = None,
        where: Any = None,
        max_per: Any = None,
        show: Any = None,
    ) -> pd.DataFrame:
        """List the items that are most like an item, or like each of several.

        Parameters
        ----------
        item : id or sequence of ids, optional
            Items of the model. If omitted, all of them.
        n : int, default=10
            The most items in a list.
        among, exclude, where, max_per, show
            As for `recommend`. They concern the listed items.

        Returns
        -------
        pandas.DataFrame
            Columns ``item``, ``score`` and ``rank``, after ``source`` unless one id was given. A list never
            holds its source. For a model with factors, the score is the cosine of those.
        """
        fitted = self._served
        request = ListRequest(
            fitted, thread_request(self.n_jobs), n, False, among, exclude, where, max_per, show
        )
        sources = _sources(fitted.items, item, "item")
        found = fitted.model.similar_items(sources, *request.arguments)
        return request.frame(found, has_cold=False, **_source_column(fitted.items, item, sources[found[0]]))

    def similar_users(self, user: Any = None, n: int = 10) -> pd.DataFrame:
        """List the users who are most like a user, or like each of several. It needs a model with factors.

        Parameters
        ----------
        user : id or sequence of ids, optional
            Users of the model. If omitted, all of them.
        n : int, default=10
            The most users in a list.

        Returns
        -------
        pandas.DataFrame
            Columns ``user``, ``score`` (the cosine of the factors) and ``rank``, after ``source`` unless one
            id was given.
        """
        fitted = self._served
        sources = _sources(fitted.users, user, "user")
        found = fitted.model.similar_users(sources, as_integer(n, "n"), thread_request(self.n_jobs))
        lists, users, scores, ranks = found[:4]
        first = _source_column(fitted.users, user, sources[lists])
        return as_frame(**first, user=fitted.users.column.take(users), score=scores, rank=ranks)

    def rerank(self, pairs: Any, n: int | None = None, *, show: Any = None) -> pd.DataFrame:
        """Order each user's own candidates, such as the results of a search.

        Parameters
        ----------
        pairs : Interactions, data frame, sparse matrix or array-like of shape (n_pairs, 2)
            A user and an item in each row. A repeated pair counts once, and seen items stay.
        n : int, optional
            The most items to keep for a user. If omitted, all.
        show
            As for `recommend`.

        Returns
        -------
        pandas.DataFrame
            The columns of `recommend`, with users in the order in which they first appear. Unknown items come
            last, and equal scores keep the given order. A model of ratings goes by the rating alone.
        """
        fitted, n_jobs = self._served, thread_request(self.n_jobs)
        request = ListRequest(fitted, n_jobs, 1 if n is None else n, show=show)
        (user_codes, users), (item_codes, items) = map(pd.factorize, as_pairs(pairs))
        rows = np.flatnonzero(~pd.Index(user_codes.astype(np.int64) * len(items) + item_codes).duplicated())
        rows = rows[np.argsort(user_codes[rows], kind="stable")]
        offsets = np.searchsorted(user_codes[rows], np.arange(len(users) + 1)).astype(np.int64)
        candidates = item_codes[rows]
        found = fitted.model.rerank(
            fitted.users.find(self._scorable("user", users)),
            offsets,
            fitted.items.look_up(items)[candidates],
            None if n is None else request.n,
            n_jobs,
        )
        return request.frame(
            found, user=as_column(users).take(found[0]), item=as_column(items).take(candidates[found[-1]])
        )


def _sources(table: IdTable, ids: Any, what: str) -> Codes:
    if ids is None:
        return np.arange(len(table.id_map), dtype=np.int32)
    converted = table.convert(ids)
    indices = table.look_up(converted)
    if (indices < 0).any():
        raise ValueError(
            f"The {what} {messages.show(converted.item(indices.argmin()))} is unknown to the model."
        )
    return indices


def _source_column(table: IdTable, given: Any, indices: Codes) -> dict[str, Any]:
    return {"source": table.column.take(indices)} if given is None or is_sequence(given) else {}
