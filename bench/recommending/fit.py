"""Time to reach the error of LIBMF's 12 epochs on the 10M problem."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from common.measure import Comparison, Predictor, Row, Settings, alternate, ratio_row, rmse, timed
from common.peers import LIBMF_EPOCHS, Libmf, require
from common.problems import FACTORS, plain_fit, ten_million
from common.report import DOCS, plot_errors

# The least of LIBMF's time divided by ours.
TARGETS = {"sgd": 5, "hogwild": 1.5, "nomad": 1.5, "als": 1, "ccd++": 1 / 3}
_MOST_PASSES = 64


class _Trial(NamedTuple):
    seconds: float
    error: float


def run(settings: Settings) -> list[Row]:
    """Choose each solver's passes on validation data, then time them beside LIBMF."""
    if settings.publishes:
        require("matplotlib")
    train, validation, test = ten_million(settings.scale)
    libmf = Libmf(train, FACTORS)

    def trial(fit: Callable[[int], Predictor], passes: int) -> _Trial:
        timing = timed(partial(fit, passes))
        return _Trial(timing.median, rmse(timing.result, validation))

    trials = {"LIBMF": {epochs: trial(libmf.fit, epochs) for epochs in (1, 3, 6, LIBMF_EPOCHS)}}
    peer_seconds, goal = trials["LIBMF"][LIBMF_EPOCHS]
    chosen = {}
    for solver, least in TARGETS.items():
        attempt = partial(trial, partial(plain_fit, train, solver))
        chosen[solver], trials[solver] = _fewest_passes(attempt, goal, 2 * peer_seconds / least)
        tried = ", ".join(
            f"{n}: {t.error:.4f} in {t.seconds:.1f} s" for n, t in sorted(trials[solver].items())
        )
        print(f"{solver}, to reach {goal:.4f}; {tried}", flush=True)

    fits = {solver: partial(plain_fit, train, solver, passes) for solver, passes in chosen.items()}
    timings = alternate({"LIBMF": libmf.fit, **fits}, settings.rounds)
    peer = timings["LIBMF"]
    rows = [
        Row(
            f"LIBMF, {LIBMF_EPOCHS} epochs",
            "",
            Comparison(peer=peer, note=f"test RMSE {rmse(peer.result, test):.4f}"),
        )
    ]
    for solver, passes in chosen.items():
        ours = timings[solver]
        detail = Comparison(ours, note=f"`max_iter={passes}`, test RMSE {rmse(ours.result, test):.4f}")
        row = ratio_row(f"`{solver}`: speed over LIBMF's", peer, ours, detail, least=TARGETS[solver])
        reached = trials[solver][passes].error <= goal
        rows.append(row if reached else Row(row.work, "error not reached", detail, row.target, met=False))
    if settings.publishes:
        curves = {name: [points[passes] for passes in sorted(points)] for name, points in trials.items()}
        title = "The 10M problem (generated): each point is a fit of its own"
        labels = ("Seconds for a whole fit, two threads", "Validation RMSE")
        plot_errors(curves, DOCS / "error-against-time.png", title, labels, ("LIBMF's 12 epochs", goal))
    return rows


def _fewest_passes(
    attempt: Callable[[int], _Trial], goal: float, patience: float
) -> tuple[int, dict[int, _Trial]]:
    """Double the passes until they reach the goal, then bisect. Give up after a fit of ``patience`` seconds.

    Steps are annealed over max_iter, so a longer fit's history says nothing about a shorter fit.
    """
    too_few, passes = 0, 1
    trials = {passes: attempt(passes)}
    while trials[passes].error > goal:
        if trials[passes].seconds > patience or passes >= _MOST_PASSES:
            return passes, trials
        too_few, passes = passes, 2 * passes
        trials[passes] = attempt(passes)
    while passes - too_few > 1:
        middle = (too_few + passes) // 2
        trials[middle] = attempt(middle)
        too_few, passes = (too_few, middle) if trials[middle].error <= goal else (middle, passes)
    return passes, trials
