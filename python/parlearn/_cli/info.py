"""``parlearn info``: what a model file holds, or how the library was built."""

from argparse import Namespace

from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from .. import load, show_config
from .files import id_type


def run(args: Namespace) -> None:
    """Print one fact a line."""
    if args.model is None:
        show_config()
        return
    model = load(args.model)
    facts: dict[str, object] = {"model": type(model).__name__}
    if hasattr(model, "user_ids_"):
        for name, ids in (("users", model.user_ids_), ("items", model.item_ids_)):
            facts[name] = f"{len(ids):,} ({'integer' if id_type(ids) is int else 'text'} ids)"
        facts["n_factors"] = model.item_factors_.shape[1]
        if hasattr(model, "solver_"):
            facts["solver"] = model.solver_
        facts |= model.best_params_
    else:
        facts |= {"trained": _is_fitted(model), **model.get_params()}
    width = max(map(len, facts))
    for name, value in facts.items():
        print(f"{name:{width}}  {value:.4g}" if isinstance(value, float) else f"{name:{width}}  {value}")


def _is_fitted(model: object) -> bool:
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True
