"""Finding MPI, or saying how to get it."""

import importlib
import importlib.util
import subprocess
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

_HOW_TO_BUILD = (
    "In parlearn's source folder, with the environment active, run: "
    'pip install mpich && pip install ".[mpi]" -Ccmake.define.PARLEARN_MPI=ON '
    "(leave out mpich to use the mpicxx that is on the PATH)."
)


def is_built() -> bool:
    """Return whether this installation was built with MPI."""
    return importlib.util.find_spec("parlearn._mpi") is not None


def describe_mpi() -> str:
    """Name the MPI library that this installation calls, without starting it."""
    if not is_built():
        return "not built"
    if importlib.util.find_spec("mpi4py") is None:
        return "built, but it needs mpi4py"
    if "mpi4py.MPI" in sys.modules:
        try:
            return library_name(import_mpi()[1].library_version())
        except ImportError as error:
            return str(error)
    # Elsewhere, since loading our module before mpi4py would fix the library that a later fit uses.
    script = "import mpi4py; mpi4py.rc.initialize = False; import mpi4py.MPI, parlearn._ranks.mpi as s; "
    answer = subprocess.run(
        [sys.executable, "-c", script + "print(s.describe_mpi())"],
        capture_output=True,
        text=True,
        cwd=Path(__file__).parents[2],
    )
    return answer.stdout.strip() or "built, but mpi4py finds no MPI library"


@cache
def import_mpi() -> tuple[ModuleType, ModuleType]:
    """Return ``mpi4py.MPI``, whose import starts MPI, and our module, once both prove to use one library."""
    if not is_built():
        raise ImportError(f"This parlearn was built without MPI. {_HOW_TO_BUILD}")
    try:
        mpi = importlib.import_module("mpi4py.MPI")
    except ImportError as error:
        raise ImportError(
            f"MPI needs mpi4py, which did not load ({error}). Run: pip install mpi4py"
        ) from None
    except RuntimeError as error:
        raise ImportError(f"mpi4py found no MPI library. {_HOW_TO_BUILD}") from error
    theirs = library_name(mpi.Get_library_version())
    mend = "Build parlearn again with the mpicxx of mpi4py's MPI first on the PATH."
    try:
        ours = importlib.import_module("parlearn._mpi")
    except ImportError as error:
        raise ImportError(f"parlearn was built for another MPI than {theirs} ({error}). {mend}") from None
    if (name := library_name(ours.library_version())) != theirs:
        raise ImportError(f"parlearn was built for {name}, but mpi4py uses {theirs}. {mend}")
    return mpi, ours


def library_name(version: str) -> str:
    """Shorten what ``MPI_Get_library_version`` gives to a vendor and a release."""
    return " ".join(version.partition("\n")[0].partition(",")[0].replace("Version:", "").strip("\0").split())
