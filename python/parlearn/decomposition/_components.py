"""What PCA and TruncatedSVD share: their components, and what follows from those."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from .._estimators.base import float_dtype
from .._estimators.features import as_matrix, view
from .._estimators.row_partition import SINGLE_PROCESS, RowPartition
from .._support.messages import show
from .._support.parameters import as_integer, as_real, as_text, thread_request
from .._support.progress import progress_bars
from ._base import Decomposition

_NORMALIZERS = ("auto", "QR", "LU", "none")


class ComponentEstimator(Decomposition):
    """A projection on orthonormal components."""

    # The attributes that a user may change, each named as the model's property is, with an underscore.
    _editable: ClassVar[tuple[str, ...]] = (
        "components_",
        "singular_values_",
        "explained_variance_",
        "explained_variance_ratio_",
    )

    def transform(self, X: Any) -> NDArray[Any]:
        """Return each row's coordinates along the components.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            It is float32 if ``X`` and the training rows are.
        """
        return self._map(self._query_table(X), inverts=False)

    def inverse_transform(self, X: Any) -> NDArray[Any]:
        """Return the points that have these coordinates.

        Parameters
        ----------
        X : array of shape (n_samples, n_components)

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        return self._map(as_matrix(X, "X"), inverts=True)

    def _precise_components(self) -> NDArray[np.float64]:
        rows: NDArray[np.float64] = self._model.component_rows
        return rows

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        dtype = float_dtype(notes)
        values = {name: np.array(getattr(model, name[:-1]), dtype, order="C") for name in self._editable}
        values = {name: value if value.ndim else value[()] for name, value in values.items()}
        return values | {"solver_": model.solver, "history_": model.history}

    def _require(self, *names: str) -> None:
        """Check that an estimator with assigned arrays has these."""
        if self._is_assigned and (missing := [name for name in names if name not in vars(self)]):
            raise NotFittedError(
                f"This {type(self).__name__} was given components_ but not {', '.join(missing)}; "
                "assign what is missing, or call fit."
            )

    def _assigned_model(self) -> Any:
        # Each method requires the arrays that it reads, so these zeros are never used.
        shape = np.shape(self.components_)
        if len(shape) != 2:
            raise ValueError(f"components_ must have shape (n_components, n_features), not {shape}.")
        zeros = dict.fromkeys(self._editable, np.zeros(shape[0])) | {"noise_variance_": np.zeros(())}
        parts = {name: np.asarray(vars(self).get(name, zeros[name]), np.float64) for name in self._editable}
        return self._model_type.assigned(parts)

    def _write(self, path: str) -> None:
        self._require(*self._editable)
        super()._write(path)

    def _edited_model(self, model: Any) -> Any:
        dtype = float_dtype(self._notes)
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

    def _train(
        self, fit: Callable[..., Any], options: Any, X: Any, partition: RowPartition = SINGLE_PROCESS
    ) -> tuple[Any, Any, dict[str, Any]]:
        """Add the shared options and run ``fit``. Give the matrix, the model and notes for ``_set_state``."""
        if as_text(self.power_iteration_normalizer, "power_iteration_normalizer") not in _NORMALIZERS:
            raise ValueError(
                f"power_iteration_normalizer must be one of {_NORMALIZERS}, "
                f"not {show(self.power_iteration_normalizer)}."
            )
        options.tol = as_real(self.tol, "tol")
        options.n_oversamples = as_integer(self.n_oversamples, "n_oversamples")
        options.random_state = partition.seed(self.random_state)
        matrix, names = partition.rows(X, self._training_matrix)
        with progress_bars(partition.is_root and self.verbose) as on_progress:
            model = fit(view(matrix), options, thread_request(self.n_jobs), on_progress)
        if not model.converged and partition.is_root:
            last = model.history[-1]
            message = (
                f"Lanczos did not converge in {last['iteration']} steps: the largest relative residual is "
                f"{last['loss']:.1e}. Raise tol to accept that."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        return matrix, model, {"feature_names": names, "float32": matrix.dtype == np.float32}
