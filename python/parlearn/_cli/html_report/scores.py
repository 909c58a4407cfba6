"""The report's tables of metrics, with a row for each model and baseline."""

import math
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import pandas as pd

from ...recommend._report import METRICS

_Z_95 = 1.96
_BASELINES = {
    "popularity": "most popular",
    "recent_popularity": "recently popular",
    "mean": "mean rating",
    "biases": "user and item biases",
}


class Row(NamedTuple):
    """A model's or a baseline's figures. Undefined ones are absent."""

    name: str
    is_baseline: bool
    figures: dict[str, float]
    margins: dict[str, float]  # half of each 95% interval


class Scores(NamedTuple):
    """A table about one group of users: the best lists first."""

    users: str
    n_users: int
    rows: list[Row]

    def having(self, metric: str) -> list[Row]:
        """Return the rows in which a metric is defined."""
        return [row for row in self.rows if metric in row.figures]

    def best(self, *, is_baseline: bool) -> Row | None:
        """Return the model, or the baseline, with the best NDCG."""
        return next((row for row in self.having("ndcg") if row.is_baseline == is_baseline), None)


def of_evaluations(evaluations: Mapping[str, Mapping[str, Any]], users: str) -> Scores:
    """Tabulate what `evaluate` gave for each model, on the same events."""
    models, baselines, n_users = [], {}, 0
    for name, evaluation in evaluations.items():
        group = evaluation[users]
        n_users = group["n_ranked_users"]
        models.append(_row(name, False, group, group["standard_errors"]))
        for baseline, figures in group["baselines"].items():
            baselines[baseline] = _row(baseline, True, figures, group["baseline_standard_errors"][baseline])
    return _sorted(users, n_users, [*models, *baselines.values()])


def of_comparison(table: pd.DataFrame, models: Collection[str], users: str) -> Scores:
    """Tabulate what `compare` gave."""
    rows = [
        _row(str(name), name not in models, row, {metric: row.get(f"{metric}_se") for metric in METRICS})
        for name, row in table.to_dict("index").items()
    ]
    return _sorted(users, int(table["n_users"].iloc[0]), rows)


def _row(name: str, is_baseline: bool, figures: Mapping[Any, Any], errors: Mapping[str, Any]) -> Row:
    def defined(numbers: Mapping[str, Any], factor: float) -> dict[str, float]:
        given = {key: numbers.get(key) for key in (*METRICS, "fit_seconds")}
        return {key: factor * each for key, each in given.items() if each is not None and math.isfinite(each)}

    title = _BASELINES.get(name, name) if is_baseline else name
    return Row(title, is_baseline, defined(figures, 1), defined(errors, _Z_95))


def _sorted(users: str, n_users: int, rows: list[Row]) -> Scores:
    return Scores(users, n_users, sorted(rows, key=lambda row: -row.figures.get("ndcg", -1)))
