"""What the estimators under scikit-learn's names share: their input, their fitted state and their files."""

from __future__ import annotations

import os
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from .. import _core
from .._ranks.group import Group
from .annotations import annotate, read_mapping, read_parameters, read_scaling
from .features import Names, as_rows, as_stored, check_names
from .row_partition import has_no_rows, save_once
from .scaling import Scaling

_Self = TypeVar("_Self", bound="Estimator")


class Estimator(BaseEstimator):  # type: ignore[misc]
    """A facade over an immutable C++ model, from which every fitted attribute is derived.

    A subclass's ``fit`` reads ``_training_matrix``, calls C++, warns, and ends with ``_set_state``.
    One that takes ``comm`` does so within ``fit_scope``, and afterwards sets ``_group``.
    """

    _kind: ClassVar[str]  # its name in model files
    _model_type: ClassVar[Any]  # the class in _core, with ``save``, ``read``, ``settings`` and ``n_features``
    _assignable: ClassVar[str] = ""  # the fitted array that makes a model if it is assigned with no fit
    _group: Group | None = None  # the ranks that fitted it; copies and pickles have none
    _fitted_names: tuple[str, ...] = ()  # what the last fit set; a subclass's own attributes outlast the next

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        """Return the fitted attributes by name, less those that describe the features."""
        raise NotImplementedError

    def _assigned_model(self) -> Any:
        """Return a model of the arrays that were assigned to an estimator that was never fitted."""
        raise NotImplementedError

    def _edited_model(self, model: Any) -> Any:
        """Return the fit's model, or if attributes have been changed, one with their new values."""
        return model

    @classmethod
    def _settings_of(cls, model: Any) -> dict[str, Any]:
        """Return the arguments for a model that was saved from C++."""
        settings = model.settings
        return {name: getattr(settings, name) for name in cls._get_param_names() if hasattr(settings, name)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that ``parlearn.load`` and C++ can read.

        After a fit with ``comm``, every rank calls it with the same path, and rank 0 writes.

        Parameters
        ----------
        path : str or path-like
            An older file is replaced only once the new one is whole and on disk.
        """
        save_once(self._group, path, self._write)

    def _write(self, path: str) -> None:
        if self.__sklearn_is_fitted__():
            notes = dict(self._notes)
            # A note of its own, by which C++ knows to refuse the file.
            apart = {"scaling": notes.pop("scaling").to_json()} if "scaling" in notes else {}
            self._fitted.save(path, annotate(self, (), fitted=notes, **apart))
        else:
            _core.save_unfitted(self._kind, path, annotate(self))

    def _require_fit_to_save(self) -> None:
        if self._is_assigned:
            raise ValueError(
                f"{self._assignable} was only assigned, and a model file needs a fit; fit, or use pickle."
            )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_group"}

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self) or self._is_assigned

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def _is_assigned(self) -> bool:
        return self._assignable in vars(self) and "_model" not in vars(self)

    @property
    def _fitted(self) -> Any:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")
        return self._assigned_model() if self._is_assigned else self._model

    @property
    def _n_features(self) -> int:
        shape: tuple[int, ...] = np.shape(vars(self)[self._assignable]) if self._is_assigned else ()
        return int(shape[1] if len(shape) == 2 else self._fitted.n_features)

    def _current_model(self) -> Any:
        return self._fitted if self._is_assigned else self._edited_model(self._fitted)

    @property
    def _notes(self) -> dict[str, Any]:
        """What is saved beside the C++ model, as JSON. For assigned arrays it is read off the attributes."""
        if not self._is_assigned:
            notes: dict[str, Any] = vars(self).get("_notes", {})
            return notes
        names = vars(self).get("feature_names_in_")
        return {
            "feature_names": None if names is None else [str(name) for name in names],
            "float32": getattr(vars(self)[self._assignable], "dtype", None) == np.float32,
        }

    @_notes.setter
    def _notes(self, notes: dict[str, Any]) -> None:
        self.__dict__["_notes"] = notes

    @property
    def _scaling(self) -> Scaling | None:
        """What ``parlearn cluster`` did to the training rows, and so what is done to every query."""
        scaling: Scaling | None = self._notes.get("scaling")
        return scaling

    def _set_state(self, model: Any, feature_names: Names, **notes: Any) -> None:
        """Replace the whole fitted state in one step. ``notes`` are saved with the model, as JSON."""
        notes["feature_names"] = feature_names
        fitted = self._attributes_of(model, notes) | {"n_features_in_": model.n_features}
        if feature_names is not None:
            fitted["feature_names_in_"] = np.array(feature_names, dtype=object)
        stale = {"_group", *self._fitted_names}
        kept = {name: value for name, value in vars(self).items() if name not in stale}
        self.__dict__ = kept | fitted | {"_model": model, "_notes": notes, "_fitted_names": tuple(fitted)}

    def _training_matrix(self, X: Any) -> Any:
        return as_rows(self._stored_matrix(X), self.n_jobs)

    def _stored_matrix(self, X: Any) -> Any:
        matrix = as_stored(X, "X")
        for extent, unit in zip(matrix.shape, ("sample", "feature"), strict=True):
            if extent == 0:
                raise ValueError(
                    f"X has 0 {unit}(s) (shape={matrix.shape}) while a minimum of 1 is required."
                )
        return matrix

    def _query_matrix(self, X: Any) -> Any:
        """Return ``_query_table`` as rows."""
        return as_rows(self._query_table(X), self.n_jobs)

    def _query_table(self, X: Any) -> Any:
        """Read a table for a fitted model, as it is stored, with the columns that it was trained on.

        After a fit with ``comm`` there may be none. Their type is then the one that widens no result.
        """
        expected = self._n_features
        if self._group is not None and has_no_rows(X):
            return np.empty((0, expected), np.float32)
        check_names(X, self._notes["feature_names"], "X")
        matrix = self._stored_matrix(X)
        if matrix.shape[1] != expected:
            raise ValueError(
                f"X has {matrix.shape[1]} features, but {type(self).__name__} is expecting {expected} "
                "features as input."
            )
        return matrix if self._scaling is None else self._scaling.transform(as_rows(matrix))

    @classmethod
    def _from_file(cls: type[_Self], file: _core.ModelFile, path: str) -> _Self:
        model = cls._model_type.read(file) if file.has_model else None
        estimator = cls(**read_parameters(file, path, cls, model))
        if model is not None:
            notes = {"feature_names": None} | read_mapping(file, path, "fitted")
            if (scaling := read_scaling(file, path, model)) is not None:
                notes["scaling"] = scaling
            estimator._set_state(model, **notes)
        return estimator


def float_dtype(notes: dict[str, Any]) -> type[np.floating[Any]]:
    """Return the type of a model's fitted arrays."""
    return np.float32 if notes.get("float32") else np.float64


def as_sample_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64] | None:
    """Return a weight for each row, or ``None`` for equal ones. C++ checks the values."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        return np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    return np.ascontiguousarray(weights)
