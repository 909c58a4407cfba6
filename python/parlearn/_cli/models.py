"""The recommenders that ``train`` and ``compare`` know by name."""

from argparse import Namespace
from typing import Any

from ..recommend import ImplicitALS, MatrixFactorization, RoBiRank
from ..recommend._base import BaseRecommender

# A new model needs a line here, and one in `arguments.SOLVERS`.
_ESTIMATORS: dict[str, type[BaseRecommender]] = {
    "robirank": RoBiRank,
    "ials": ImplicitALS,
    "mf": MatrixFactorization,
}


def make_estimator(name: str, args: Namespace, **own: Any) -> BaseRecommender:
    """Make a model with the parameters ``own``, and with those of the common flags that it takes."""
    model = _ESTIMATORS[name]()
    common = {"n_factors": args.factors, "random_state": args.seed, "n_jobs": args.threads}
    taken = {parameter: value for parameter, value in common.items() if parameter in model.get_params()}
    model.set_params(**taken, **own)
    return model
