"""What a model file notes about the files that it learned from, so that later commands read theirs alike."""

import hashlib
import os
from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import _core
from .._arrays.occurrences import as_ticks
from .._estimators.annotations import read_mapping
from ..recommend import Interactions
from ..recommend._base import BaseRecommender
from ..recommend._fitted import Fitted

# The flags that say what a log means, and not merely how a file is written.
_SEMANTIC_FLAGS = (
    *(f"{role}_column" for role in ("user", "item", "value", "time", "event")),
    *("event_weight", "ordered", "duplicates", "date_order"),
)
_MAX_DIGESTS = 1000


class Sources:
    """The reader's flags, and a digest of the events of each of the latest files."""

    def __init__(self, model_path: str | None = None) -> None:
        notes: dict[str, Any] = {}
        if model_path is not None:
            notes = read_mapping(_core.ModelFile(os.path.expanduser(model_path)), model_path, "sources")
        self._flags, self._digests = notes.get("flags", {}), notes.get("digests", [])
        if not isinstance(self._flags, dict) or not isinstance(self._digests, list):
            raise _core.ModelFileError(f"{model_path} is damaged: its notes on its sources are malformed")

    def apply_saved_flags(self, args: Namespace) -> None:
        """Fill in the reader's flags that were left out."""
        for name in self._flags.keys() & _SEMANTIC_FLAGS:
            if getattr(args, name) is None or (name == "ordered" and not args.ordered):
                setattr(args, name, self._flags[name])

    def record_flags(self, args: Namespace) -> None:
        """Note the reader's flags."""
        self._flags = {
            name: getattr(args, name) for name in _SEMANTIC_FLAGS if getattr(args, name) is not None
        }

    def add(self, data: Interactions) -> bool:
        """Note a file's events. Tell whether no earlier file had just these."""
        digest = hashlib.sha256()
        rows = data._occurrences
        for ids in (data._user_ids, data._item_ids):
            digest.update(repr(ids.tolist()).encode())
        for column in (rows.users, rows.items, rows.values, data._times):
            if column is not None:
                digest.update(np.ascontiguousarray(column).view(np.uint8).data)
        text = digest.hexdigest()[:32]
        if text in self._digests:
            return False
        self._digests = [*self._digests, text][-_MAX_DIGESTS:]
        return True

    def save(self, model: BaseRecommender, path: str, events: bool = True) -> None:
        """Save a model with these notes."""
        model._save(path, events, sources={"flags": self._flags, "digests": self._digests if events else []})


def known_rows(fitted: Fitted, data: Interactions) -> NDArray[np.bool_]:
    """Mark the rows whose user, item, time and value the model has already. Without times, there are none."""
    rows = data._occurrences
    timeline = fitted.model.timeline() if data._times is not None else None
    if timeline is None or data._times is None or fitted.model.time_kind != data._time_kind:
        return np.zeros(len(rows.users), bool)
    ticks, per_second = as_ticks(data._times)
    new_times = ticks / float(per_second)
    offsets, items, times, values = timeline
    places = np.flatnonzero(np.isin(times, new_times))
    held = (
        np.searchsorted(offsets, places, side="right") - 1,
        items[places],
        times[places],
        values[places] if len(values) else np.ones(len(places)),
    )
    new = (
        fitted.users.look_up(data._user_ids)[rows.users],
        fitted.items.look_up(data._item_ids)[rows.items],
        new_times,
        np.ones(len(new_times)) if rows.values is None else rows.values.astype(np.float32),
    )
    return np.asarray(_numbered(new).isin(_numbered(held)))


def _numbered(columns: tuple[NDArray[Any], ...]) -> Any:
    """Index rows by their cells and their place among equal rows, so that each matches at most one other."""
    frame = pd.DataFrame(np.column_stack(columns))
    return pd.MultiIndex.from_frame(frame.assign(place=frame.groupby(list(frame.columns)).cumcount()))
