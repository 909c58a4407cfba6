"""Test RMSE on ml-1m, on four ranks and in one process, with default settings."""

from common.measure import THREADS, Comparison, Row, Settings, rmse
from many_machines.jobs import SOLVER_NAMES
from many_machines.rank_fits import fit_on_ranks, require_mpi
from parlearn.recommend import MatrixFactorization, read_interactions

RANKS = 4
MOST_APART = 0.004


def run(settings: Settings) -> list[Row]:
    """Give both the same split, of which each rank starts with every fourth row."""
    require_mpi()
    train, test = read_interactions(settings.find("ml-1m/ratings*.dat*")).split(0.2, random_state=0)
    estimators = [MatrixFactorization(solver=name, n_jobs=THREADS, random_state=0) for name in SOLVER_NAMES]
    models = fit_on_ranks(estimators, [train[rank::RANKS] for rank in range(RANKS)])
    rows = []
    for name, estimator, model in zip(SOLVER_NAMES.values(), estimators, models, strict=True):
        spread, alone = rmse(model, test), rmse(estimator.fit(train), test)
        rows.append(
            Row(
                f"{name}: RMSE on {RANKS} ranks, less one process's",
                f"{spread - alone:+.4f}",
                Comparison(f"{spread:.4f}", f"{alone:.4f}"),
                f"within {MOST_APART}",
                abs(spread - alone) <= MOST_APART,
            )
        )
    return rows
