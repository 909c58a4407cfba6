"""What the rankers share: their options, their record of training, and their files."""

from __future__ import annotations

import os
import warnings
from functools import partial
from typing import Any, ClassVar, TypeVar

from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from .. import _core
from .._estimators.annotations import Shape, annotate, read_mapping, read_matrix_shape, read_parameters
from .._estimators.features import Names
from .._support.parameters import (
    Converters,
    Seed,
    as_count,
    as_real,
    draw_seed,
    unless_auto,
)
from .._support.progress import progress_bars

_Self = TypeVar("_Self", bound="BaseRanker")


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
        "regularization": partial(unless_auto, as_real),
        "max_iter": as_count,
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

    def _fill_options(self, options: Any) -> Any:
        for name, convert in self._converters.items():
            setattr(options, name, convert(getattr(self, name), name))
        return options

    def _progress(self) -> Any:
        return progress_bars(self.verbose)

    def _set_state(self, model: Any, names: dict[str, Names], matrix_shape: Shape = None) -> None:
        """End a fit. The warning comes first, since it may be raised as an error."""
        if not model.converged:
            n_iter = sum(step["stage"] == "fit" for step in model.history)
            remedy = "max_iter, tol" if n_iter == model.settings.max_iter else "tol"
            message = f"L-BFGS did not converge in {n_iter} iterations; raise {remedy} or regularization."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self._state = self._fitted_type(model, names, matrix_shape)

    def _save(self, path: str | os.PathLike[str], events: bool) -> None:
        path, fitted = os.path.expanduser(path), self._state
        if fitted is None:
            _core.save_unfitted(self._kind, path, annotate(self))
        else:
            annotations = annotate(self, feature_names=fitted.names, matrix_shape=fitted.matrix_shape)
            _core.save_ranker(fitted.model, path, events, annotations)

    @classmethod
    def _settings_of(cls, model: Any) -> dict[str, Any]:
        return {name: getattr(model.settings, name) for name in cls._converters}

    @classmethod
    def _from_file(cls: type[_Self], file: _core.ModelFile, path: str) -> _Self:
        model = _core.read_ranker(file) if file.has_model else None
        estimator = cls(**read_parameters(file, path, cls, model))
        if model is not None:
            names = read_mapping(file, path, "feature_names")
            estimator._state = cls._fitted_type(model, names, read_matrix_shape(file, path))
        return estimator
