"""Starting a command, which may be one of several processes of an MPI launcher."""

import os
import signal
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .._ranks.mpi import describe_mpi, import_mpi, is_built
from .arguments import parse
from .messages import note

if TYPE_CHECKING:
    from .._ranks.group import Group

# How launchers give the size and the rank. Slurm is last: it may have started only another's daemons.
_LAUNCHERS = (
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    ("MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"),
    ("PMI_SIZE", "PMI_RANK"),
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),
)
_REPORT_DELAY_SECONDS = 1.0
_TRIAL_FLAGS = ("test_size", "split_at", "split")


class Job:
    """The processes that run a command. When all share one failure, only the first reports it."""

    def __init__(self) -> None:
        self._reports_errors = True
        self._is_connected = False

    @contextmanager
    def start(self, argv: Sequence[str]) -> Iterator[Namespace]:
        """Parse the command line. With ``--mpi``, an error inside the context is raised on every rank."""
        if "--mpi" not in argv or {"-h", "--help"}.intersection(argv):
            args = parse(argv)
            size, rank = _launched()
            if "mpi" in args and args.mpi is None and size > 1:
                self._reports_errors = rank == 0
                raise ValueError(
                    f"A launcher started {size} processes, and each would train a model of its own. "
                    "Pass --mpi to train one together, or --no-mpi if that is meant."
                )
            yield args
            return
        group = self._connect()
        with group.collective_scope("the parlearn command"):
            args = parse(argv)
            if not getattr(args, "mpi", False):
                raise ValueError(
                    "--mpi is a flag of train, embed-words and topics, and cannot go with --no-mpi."
                )
            # These decide which calls follow.
            trial = {f"--{name.replace('_', '-')}": getattr(args, name, None) for name in _TRIAL_FLAGS}
            group.require_same({"The command": args.command, **trial})
            yield args

    def report_failure(self, text: str) -> None:
        """Report the failure that ends the command."""
        if self._reports_errors:
            note(text)
        elif not self._is_connected:
            # Some launchers kill every process as soon as one fails, so wait for the first to print.
            time.sleep(_REPORT_DELAY_SECONDS)

    def _connect(self) -> "Group":
        size, rank = _launched()
        self._reports_errors = (
            rank == 0 or is_built()
        )  # a library that fails to load may do so on one machine
        # Until the ranks are connected, only death by a signal is sure to make the launcher end the rest.
        handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
        try:
            from .._ranks.group import group_of

            mpi, _ = import_mpi()
            if mpi.COMM_WORLD.size == 1 and size > 1:
                self._reports_errors = rank == 0
                raise ValueError(
                    f"A launcher started {size} processes, but MPI finds each alone, so the launcher is not "
                    f"that of {describe_mpi()}. Use that MPI's own mpiexec, or build parlearn for this one."
                )
            group = group_of(mpi.COMM_WORLD)
        finally:
            signal.signal(signal.SIGINT, handler)
        self._reports_errors, self._is_connected = group.rank == 0, True
        return group


def _is_in_slurm_shell() -> bool:
    """Tell whether a shell from ``srun --pty`` started this process. No other task then runs the command."""
    return "SLURM_PTY_PORT" in os.environ and os.environ.get("SLURM_TASK_PID") != str(os.getpid())


def _launched() -> tuple[int, int]:
    """Return the number of processes that a launcher started, and this one's place among them."""
    # srun may set PMI's variables too; MPICH's mpiexec adds one of its own.
    if _is_in_slurm_shell() and "MPI_LOCALNRANKS" not in os.environ:
        launchers = [names for names in _LAUNCHERS if not names[0].startswith(("PMI", "SLURM"))]
    else:
        launchers = list(_LAUNCHERS)
    for names in launchers:
        size, rank = (os.environ.get(name, "") for name in names)
        if size.isdecimal() and rank.isdecimal():
            return int(size), int(rank)
    return 1, 0
