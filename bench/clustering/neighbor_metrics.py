"""Nearest neighbours by the other built-in metrics, beside the fastest of scikit-learn's algorithms."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from common.measure import THREADS, Comparison, Row, Settings, alternate, ratio_row
from common.peers import require
from parlearn import neighbors

K = 10
SMALL_POINTS, SMALL_QUERIES = 500, 100
TRIAL_SHARE = 10  # each algorithm is tried on one query in this many
SMALL_TRIALS = 5  # one trial of a millisecond is too noisy to choose by


@dataclass(frozen=True)
class Problem:
    """Points and queries, with the estimator's options."""

    name: str
    points: Any
    queries: Any
    options: dict[str, Any]
    estimator: str = "NearestNeighbors"


def run(settings: Settings) -> list[Row]:
    """Time a fit with its queries, on a large and a small input."""
    with require("threadpoolctl").threadpool_limits(THREADS):
        large = [_compare(problem, settings.rounds, 3) for problem in _problems(settings.scale)]
        return large + [_compare(problem, 5 * settings.rounds, 1) for problem in _problems(0)]


def _problems(scale: float) -> Iterator[Problem]:
    rng = np.random.default_rng(0)

    def sizes(n_points: int, n_queries: int) -> tuple[int, int]:
        return max(int(n_points * scale), SMALL_POINTS), max(int(n_queries * scale), SMALL_QUERIES)

    def drawn(name: str, draw: Any, width: int, n_points: int, n_queries: int, **options: Any) -> Problem:
        points, queries = (draw((count, width)) for count in sizes(n_points, n_queries))
        return Problem(f"{name}, {width} features", points, queries, options)

    normal = rng.standard_normal
    yield drawn("Chebyshev", normal, 3, 200_000, 50_000, metric="chebyshev")
    yield drawn("Chebyshev", normal, 64, 20_000, 1_000, metric="chebyshev")
    yield drawn("Minkowski, p=3", normal, 3, 100_000, 20_000, p=3)
    yield drawn("Minkowski, p=1.5", normal, 3, 100_000, 20_000, p=1.5)
    yield drawn("Minkowski, p=1.5", normal, 64, 10_000, 150, p=1.5)
    yield drawn("Weighted Euclidean", normal, 64, 10_000, 300, metric_params={"w": 0.5 + rng.random(64)})
    yield drawn("Haversine", partial(rng.uniform, -1.5, 1.5), 2, 100_000, 10_000, metric="haversine")
    yield drawn("Hamming", partial(rng.integers, 0, 10), 6, 50_000, 1_000, metric="hamming")
    yield drawn("Hamming", partial(rng.integers, 0, 4), 128, 20_000, 1_000, metric="hamming")
    for width in (16, 512):
        yield drawn("Jaccard", lambda shape: rng.random(shape) < 0.3, width, 20_000, 500, metric="jaccard")
    table = rng.random((sizes(5_000, 0)[0],) * 2)
    yield Problem("Precomputed table", table, table, {"metric": "precomputed"})
    points = normal((sizes(100_000, 0)[0], 3))
    graph = neighbors.KNeighborsTransformer(n_neighbors=3 * K).fit_transform(points)
    yield Problem("Precomputed graph", graph, graph, {"metric": "precomputed"})
    yield Problem("KNeighborsTransformer, 3 features", points, points, {}, "KNeighborsTransformer")


def _search(module: Any, problem: Problem, **options: Any) -> Any:
    model = getattr(module, problem.estimator)(n_neighbors=K, **problem.options, **options)
    model.fit(problem.points)
    if hasattr(model, "transform"):
        return model.transform(problem.queries).data
    return model.kneighbors(problem.queries)[0]


def _fastest_options(peer: Any, problem: Problem, is_small: bool) -> dict[str, Any]:
    """Estimate each algorithm's time from a fit and some of the queries."""
    metric, n_queries = problem.options.get("metric", "minkowski"), problem.queries.shape[0]
    trial = problem.queries[: n_queries if is_small else min(n_queries // TRIAL_SHARE, 300)]
    costs = []
    for algorithm, metrics in list(peer.VALID_METRICS.items()) * (SMALL_TRIALS if is_small else 1):
        if metric not in metrics or (algorithm == "kd_tree" and "metric_params" in problem.options):
            continue
        options = {"algorithm": algorithm, "n_jobs": None if is_small else THREADS}
        start = time.perf_counter()
        model = peer.NearestNeighbors(n_neighbors=K, **problem.options, **options).fit(problem.points)
        fitted = time.perf_counter()
        if is_small or algorithm == "brute":
            model.kneighbors(trial)
        else:  # starting its workers would take longer than the trial
            model.set_params(n_jobs=None).kneighbors(trial[::THREADS])
        costs.append((fitted - start + (time.perf_counter() - fitted) * n_queries / trial.shape[0], options))
    return min(costs, key=lambda cost: cost[0])[1]


def _compare(problem: Problem, rounds: int, least: float) -> Row:
    peer = require("sklearn.neighbors")
    options = _fastest_options(peer, problem, least == 1)
    calls = {
        "ours": partial(_search, neighbors, problem, n_jobs=THREADS),
        "theirs": partial(_search, peer, problem, **options),
    }
    ours, theirs = alternate(dict(calls), rounds).values()
    np.testing.assert_allclose(ours.result, theirs.result, rtol=1e-9, atol=1e-12)
    sizes = f"{problem.queries.shape[0]:,} queries on {problem.points.shape[0]:,} points"
    facts = Comparison(
        ours, theirs, f"the peer uses `{options['algorithm']}`; fit included; the distances agree"
    )
    return ratio_row(f"{problem.name}, {sizes}: speed over scikit-learn's", theirs, ours, facts, least=least)
