"""The features of users, or of items, with the id of each row."""

from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from .. import _core
from .._arrays.ids import as_ids
from .._estimators.features import Names, as_features, check_names, column_names
from .._support.messages import show
from .._tables.vocabulary import EVENTS

Table = tuple[_core.Features, _core.IdMap]


def as_table(given: Any, what: str, trained_on: Names = None) -> tuple[Table | None, Names]:
    """Convert ``user_features`` or ``item_features``, and return its column names."""
    if given is None:
        return None, None
    name = f"{what}_features"
    ids, features = given if isinstance(given, tuple) and len(given) == 2 else (None, given)
    names = column_names(features)
    check_names(features, trained_on, name)
    if ids is None:
        ids = _index_of(features)
        if trained_on is None:
            _refuse_id_column(features, names, what)
    try:
        id_map = _core.IdMap(np.array(as_ids(ids, what)))
    except ValueError as error:
        raise ValueError(f"In the ids of {name}: {error}") from None
    return (as_features(features, name), id_map), names


def _index_of(features: Any) -> Any:
    """Return a frame's ids. No ids mean the row numbers, which is all that a default index says."""
    if not isinstance(features, pd.DataFrame):
        return ()
    index = features.index
    is_default = isinstance(index, pd.RangeIndex) and (index.name, index.start, index.step) == (None, 0, 1)
    return () if is_default else index


def _refuse_id_column(features: Any, names: Names, what: str) -> None:
    """Catch a frame whose ids are still a column, which would pass as a feature of the wrong rows."""
    for place, column in enumerate(names or ()):
        if column.lower() != "id" and what not in EVENTS.named_roles([column]):
            continue
        if isinstance(features, pd.DataFrame):
            values = features.iloc[:, place]
        else:
            values = pd.Series(nw.from_native(features).lazy().collect().get_column(column).to_numpy())
        if values.is_unique:
            raise ValueError(
                f"The column {show(column)} of {what}_features seems to hold the ids. Make it the index, "
                f"with set_index({show(column)}), or pass a tuple (ids, features)."
            )
