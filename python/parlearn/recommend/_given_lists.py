"""Evaluating lists that were made by any means."""

from typing import Any

import narwhals as nw
import pandas as pd

from .. import _core
from .._events.conversion import as_arguments, as_held_out
from .._events.interactions import Interactions, encode_columns
from .._ranks.group import Group, allgather_local
from .._support.messages import show_some
from .._support.parameters import thread_request
from .._tables.frames import is_frame
from ._fitted import IdTypeError, id_tables_of, to_core
from ._rank_events import RankEvents

_COLUMNS = ("user", "item", "rank")


def measure_lists(
    lists: Any, train: Any, test: Any, settings: tuple[Any, ...], group: Group | None
) -> dict[str, Any]:
    """Return the figures as C++ has them. With ``group``, a rank may pass ``None`` for any of the three."""
    if not any((group.allgather if group else allgather_local)(train is not None)):
        raise ValueError(
            "A frame of lists needs train, the events that they were made from: they decide which items a "
            "user has seen, which users are cold, and the baselines."
        )
    rows, n_jobs = _as_rows(lists), thread_request(None)
    if not group:
        return _core.evaluate_lists(*_views(rows, as_held_out(train), as_held_out(test)), settings, n_jobs)
    listed, trained, tested = (RankEvents(*as_arguments(events), group) for events in (rows, train, test))
    views = _views(listed.data, trained.data, tested.data)
    figures, n_repeats = _core.evaluate_list_parts(
        group.enter_core(), *views, settings, trained.duplicates, tested.duplicates, n_jobs
    )
    tested.warn_of_repeats(n_repeats)
    return figures


def _as_rows(lists: Any) -> Interactions | None:
    """Return the lists' entries, with ranks for values, and with their repeats."""
    if lists is None:
        return None
    if not is_frame(lists):
        raise TypeError(f"Every rank must pass a frame of lists or None, not {type(lists).__name__}.")
    table = lists if isinstance(lists, pd.DataFrame) else nw.from_native(lists).lazy().collect()
    if not set(_COLUMNS) <= set(table.columns):
        raise ValueError(
            "A frame of lists needs the columns 'user', 'item' and 'rank', but this one has "
            f"{show_some(list(table.columns)) or 'none'}."
        )
    return Interactions._from_encoded(*encode_columns(*(table[name].to_numpy() for name in _COLUMNS)), None)


def _views(
    lists: Any, train: Interactions, test: Interactions
) -> tuple[_core.Interactions, _core.Interactions, _core.Interactions]:
    """View the three from C++, once their ids prove comparable."""
    for what in ("user", "item"):
        ids = {
            whose: getattr(data, f"{what}_ids")
            for whose, data in (("the lists", lists), ("train", train), ("test", test))
        }
        kinds = {
            whose: "text" if each.dtype == object else "integers" for whose, each in ids.items() if len(each)
        }
        if len(set(kinds.values())) > 1:
            found = ", ".join(f"{kind} in {whose}" for whose, kind in kinds.items())
            raise IdTypeError(f"Id type mismatch: the {what} ids are {found}.")
    first, second, third = (to_core(data, *id_tables_of(data)) for data in (lists, train, test))
    return first, second, third
