"""A trained model, and the translation between its indices and the user's ids."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arrays.ids import Codes, Ids, as_ids, is_plain_integer
from .._events.interactions import Interactions
from .._ranks.group import Group
from .._support.messages import Message, Option, show, warn
from ._catalog import Catalog, Condition
from ._results import as_column

_INTEGER = re.compile(r"0|-?[1-9][0-9]*")


class IdTable:
    """The ids of a model's users, or of its items."""

    def __init__(self, id_map: _core.IdMap, what: str, n_scored: int | None = None) -> None:
        self.id_map = id_map
        self.n_scored = n_scored  # the ids after so many come only from a catalogue
        self._what = what

    @cached_property
    def ids(self) -> Ids:
        """The id at each index, read-only."""
        ids = self.id_map.to_array()
        ids.flags.writeable = False
        return ids

    @cached_property
    def column(self) -> Any:
        """`ids` in the form that a data frame stores, so that taking from it converts nothing."""
        return as_column(self.ids)

    def convert(self, ids: Any) -> Ids:
        """Make one id or several into an array."""
        if isinstance(ids, np.ndarray):
            return as_ids(np.atleast_1d(ids), self._what)
        return as_ids(ids if is_sequence(ids) else [ids], self._what)

    @cached_property
    def _holds_wide_integers(self) -> bool:
        return _are_wide_integers(self.ids)

    def comparable(self, ids: Ids) -> Ids:
        """Return converted ids in this table's type.

        Text where ids are integers, and the reverse, is refused, since it would otherwise pass as unknown.
        The exception is a table that is text only because some of its integers are beyond int64.
        """
        if not len(ids) or (ids.dtype == object) == self.id_map.is_text:
            return ids
        if self._holds_wide_integers:
            return ids.astype(str).astype(object)
        held, given = ("text", "an integer") if self.id_map.is_text else ("integers", "text")
        if _are_wide_integers(ids):
            wide = next(each for each in ids if not is_plain_integer(each))
            raise IdTypeError(
                f"Id type mismatch: the model's {self._what} ids are int64, and {wide} is beyond that. "
                "Fit again with the ids as text."
            )
        raise IdTypeError(
            f"Id type mismatch: the model's {self._what} ids are {held}, but {show(ids.item(0))} is {given}."
        )

    def look_up(self, ids: Ids) -> Codes:
        """Return the indices of converted ids; -1 for an unknown one."""
        if self.id_map.is_text or not _are_wide_integers(ids):
            return self.id_map.find(self.comparable(ids))
        fits = np.fromiter(map(is_plain_integer, ids), bool, len(ids))
        indices = np.full(len(ids), -1, np.int32)
        indices[fits] = self.id_map.find(ids[fits].astype(np.int64))
        return indices

    def find(self, ids: Any) -> Codes:
        """Return the indices of one id or several, in any form."""
        return self.look_up(self.convert(ids))

    def select(self, ids: Any) -> tuple[Codes, Callable[[NDArray[np.int64]], Any]]:
        """Return the indices of one id, several, or all for ``None``.

        The function makes a frame's column of the ids at some places among them.
        """
        if ids is None:
            return np.arange(len(self.id_map), dtype=np.int32), self.column.take
        converted = self.convert(ids)
        indices = self.look_up(converted)
        if (indices < 0).any():
            return indices, as_column(converted).take
        return indices, lambda places: self.column.take(indices[places])


def _are_wide_integers(ids: Ids) -> bool:
    """Return whether ids are text only because some of the integers are beyond int64."""
    return ids.dtype == object and all(map(_INTEGER.fullmatch, ids)) and not all(map(is_plain_integer, ids))


class IdTypeError(TypeError, ValueError):
    """Ids of the wrong type. It is both kinds of error, since ids are data as much as arguments."""


_FILTER_CACHE_SIZE = 32  # each holds up to about 100 bytes an item

FilterCache = Callable[[tuple[Condition, ...], "_core.PreparedFilter | None", int], _core.PreparedFilter]


def cached_filters(model: _core.Recommender) -> FilterCache:
    """Make the function that narrows a filter, or all items, by conditions. It keeps its latest results."""

    @lru_cache(_FILTER_CACHE_SIZE)
    def narrow(
        where: tuple[Condition, ...], within: _core.PreparedFilter | None, n_jobs: int
    ) -> _core.PreparedFilter:
        return model.item_filter(None, None, [_core.Condition(*each) for each in where], within, n_jobs)

    return narrow


