"""What the k-means estimators share: their starts, their centres and what follows from those."""

from __future__ import annotations

import copy
import os
import warnings
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning

from .. import _core
from .._estimators.base import Estimator, as_sample_weights, float_dtype
from .._estimators.coefficients import as_fitted_array
from .._estimators.features import as_dense_matrix, view
from .._estimators.row_partition import SINGLE_PROCESS, RowPartition
from .._support.memory import new_result
from .._support.messages import Message, Option
from .._support.parameters import (
    INT32_MAX,
    as_count,
    as_flag,
    as_integer,
    as_real,
    as_text,
    thread_request,
    unless_auto,
)
from .._support.progress import progress_bars

_Options = TypeVar("_Options")

# Preparing the centres for a batch takes about as long as measuring this many rows directly does.
_FEW_ROWS = 16
# Distances this close may be ordered otherwise when summed otherwise.
_NEAR_TIE = 1 + 1e-9


class CenterEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):  # type: ignore[misc]
    """A clustering by nearest centre."""

    _assignable = "cluster_centers_"
    _callable_starts: ClassVar[int]  # what ``n_init="auto"`` means for a callable ``init``

    def predict(self, X: Any) -> NDArray[np.int32]:
        """Return each row's best centre; the first wins a tie.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        matrix = self._query_matrix(X)
        if not matrix.shape[0]:
            return np.empty(0, np.int32)
        distances = self._direct_distances(matrix)
        if distances is not None:
            is_nearest = distances <= _NEAR_TIE * distances.min(axis=1, keepdims=True)
            if np.count_nonzero(is_nearest) == len(distances):
                return np.asarray(is_nearest.argmax(axis=1), np.int32)
        labels: NDArray[np.int32] = self._current_model().predict(view(matrix), thread_request(self.n_jobs))
        return labels

    def transform(self, X: Any) -> NDArray[Any]:
        """Return each row's distance, or divergence, to each centre.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            Euclidean distances are not squared. It is float32 if ``X`` and the centres are.
        """
        matrix = self._query_matrix(X)
        dtype = np.promote_types(matrix.dtype, float_dtype(self._notes))
        distances = self._direct_distances(matrix)
        if distances is not None:
            return distances.astype(dtype, copy=False)
        model = self._current_model()
        distances = new_result((matrix.shape[0], len(model.centers)), dtype)
        if len(distances):
            model.transform(view(matrix), distances, thread_request(self.n_jobs))
        return distances

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the inertia of these rows, so that higher is better.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : ignored
        sample_weight : array of shape (n_samples,), optional
            The weight of each row. By default all are 1.

        Returns
        -------
        float
        """
        matrix = self._query_matrix(X)
        weights = as_sample_weights(sample_weight, matrix.shape[0])
        if not matrix.shape[0]:
            return 0.0
        return float(self._current_model().score(view(matrix), weights, thread_request(self.n_jobs)))

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> NDArray[np.int32]:
        """Fit, and return each row's cluster. The arguments are those of ``fit``."""
        self.fit(X, sample_weight=sample_weight)
        labels: NDArray[np.int32] = self.labels_ if hasattr(self, "labels_") else self.predict(X)
        return labels

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> NDArray[Any]:
        """Fit, and return each row's distance to each centre. The arguments are those of ``fit``."""
        distances: NDArray[Any] = self.fit(X, sample_weight=sample_weight).transform(X)
        return distances

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with any change to its centres or labels, for ``parlearn.load`` and C++.

        A file holds no code, so a fitted model's callable ``init`` comes back as "k-means++".
        After a fit with ``comm``, every rank calls it with the same path, and rank 0 writes. That file
        has no ``labels_``, which stay with the rows.

        Parameters
        ----------
        path : str or path-like
            An older file is replaced only once the new one is whole and on disk.
        """
        super().save(path)

    def _write(self, path: str) -> None:
        self._require_fit_to_save()
        saved = copy.copy(self)
        if not isinstance(self.init, str) and not callable(self.init):
            saved.init = _as_centers(self.init, "init")
        if self.__sklearn_is_fitted__():
            saved.init = "k-means++" if callable(self.init) else saved.init
            saved._model = self._current_model()
            if hasattr(self, "labels_"):
                labels = self.labels_ if self._group is None else []
                saved._model = saved._model.with_labels(np.asarray(labels, np.int32))
        Estimator._write(saved, path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.positive_only = self.metric in ("kl", "itakura_saito")
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self._fitted.centers)

    def _direct_distances(self, matrix: Any) -> NDArray[np.float64] | None:
        """Measure a few rows against ``cluster_centers_`` as it is now, or leave them to the C++ model."""
        metric = self.metric if self._is_assigned else self._model.settings.metric
        if not 0 < matrix.shape[0] <= _FEW_ROWS or metric != "euclidean" or self._scaling is not None:
            return None
        precise = None if self._is_assigned else self._model.centers
        shape = np.shape(self.cluster_centers_)
        if len(shape) != 2 or 0 in shape or (precise is not None and shape != precise.shape):
            return None
        centers = as_fitted_array(self.cluster_centers_, "cluster_centers_", 2)
        held = _core.Coefficients(centers, precise if self._notes.get("float32") else None)
        distances: NDArray[np.float64] = _core.direct_distances(
            view(matrix), held, thread_request(self.n_jobs)
        )
        return (
            distances if distances.max() < 1e30 else None
        )  # the model refuses centres that are out of range

    def _unscaled_centers(self, model: Any, notes: dict[str, Any]) -> NDArray[Any]:
        """Return the centres in the units and the type of the training rows."""
        centers = notes["scaling"].inverse_transform(model.centers) if "scaling" in notes else model.centers
        return np.asarray(centers, float_dtype(notes))

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        attributes = {
            "cluster_centers_": self._unscaled_centers(model, notes).copy(),
            "inertia_": model.inertia,
            "n_iter_": model.n_iter,
            "solver_": model.solver,
            "history_": model.history,
        }
        labels = model.labels
        return attributes | {"labels_": labels} if len(labels) else attributes

    def _assigned_model(self) -> Any:
        centers = _as_centers(self.cluster_centers_, "cluster_centers_")
        options = _core.KMeansOptions()
        options.n_clusters, options.metric, options.max_iter = len(centers), self.metric, 1
        return _core.fit_kmeans(view(centers), options, None, centers, 1, None, None).with_centers(centers)

    def _edited_model(self, model: Any) -> Any:
        if np.array_equal(self.cluster_centers_, self._unscaled_centers(model, self._notes)):
            return model
        centers = _as_centers(self.cluster_centers_, "cluster_centers_")
        return model.with_centers(centers if self._scaling is None else self._scaling.transform(centers))

    def _shared_options(self, options: _Options) -> _Options:
        values = {
            "n_clusters": as_integer(self.n_clusters, "n_clusters", highest=INT32_MAX),
            "metric": as_text(self.metric, "metric"),
            "n_init": unless_auto(as_count, self.n_init, "n_init"),
            "max_iter": as_count(self.max_iter, "max_iter"),
            "tol": as_real(self.tol, "tol"),
            "refine": unless_auto(as_flag, self.refine, "refine"),
        }
        for name, value in (values | ({"init": self.init} if isinstance(self.init, str) else {})).items():
            setattr(options, name, value)
        return options

    def _train(
        self,
        fit: Callable[..., Any],
        options: Any,
        X: Any,
        sample_weight: Any,
        partition: RowPartition = SINGLE_PROCESS,
    ) -> tuple[Any, Any]:
        """Run ``fit`` from each start. Give the best model, and the other arguments of ``_set_state``."""
        matrix, names = partition.rows(X, self._training_matrix)
        rows, weights = view(matrix), as_sample_weights(sample_weight, matrix.shape[0])
        options.random_state = partition.seed(self.random_state)
        n_jobs = thread_request(self.n_jobs)
        with progress_bars(partition.is_root and self.verbose) as on_progress:
            starts = self._given_starts(matrix, options, partition)
            models = (fit(rows, options, weights, centers, n_jobs, on_progress) for centers in starts)
            best = min(models, key=lambda model: model.inertia)
        return best, {"feature_names": names, "float32": matrix.dtype == np.float32}

    def _warn_of_unused_clusters(
        self, labels: NDArray[np.int32], X: Any, partition: RowPartition = SINGLE_PROCESS
    ) -> None:
        used = partition.allgather(np.bincount(labels, minlength=self.n_clusters) > 0)
        if (found := np.count_nonzero(np.any(used, axis=0))) < self.n_clusters:
            message = Message(
                f"Number of distinct clusters ({found}) is below ",
                Option.bare("n_clusters"),
                f" ({self.n_clusters}), since ",
                self._empty_cluster_cause(X, partition),
                ".",
            )
            if partition.is_root:
                warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _empty_cluster_cause(self, X: Any, partition: RowPartition) -> str:
        raise NotImplementedError

    def _given_starts(
        self, matrix: Any, options: Any, partition: RowPartition
    ) -> Iterator[NDArray[np.float64] | None]:
        if isinstance(self.init, str):
            yield None
        elif callable(self.init):
            seed = options.random_state
            generator = np.random.RandomState(seed if seed < 2**32 else divmod(seed, 2**32))
            for _ in range(options.n_init or self._callable_starts):
                yield _as_centers(self.init(matrix, options.n_clusters, random_state=generator), "init")
        else:
            if options.n_init not in (None, 1) and partition.is_root:
                message = (
                    f"init gives the centers, so there is one start rather than n_init={options.n_init}."
                )
                warnings.warn(message, RuntimeWarning, stacklevel=5)
            yield _as_centers(self.init, "init")


def _as_centers(centers: Any, name: str) -> NDArray[np.float64]:
    if np.ndim(centers) != 2:
        raise ValueError(f"{name} must have a row for each cluster, not shape {np.shape(centers)}.")
    return as_dense_matrix(centers, name)
