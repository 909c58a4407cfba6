"""What PCA and TruncatedSVD share: their components, and what follows from those."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning

from .._estimator import Estimator
from .._features import as_matrix, view
from .._memory import new_result
from .._parameters import as_integer, as_real, as_text, thread_request
from .._parts import ALONE, Parts
from .._progress import progress_bars
from .._tables.messages import show

_NORMALIZERS = ("auto", "QR", "LU", "none")


class ComponentEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """A projection on orthonormal components."""

    # The attributes that a user may change, each named as the model's property is, with an underscore.
    _editable: ClassVar[tuple[str, ...]] = (
        "components_",
        "singular_values_",
        "explained_variance_",
        "explained_variance_ratio_",
    )

    def transform(self, X: Any) -> NDArray[Any]:
        """Give each row's coordinates along the components.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            It is float32 if ``X`` and the training rows are.
        """
        return self._map(self._current_model(), self._query_matrix(X), inverts=False)

    def inverse_transform(self, X: Any) -> NDArray[Any]:
        """Give the points that have these coordinates.

        Parameters
        ----------
        X : array of shape (n_samples, n_components)

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        return self._map(self._current_model(), as_matrix(X, "X"), inverts=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    @staticmethod
    def _real_type(notes: dict[str, Any]) -> type[np.floating[Any]]:
        return np.float32 if notes.get("float32") else np.float64

    def _result_type(self, matrix: Any) -> np.dtype[Any]:
        return np.promote_types(matrix.dtype, self._real_type(self._notes))

    def _map(self, model: Any, matrix: Any, *, inverts: bool) -> NDArray[Any]:
        width = model.n_features if inverts else model.n_components
        result = new_result((matrix.shape[0], width), self._result_type(matrix))
        if len(result):
            model.transform(view(matrix), result, inverts, thread_request(self.n_jobs))
        return result

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        dtype = self._real_type(notes)
        values = {name: np.array(getattr(model, name[:-1]), dtype) for name in self._editable}
        values = {name: value if value.ndim else value[()] for name, value in values.items()}
        return values | {"solver_": model.solver, "history_": model.history}

    def _current_model(self) -> Any:
        """Give the model, or if attributes have been changed, one with their new values."""
        model, dtype = self._fitted, self._real_type(self._notes)
        parts = {name: np.asarray(getattr(model, name[:-1])) for name in self._editable}
        changed = {
            name: np.asarray(getattr(self, name), np.float64)
            for name, part in parts.items()
            if not np.array_equal(getattr(self, name), part.astype(dtype, copy=False))
        }
        if not changed:
            return model
        parts |= changed
        if parts["components_"].shape[1:] != (model.n_features,):
            raise ValueError(
                f"components_ must have rows of {model.n_features} features, "
                f"not shape {parts['components_'].shape}."
            )
        return model.edited(parts)

    def _write(self, path: str) -> None:
        saved = copy.copy(self)
        if self.__sklearn_is_fitted__():
            saved._model = self._current_model()
        Estimator._write(saved, path)

    def _train(
        self, fit: Callable[..., Any], options: Any, X: Any, parts: Parts = ALONE
    ) -> tuple[Any, Any, dict[str, Any]]:
        """Add the shared options and run ``fit``. Give the matrix, the model and notes for ``_adopt``."""
        if as_text(self.power_iteration_normalizer, "power_iteration_normalizer") not in _NORMALIZERS:
            raise ValueError(
                f"power_iteration_normalizer must be one of {_NORMALIZERS}, "
                f"not {show(self.power_iteration_normalizer)}."
            )
        options.tol = as_real(self.tol, "tol")
        options.n_oversamples = as_integer(self.n_oversamples, "n_oversamples")
        options.random_state = parts.seed(self.random_state)
        matrix, names = parts.rows(X, self._training_matrix)
        with progress_bars(parts.speaks and self.verbose) as on_progress:
            model = fit(view(matrix), options, thread_request(self.n_jobs), on_progress)
        if not model.converged and parts.speaks:
            last = model.history[-1]
            message = (
                f"Lanczos did not converge in {last['iteration']} steps: the largest relative residual is "
                f"{last['loss']:.1e}. Raise tol to accept that."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        return matrix, model, {"feature_names": names, "float32": matrix.dtype == np.float32}
