import os
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._core import Features, Group, ModelFile

_Doubles: TypeAlias = NDArray[np.float64] | None
_OnProgress: TypeAlias = Callable[[dict[str, Any], int], None] | None
_Model = TypeVar("_Model")

class _CenterOptions:
    n_clusters: int
    metric: str
    init: str
    n_init: int | None
    max_iter: int
    tol: float
    refine: bool | None
    random_state: int

class KMeansOptions(_CenterOptions): ...

class MiniBatchKMeansOptions(_CenterOptions):
    batch_size: int
    compute_labels: bool
    max_no_improvement: int | None
    init_size: int | None
    reassignment_ratio: float

class _CenterModel:
    @property
    def centers(self) -> NDArray[np.float64]: ...
    @property
    def n_features(self) -> int: ...
    @property
    def labels(self) -> NDArray[np.int32]: ...
    @property
    def inertia(self) -> float: ...
    @property
    def n_iter(self) -> int: ...
    @property
    def solver(self) -> str: ...
    @property
    def history(self) -> list[dict[str, Any]]: ...
    def with_centers(self: _Model, centers: NDArray[np.float64], /) -> _Model: ...
    def with_labels(self: _Model, labels: NDArray[np.int32], /) -> _Model: ...
    def predict(self, points: Features, n_jobs: int, /) -> NDArray[np.int32]: ...
    def transform(self, points: Features, out: NDArray[Any], n_jobs: int, /) -> None: ...
    def score(self, points: Features, weights: _Doubles, n_jobs: int, /) -> float: ...
    def save(self, path: str | os.PathLike[str], annotations: dict[str, str], /) -> None: ...

class KMeans(_CenterModel):
    @property
    def settings(self) -> KMeansOptions: ...
    @staticmethod
    def read(file: ModelFile, /) -> KMeans: ...

class MiniBatchKMeans(_CenterModel):
    @property
    def settings(self) -> MiniBatchKMeansOptions: ...
    @property
    def n_steps(self) -> int: ...
    def with_settings(self, options: MiniBatchKMeansOptions, /) -> MiniBatchKMeans: ...
    def partial_fit(self, points: Features, weights: _Doubles, n_jobs: int, /) -> MiniBatchKMeans: ...
    @staticmethod
    def read(file: ModelFile, /) -> MiniBatchKMeans: ...

def fit_kmeans(
    points: Features,
    options: KMeansOptions,
    weights: _Doubles,
    centers: _Doubles,
    n_jobs: int,
    on_progress: _OnProgress,
    group: Group | None,
    /,
) -> KMeans: ...
def fit_mini_batch_kmeans(
    points: Features,
    options: MiniBatchKMeansOptions,
    weights: _Doubles,
    centers: _Doubles,
    n_jobs: int,
    on_progress: _OnProgress,
    /,
) -> MiniBatchKMeans: ...

start_mini_batch_kmeans = fit_mini_batch_kmeans

def kmeans_plusplus(
    points: Features, n_clusters: int, seed: int, weights: _Doubles, n_trials: int | None, n_jobs: int, /
) -> NDArray[np.int32]: ...
