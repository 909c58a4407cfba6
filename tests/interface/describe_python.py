"""The public Python names, with their signatures. What scikit-learn supplies varies, and is left out."""

import importlib
import inspect
import pkgutil
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import parlearn
from parlearn.recommend._evaluation import Evaluation

_GOLDEN = Path(__file__).resolve().parents[1] / "golden"
_OPERATORS = ("__call__", "__contains__", "__getitem__", "__iter__", "__len__")
_RESULTS = {"parlearn.recommend.evaluate.result": Evaluation}  # users get these, but do not import them

Entry = tuple[str, list[str]]


def public_modules() -> list[ModuleType]:
    names = [module.name for module in pkgutil.iter_modules(parlearn.__path__) if module.name[0] != "_"]
    return [parlearn, *(importlib.import_module(f"parlearn.{name}") for name in names)]


def describe_python() -> dict[str, list[str]]:
    models = [parlearn.load(path) for path in sorted(_GOLDEN.rglob("*.model"))]
    entries: list[Entry] = []
    for module in public_modules():
        for name in module.__all__:
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            if inspect.isclass(value):
                entries += _describe_class(path, value, [model for model in models if type(model) is value])
                if inspect.isfunction(value.__init__):
                    entries.append(describe_call(path, value))
            else:
                entries.append(describe_call(path, value) if callable(value) else (path, []))
    for path, kind in _RESULTS.items():
        entries += _describe_class(path, kind, [])
    return dict(entries)


def describe_call(path: str, function: Any) -> Entry:
    required, optional = [], []
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for place, parameter in enumerate(parameters, 1):
        by_name = parameter.kind is parameter.KEYWORD_ONLY
        name = parameter.name + ("/" if parameter.kind is parameter.POSITIONAL_ONLY else "")
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            optional.append("**keywords" if parameter.kind is parameter.VAR_KEYWORD else "*arguments")
        elif parameter.default is parameter.empty:
            required.append(f"{name}=" if by_name else name)
        else:
            optional.append(("" if by_name else f"{place}: ") + f"{name}={parameter.default!r}")
    return f"{path}({', '.join(required)})", optional


def _is_ours(thing: Any) -> bool:
    return thing.__module__.split(".")[0] == "parlearn"


def _describe_class(path: str, kind: type, fitted: list[Any]) -> Iterator[Entry]:
    ours = [base for base in kind.__mro__ if _is_ours(base)]
    bases = {base.__name__ for own in ours for base in own.__bases__ if base not in (*ours, object)}
    attributes = {name for model in fitted for name in vars(model).keys() - model.get_params().keys()}
    for name in {name for own in ours for name in vars(own) if name[0] != "_" or name in _OPERATORS}:
        member = getattr(kind, name)
        if not callable(member):
            attributes.add(name)
        elif _is_ours(member):
            yield describe_call(f"{path}.{name}", member)
    details = [f"is a {base}" for base in sorted(bases)]
    yield path, details + [f".{name}" for name in sorted(attributes) if name[0] != "_"]
