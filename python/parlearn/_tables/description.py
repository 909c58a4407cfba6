"""What ``verbose=True`` says of a log that was read."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from .._support.messages import show, show_some
from .events import Events
from .formats import PairTable

_NEGATIVE_COUNTS = "They are taken off their pairs' totals; a pair that ends at 0 or less is seen, not liked."
_NEGATIVE_RATINGS = (
    "A ranking model takes them for dislikes, and a rating model for ratings. "
    "If they stand for 'not rated', remove those rows."
)
_record: ContextVar[list[str] | None] = ContextVar("record", default=None)


@contextmanager
def recording(lines: list[str]) -> Iterator[None]:
    """Add to ``lines`` the description of each log that this process reads alone, verbose or not."""
    token = _record.set(lines)
    try:
        yield
    finally:
        _record.reset(token)


def record(events: Events, first: PairTable, duplicates: str | None) -> None:
    """Describe a log to `recording`, if that is in force."""
    if (lines := _record.get()) is not None:
        lines.extend(describe(events, first, duplicates))


def describe(events: Events, first: PairTable, duplicates: str | None) -> Iterator[str]:
    """Say which column took which role, and what becomes of the values. It is collective."""
    table, positions = first.table, first.roles.positions

    def describe_role(role: str) -> str:
        label, cell = events.columns[role], next(filter(None, table.sample(positions[role])), None)
        where = show(label) if isinstance(label, str) else f"column {label}"
        return f"{role} {where}" + (f" (such as {show(cell)})" if cell else "")

    yield f"Columns: {', '.join(map(describe_role, events.columns))}."
    if others := [table.label(at) for at in range(table.width) if at not in positions.values()]:
        yield f"Left out: {'' if table.names else 'column '}{show_some(others)}."
    if weights := sorted(events.kind_weights.items(), key=lambda each: each[1])[:12]:
        yield f"Weights of events: {', '.join(f'{show(kind)} {weight:g}' for kind, weight in weights)}."
    if events.values is None:
        yield "There is no value column, so every event counts as 1."
        return
    if adds_up := events.are_counts and duplicates in (None, "sum"):
        yield "The values are counts, so those of a user and an item add up."
    if count := sum(events.scan.allgather(np.count_nonzero(events.values < 0))):
        meaning = _NEGATIVE_COUNTS if adds_up else _NEGATIVE_RATINGS
        yield f"{count:,} {'value is' if count == 1 else 'values are'} below 0. {meaning}"
