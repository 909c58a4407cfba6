"""Error against time on two ranks under some hardship, and how long the workers are idle."""

import statistics
from collections.abc import Sequence

from common.measure import Row, Settings
from common.peers import require
from common.problems import TEN_MILLION, scaled
from common.report import DOCS, plot_errors
from many_machines.jobs import PASSES, SOLVER_NAMES, Fit, run_fits, timing_of

_SOLVERS = ("nomad", "sgd", "ccd++")


def trace(settings: Settings, launcher: Sequence[str], **flags: int) -> list[Fit]:
    """Make each point a fit of its own, so that no measuring stops NOMAD. Repeat SGD's longest."""
    if settings.publishes:
        require("matplotlib")
    shape = scaled(TEN_MILLION, settings.scale)
    passes = [1, 1, 3, 6, *[PASSES] * settings.rounds]  # the first two fits only warm the job up
    fits = run_fits(settings, launcher, shape, ["nomad", "sgd"], passes, **flags)[2:]
    return fits + run_fits(settings, launcher, shape, ["ccd++"], [1, 2, 3], **flags)


def plot(fits: Sequence[Fit], title: str, file_name: str) -> None:
    """Draw each solver's curve into the docs."""
    curves = {}
    for solver in _SOLVERS:
        repeats = _by_passes(fits, solver)
        curves[SOLVER_NAMES[solver]] = [(timing_of(same).median, _error(same)) for same in repeats]
    labels = ("Seconds for a whole fit, two ranks of one thread", "Held-out RMSE")
    plot_errors(curves, DOCS / file_name, f"{title}: each point is a fit of its own", labels)


def idle_rows(fits: Sequence[Fit]) -> list[Row]:
    """Report each solver's longest fit, and hold NOMAD's idle share to DSGD's."""
    longest = {solver: _by_passes(fits, solver)[-1] for solver in _SOLVERS}
    idle = {solver: statistics.median(fit.idle for fit in same) for solver, same in longest.items()}
    rows = []
    for solver, same in longest.items():
        shares = [fit.idle for fit in same]
        spread = f" ({min(shares):.1%} to {max(shares):.1%})" if len(same) > 1 else ""
        detail = f"{timing_of(same)} for {same[0].passes:.0f} passes, held-out RMSE {_error(same):.4f}"
        detail += f"; {statistics.median(fit.waiting for fit in same):.1%} with distributing and gathering"
        cells = (f"{SOLVER_NAMES[solver]}: workers' idle share", f"{idle[solver]:.1%}{spread}", detail)
        judged = solver == "nomad"
        rows.append(Row(*cells, "less than DSGD's", idle["nomad"] < idle["sgd"]) if judged else Row(*cells))
    return rows


def _by_passes(fits: Sequence[Fit], solver: str) -> list[list[Fit]]:
    own = [fit for fit in fits if fit.solver == solver]
    return [[fit for fit in own if fit.passes == passes] for passes in sorted({fit.passes for fit in own})]


def _error(fits: Sequence[Fit]) -> float:
    return statistics.median(fit.test_rmse for fit in fits)
