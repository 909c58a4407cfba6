"""Every method of every estimator on shapes drawn from a seed, beside the fastest peer at equal quality."""

import copy
import re
import statistics
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone

from common.measure import THREADS, Comparison, Row, Settings, Timing
from common.peers import require
from library.sweep_data import HELD_OUT_ROWS, Problem, generate, log_uniform
from library.sweep_peers import peers
from library.sweep_tasks import TASKS, Task

# For each group of calls: the least median speed, and the least speed of any call.
TARGETS = {"Fits": (4.0, 1.0), "Batches": (2.0, 0.9), "Single rows": (1.0, 1.0)}
_DEFAULT_DRAWS = 3 * len(TASKS)
_DEFAULT_SECONDS = 190  # after which a default run starts no further draw
_REPEAT_SECONDS = {"Fits": 0.4, "Batches": 0.03, "Single rows": 0.03}  # a call that has had this long is done
_LEAST_SECONDS = 0.002  # a quicker call is timed in a loop
_METHODS = (
    *("predict", "predict_proba", "predict_log_proba", "decision_function", "score", "score_samples"),
    *("transform", "inverse_transform", "partial_fit"),
    *("kneighbors", "kneighbors_graph", "radius_neighbors", "radius_neighbors_graph"),
)

Key = tuple[str, str]  # a group of calls, and a method


@dataclass
class Contender:
    """One library's model, its times, and the loss of its fit."""

    name: str
    model: Any
    timings: dict[Key, Timing] = field(default_factory=lambda: defaultdict(Timing))
    loss: float = np.inf


@dataclass(frozen=True)
class Result:
    """One method beside its peer. ``excess`` is our loss over the best peer's, if beyond the tolerance."""

    group: str
    work: str
    speed: float
    detail: Comparison
    excess: float = 0


def run(settings: Settings) -> list[Row]:
    """Print each draw's worst call as it ends, and return the distribution and the cases that we lose."""
    results: list[Result] = []
    start, count = time.perf_counter(), 0
    for number, task, problem, rng in _draws(settings):
        trial = Trial(task, problem, rng)
        found = [replace(each, work=f"Draw {number}: {each.work}") for each in trial.results(settings.rounds)]
        worst = min(found, key=lambda result: result.speed)
        print(f"{found[0].speed:6.2f}x {found[0].work}; worst {worst.speed:.2f}x", flush=True)
        results += found
        count += 1
        if settings.draws is None and time.perf_counter() - start > _DEFAULT_SECONDS:
            break
    return [*_distribution(results, f"{count} draws from seed {settings.seed}"), *_worst(results)]


def _draws(settings: Settings) -> Iterator[tuple[int, Task, Problem, np.random.Generator]]:
    """Take the estimators in turn. A draw depends on the seed and its number alone."""
    for number in range(settings.draws or _DEFAULT_DRAWS):
        task, rng = TASKS[number % len(TASKS)], np.random.default_rng([settings.seed, number])
        shape = task.draw(rng, settings.scale)
        if re.search(settings.match, f"Draw {number}: {task.name}, {shape}", re.IGNORECASE):
            yield number, task, generate(shape, task.target, rng, nonnegative=task.name == "NMF"), rng


