"""What SVC and SVR share: their training call, their queries and their attributes."""

from __future__ import annotations

import copy
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from .. import _core
from .._estimators.base import Estimator, as_sample_weights
from .._estimators.features import as_matrix, column_names, sparse_result, view
from .._support.messages import show
from .._support.parameters import INT32_MAX, as_flag, as_integer, as_real, as_text, thread_request
from .._support.progress import progress_bars
from ..linear_model._targets import Targets

Kernel = str | Callable[[Any, Any], Any]


class KernelEstimator(Estimator):
    """A model that scores a row by a weighted sum of its kernel with the support vectors.

    To C++, a callable kernel is a precomputed one. The callable and the training data stay here.
    """

    _callable_kernel: tuple[Callable[[Any, Any], Any], Any] | None = None

    @property
    def support_vectors_(self) -> Any:
        """The support vectors, which are sparse if ``X`` was. They are read-only."""
        model = self._fitted
        stored = model.support_vectors
        if isinstance(stored, np.ndarray):
            return stored
        return sparse_result(stored, (len(model.support), model.n_features))

    @property
    def dual_coef_(self) -> Any:
        """The weight of each support vector in each of its problems. It is read-only."""
        return self._sparse_like_input(self._fitted.dual_coef)

    @property
    def intercept_(self) -> NDArray[np.float64]:
        """The constant term of each problem. It is read-only."""
        intercept: NDArray[np.float64] = self._fitted.intercept
        return intercept

    @property
    def coef_(self) -> Any:
        """For the linear kernel, the weight of each feature in each problem. It is read-only."""
        model = self._fitted
        if model.settings.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel.")
        return self._sparse_like_input(model.coef(thread_request(self.n_jobs)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def _sparse_like_input(self, values: NDArray[np.float64]) -> Any:
        if isinstance(self._fitted.support_vectors, np.ndarray):
            return values
        rows = sp.csr_array(values)
        rows.data.flags.writeable = False
        return sparse_result((rows.data, rows.indices, rows.indptr), rows.shape)

    def _read_y(self, y: Any) -> Targets:
        raise NotImplementedError

    def _train(self, fit: Callable[..., Any], options: Any, X: Any, y: Any, sample_weight: Any) -> None:
        """Fill in the shared options, call ``fit``, and replace the fitted state."""
        self._set_shared_options(options)
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        targets = self._read_y(y)
        matrix = _call_kernel(self.kernel, X, X) if callable(self.kernel) else self._training_matrix(X)
        if isinstance(self.gamma, str) and self.gamma == "auto":
            options.gamma = 1 / max(matrix.shape[1], 1)
        weights = as_sample_weights(sample_weight, matrix.shape[0])
        extras = _core.LinearExtras(weights, None, None, targets.balanced, targets.class_weight)
        with progress_bars(self.verbose, "violation") as report:
            model = fit(view(matrix), targets.values, options, extras, thread_request(self.n_jobs), report)
        if not model.converged:
            warnings.warn(
                f"{type(self).__name__} did not converge: it stopped early, at max_iter={self.max_iter}. "
                "Raise max_iter, scale the features, or lower C.",
                ConvergenceWarning,
                stacklevel=3,
            )
        if not callable(self.kernel):
            self._set_state(model, column_names(X), **targets.notes)
            self.__dict__.pop("_callable_kernel", None)
            return
        training_data = copy.deepcopy(X)
        self._set_state(model, None, **targets.notes)
        self._callable_kernel = (self.kernel, training_data)
        self.shape_fit_ = getattr(X, "shape", (model.n_samples,))
        del self.n_features_in_  # the kernel alone knows what its rows may be

    def _set_shared_options(self, options: Any) -> None:
        options.kernel = "precomputed" if callable(self.kernel) else as_text(self.kernel, "kernel")
        options.degree = as_integer(self.degree, "degree", 0, INT32_MAX)
        if not isinstance(self.gamma, str):
            options.gamma = as_real(self.gamma, "gamma")
        elif self.gamma not in ("scale", "auto"):
            raise ValueError(f"gamma must be 'scale', 'auto' or a number, not {show(self.gamma)}.")
        for name in ("coef0", "tol", "cache_size"):
            setattr(options, name, as_real(getattr(self, name), name))
        is_hard_margin = isinstance(self.C, float | np.floating) and math.isinf(self.C) and self.C > 0
        options.C = math.inf if is_hard_margin else as_real(self.C, "C")
        options.shrinking = as_flag(self.shrinking, "shrinking")
        options.max_iter = as_integer(self.max_iter, "max_iter", -1, INT32_MAX)

    def _answer(self, method: Callable[[_core.Features, int], NDArray[Any]], X: Any) -> NDArray[Any]:
        """Call a method of the C++ model, and give its answer with a row for each row of ``X``."""
        if self._callable_kernel is None:
            matrix = self._query_matrix(X)
        else:
            kernel, training_data = self._callable_kernel
            matrix = self._query_matrix(_call_kernel(kernel, X, training_data))
        return method(view(matrix), thread_request(self.n_jobs)).reshape(matrix.shape[0], -1)

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        return {
            "support_": model.support.copy(),
            "n_support_": model.n_support.copy(),
            "fit_status_": int(not model.converged),
            "shape_fit_": (model.n_samples, model.n_features),
            "gamma_": model.settings.gamma,
        }

    def _write(self, path: str) -> None:
        if callable(self.kernel) or self._callable_kernel is not None:
            raise ValueError(
                "A model file holds no code, so it cannot hold a callable kernel; use pickle, or "
                "kernel='precomputed'."
            )
        super()._write(path)


def _call_kernel(kernel: Callable[[Any, Any], Any], rows: Any, training_data: Any) -> Any:
    values = as_matrix(kernel(rows, training_data), "the kernel's result")
    return values if isinstance(values, np.ndarray) else values.toarray()
