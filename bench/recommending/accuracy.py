"""Test RMSE on MovieLens, with every setting but the solver left at its default."""

from functools import partial

from common.measure import THREADS, Comparison, Row, Settings, rmse, timed
from common.peers import Libmf
from parlearn.recommend import Interactions, MatrixFactorization, read_interactions

MOST_ON_U1 = 0.925
MOST_BEHIND_BEST = 0.008
_SOLVERS = ("sgd", "hogwild", "nomad", "als", "ccd", "ccd++")


def run(settings: Settings) -> list[Row]:
    """Hold the default to LIBMF on ml-1m and to a fixed figure on u1, and each solver to the best."""
    patterns = ("ml-1m/ratings*.dat*", "ml-100k/u1.base*", "ml-100k/u1.test*")
    large, base, test = (read_interactions(settings.find(pattern)) for pattern in patterns)
    return _compare("ml-1m", *large.split(0.2, random_state=0), None) + _compare(
        "ml-100k u1", base, test, MOST_ON_U1
    )


def _compare(name: str, train: Interactions, test: Interactions, most: float | None) -> list[Row]:
    peer = rmse(Libmf(train, 64).fit(), test)
    most = peer if most is None else most
    fits = {
        solver: timed(partial(MatrixFactorization(solver=solver, n_jobs=THREADS, random_state=0).fit, train))
        for solver in ("auto", *_SOLVERS)
    }
    errors = {solver: rmse(fit.result, test) for solver, fit in fits.items()}
    spread = max(errors.values()) - min(errors.values())
    return [
        Row(
            f"{name}: default settings",
            f"{errors['auto']:.4f}",
            Comparison(peer=f"{peer:.4f}", note=f"`{fits['auto'].result.solver_}`, {fits['auto']}"),
            f"at most {most:.4f}",
            errors["auto"] <= most,
        ),
        Row(
            f"{name}: worst solver less the best",
            f"{spread:.4f}",
            ", ".join(f"`{solver}` {errors[solver]:.4f} ({fits[solver]})" for solver in _SOLVERS),
            f"at most {MOST_BEHIND_BEST}",
            spread <= MOST_BEHIND_BEST,
        ),
    ]
