"""What the decompositions share: fitted arrays that a user may change, or assign with no fit."""

from __future__ import annotations

import copy
from typing import Any

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from .._estimators.base import Estimator


class Decomposition(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """A transformer whose methods and files follow ``components_``, wherever that came from."""

    _assignable = "components_"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _write(self, path: str) -> None:
        saved = copy.copy(self)
        if self.__sklearn_is_fitted__():
            saved.__dict__.update(_model=self._current_model(), _notes=self._notes)
        Estimator._write(saved, path)
