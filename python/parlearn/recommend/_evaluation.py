"""Scoring a recommender on held-out events."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from .. import _core
from .._group import Group, group_of
from .._parameters import as_integer, as_real, thread_request
from .._tables.event_input import as_arguments, as_held_out
from .._tables.messages import warn
from ._base import BaseRecommender
from ._parts import Part

_RATING_METRICS = ("rmse", "mae")


class Evaluation(Mapping[str, Any]):
    """The result of `evaluate`: a read-only mapping that prints as a table."""

    def __init__(
        self, metrics: dict[str, float], counts: dict[str, int], baselines: dict[str, dict[str, float]]
    ) -> None:
        self._rows = {"model": metrics, **baselines}
        self._entries: dict[str, Any] = {**metrics, **counts, "baselines": baselines}

    def __getitem__(self, key: str) -> Any:
        return copy.deepcopy(self._entries[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        columns = [["", *self._rows]]
        for metric in self._rows["model"]:
            title = metric if metric in _RATING_METRICS else f"{metric}@{self['k']}"
            columns.append([title, *(_cell(row.get(metric)) for row in self._rows.values())])
        widths = [max(map(len, column)) for column in columns]
        lines = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
            for name, *cells in zip(*columns, strict=True)
        ]
        counts = (
            f"test events: {self['n_events']:,}; ranked users: {self['n_ranked_users']:,}; "
            f"unknown users: {self['unknown_users']:,}; unknown items: {self['unknown_items']:,}"
        )
        seen = f"; training pairs: {self['seen_pairs']:,}" if self["seen_pairs"] else ""
        return "\n".join([*lines, counts + seen])


def evaluate(
    model: Any, test: Any, k: int = 10, *, min_value: float | None = None, comm: Any = None
) -> Evaluation:
    """Measure a model on held-out events, beside simple baselines.

    All items are ranked, less the user's training items, and a relevant item loses every tie. Ranking metrics
    are means over the users with a relevant test item; an unknown user is judged on the popular items.

    Parameters
    ----------
    model : recommender
        Fitted. Its ``n_jobs`` sets the threads.
    test : Interactions, data frame, sparse matrix or a tuple ``(X, y)``
        Events that the model was not trained on.
    k : int, default=10
        The length of the lists.
    min_value : float, optional
        An item is relevant if its value is at least this. Left out, if it is above 0.
    comm : mpi4py communicator, optional
        Each rank passes any part of the events, or ``None``, and all get the figures of the whole.

    Returns
    -------
    mapping
        It prints as a table, and has these keys:

        - ``rmse``, ``mae``: for models that predict ratings.
        - ``precision`` (hits over ``k``), ``recall`` (over all relevant items, unknown ones too), ``ndcg``
          (binary gains), ``map`` (over the lesser of ``k`` and the relevant items), and ``coverage`` (the
          share of items on some list).
        - ``k``, ``n_events``, ``n_ranked_users``, ``unknown_users``, ``unknown_items``, and ``seen_pairs``,
          the test pairs that are training pairs too.
        - ``baselines``: the metrics of ``"popularity"`` and, for ratings, of ``"mean"`` and ``"biases"``.
    """
    if comm is None:
        return _evaluate(as_recommender(model), test, k, min_value, None)
    group = group_of(comm)
    with group.together("evaluate"), group.warning_once():
        return _evaluate(as_recommender(model), test, k, min_value, group)


def _evaluate(
    model: BaseRecommender, test: Any, k: int, min_value: float | None, group: Group | None
) -> Evaluation:
    fitted, n_jobs = model._fitted, thread_request(model.n_jobs)
    k = as_integer(k, "k")
    threshold = None if min_value is None else as_real(min_value, "min_value")
    if group:
        part = Part(*as_arguments(test), group)
        model._check_values(part.data, "test")
        events = fitted.view_foreign(part.data)
        figures, n_repeats = _core.evaluate_parts(
            group.enter_core(), fitted.model, events, k, threshold, part.duplicates, n_jobs
        )
        part.warn_of_repeats(n_repeats)
    else:
        fitted.require_whole(
            "ranking its users", "or call evaluate(model, test_part, comm=comm) on every rank"
        )
        data = as_held_out(test)
        model._check_values(data, "test")
        figures = _core.evaluate(fitted.model, fitted.view_foreign(data), k, threshold, n_jobs)
    result = Evaluation(*figures)
    if result["seen_pairs"]:
        harm = "They flatter the rating errors, and no" if model._predicts_ratings else "No"
        warn(
            f"{result['seen_pairs']:,} of {result['n_events']:,} test pairs are training pairs too. "
            f"{harm} list can hold them; Interactions.split keeps the two apart."
        )
    return result


def as_recommender(model: Any) -> BaseRecommender:
    """Give a recommender, or the one through which another estimator serves its lists."""
    if hasattr(model, "_as_recommender"):
        model = model._as_recommender()
    if not isinstance(model, BaseRecommender):
        raise TypeError(f"model must be one of parlearn's recommenders, not {type(model).__name__}.")
    return model


def _cell(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.4f}" if value == 0 or 1e-4 <= value < 1e6 else f"{value:.3e}"
