"""Reading the metric's arguments, and asking scikit-learn for the distances that C++ lacks."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.metrics import DistanceMetric, pairwise_distances

from .. import _core
from .._support.messages import show
from .._support.parameters import as_real

MetricArgument: TypeAlias = str | Callable[..., float] | DistanceMetric

_BUILT_IN = (
    *("minkowski", "euclidean", "l2", "manhattan", "l1", "cityblock", "chebyshev"),
    *("cosine", "haversine", "hamming", "jaccard", "precomputed"),
)
_ALIASES = {"p": "minkowski", "infinity": "chebyshev"}
_POWERS = {1.0: "manhattan", 2.0: "euclidean", math.inf: "chebyshev"}
_TAKE_WEIGHTS = ("minkowski", "chebyshev", "hamming", "jaccard")
_CHUNK_VALUES = 1 << 23  # 64 MB of float64 distances at a time; not tuned


@dataclass(frozen=True)
class Metric:
    """``effective_metric_`` and ``effective_metric_params_``."""

    name: Any
    params: dict[str, Any]

    @classmethod
    def read(cls, metric: Any, p: Any, metric_params: Any) -> Metric:
        """Resolve an estimator's arguments, or refuse them."""
        if not isinstance(metric_params, dict | None):
            raise TypeError(f"metric_params must be a dict or None, not {show(metric_params)}.")
        params = dict(metric_params or {})
        if callable(metric) or isinstance(metric, DistanceMetric):
            return cls(metric, params)
        name = _ALIASES.get(metric, metric) if isinstance(metric, str) else None
        if name not in _BUILT_IN:
            if name not in (others := _other_names()):
                raise ValueError(
                    f"metric={show(metric)} is unknown; use a callable, or one of "
                    f"{', '.join(map(repr, [*_BUILT_IN, *others]))}."
                )
            return cls(name, params)
        params = {key: value for key, value in params.items() if value is not None}
        p = params.pop("p", p)
        w = params.pop("w", None) if name in _TAKE_WEIGHTS else None
        if params:
            raise ValueError(
                f"metric_params has {show(next(iter(params)))}, which metric={metric!r} does not support."
            )
        if w is not None:
            w = np.array(w, dtype=np.float64)
            if w.ndim != 1 or not w.size:
                raise ValueError(f"w must have a weight for each feature, not shape {w.shape}.")
        if name == "minkowski":
            power = as_real_or_infinity(p, "p")
            if power != math.inf and (w is not None or power not in _POWERS):
                return cls(name, {"p": power, "w": w})
            name = _POWERS[power]
        return cls(name, {} if w is None else {"w": w})

    @property
    def is_built_in(self) -> bool:
        """Whether C++ works out the distances."""
        return self.name in _BUILT_IN and (self.name == "minkowski" or not self.params)

    def check_format(self, X: Any) -> None:
        """Refuse distances in a sparse format that adds zeros or drops them: a stored zero is a neighbour."""
        storage = cast(Any, X).format if sp.issparse(X) else ""
        if self.name == "precomputed" and storage in ("bsr", "dia", "dok"):
            raise TypeError(
                f"The sparse format {storage.upper()} cannot tell a distance of 0 from a missing one; "
                "build the precomputed distances as CSR, CSC or COO."
            )

    def equals(self, other: Metric) -> bool:
        """Compare the names and the parameters, which may be arrays."""
        return (self.name, self.params.keys()) == (other.name, other.params.keys()) and all(
            np.array_equal(value, other.params[key]) for key, value in self.params.items()
        )

    def __str__(self) -> str:
        return f"{self.name!r} with {self.params}" if self.params else repr(self.name)

    def distances(self, queries: Any, points: Any) -> NDArray[np.float64]:
        """Return the table of scikit-learn's distances."""
        metric = self.name
        if isinstance(metric, str) and metric not in _valid_names()["brute"]:
            metric = DistanceMetric.get_metric(metric, **self.params)
        if isinstance(metric, DistanceMetric):
            dtype = np.float32 if type(metric).__name__.endswith("32") else np.float64
            table = metric.pairwise(queries.astype(dtype, copy=False), points.astype(dtype, copy=False))
        else:
            table = pairwise_distances(queries, points, metric=metric, **self.params)
        return np.asarray(table, dtype=np.float64)

    def candidates(
        self, queries: Any, points: Any, *, count: int = 0, radii: NDArray[np.float64] | None = None
    ) -> Any:
        """Return a sparse graph that holds each query's nearest ``count``, or all within its radius.

        With no queries they are the points, and none is its own neighbour.
        """
        rows = points if queries is None else queries
        step, parts, n_links = 1 + _CHUNK_VALUES // points.shape[0], [], 0
        for first in range(0, rows.shape[0], step):
            table = self.distances(rows[first : first + step], points)
            if queries is None:
                np.fill_diagonal(table[:, first:], np.nan)
            if radii is not None:
                limits = np.broadcast_to(radii, rows.shape[0])[first : first + step]
            elif np.isnan(limits := np.partition(table, count - 1)[:, count - 1]).any():
                raise ValueError(
                    f"metric={show(self.name)} gives NaN for row {first + np.isnan(limits).argmax()} "
                    f"(counting from 0), which leaves it fewer than {count} neighbours."
                )
            near = table <= limits[:, None]
            n_links += int(np.count_nonzero(near))
            _core.require_memory(40 * n_links, "the list of neighbours")
            offsets = np.concatenate([[0], near.sum(axis=1).cumsum()])
            parts.append(sp.csr_array((table[near], near.nonzero()[1], offsets), shape=table.shape))
        return sp.vstack(parts, format="csr")


def as_real_or_infinity(value: Any, name: str) -> float:
    """Check for a number that is finite or plus infinity."""
    return math.inf if np.isscalar(value) and value == math.inf else as_real(value, name)


def _valid_names() -> dict[str, list[str]]:
    from sklearn.neighbors import VALID_METRICS  # slow to import, and seldom needed

    return dict(VALID_METRICS)


def _other_names() -> list[str]:
    return sorted({name for names in _valid_names().values() for name in names} - {*_BUILT_IN, *_ALIASES})
