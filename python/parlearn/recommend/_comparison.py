"""Several recommenders, measured on the same held-out events."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.base import clone

from .. import _core
from .._events.conversion import as_interactions
from .._events.interactions import Interactions
from .._events.splits import split_events
from .._support.messages import Message, Option, show
from .._support.parameters import Seed, as_integer, as_real, draw_seed
from .._tables.frames import is_frame
from ._evaluation import Settings, as_recommender, as_settings, measure_model
from ._holdout import Split, choose_split
from ._report import LIST_METRICS, METRICS, RATING_METRICS
from ._serving import ServingMixin

Folds = Iterator[tuple[Interactions, Interactions]]


def compare(
    models: Mapping[str, Any],
    data: Any,
    *,
    k: int = 10,
    n_splits: int = 3,
    test_size: float | None = None,
    by: Split | None = None,
    users: Literal["known", "cold", "all"] = "known",
    exclude_seen: bool = True,
    min_value: float | None = None,
    random_state: Seed = 0,
    on_fit: Callable[[str, int], object] | None = None,
    on_fitted: Callable[[str, int, Any, Interactions, Interactions], object] | None = None,
) -> pd.DataFrame:
    """Train each model on several splits, and measure it beside the baselines of `evaluate`.

    Parameters
    ----------
    models : mapping of names to recommenders
        Each is cloned for each split, so it stays as it is.
    data : Interactions, data frame or sparse matrix
    k, exclude_seen, min_value
        As for `evaluate`.
    n_splits : int, default=3
        No event is held out in two of them.
    test_size : float, optional
        The share that each split holds out: 0.1, or less if the splits would take over half of the data.
    by : {"time", "last", "random"}, optional
        ``"time"`` holds out successive windows at the end of the data, and ``"last"`` each user's last events
        in turn; either trains on what came before. If omitted, it is ``"time"``, or ``"last"`` if few users
        span the cut or there is only an order, or else ``"random"``.
    users : {"known", "cold", "all"}, default="known"
        The users that the figures are about: by default those with a history, on whom models differ.
    random_state : int, Generator or RandomState, default=0
        Fixes random splits.
    on_fit : callable, optional
        Called before each fit, with the model's name and the split's number, from 0.
    on_fitted : callable, optional
        Called after each fit, with those two, the fitted model, and the split's training and test events.

    Returns
    -------
    pandas.DataFrame
        A row for each model and then for each baseline, indexed by name. The columns are the metrics, pooled
        over the splits; their standard errors, as in ``ndcg_se``; ``fit_seconds``, the mean of a fit; and
        ``n_users``. ``attrs["by"]`` is the kind of split, and ``attrs["cuts"]`` has where the windows start.
    """
    settings = as_settings(k, min_value, exclude_seen)
    _check_models(models)
    if users not in ("known", "cold", "all"):
        raise ValueError(f"users must be 'known', 'cold' or 'all', not {show(users)}.")
    n_splits = as_integer(n_splits, "n_splits")
    share = _share_of_a_split(n_splits, test_size)
    # A fit would pass over a flaw in a frame's times, and the splits would then be random.
    data = as_interactions(Interactions.from_frame(data) if is_frame(data) else data)
    if data._group:
        raise ValueError("compare runs in one process, but this is one rank's part; read it without comm.")
    by = choose_split(data, share) if by is None else by

    rows: dict[str, _Row] = defaultdict(_Row, {name: _Row() for name in models})
    cuts = []
    for split, (train, test) in enumerate(_folds(data, by, n_splits, share, random_state)):
        cuts += [test._cut] if by == "time" else []
        baselines: dict[str, _Terms] = {}
        for name, estimator in models.items():
            if on_fit:
                on_fit(name, split)
            start = time.perf_counter()
            model = as_recommender(clone(estimator).fit(train))
            rows[name].seconds.append(time.perf_counter() - start)
            if on_fitted:
                on_fitted(name, split, model, train, test)
            # The first model brings the baselines of lists, and the first model of ratings those of errors.
            lacks_some = ("mean" if model._predicts_ratings else "popularity") not in baselines
            terms = _measure(model, test, settings._replace(baselines=lacks_some), users)
            rows[name].splits.append(terms.pop("model"))
            baselines = terms | baselines
        for name, each in baselines.items():
            rows[f"{name} (baseline)" if name in models else name].splits.append(each)

    table = pd.DataFrame([row.pooled() for row in rows.values()], pd.Index(list(rows), name="model"))
    order = [*METRICS, *(f"{metric}_se" for metric in METRICS), "fit_seconds", "n_users"]
    table = table[[column for column in order if column in table]]
    table.attrs = {"by": by, "cuts": sorted(cuts)}
    return table


# One split's terms. For each metric, a frame of each user's ``sum`` and ``count``; and the coverage.
_Terms = dict[str, Any]


class _Row:
    """What the splits have shown of a model or a baseline."""

    def __init__(self) -> None:
        self.splits: list[_Terms] = []
        self.seconds: list[float] = []

    def pooled(self) -> dict[str, float]:
        """Average over all splits. A user may be in several, so standard errors are clustered by user."""
        figures = {"fit_seconds": float(np.mean(self.seconds or np.nan))}
        for metric in self.splits[0]:
            terms = [split[metric] for split in self.splits]
            if metric == "coverage":
                figures[metric] = pd.Series(terms).mean()
                continue
            totals = pd.concat(terms).groupby(level=0).sum()
            sums, counts = (totals[column].to_numpy(np.float64) for column in ("sum", "count"))
            figures[metric], figures[f"{metric}_se"] = _core.mean_over_users(sums, counts, metric == "rmse")
            figures["n_users"] = len(totals)
        return figures


def _measure(model: ServingMixin, test: Interactions, settings: Settings, users: str) -> dict[str, _Terms]:
    """Return the terms of the model, and of any baselines."""
    figures = measure_model(model, test, settings, by_user=True)
    ranked, lists, errors = figures["by_user"]
    rows: dict[str, _Terms] = defaultdict(dict)

    def add(row: str, metric: str, ids: Any, sums: Any, counts: Any, is_cold: Any) -> None:
        terms = pd.DataFrame({"sum": sums, "count": counts}, ids)
        rows[row][metric] = terms[(terms["count"] > 0) & ((users == "all") | (is_cold == (users == "cold")))]

    for row, each in errors.items():
        for metric, sums in zip(RATING_METRICS, ("squared", "absolute"), strict=True):
            add(row, metric, test.user_ids[: len(each[sums])], each[sums], each["count"], each["is_cold"])
    for row, each in lists.items():
        for metric in LIST_METRICS:
            add(row, metric, test.user_ids[ranked], each[metric], 1.0, each["is_cold"])
        rows[row]["coverage"] = figures[users]["means"][row]["coverage"]
    return dict(rows)


def _folds(data: Interactions, by: Split, n_splits: int, share: float, random_state: Seed) -> Folds:
    """Return each split's training and test events: with times or an order, the latest split first."""
    if by not in ("time", "last", "random"):
        raise ValueError(f"by must be 'time', 'last' or 'random', not {show(by)}.")
    size = max(1, int(share * (len(data) if by == "random" else data._n_occurrences)))
    if by == "random":
        if len(data) <= n_splits * size:
            raise ValueError(f"{len(data):,} events are too few for {n_splits:,} splits.")
        folds = np.random.default_rng(draw_seed(random_state)).permutation(len(data)) // size
        yield from (split_events(data, folds == fold) for fold in range(n_splits))
        return
    for split in range(n_splits):
        try:
            data, test = data.split(size, by=by)
        except ValueError:
            if not split:
                raise
            lacking = f"Too few events are at different times for {n_splits:,} splits; pass "
            raise ValueError(Message(lacking, Option("n_splits", split), ".")) from None
        yield data, test


def _share_of_a_split(n_splits: int, test_size: float | None) -> float:
    share = min(0.1, 0.5 / n_splits) if test_size is None else as_real(test_size, "test_size")
    if not 0 < share * n_splits < 1:
        limit = (
            f" must be a share above 0, and below 1/{n_splits} to leave something to train on, not {share:g}."
        )
        raise ValueError(Message(Option.bare("test_size"), limit))
    return share


def _check_models(models: Any) -> None:
    if not isinstance(models, Mapping) or not models:
        raise TypeError("models must map names to recommenders, as in {'als': ImplicitALS()}.")
    for name, model in models.items():
        if isinstance(model, type) or not (isinstance(model, ServingMixin)):
            raise TypeError(f"models[{name!r}] must be one of parlearn's recommenders, not {show(model)}.")
