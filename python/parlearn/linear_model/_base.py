"""What linear models share: their training call, their coefficients and their scores."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._estimators.base import Estimator, as_sample_weights, float_dtype
from .._estimators.coefficients import as_fitted_array, densified, with_full_precision
from .._estimators.features import sparse_result, view, view_stored
from .._estimators.row_partition import SINGLE_PROCESS, RowPartition
from .._support.memory import new_result
from .._support.parameters import as_flag, thread_request
from .._support.progress import progress_bars
from ._targets import Targets, classes_of, read_labels, read_targets, renamed_classes

_Self = TypeVar("_Self", bound="LinearEstimator")


class LinearEstimator(Estimator):
    """A model that scores a row as ``coef_ @ x + intercept_``.

    A subclass's ``fit`` is ``model, notes = self._train(...)``, then ``self._set_state(model, **notes)``. It
    extends ``_attributes_of`` with such attributes as ``n_iter_``. The parameters ``verbose``,
    ``warm_start`` and ``class_weight`` are honoured here, if it has them.
    """

    _keeps_float32: ClassVar[bool] = True  # float32 rows give float32 coefficients
    _progress_measure: ClassVar[str] = "gap"  # what the history's "validation" holds
    _assignable = "coef_"

    def _assigned_model(self) -> Any:
        coef, intercept = self._coefficients()
        return self._model_type.from_coefficients(coef, intercept, self._assigned_settings(len(coef)))

    def _assigned_settings(self, n_outputs: int) -> dict[str, Any]:
        """Return the C++ options that predictions from assigned coefficients depend on."""
        return {}

    @property
    def _n_features(self) -> int:
        return int(self._fitted_arrays()[0].shape[1]) if self._is_assigned else super()._n_features

    def _read_y(self, y: Any, partition: RowPartition) -> Targets:
        raise NotImplementedError

    def _train(
        self,
        fit: Callable[..., Any],
        options: Any,
        X: Any,
        y: Any,
        sample_weight: Any,
        partition: RowPartition = SINGLE_PROCESS,
    ) -> tuple[Any, dict[str, Any]]:
        """Call ``fit(features, y, options, extras, n_jobs, on_progress)``, and warn if it stops short.

        Give the model, and the other arguments of ``_set_state``.
        """
        matrix, names = partition.rows(X, self._training_matrix)
        if y is None and matrix.shape[0]:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        targets = self._read_y([] if y is None else y, partition)
        weights = as_sample_weights(sample_weight, matrix.shape[0])
        start = self._start(targets, matrix.shape[1])
        extras = _core.LinearExtras(weights, *start, targets.balanced, targets.class_weight)
        n_jobs = thread_request(self.n_jobs)
        with progress_bars(
            partition.is_root and getattr(self, "verbose", 0), self._progress_measure
        ) as report:
            model = fit(view(matrix), targets.values, options, extras, n_jobs, report)
        if not model.converged and partition.is_root:
            warnings.warn(self._convergence_warning(model), ConvergenceWarning, stacklevel=3)
        float32 = self._keeps_float32 and matrix.dtype == np.float32
        return model, {"feature_names": names, "float32": float32, **targets.notes}

    def _convergence_warning(self, model: Any) -> str:
        gap = f", with a duality gap of {model.dual_gap.max():.3g}" if len(model.dual_gap) else ""
        return (
            f"{type(self).__name__} did not converge: {model.solver} stopped after "
            f"{model.n_iter.max(initial=0):,} iteration(s){gap}. Raise max_iter or tol, scale the features, "
            "or regularise more strongly."
        )

    def _start(self, targets: Targets, n_features: int) -> tuple[Any, Any]:
        """Return the coefficients and intercepts to start from, or ``None`` for each."""
        if not as_flag(getattr(self, "warm_start", False), "warm_start") or not hasattr(self, "coef_"):
            return None, None
        coef, intercept = self._coefficients()
        if coef.shape[1] != n_features:
            raise ValueError(
                f"X has {n_features} features, but warm_start=True continues from {coef.shape[1]}."
            )
        return coef, intercept if self.fit_intercept else None

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        dtype = float_dtype(notes)
        attributes = {
            "coef_": model.coef.astype(dtype),
            "intercept_": model.intercept.astype(dtype),
            "solver_": model.solver,
        }
        return attributes | {"history_": model.history} if hasattr(self, "verbose") else attributes

    def _coefficients(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Give ``coef_`` and ``intercept_`` as they are now; entries left alone keep their full precision."""
        coef, intercept = self._fitted_arrays()
        if self._is_assigned:
            return coef.astype(np.float64), intercept
        return with_full_precision(coef, self._model.coef, float_dtype(self._notes)), intercept

    def _fitted_arrays(self) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """Give ``coef_`` as a matrix, with no copy, and the intercept of each row in full precision."""
        coef = as_fitted_array(self.coef_, "coef_", 2)
        intercept = as_fitted_array(getattr(self, "intercept_", 0.0), "intercept_", 1)
        if intercept.size == 1 and len(coef) != 1:
            intercept = np.repeat(intercept, len(coef))
        if self._is_assigned:
            return coef, intercept.astype(np.float64, copy=False)
        return coef, with_full_precision(intercept, self._model.intercept, float_dtype(self._notes))

    def _edited_model(self, model: Any) -> Any:
        dtype = float_dtype(self._notes)
        if _is_unchanged(self.coef_, model.coef, dtype) and _is_unchanged(
            self.intercept_, model.intercept, dtype
        ):
            return model
        return model.with_coefficients(*self._coefficients())

    def _scores(self, X: Any, dtype: Any = None) -> NDArray[Any]:
        """Return a column for each output; by default float32 if ``X`` and the coefficients are."""
        return self._apply(_core.linear_scores, X, lambda n_outputs: n_outputs, dtype)

    def _apply(
        self, write: Callable[..., bool], X: Any, width_for: Callable[[int], int], dtype: Any, *options: Any
    ) -> NDArray[Any]:
        """Return the table that ``write`` makes of the scores, from ``coef_`` as it is now."""
        table = self._query_table(X)
        coef, intercept = self._fitted_arrays()
        precise = None if self._is_assigned else self._model.coef
        if (
            intercept.shape != coef.shape[:1]
            or not coef.size
            or (precise is not None and coef.shape != precise.shape)
        ):
            self._current_model()  # names the fault
        dtype = dtype or np.promote_types(table.dtype, float_dtype(self._notes))
        result = new_result((table.shape[0], width_for(len(coef))), dtype)
        held = _core.Coefficients(coef, precise if self._notes.get("float32") else None)
        if len(result) and not write(
            view_stored(table), held, intercept, result, thread_request(self.n_jobs), *options
        ):
            self._current_model()
        return result

    def _for_saving(self: _Self) -> _Self:
        """Return a copy whose parameters JSON can hold, and whose model has any edits."""
        self._require_fit_to_save()
        saved = copy.copy(self)
        if self.__sklearn_is_fitted__():
            saved._model = self._current_model()
        return saved

    def _write(self, path: str) -> None:
        Estimator._write(self._for_saving(), path)


