"""A projection to Hugewiki's size, from costs measured on two ranks. Nothing here runs at that size."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from common.measure import Row, Settings
from common.problems import FACTORS
from many_machines.jobs import SOLVER_NAMES, on_loopback, run_fits
from parlearn.datasets import make_ratings

USERS, ITEMS, RATINGS = 50_000_000, 39_780, 2_700_000_000
MACHINES = (32, 64)
# What is assumed of a machine, which runs one rank. Rates are in bytes a second.
CORES = 64
MEMORY_RATE = 200e9
LINK_RATE = 25e9 / 8
LATENCY = 20e-6

_SAMPLE_USERS = 80_000
_TRAINED_SHARE = 0.95  # the executable holds the rest out


class _Costs(NamedTuple):
    """Of one of two ranks. The first two are for a pass."""

    seconds_a_rating: float
    bytes_sent: float
    fixed_bytes: float
    bytes_a_rating: float  # with its share of a user's row


class _Epoch(NamedTuple):
    """``limits`` holds the seconds that each resource would take alone."""

    threads: int
    bytes_sent: float
    limits: dict[str, float]
    seconds_in_step: float = 0


def run(settings: Settings) -> list[Row]:
    """Measure on a sample with Hugewiki's items and ratings a user, and work out the rest."""
    users = max(round(_SAMPLE_USERS * settings.scale), 5000)
    costs = _measure(settings, users, ["sgd", "nomad"]) | _measure(settings, users, ["ccd++"])
    sample = make_ratings(users, ITEMS, users * RATINGS // USERS).to_frame()
    counts = np.bincount(sample["item"], minlength=ITEMS).astype(np.float64) * (RATINGS / len(sample))
    rows = [_measured_row(solver, cost) for solver, cost in costs.items()]
    assumed = (
        f"{MEMORY_RATE / 1e9:.0f} GB/s of memory, {8 * LINK_RATE / 1e9:.0f} Gbit/s, {1e6 * LATENCY:.0f} µs"
    )
    skew = f"the busiest item has {counts.max() / 1e6:.0f}M ratings"
    rows.append(Row("Assumed: a machine", f"{CORES} cores", f"{assumed} a message; {skew}"))
    # At full size neither schedule finds a user's row in the cache, so both get the slower one's time.
    slower = max(costs[solver].seconds_a_rating for solver in ("sgd", "nomad"))
    for solver, project in {"sgd": _dsgd, "nomad": _nomad, "ccd++": _ccd_plus_plus}.items():
        cost = costs[solver] if solver == "ccd++" else costs[solver]._replace(seconds_a_rating=slower)
        rows += [_projected_row(solver, cost, ranks, project(cost, ranks, counts)) for ranks in MACHINES]
    return rows


def _measure(settings: Settings, users: int, solvers: list[str]) -> dict[str, _Costs]:
    """Double the sample, to tell the bytes that grow from the rest. The first solver's stand for all."""
    ratings = users * RATINGS // USERS
    small = run_fits(settings, on_loopback(2), (users, ITEMS, ratings), solvers, [2, 3], gather=0)
    large = run_fits(settings, on_loopback(2), (2 * users, ITEMS, 2 * ratings), solvers, [3], gather=0)
    own_ratings = _TRAINED_SHARE * ratings / 2
    # The first fits' peaks, before one fit's freed memory can add to another's.
    growth = large[0].peak_bytes - small[0].peak_bytes
    memory = (small[0].peak_bytes - growth, growth / own_ratings)
    costs = {}
    for shorter, longer, timed in zip(small[: len(solvers)], small[len(solvers) :], large, strict=True):
        sent = longer.bytes_sent - shorter.bytes_sent
        costs[timed.solver] = _Costs(timed.pass_seconds / (2 * own_ratings), sent, *memory)
    return costs


def _dsgd(cost: _Costs, ranks: int, counts: NDArray[np.float64]) -> _Epoch:
    """Follow ``shape_for_dsgd_ring``: a rank works on half of its column bands, a thread to each."""
    side = int(min(128, math.sqrt(RATINGS / ranks**2 / max(128, 4096 / ranks))))
    threads = min(CORES, side // 2)
    sent = cost.bytes_sent * 2 * (ranks - 1) / ranks
    # A rank takes the parcels in turn, and each lasts as long as the rank's share of its busiest item.
    parcels = np.array_split(np.random.default_rng(0).permutation(counts), 2 * ranks)
    chain = max(counts.max(), sum(parcel.max() for parcel in parcels) / ranks)
    return _Epoch(threads, sent, _sgd_limits(cost, ranks, threads, sent, chain))


def _nomad(cost: _Costs, ranks: int, counts: NDArray[np.float64]) -> _Epoch:
    """Follow ``shape_for_distributed_nomad``: 8 tokens a worker, each carrying 8 bytes for every rank."""
    tokens = min(8 * CORES * ranks, ITEMS)
    sent = cost.bytes_sent + tokens * 8 * ranks
    return _Epoch(CORES, sent, _sgd_limits(cost, ranks, CORES, sent, counts.max()))


def _sgd_limits(cost: _Costs, ranks: int, threads: int, sent: float, chain: float) -> dict[str, float]:
    """One item's updates, ``chain`` of them, cannot overlap. Each update reads and writes a user's row."""
    return {
        "cores": RATINGS / ranks * cost.seconds_a_rating / threads,
        "memory": RATINGS / ranks * 2 * 4 * FACTORS / MEMORY_RATE,
        "link": sent / LINK_RATE,
        "busiest items": chain * cost.seconds_a_rating + ranks * LATENCY,
    }


def _ccd_plus_plus(cost: _Costs, ranks: int, counts: NDArray[np.float64]) -> _Epoch:
    """Count sweeps. Each scans the residuals both ways, and then all ranks add up two floats an item."""
    sweeps = cost.bytes_sent / (2 * 4 * ITEMS)
    sent = cost.bytes_sent * 2 * (ranks - 1) / ranks
    limits = {
        "cores": RATINGS / ranks * cost.seconds_a_rating / CORES,
        "memory": RATINGS / ranks * sweeps * 2 * 12 / MEMORY_RATE,  # an index read, a residual rewritten
        "busiest items": counts.max() / ranks * cost.seconds_a_rating / 2,
    }
    # The ranks meet, scatter the sums and gather them, each in log2(ranks) steps.
    return _Epoch(CORES, sent, limits, sent / LINK_RATE + sweeps * 3 * math.log2(ranks) * LATENCY)


def _measured_row(solver: str, cost: _Costs) -> Row:
    detail = (
        f"{cost.bytes_a_rating:.0f} bytes a rating, users' rows of {4 * FACTORS} bytes included, and "
        f"{cost.fixed_bytes / 1e6:.0f} MB besides; a rank sends {cost.bytes_sent / 1e6:.1f} MB a pass"
    )
    return Row(f"Measured: {SOLVER_NAMES[solver]}", f"{1e9 * cost.seconds_a_rating:.0f} ns a rating", detail)


def _projected_row(solver: str, cost: _Costs, ranks: int, epoch: _Epoch) -> Row:
    memory = cost.fixed_bytes + cost.bytes_a_rating * RATINGS / ranks
    limits = ", ".join(f"{name} {seconds:.2f} s" for name, seconds in epoch.limits.items())
    in_step = f"; then {epoch.seconds_in_step:.2f} s on the link" if epoch.seconds_in_step else ""
    return Row(
        f"**Projected**: {SOLVER_NAMES[solver]}, {ranks} machines",
        f"{max(epoch.limits.values()) + epoch.seconds_in_step:.2f} s an epoch, at best",
        f"a rank holds {memory / 1e9:.1f} GB, sends {epoch.bytes_sent / 1e6:.0f} MB an epoch and can use "
        f"{epoch.threads} threads; limits: {limits}{in_step}",
    )
