"""What the decompositions share: fitted arrays that a user may change, or assign with no fit."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from .. import _core
from .._estimators.base import Estimator, float_dtype
from .._estimators.coefficients import as_fitted_array
from .._estimators.features import view_stored
from .._support.memory import new_result
from .._support.parameters import thread_request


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

    def _precise_components(self) -> NDArray[np.float64]:
        """Return the fit's components in float64, C-ordered."""
        raise NotImplementedError

    def _mean_and_variances(self) -> tuple[NDArray[np.float64] | None, NDArray[np.float64] | None]:
        """Return what rows are centred by, and what coordinates are whitened by."""
        return None, None

    def _result_type(self, table: Any) -> np.dtype[Any]:
        return np.promote_types(table.dtype, float_dtype(self._notes))

    def _map(self, table: Any, *, inverts: bool) -> NDArray[Any]:
        """Take rows to their coordinates along ``components_`` as it is now, or the reverse."""
        n_features = self._n_features
        components = as_fitted_array(self.components_, "components_", 2)
        mean, variances = self._mean_and_variances()
        count = len(components if self._is_assigned else self._model.components)
        if (
            components.shape != (count, n_features)
            or (mean is not None and mean.shape != (n_features,))
            or (variances is not None and variances.shape != (count,))
        ):
            self._current_model()  # names the fault, if it is one
        width = n_features if inverts else len(components)
        result = new_result((table.shape[0], width), self._result_type(table))
        is_widened = self._notes.get("float32") and result.dtype == np.float64 and not self._is_assigned
        held = _core.Coefficients(components, self._precise_components() if is_widened else None)
        mean, variances = (np.empty(0) if part is None else part for part in (mean, variances))
        write: Any = _core.component_points if inverts else _core.component_coordinates
        if len(result) and not write(
            view_stored(table), held, mean, result, thread_request(self.n_jobs), variances
        ):
            self._current_model()
        return result

    def _write(self, path: str) -> None:
        saved = copy.copy(self)
        if self.__sklearn_is_fitted__():
            saved.__dict__.update(_model=self._current_model(), _notes=self._notes)
        Estimator._write(saved, path)
