"""What the decompositions share: fitted arrays that a user may change, or assign with no fit."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from .._estimator import Estimator


class Decomposition(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """A transformer whose methods and files follow ``components_``, wherever that came from."""

    def _assigned_model(self) -> Any:
        """Give a model of the arrays that were assigned to an estimator that was never fitted."""
        raise NotImplementedError

    def _edited_model(self, model: Any) -> Any:
        """Give the fit's model, or if attributes have been changed, one with their new values."""
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return "components_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _is_assigned(self) -> bool:
        return self.__sklearn_is_fitted__() and "_model" not in vars(self)

    @property
    def _fitted(self) -> Any:
        return self._assigned_model() if self._is_assigned else super()._fitted

    @property
    def _notes(self) -> dict[str, Any]:
        if not self._is_assigned:
            return dict(vars(self).get("_notes", {}))
        names = vars(self).get("feature_names_in_")
        return {
            "feature_names": None if names is None else [str(name) for name in names],
            "float32": np.asarray(self.components_).dtype == np.float32,
        }

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    @staticmethod
    def _real_type(notes: dict[str, Any]) -> type[np.floating[Any]]:
        return np.float32 if notes.get("float32") else np.float64

    def _current_model(self) -> Any:
        return self._fitted if self._is_assigned else self._edited_model(self._fitted)

    def _write(self, path: str) -> None:
        saved = copy.copy(self)
        if self.__sklearn_is_fitted__():
            saved.__dict__.update(_model=self._current_model(), _notes=self._notes)
        Estimator._write(saved, path)