class Fitted:
    """All that ``fit`` learns, in one object so that an estimator takes it on in one step."""

    def __init__(
        self,
        model: _core.Recommender,
        matrix_shape: tuple[int, ...] | None,
        tuned_on: int = 0,
        group: Group | None = None,
    ) -> None:
        self.model = model
        self.share = _core.share_of(model)  # if other ranks hold some of the model
        self.group = group if self.share else None
        self.tuned_on = tuned_on or model.n_events  # the events that there were when its settings were chosen
        self.matrix_shape = matrix_shape  # of the training data, if it was a sparse matrix
        self.users = IdTable(model.user_ids, "user")
        self.items = IdTable(model.item_ids, "item", model.n_scored_items)
        self.narrow = cached_filters(model)
        self._catalog = None if model.catalog is None else Catalog(model.catalog, model.item_ids)

    def catalog(self, argument: str) -> Catalog:
        """Return the catalogue, which this argument needs."""
        if self._catalog is None:
            cure = Message(
                "Give it one with ", Option("catalog", text="fit(X, catalog=...) or with_catalog"), "."
            )
            raise ValueError(
                Message(Option.bare(argument), " needs a catalogue, and the model has none. ", cure)
            )
        return self._catalog

    def conditions(self, where: Any) -> tuple[Condition, ...]:
        """Check the argument ``where``."""
        is_empty = where is None or (isinstance(where, dict) and not where)
        return () if is_empty else self.catalog("where").conditions(where)

    def require_all_shards(self, action: str, otherwise: str) -> None:
        """Refuse what needs the events or the factors that other ranks hold."""
        if self.share:
            raise ValueError(
                f"This model was trained on several ranks, and {action} needs what the others hold. "
                f"Save it and load the file, {otherwise}."
            )

    def view_for_lookup(self, data: Interactions) -> _core.Interactions:
        """View from C++ events that are to be matched with this model by id."""
        return view_with_own_ids(self.users, self.items, data)

    def updated(self, model: _core.Recommender, from_matrix: bool, retuned: bool) -> Fitted:
        """Wrap what ``partial_fit`` made of this model. It keeps a shape while its ids are a matrix's."""
        shape = len(model.user_ids), model.n_scored_items
        is_matrix = self.matrix_shape is not None and (from_matrix or shape == self.matrix_shape)
        return Fitted(model, shape if is_matrix else None, 0 if retuned else self.tuned_on)

    def __reduce__(self) -> tuple[Any, ...]:
        self.require_all_shards("pickling or copying", "or copy only its parameters with sklearn.base.clone")
        return _unpickle, (_core.recommender_to_bytes(self.model), self.matrix_shape, self.tuned_on)


def _unpickle(data: bytes, matrix_shape: tuple[int, ...] | None, tuned_on: int) -> Fitted:
    return Fitted(_core.recommender_from_bytes(data), matrix_shape, tuned_on)


def is_sequence(ids: Any) -> bool:
    """Tell several ids from one."""
    return hasattr(ids, "__iter__") and not isinstance(ids, str | bytes) and getattr(ids, "ndim", 1) > 0


def indices_in(users: IdTable, items: IdTable, data: Interactions) -> tuple[Codes, Codes]:
    """Return each event's user and item as indices into other tables than its own."""
    indices = users.look_up(data._user_ids)[data._users], items.look_up(data._item_ids)[data._items]
    warn_if_renumbered(users, items, data._matrix_shape)
    return indices


def warn_if_renumbered(users: IdTable, items: IdTable, shape: tuple[int, ...] | None) -> None:
    """Warn of a sparse matrix too small for a model's integer ids, as slices and ``to_csr()`` are."""
    if shape is None or users.id_map.is_text or items.id_map.is_text:
        return
    last_user = users.ids.max(initial=0)  # a rank may have none
    last_item = items.ids[: items.n_scored].max()
    if last_user >= shape[0] or last_item >= shape[1]:
        warn(
            f"The sparse matrix has shape {shape}, but the model's ids run to user {last_user} and "
            f"item {last_item}. Its row and column numbers are taken as ids, and slicing or "
            "to_csr() renumbers them; pass Interactions, or a matrix of the full shape."
        )


def to_core(data: Interactions, users: IdTable, items: IdTable) -> _core.Interactions:
    """View events from C++, with no copy. The tables are those of `id_tables_of`."""
    log = None
    if data._rows or data._has_order:
        log = data._occurrences.to_core(data._times, data._ordered, data._duplicates)
    values = data._events.values
    return _core.Interactions(
        data._users,
        data._items,
        np.empty(0) if values is None else values,
        users.id_map,
        items.id_map,
        log,
        data._are_counts and data._has_values,
    )


def id_tables_of(data: Interactions, like: tuple[IdTable, IdTable] | None = None) -> tuple[IdTable, IdTable]:
    """Index the users and the items of some events: with ``like``, by ids of those tables' types."""
    users, items = data._user_ids, data._item_ids
    if like:
        users, items = like[0].comparable(users), like[1].comparable(items)
    return IdTable(_core.IdMap(users), "user"), IdTable(_core.IdMap(items), "item")


def view_with_own_ids(users: IdTable, items: IdTable, data: Interactions) -> _core.Interactions:
    """View from C++ events that keep their own numbering, to be matched with other tables by id."""
    tables = id_tables_of(data, (users, items))
    warn_if_renumbered(users, items, data._matrix_shape)
    return to_core(data, *tables)
