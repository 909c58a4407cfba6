"""Two ranks of one thread, against one process of one thread."""

import re
from dataclasses import replace

from clustering.kmeans_problems import BLOBS
from common.measure import Comparison, Row, Settings, ratio_row
from common.problems import TEN_MILLION, scaled
from many_machines.jobs import PASSES, SOLVER_NAMES, on_loopback, run_job, take_turns, timing_of

LEAST_SPEEDUP = 1.6
_OTHERS_PASSES = 2
_LLOYD_ITERATIONS = 20


def run(settings: Settings) -> list[Row]:
    """Hold DSGD and NOMAD to the target, and time the others once."""
    shape = scaled(TEN_MILLION, settings.scale)
    rows = []
    fits = take_turns(settings, [(1, 1), (2, 1), (1, 2)], shape, ["sgd", "nomad"], PASSES)
    for solver, layouts in fits.items():
        one, ranks, threads = map(timing_of, layouts)
        errors = [f"{rounds[-1].test_rmse:.4f}" for rounds in layouts]
        name = SOLVER_NAMES[solver]
        detail = Comparison(ranks, one, f"{PASSES} passes; held-out RMSE {errors[1]} against {errors[0]}")
        rows.append(ratio_row(f"{name}: 2 ranks", one, ranks, detail, least=LEAST_SPEEDUP))
        rows.append(ratio_row(f"{name}: 2 threads", one, threads, f"{threads}; held-out RMSE {errors[2]}"))

    once = replace(settings, rounds=1)
    others = take_turns(once, [(1, 1), (2, 1)], shape, ["als", "ccd", "ccd++"], _OTHERS_PASSES)
    for solver, ((alone,), (spread,)) in others.items():
        rows.append(_once(SOLVER_NAMES[solver], alone.seconds, spread.seconds, f"{_OTHERS_PASSES} passes"))
    work = f"{_LLOYD_ITERATIONS} iterations on 1M x 16 blobs, k = 256"
    return [*rows, _once("k-means", _kmeans_seconds(settings, 1), _kmeans_seconds(settings, 2), work)]


def _once(name: str, alone: float, spread: float, work: str) -> Row:
    detail = Comparison(f"{spread:.2f} s", f"{alone:.2f} s", f"{work}; one round")
    return Row(f"{name}: 2 ranks", f"{alone / spread:.2f}x", detail)


def _kmeans_seconds(settings: Settings, ranks: int) -> float:
    flags = {"rows": max(round(BLOBS * settings.scale), 2560), "iterations": _LLOYD_ITERATIONS}
    (seconds,) = re.findall(r"median (\S+) s", run_job(settings, on_loopback(ranks), "kmeans", flags))
    return float(seconds)
