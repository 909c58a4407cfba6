"""What `evaluate` returns, and how it prints."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from .._tables.times import as_epoch_date

RATING_METRICS = ("rmse", "mae")
LIST_METRICS = ("precision", "recall", "ndcg", "map", "hit_rate", "mrr")  # means over users, unlike coverage
METRICS = (*RATING_METRICS, "precision", "recall", "ndcg", "map", "coverage", "hit_rate", "mrr")


class Evaluation(Mapping[str, Any]):
    """The result of `evaluate`: a read-only mapping that prints as a table."""

    def __init__(self, figures: dict[str, Any], k: int, exclude_seen: bool) -> None:
        counts = ("n_events", "unknown_users", "unknown_items", "seen_pairs")
        self._entries: dict[str, Any] = {
            **_group_entries(figures["all"]),
            "known": _group_entries(figures["known"]),
            "cold": _group_entries(figures["cold"]),
            "k": k,
            "exclude_seen": exclude_seen,
            **{name: figures[name] for name in counts},
            "recent_window": _window_entry(figures["recent_window"]),
        }

    def __getitem__(self, key: str) -> Any:
        return copy.deepcopy(self._entries[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mapping) and _are_equal(self._entries, other)

    def __repr__(self) -> str:
        n_known, n_cold = (self._entries[users]["n_ranked_users"] for users in ("known", "cold"))
        if n_known and n_cold:
            groups = {"known": self["known"], "cold": self["cold"], "all": self._entries}
            tables = [
                self._table(group, f"{users} users: {group['n_ranked_users']:,}") + "\n"
                for users, group in groups.items()
            ]
        else:
            tables = [self._table(self._entries, f"cold users: {n_cold:,}" if n_cold else "")]
        return "\n".join([*tables, *self._footnotes()])

    def _table(self, group: dict[str, Any], title: str) -> str:
        rows = {"model": group, **group["baselines"], "model's std. error": group["standard_errors"]}
        metrics = [metric for metric in METRICS if metric in group]
        header = [title, *(metric_title(metric, self["k"]) for metric in metrics)]
        cells = [
            [name, *(format_figure(row.get(metric)) for metric in metrics)] for name, row in rows.items()
        ]
        return format_table([header, *cells])

    def _footnotes(self) -> Iterator[str]:
        if window := self["recent_window"]:
            start, end = map(format_time, window.values())
            yield f"recent_popularity counts from {start} to {end}"
        counts = (
            f"test events: {self['n_events']:,}; ranked users: {self['n_ranked_users']:,}; "
            f"unknown users: {self['unknown_users']:,}; unknown items: {self['unknown_items']:,}"
        )
        if self["seen_pairs"]:
            counts += f"; training pairs: {self['seen_pairs']:,}"
            counts += ", not relevant" if self["exclude_seen"] else ", counted"
        if self["unlisted_users"]:
            counts += f"; users with no list: {self['unlisted_users']:,}"
        yield counts


def metric_title(metric: str, k: int) -> str:
    """Name a column, as in ``ndcg@10``."""
    return metric if metric in RATING_METRICS else f"{metric}@{k}"


def format_figure(value: float | None) -> str:
    """Write a metric, or a dash for one that does not apply."""
    if value is None:
        return "-"
    return f"{value:.4f}" if value == 0 or 1e-4 <= value < 1e6 else f"{value:.3e}"


def format_time(time: Any) -> str:
    """Write a number, or a date to the second. Seconds since 1970 and their like are dates."""
    time = as_epoch_date(time)
    if isinstance(time, int | float):
        return f"{time:.19g}" if time == int(time) else str(time)
    return str(time.floor("s")).removesuffix(" 00:00:00")


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Align the first column to the left, and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for name, *cells in rows
    )


def _group_entries(group: dict[str, Any]) -> dict[str, Any]:
    means, errors = dict(group["means"]), dict(group["standard_errors"])
    return {
        **means.pop("model"),
        "standard_errors": errors.pop("model"),
        "baselines": means,
        "baseline_standard_errors": errors,
        "n_ranked_users": group["n_ranked_users"],
        "unlisted_users": group["unlisted_users"],
    }


def _window_entry(window: tuple[float, float, bool] | None) -> dict[str, Any] | None:
    if window is None:
        return None
    *ends, are_dates = window
    start, end = (pd.Timestamp(round(time * 1e6), unit="us") if are_dates else time for time in ends)
    return {"start": start, "end": end}


def _are_equal(left: Any, right: Any) -> bool:
    """Compare as dicts do, except that undefined figures are equal."""
    if isinstance(left, Mapping) and isinstance(right, Mapping):
        return left.keys() == right.keys() and all(_are_equal(left[key], right[key]) for key in left)
    return bool(left == right or (left != left and right != right))
