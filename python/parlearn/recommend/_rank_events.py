"""The rows that one rank passes to a collective call."""

import copy
from typing import Any

from .._events.conversion import NO_EVENTS, as_rows
from .._events.interactions import Interactions
from .._events.user_partition import agree_on_id_types
from .._ranks.group import Group
from .._support.messages import warn

_SLICING = "Row numbers are the users' ids, and slicing renumbers them"


class RankEvents:
    """A rank's rows, maybe none, once all ranks agree on the ids' types and on whether there are values."""

    def __init__(self, X: Any, y: Any, group: Group) -> None:
        is_blank = (X is None and y is None) or getattr(X, "shape", None) == (0, 0)
        data = Interactions([], []) if is_blank else copy.copy(as_rows(X, y))
        if data._are_counts and data._has_values and not isinstance(X, Interactions):
            data._merge_repeats(None)  # which floors the totals, whether or not a pair repeats
        forms = group.allgather((len(data), data._has_values, data._matrix_shape))
        self.n_rows = sum(n_rows for n_rows, _, _ in forms)
        if not self.n_rows:
            raise ValueError(NO_EVENTS)
        filled = {rank: form[1:] for rank, form in enumerate(forms) if form[0]}
        first = min(filled)
        data._has_values, data._matrix_shape = filled[first]
        for rank, (has_values, shape) in filled.items():
            if has_values != data._has_values:
                given, lacking = (rank, first) if has_values else (first, rank)
                raise ValueError(
                    f"The events of rank {given} have values, but those of rank {lacking} have none."
                )
            if shape != data._matrix_shape:
                raise ValueError(
                    f"Rank {first} has {_describe(data._matrix_shape)}, but rank {rank} has "
                    f"{_describe(shape)}. {_SLICING}; give every rank a matrix of the full shape."
                )
        agree_on_id_types(data, group)
        _agree_on_times(data, group)
        self.data = data
        policy, has_order = group.allgather((data._duplicates, data._has_order))[first]
        # Without the occurrences, the parts' means cannot be weighed against each other.
        self.duplicates = "last" if policy == "mean" and not has_order else policy

    def warn_of_repeats(self, n_repeats: int) -> None:
        """Say what became of the rows that repeat a pair, on one rank or across them."""
        if n_repeats and self.data._matrix_shape is not None:
            warn(
                f"Summed {n_repeats:,} entries that another rank's matrix stores too. {_SLICING}; "
                "if these are slices, give every rank a matrix of the full shape."
            )
        elif n_repeats and self.duplicates == "last":
            warn(
                f"Found {n_repeats:,} duplicate {'row' if n_repeats == 1 else 'rows'} in the ranks' parts; "
                "kept the last value of each pair, by time or else in the order of the ranks."
            )


def _agree_on_times(data: Interactions, group: Group) -> None:
    """Leave times and order out on every rank, unless all that have rows have the same kind."""
    if len({kind for kind in group.allgather(data._time_kind.name if len(data) else None) if kind}) > 1:
        warn("Left the times out, since the ranks' parts do not all have dates, all numbers or all an order.")
        data._times, data._ordered, data._rows = None, False, data._rows if data._are_counts else None


def _describe(shape: tuple[int, int] | None) -> str:
    return "no sparse matrix" if shape is None else f"a sparse matrix of shape {shape}"
