"""What the rankers share: their options, their record of training, and their files."""

from __future__ import annotations

import json
import os
import warnings
from functools import partial
from typing import Any, ClassVar, TypeVar

from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from .. import _core
from .._parameters import (
    Converters,
    as_flag,
    as_passes,
    as_real,
    draw_seed,
    parameters_to_json,
    unless_open,
)
from .._progress import progress_bars
from .._tables.splits import Seed
from ._features import Names

_Self = TypeVar("_Self", bound="BaseRanker")

_PARAMETERS_KEY = "python.parameters"
_NAMES_KEY = "python.feature_names"
_SHAPE_KEY = "python.matrix_shape"

Shape = tuple[int, ...] | None


class FittedRanker:
    """All that ``fit`` learns, in one object so that an estimator takes it on in one step."""

    def __init__(self, model: Any, names: dict[str, Names], matrix_shape: Shape) -> None:
        self.model = model
        self.names = names  # of the columns of each argument that held features
        self.matrix_shape = matrix_shape  # of the training events, if they were a sparse matrix

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (type(self), _core.ranker_to_bytes(self.model), self.names, self.matrix_shape)


def _unpickle(cls: type[FittedRanker], data: bytes, *rest: Any) -> FittedRanker:
    return cls(_core.ranker_from_bytes(data), *rest)


class BaseRanker(BaseEstimator):  # type: ignore[misc]
    """A subclass gives its parameters, ``fit``, and how to score."""

    _kind: ClassVar[str]  # its name in model files
    _fitted_type: ClassVar[type[FittedRanker]] = FittedRanker
    _converters: ClassVar[Converters] = {
        "regularization": partial(unless_open, as_real),
        "max_iter": as_passes,
        "tol": as_real,
        "random_state": lambda value, _: draw_seed(value),
    }
    _state: Any = None

    n_jobs: int | None
    random_state: Seed
    verbose: bool | int

    @property
    def history_(self) -> list[dict[str, Any]]:
        """For each step: ``stage``, ``iteration``, ``seconds``, ``loss`` and ``validation``."""
        return list(self._fitted.model.history)

    @property
    def n_iter_(self) -> int:
        """The iterations that trained the final model."""
        return sum(step["stage"] == "fit" for step in self.history_)

    @property
    def best_params_(self) -> dict[str, Any]:
        """The settings that the fit chose. Passed back, they train the same model with no search."""
        settings = self._settings_of(self._fitted.model)
        return {name: settings[name] for name in ("regularization", "n_rivals") if name in settings}

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def _fitted(self) -> Any:
        if self._state is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")
        return self._state

    def _fill(self, options: Any) -> Any:
        for name, convert in self._converters.items():
            setattr(options, name, convert(getattr(self, name), name))
        return options

    def _progress(self) -> Any:
        return progress_bars(
            self.verbose > 0 if type(self.verbose) is int else as_flag(self.verbose, "verbose")
        )

    def _adopt(self, model: Any, names: dict[str, Names], matrix_shape: Shape = None) -> None:
        """End a fit. The warning comes first, since it may be raised as an error."""
        if not model.converged:
            n_iter = sum(step["stage"] == "fit" for step in model.history)
            remedy = "max_iter, tol" if n_iter == model.settings.max_iter else "tol"
            message = f"L-BFGS did not converge in {n_iter} iterations; raise {remedy} or regularization."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self._state = self._fitted_type(model, names, matrix_shape)

    def _save(self, path: str | os.PathLike[str], events: bool) -> None:
        path, fitted = os.path.expanduser(path), self._state
        annotations = {_PARAMETERS_KEY: parameters_to_json(self.get_params(deep=False))}
        if fitted is None:
            _core.save_unfitted(self._kind, path, annotations)
        else:
            annotations |= {_NAMES_KEY: json.dumps(fitted.names), _SHAPE_KEY: json.dumps(fitted.matrix_shape)}
            _core.save_ranker(fitted.model, path, events, annotations)

    @classmethod
    def _settings_of(cls, model: Any) -> dict[str, Any]:
        return {name: getattr(model.settings, name) for name in cls._converters}

    @classmethod
    def _from_file(cls: type[_Self], file: _core.ModelFile, path: str) -> _Self:
        model, annotations = _core.read_ranker(file) if file.has_model else None, file.annotations
        try:
            # A file from C++ has no annotations.
            saved, names = (
                {**json.loads(annotations.get(key, "{}"))} for key in (_PARAMETERS_KEY, _NAMES_KEY)
            )
            shape = tuple(json.loads(annotations.get(_SHAPE_KEY, "null")) or ())
        except (ValueError, TypeError, RecursionError):
            raise _core.ModelFileError(f"{path} is damaged: its parameters are malformed") from None
        if unknown := saved.keys() - cls._get_param_names():
            raise _core.ModelFileError(
                f"{path} is from a newer release: its parameter {min(unknown)!r} is unknown; upgrade parlearn"
            )
        estimator = cls(**(saved if saved or model is None else cls._settings_of(model)))
        if model is not None:
            estimator._state = cls._fitted_type(model, names, shape or None)
        return estimator
