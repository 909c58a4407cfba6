"""Scoring a recommender, or anybody's lists, on held-out events."""

from typing import Any, NamedTuple

from .. import _core
from .._events.conversion import as_arguments, as_held_out
from .._ranks.group import Group, allgather_local, group_of
from .._support.messages import warn
from .._support.parameters import as_flag, as_integer, as_real, thread_request
from .._tables.frames import is_frame
from ._given_lists import measure_lists
from ._rank_events import RankEvents
from ._report import Evaluation
from ._serving import ServingMixin


class Settings(NamedTuple):
    """The fields of C++'s ``EvaluateOptions``, in order."""

    k: int
    min_value: float | None
    exclude_seen: bool
    baselines: bool = True


def evaluate(
    model: Any,
    test: Any,
    k: int = 10,
    *,
    exclude_seen: bool = True,
    train: Any = None,
    min_value: float | None = None,
    comm: Any = None,
) -> Evaluation:
    """Measure a model, or anybody's lists, on held-out events, beside simple baselines.

    All items are ranked, and a relevant item loses every tie. Ranking metrics are means over the users with a
    relevant test item; a model's cold users are judged on the popular items.

    Parameters
    ----------
    model : recommender or data frame
        A fitted model, whose ``n_jobs`` sets the threads. Or lists, in the columns ``user``, ``item`` and
        ``rank``, where the lowest rank is best.
    test : Interactions, data frame, sparse matrix or a tuple ``(X, y)``
        Events that the model was not trained on.
    k : int, default=10
        The length of the lists.
    exclude_seen : bool, default=True
        Lists leave out each user's training items, and a test pair that is a training pair is not
        relevant. False ranks those items too, and counts such repeats.
    train : like ``test``, optional
        For lists only: the events that they were made from.
    min_value : float, optional
        An item is relevant if its value is at least this. If omitted, if it is above 0.
    comm : mpi4py communicator, optional
        Each rank passes any part of the events, or ``None``, and all get the figures of the whole.

    Returns
    -------
    mapping
        It prints as a table, and has these keys:

        - ``rmse``, ``mae``: for models that predict ratings.
        - ``precision`` (hits over ``k``), ``recall`` (over all relevant items, unknown ones too), ``ndcg``
          (binary gains), ``map`` (over the lesser of ``k`` and the relevant items), ``hit_rate``, ``mrr``,
          and ``coverage`` (the share of items on some list).
        - ``standard_errors``: of each metric but ``coverage``, over users.
        - ``baselines``: the metrics of ``"popularity"``; with times, of ``"recent_popularity"``; for ratings,
          of ``"mean"`` and ``"biases"``. ``baseline_standard_errors`` has theirs.
        - ``n_ranked_users``, and ``unlisted_users``, those of them that the given lists lack.
        - ``known``, ``cold``: all of the above, for the users with a history and for those without.
        - ``recent_window``: the ``start`` and ``end`` of what ``"recent_popularity"`` counts, or ``None``.
        - ``k``, ``exclude_seen``, ``n_events``, ``unknown_users``, ``unknown_items``, and ``seen_pairs``, the
          test pairs that are training pairs too.
    """
    if comm is None:
        return _evaluate(model, test, train, as_settings(k, min_value, exclude_seen), None)
    group = group_of(comm)
    with group.collective_scope("evaluate"), group.merging_warnings():
        return _evaluate(model, test, train, as_settings(k, min_value, exclude_seen), group)


def as_settings(k: Any, min_value: Any, exclude_seen: Any) -> Settings:
    """Convert the arguments that all evaluations take."""
    threshold = None if min_value is None else as_real(min_value, "min_value")
    return Settings(as_integer(k, "k"), threshold, as_flag(exclude_seen, "exclude_seen"))


def _evaluate(model: Any, test: Any, train: Any, settings: Settings, group: Group | None) -> Evaluation:
    if any((group.allgather if group else allgather_local)(is_frame(model))):
        figures = measure_lists(model, train, test, settings, group)
    else:
        model = as_recommender(model)
        if train is not None:
            raise ValueError("train is only for a frame of lists; a model holds its own training events.")
        figures = measure_model(model, test, settings, group)
    warn_of_training_pairs(figures, settings)
    return Evaluation(figures, settings.k, settings.exclude_seen)


def measure_model(
    model: ServingMixin, test: Any, settings: Settings, group: Group | None = None, by_user: bool = False
) -> dict[str, Any]:
    """Return the figures as C++ has them, and whether the test data has times or an order."""
    fitted, n_jobs = model._served, thread_request(model.n_jobs)
    if group:
        part = RankEvents(*as_arguments(test), group)
        model._check_values(part.data, "test")
        events = fitted.view_for_lookup(part.data)
        figures, n_repeats = _core.evaluate_parts(
            group.enter_core(), fitted.model, events, settings, part.duplicates, n_jobs
        )
        part.warn_of_repeats(n_repeats)
        return figures | {"has_order": any(group.allgather(part.data._has_order))}
    fitted.require_all_shards(
        "ranking its users", "or call evaluate(model, test_part, comm=comm) on every rank"
    )
    data = as_held_out(test)
    model._check_values(data, "test")
    figures = _core.evaluate(fitted.model, fitted.view_for_lookup(data), settings, by_user, n_jobs)
    return figures | {"has_order": data._has_order}


def warn_of_training_pairs(figures: dict[str, Any], settings: Settings) -> None:
    """Point out test data that the model has seen. Some repeats are normal after a split by time."""
    n_seen, n_events = figures["seen_pairs"], figures["n_events"]
    overlap = f"{n_seen:,} of {n_events:,} test pairs are training pairs too"
    has_ratings = "rmse" in figures["all"]["means"]["model"]
    if n_seen in (n_events, figures["n_training_pairs"]):
        harm = "They flatter every figure"
        if settings.exclude_seen:
            harm = "They flatter the rating errors, and no" if has_ratings else "No"
            harm += " list can hold them"
        warn(f"{overlap}, so the test data may have been trained on. {harm}.")
    elif n_seen and has_ratings and not figures["has_order"]:
        warn(f"{overlap}. They flatter the rating errors; Interactions.split keeps the two apart.")


def as_recommender(model: Any) -> ServingMixin:
    """Refuse an estimator that has no lists."""
    if not isinstance(model, ServingMixin):
        raise TypeError(f"model must be one of parlearn's recommenders, not {type(model).__name__}.")
    return model
