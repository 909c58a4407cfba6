"""The features of users, or of items, with the id of each row."""

from typing import Any

import numpy as np
import pandas as pd

from .. import _core
from .._tables.columns import named_roles
from .._tables.ids import as_ids
from .._tables.messages import show
from ._features import Names, as_features, check_names, column_names

Table = tuple[_core.Features, _core.IdMap]


def as_table(given: Any, what: str, trained_on: Names = None) -> tuple[Table | None, Names]:
    """Convert ``user_features`` or ``item_features``, and give its column names."""
    if given is None:
        return None, None
    name = f"{what}_features"
    ids, features = given if isinstance(given, tuple) and len(given) == 2 else (None, given)
    names = column_names(features)
    check_names(features, trained_on, name)
    if ids is None:
        ids = features.index if isinstance(features, pd.DataFrame) else ()
        if what not in named_roles([str(getattr(ids, "name", ""))]):
            _refuse_id_column(names, what, name)
    try:
        id_map = _core.IdMap(np.array(as_ids(ids, what)))
    except ValueError as error:
        raise ValueError(f"In the ids of {name}: {error}") from None
    return (as_features(features, name), id_map), names


def _refuse_id_column(names: Names, what: str, name: str) -> None:
    """Catch a frame whose ids are still a column, which would pass as a feature of the wrong rows."""
    for column in names or ():
        if column.lower() == "id" or (
            column.lower().endswith(("id", what)) and what in named_roles([column])
        ):
            raise ValueError(
                f"The column {show(column)} of {name} seems to hold the ids. Make it the index, with "
                f"set_index({show(column)}), or pass a tuple (ids, features)."
            )