class Trial:
    """The contenders on one problem."""

    def __init__(
        self, task: Task, problem: Problem, rng: np.random.Generator, methods: Sequence[str] = _METHODS
    ) -> None:
        self._task, self._problem, self._methods = task, problem, methods
        self._searches = task.k_option == "n_neighbors"
        self._queries = problem.X_test[: log_uniform(rng, 10, HELD_OUT_ROWS)]
        options = task.options(problem)
        model = getattr(import_module(f"parlearn.{task.path.split('.')[0]}"), task.name)(**options)
        self._ours = Contender("parlearn", model)
        self._peers = [Contender(*entry) for entry in peers(task.path, options, problem.shape).items()]
        for each in (self._ours, *self._peers):
            if isinstance(each.model, BaseEstimator):
                shared = {"random_state": 0, "n_jobs": THREADS}
                # scikit-learn's linear models would start processes, which cost more than they gain here.
                if each.name.startswith("scikit-learn") and task.target:
                    del shared["n_jobs"]
                known = each.model.get_params()
                each.model.set_params(**{name: value for name, value in shared.items() if name in known})

    def results(self, rounds: int) -> list[Result]:
        """Time the contenders in turn, and compare each of our calls with the fastest peer's."""
        with require("threadpoolctl").threadpool_limits(THREADS), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # some peers stop unconverged
            for _ in range(rounds):
                for contender in (self._ours, *self._peers):
                    self._take_turn(contender)
            found = [self._compare_fits()]
        for key in list(self._ours.timings)[1:]:
            if able := [peer for peer in self._peers if key in peer.timings]:
                found.append(self._compare(key, min(able, key=lambda peer: peer.timings[key].median)))
        return found

    def _take_turn(self, contender: Contender) -> None:
        _wait_for_idle_threads()
        is_first = not contender.timings
        output = _measure(contender, ("Fits", "fit"), partial(self._fit, contender.model))
        # scikit-learn's solvers share their other methods.
        if "`" not in contender.name:
            for key, call in self._calls(contender.model):
                _measure(contender, key, call)
        if is_first:
            contender.loss = self._task.loss(contender.model, output, self._problem)

    def _fit(self, model: Any) -> Any:
        """Fit. A search answers its first queries too, since a library may index sooner or later."""
        X, y = self._problem.X, self._problem.y
        if self._task.name == "NMF":
            return model.fit_transform(X)
        model.fit(X, y)
        return model.kneighbors(self._queries) if self._searches else None

    def _calls(self, model: Any) -> Iterator[tuple[Key, Callable[[], object]]]:
        problem = self._problem
        batch = (self._queries, problem.y_test) if self._searches else (problem.X, problem.y)
        groups = {"Batches": batch}
        if isinstance(model, BaseEstimator):  # the others check no input, which is most of a row's time
            groups["Single rows"] = problem.X_test[:1], problem.y_test
        for group, (X, y) in groups.items():
            for method in self._methods:
                if hasattr(model, method) and (call := self._call(model, method, X, y[: X.shape[0]])):
                    yield (group, method), call

    def _call(self, model: Any, method: str, X: Any, y: Any) -> Callable[[], object] | None:
        shape = self._problem.shape
        if method in ("score_samples", "score") and self._task.name == "PCA" and shape.cols > 1000:
            return None  # scikit-learn inverts a square as wide as the data
        if method == "score":
            return partial(model.score, X, y) if X.shape[0] > 1 else None
        if method == "inverse_transform":
            codes = np.ones((min(X.shape[0], 10**7 // shape.cols), shape.k), shape.dtype)
            return partial(model.inverse_transform, codes)
        if method == "partial_fit":
            return partial(copy.deepcopy(model).partial_fit, X[:1024])
        if method.startswith("radius"):
            radius = float(np.median(self._ours.model.kneighbors(X[:10])[0][:, -1]))
            return partial(getattr(model, method), X, 1.001 * radius)
        return partial(getattr(model, method), X)

    def _compare_fits(self) -> Result:
        key, ours, slack = ("Fits", "fit"), self._ours, 1 + self._task.tolerance

        def choose() -> Contender:
            goal = slack * max(ours.loss, min(peer.loss for peer in self._peers))
            equals = [peer for peer in self._peers if peer.loss <= goal]
            return min(equals, key=lambda peer: peer.timings[key].median)

        peer = choose()
        stops_early = peer.loss > slack * ours.loss and getattr(peer.model, "max_iter", None)
        if stops_early and peer.timings[key].median < ours.timings[key].median:
            longer = clone(peer.model).set_params(max_iter=10 * peer.model.max_iter, tol=peer.model.tol / 100)
            self._peers.append(Contender(f"{peer.name} with a lower `tol`", longer))
            self._take_turn(self._peers[-1])
            peer = choose()
        excess = ours.loss / min(peer.loss for peer in self._peers) - 1
        if excess > self._task.tolerance:
            return self._compare(key, peer, f"our loss is {excess:.1%} above the best peer's", excess)
        if peer.loss > slack * ours.loss:
            return self._compare(key, peer, f"the peer's loss is {peer.loss / ours.loss - 1:.1%} higher")
        return self._compare(key, peer)

    def _compare(self, key: Key, peer: Contender, note: str = "", excess: float = 0) -> Result:
        group, method = key
        ours, theirs = self._ours.timings[key], peer.timings[key]
        rows = " of one row" if group == "Single rows" else ""
        if self._searches and not rows:
            rows = f" with {self._queries.shape[0]} queries"
        work = f"`{self._task.name}.{method}`{rows}, {self._problem.shape}"
        detail = Comparison(ours, f"{theirs}, {peer.name}", note)
        return Result(group, work, theirs.median / ours.median, detail, excess)


def _measure(contender: Contender, key: Key, call: Callable[[], object]) -> object:
    """Add one time for a call, unless it has had long enough already."""
    seconds = contender.timings[key].seconds
    if sum(seconds) > _REPEAT_SECONDS[key[0]]:
        return None
    start, count = time.perf_counter(), 0
    while True:
        output = call()
        count += 1
        if (elapsed := time.perf_counter() - start) > _LEAST_SECONDS:
            seconds.append(elapsed / count)
            return output


def _wait_for_idle_threads() -> None:
    """Let the last library's threads stop spinning, or they would take cores from the next."""
    for _ in range(40):
        before = time.process_time()
        time.sleep(0.005)
        if time.process_time() - before < 0.001:
            return


def _distribution(results: list[Result], source: str) -> Iterator[Row]:
    for group, (least_median, least) in TARGETS.items():
        if not (speeds := [result.speed for result in results if result.group == group]):
            continue
        median = statistics.median(speeds)
        spread = ", ".join(f"{speed:.2f}x" for speed in np.quantile(speeds, [0, 0.1, 0.25, 0.75, 0.9, 1]))
        yield Row(
            f"**{group}**: median speed over the fastest peer's, in {source}",
            f"{median:.2f}x",
            f"{sum(speed < 1 for speed in speeds)} of {len(speeds)} are under 1x; "
            f"percentiles 0, 10, 25, 75, 90 and 100: {spread}",
            f"at least {least_median:g}x, and none under {least:g}x",
            median >= least_median and min(speeds) >= least,
        )


def _worst(results: list[Result]) -> Iterator[Row]:
    """List every fit that is slower or worse, and the slowest other method of each draw and group."""
    seen = set()
    for result in sorted(results, key=lambda result: result.speed):
        key = result.work.split(":")[0], result.group
        if (result.speed < 1 or result.excess) and key not in seen:
            seen.add(key)
            yield Row(result.work, f"{result.speed:.2f}x", result.detail)
