"""Running the MPI executables, and reading their figures."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from common.measure import Settings, SkipError, Timing
from common.problems import FACTORS, LAMBDA, Shape

PASSES = 12
SOLVER_NAMES = {"sgd": "DSGD", "nomad": "NOMAD", "als": "ALS", "ccd": "CCD", "ccd++": "CCD++"}
_BENCH = Path(__file__).resolve().parents[1]
_LAUNCH = _BENCH.parent / "tests" / "mpi" / "launch"


class Fit(NamedTuple):
    """One whole call. ``waiting`` and ``idle`` (shares of its time) and ``bytes_sent`` are ranks' means."""

    solver: str
    passes: float
    seconds: float
    pass_seconds: float
    waiting: float
    idle: float
    bytes_sent: float
    peak_bytes: float
    test_rmse: float


def mpiexec() -> str:
    """Find the launcher, or skip the benchmark."""
    if not (path := shutil.which("mpiexec")):
        raise SkipError("it needs mpiexec on the PATH; see docs/many-machines.md.")
    return path


def on_loopback(ranks: int) -> list[str]:
    """Give the start of a command that runs so many ranks on this machine."""
    mpiexec()
    return [str(_LAUNCH), str(ranks)]


def output_of(command: Sequence[object]) -> str:
    """Run a command, which must succeed. Its errors go to the terminal."""
    words = [str(word) for word in command]
    # A rank that runs one of these scripts must find the others.
    path = os.pathsep.join(filter(None, [str(_BENCH), os.environ.get("PYTHONPATH")]))
    return subprocess.run(
        words,
        env={**os.environ, "PYTHONPATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout


def run_job(settings: Settings, launcher: Sequence[str], name: str, flags: Mapping[str, object]) -> str:
    """Run one round of ``parlearn_bench_mpi_NAME``, by default on one thread a rank."""
    program = settings.build.resolve() / "bench" / f"parlearn_bench_mpi_{name}"
    if not program.exists():
        raise SkipError(f"it needs {program}; run scripts/test, or pass --build DIR.")
    chosen = {"threads": 1, "rounds": 1, **flags}
    words = [word for flag, value in chosen.items() for word in (f"--{flag.replace('_', '-')}", value)]
    return output_of([*launcher, program, *words])


def run_fits(
    settings: Settings,
    launcher: Sequence[str],
    shape: Shape,
    solvers: Sequence[str],
    passes: Sequence[int],
    **flags: int,
) -> list[Fit]:
    """Generate a problem once, and for each number of passes, fit it with each solver."""
    problem = dict(zip(("users", "items", "ratings"), shape, strict=True))
    options = {"factors": FACTORS, "regularization": LAMBDA}
    lists = {"solver": ",".join(solvers), "max_iter": ",".join(map(str, passes))}
    lines = run_job(settings, launcher, "fit", {**problem, **options, **lists, **flags}).splitlines()
    fits = []
    for words in (line.split() for line in lines if line.startswith("fit ")):
        figures = dict(zip(words[1::2], words[2::2], strict=True))
        fits.append(Fit(figures["solver"], *(float(figures[name]) for name in Fit._fields[1:])))
    return fits


def take_turns(
    settings: Settings, layouts: Sequence[tuple[int, int]], shape: Shape, solvers: Sequence[str], passes: int
) -> dict[str, list[list[Fit]]]:
    """Fit on each layout of (ranks, threads) once a round. Give each solver's fits, by layout and round."""
    fits: dict[str, list[list[Fit]]] = {solver: [[] for _ in layouts] for solver in solvers}
    for _ in range(settings.rounds):
        for index, (ranks, threads) in enumerate(layouts):
            for fit in run_fits(settings, on_loopback(ranks), shape, solvers, [passes], threads=threads):
                fits[fit.solver][index].append(fit)
    return fits


def timing_of(fits: Sequence[Fit]) -> Timing:
    """Collect the rounds' times."""
    return Timing([fit.seconds for fit in fits])
