"""What this installation can do."""

from . import _core
from ._ranks.mpi import describe_mpi


def show_config() -> None:
    """Print the version, the instruction set in use, the default number of threads, and MPI support."""
    available = ", ".join(_core.available_instruction_sets())
    print(
        f"parlearn {_core.version()}\n"
        f"instruction set: {_core.instruction_set()} (available: {available})\n"
        f"threads: {_core.default_thread_count()}\n"
        f"MPI: {describe_mpi()}"
    )
