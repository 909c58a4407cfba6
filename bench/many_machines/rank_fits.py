"""Fitting Python estimators on several ranks. Each rank runs this file."""

import pickle
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import parlearn
from common.measure import SkipError
from many_machines.jobs import on_loopback, output_of
from parlearn._ranks.mpi import describe_mpi, import_mpi, is_built


def require_mpi() -> None:
    """Skip the benchmark unless Python can fit on ranks."""
    on_loopback(1)
    if not is_built() or "mpi4py" in describe_mpi():
        raise SkipError(f"parlearn's MPI is {describe_mpi()}; see docs/many-machines.md.")


def fit_on_ranks(estimators: Sequence[Any], parts: Sequence[object]) -> list[Any]:
    """Fit each estimator with a rank for each part, and load the model files that the job saves."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rank, part in enumerate(parts):
            (folder / f"{rank}.pickle").write_bytes(pickle.dumps((estimators, part)))
        output_of([*on_loopback(len(parts)), sys.executable, "-m", "mpi4py", __file__, folder])
        return [parlearn.load(folder / f"{index}.model") for index in range(len(estimators))]


def _fit_own_part(folder: Path) -> None:
    comm = import_mpi()[0].COMM_WORLD
    estimators, part = pickle.loads((folder / f"{comm.rank}.pickle").read_bytes())
    for index, estimator in enumerate(estimators):
        estimator.set_params(n_jobs=1).fit(part, comm=comm).save(folder / f"{index}.model")


if __name__ == "__main__":
    _fit_own_part(Path(sys.argv[1]))
