"""DSO on a9a. Run under mpiexec with the data's folder, it prints what its fits found, as JSON."""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from common.measure import Settings
from common.peers import require
from linear.adult import a9a
from parlearn.linear_model import LogisticRegression
from parlearn.svm import LinearSVC

LAMBDA = 1e-4
LOSSES = ("hinge", "log_loss")


def make_model(loss: str, n_rows: int, **settings: Any) -> Any:
    """Give an estimator that minimises the mean loss plus ``LAMBDA * |w|^2 / 2``, on one thread."""
    settings |= {"C": 1 / (LAMBDA * n_rows), "fit_intercept": False, "random_state": 0, "n_jobs": 1}
    return LinearSVC(loss=loss, **settings) if loss == "hinge" else LogisticRegression(**settings)


def curve_of(model: Any, n_rows: int) -> list[tuple[float, float]]:
    """Give the seconds and that objective, for each entry of the history."""
    unit = model.C * n_rows if isinstance(model, LinearSVC) else 1
    return [(entry["seconds"], entry["loss"] / unit) for entry in model.history_]


def main() -> None:
    """Give each rank a slice of the rows."""
    comm = require("mpi4py.MPI").COMM_WORLD
    settings = Settings(1, 1, Path(sys.argv[1]), Path())
    (X, y), test = a9a(settings), a9a(settings, "a9a.t")
    own = slice(comm.rank, None, comm.size)
    warnings.simplefilter("ignore", ConvergenceWarning)
    found = {}
    for loss in LOSSES:
        model = make_model(loss, len(y), solver="dso").fit(X[own], y[own], comm=comm)
        found[loss] = {"accuracy": model.score(*test), "curve": curve_of(model, len(y))}
    if comm.rank == 0:
        print(json.dumps(found))


if __name__ == "__main__":
    main()