class LinearRegressor(RegressorMixin, LinearEstimator):  # type: ignore[misc]
    """A linear model of one or several targets. Its settings have ``fit_intercept``."""

    _flattens_one_column: ClassVar[bool] = True  # y of shape (n, 1) gives coef_ of shape (n_features,)

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the targets.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
            It is float32 if ``X`` and the coefficients are, but always added up in float64.
        """
        scores = self._scores(X)
        return scores[:, 0] if np.ndim(self.coef_) == 1 else scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _read_y(self, y: Any, partition: RowPartition) -> Targets:
        return read_targets(y)

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        attributes = super()._attributes_of(model, notes)
        is_vector = model.n_outputs == 1 and notes.get("y_ndim", 1) == 1
        if is_vector or (model.n_outputs == 1 and self._flattens_one_column):
            attributes["coef_"] = attributes["coef_"][0]
        if not model.settings.fit_intercept and not model.intercept.any():
            attributes["intercept_"] = 0.0
        elif is_vector:
            attributes["intercept_"] = attributes["intercept_"][0]
        return attributes


class LinearClassifier(ClassifierMixin, LinearEstimator):  # type: ignore[misc]
    """A linear model of two or more classes, with the parameter ``class_weight``."""

    coef_: Any

    def decision_function(self, X: Any) -> NDArray[Any]:
        """Score each class.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            Two classes share one score, which is positive for ``classes_[1]``.
        """
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class that scores highest; the first wins a tie.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        places = self._apply(_core.best_classes, X, lambda _: 1, np.int64)[:, 0]
        n_outputs = np.shape(self.coef_)[0] if np.ndim(self.coef_) == 2 else 1
        if len(self.classes_) != max(n_outputs, 2):
            raise ValueError(f"classes_ has {len(self.classes_)} classes, but coef_ has {n_outputs} row(s).")
        return np.asarray(self.classes_).take(places)

    def sparsify(self: _Self) -> _Self:
        """Make ``coef_`` a CSR matrix, and return the estimator."""
        check_is_fitted(self)
        rows = sp.csr_array(np.atleast_2d(densified(self.coef_)))
        self.coef_ = sparse_result((rows.data, rows.indices, rows.indptr), rows.shape)
        return self

    def densify(self: _Self) -> _Self:
        """Make ``coef_`` an array again, and return the estimator."""
        check_is_fitted(self)
        self.coef_ = densified(self.coef_)
        return self

    def _read_y(self, y: Any, partition: RowPartition) -> Targets:
        return read_labels(y, self.class_weight, partition)

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        return super()._attributes_of(model, notes) | {"classes_": classes_of(model.classes, notes)}

    def _for_saving(self: _Self) -> _Self:
        saved: _Self = super()._for_saving()
        if isinstance(self.class_weight, dict):  # JSON would turn its keys into text
            saved.class_weight = list(self.class_weight.items())
        if self.__sklearn_is_fitted__() and len(self._model.classes):
            saved._notes = self._notes | renamed_classes(self.classes_, self._model.classes, self._notes)
        return saved

    @classmethod
    def _from_file(cls: type[_Self], file: _core.ModelFile, path: str) -> _Self:
        estimator: _Self = super()._from_file(file, path)
        if isinstance(estimator.class_weight, list):
            estimator.class_weight = dict(estimator.class_weight)
        return estimator


def _is_unchanged(attribute: Any, precise: NDArray[np.float64], dtype: Any) -> bool:
    """Return whether an attribute still holds the model's values."""
    if sp.issparse(attribute):
        return False
    array = np.asarray(attribute)
    fits = array.shape in ((), precise.shape) or (1, *array.shape) == precise.shape
    return fits and bool((array == precise.astype(dtype, copy=False)).all())
