"""The recommenders that ``train`` and ``compare`` know by name, and the flags that each can honour."""

from argparse import Namespace
from typing import Any

from sklearn.base import clone

from .._support.parameters import as_half_life
from ..recommend import (
    EASE,
    AutoRecommender,
    BayesianMF,
    ImplicitALS,
    ItemKNN,
    MatrixFactorization,
    Popularity,
    RoBiRank,
)
from ..recommend._base import BaseRecommender
from .arguments import DEFAULT_FACTORS, MODELS, SOLVERS
from .files import load_model

# A new model needs a line here, and its name in `arguments.MODELS`.
_ESTIMATORS: dict[str, type[BaseRecommender]] = {
    "auto": AutoRecommender,
    "robirank": RoBiRank,
    "ials": ImplicitALS,
    "ease": EASE,
    "knn": ItemKNN,
    "popular": Popularity,
    "mf": MatrixFactorization,
    "bayes": BayesianMF,
}
# The flags of `train` that only some models honour, and the parameter that those have.
_PARAMETERS = {
    "--nonnegative": "nonnegative",
    "--solver": "solver",
    "--factors": "n_factors",
    "--regularization": "regularization",
    "--half-life": "half_life",
    "--max-iter": "max_iter",
    "--checkpoint": "checkpoint",
    "--checkpoint-interval": "checkpoint",
    "--resume": "checkpoint",
    "--mpi": "checkpoint",  # the same models can do both
}
_DEFAULTS = {"--factors": DEFAULT_FACTORS, "--regularization": "auto"}


def make_estimator(name: str, args: Namespace) -> BaseRecommender:
    """Make a model with those of the common flags that it takes."""
    model = with_parameters(_ESTIMATORS[name](), random_state=args.seed, n_jobs=args.threads)
    is_typed = "--factors" in getattr(args, "given", ())
    return with_parameters(model, n_factors=args.factors) if is_typed else model


def estimator_to_train(args: Namespace) -> tuple[BaseRecommender, str | None]:
    """Choose and set up the model of ``train``. Also give the flag that chose it, if that was not --model."""
    values = {flag: getattr(args, flag[2:].replace("-", "_")) for flag in _PARAMETERS}
    like = None if args.like is None else load_model(args.like, args.threads)
    typed = getattr(args, "given", ()) if like else ()
    given = {
        flag: value
        for flag, value in values.items()
        if value is not None and value is not False and (flag in typed or value != _DEFAULTS.get(flag))
    }
    named = args.model if like is None else _name_of(like, args)
    if "--half-life" in given:
        given["--half-life"] = as_half_life(args.half_life)
        if (
            given["--half-life"] == "auto"
            and named in (None, "auto")
            and not given.keys() - {"--half-life", "--factors"}
        ):
            del given["--half-life"]  # which is what the blend does
    cause = None if named else next((flag for flag in given if not _supports("auto", flag)), None)
    name = named or ("auto" if cause is None else "robirank" if _supports("robirank", cause) else "mf")
    if args.solver and args.solver not in SOLVERS.get(name, ()):
        owner = next(owner for owner, solvers in SOLVERS.items() if args.solver in solvers)
        raise ValueError(f"--solver {args.solver} needs --model {owner}.")
    if like is None:
        model = make_estimator(name, args)
    else:
        model = with_parameters(clone(like).set_params(**like.best_params_), warm_start=False)
        if "--seed" in typed:
            with_parameters(model, random_state=args.seed)
        if args.solver and name == "mf" and args.solver != like.get_params()["solver"]:
            model.set_params(learning_rate=None)  # a step belongs to its solver
    for flag, value in given.items():
        if not _supports(name, flag):
            *others, last = (other for other in MODELS if _supports(other, flag))
            raise ValueError(f"{flag} needs --model {', '.join(others)}{' or ' if others else ''}{last}.")
        if _PARAMETERS[flag] != "checkpoint":
            model.set_params(**{_PARAMETERS[flag]: value})
    return with_parameters(model, verbose=not args.quiet), cause


def with_parameters(model: BaseRecommender, **parameters: Any) -> BaseRecommender:
    """Set those of the parameters that the model has."""
    takes = model.get_params()
    model.set_params(**{name: value for name, value in parameters.items() if name in takes})
    return model


def _name_of(like: BaseRecommender, args: Namespace) -> str:
    name = next(name for name, kind in _ESTIMATORS.items() if type(like) is kind)
    if args.model not in (None, name):
        raise ValueError(
            f"--like {args.like} is a model of kind {name}, so it cannot go with --model {args.model}."
        )
    return name


def _supports(name: str, flag: str) -> bool:
    return _PARAMETERS[flag] in _ESTIMATORS[name]._get_param_names()
