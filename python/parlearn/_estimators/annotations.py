"""What Python notes in a model file, beside the model. A file from C++ has none of it."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from .. import _core
from .._support.parameters import parameters_to_json
from .scaling import Scaling

Shape = tuple[int, ...] | None

_PREFIX = "python."


def annotate(estimator: Any, left_out: Collection[str] = (), **notes: Any) -> dict[str, str]:
    """Write down an estimator's parameters, and other notes that JSON can hold."""
    texts = {name: json.dumps(note) for name, note in notes.items()}
    parameters = estimator.get_params(deep=False)
    texts["parameters"] = parameters_to_json(
        {name: parameters[name] for name in parameters if name not in left_out}
    )
    return {_PREFIX + name: text for name, text in texts.items()}


def read_mapping(file: _core.ModelFile, path: str, name: str) -> dict[str, Any]:
    """Read a note that is a mapping; it is empty if absent."""
    with _refusing_malformed(path):
        return {**json.loads(file.annotations.get(_PREFIX + name, "{}"))}


def read_count(file: _core.ModelFile, path: str, name: str) -> int:
    """Read a note that is a whole number; it is 0 if absent."""
    with _refusing_malformed(path):
        return int(file.annotations.get(_PREFIX + name, "0"))


def read_matrix_shape(file: _core.ModelFile, path: str) -> Shape:
    """Read the shape of the training data, if it was a sparse matrix."""
    with _refusing_malformed(path):
        return tuple(json.loads(file.annotations.get(_PREFIX + "matrix_shape", "null")) or ()) or None


def read_scaling(file: _core.ModelFile, path: str, model: Any) -> Scaling | None:
    """Read the scaling of the columns, if the model has one."""
    with _refusing_malformed(path):
        text = file.annotations.get(_PREFIX + "scaling")
        return None if text is None else Scaling.from_json(json.loads(text), getattr(model, "n_features", 0))


def read_parameters(file: _core.ModelFile, path: str, cls: Any, model: Any) -> dict[str, Any]:
    """Return the arguments of ``cls``: those saved, else the settings that ``model`` ended with."""
    saved = read_mapping(file, path, "parameters")
    if unknown := saved.keys() - cls._get_param_names():
        raise _core.ModelFileError(
            f"{path} is from a newer release: its parameter {min(unknown)!r} is unknown; upgrade parlearn"
        )
    return saved if saved or model is None else cls._settings_of(model)


@contextmanager
def _refusing_malformed(path: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, RecursionError):
        raise _core.ModelFileError(f"{path} is damaged: its parameters are malformed") from None
