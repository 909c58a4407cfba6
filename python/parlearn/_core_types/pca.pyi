import os
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._core import Features, Group, ModelFile

_OnProgress: TypeAlias = Callable[[dict[str, Any], int], None] | None
_Model = TypeVar("_Model")

class PCAOptions:
    n_components: int | None
    variance_share: float | None
    mle: bool
    whiten: bool
    svd_solver: str
    tol: float
    iterated_power: int | None
    n_oversamples: int
    random_state: int

class TruncatedSVDOptions:
    n_components: int
    algorithm: str
    n_iter: int
    n_oversamples: int
    tol: float
    random_state: int

class ComponentModel:
    @property
    def n_components(self) -> int: ...
    @property
    def n_features(self) -> int: ...
    @property
    def components(self) -> NDArray[np.float64]: ...
    @property
    def singular_values(self) -> NDArray[np.float64]: ...
    @property
    def explained_variance(self) -> NDArray[np.float64]: ...
    @property
    def explained_variance_ratio(self) -> NDArray[np.float64]: ...
    @property
    def solver(self) -> str: ...
    @property
    def converged(self) -> bool: ...
    @property
    def history(self) -> list[dict[str, Any]]: ...
    def transform(self, rows: Features, out: NDArray[Any], inverts: bool, n_jobs: int, /) -> None: ...

class _SavedComponents(ComponentModel):
    def edited(self: _Model, parts: dict[str, NDArray[np.float64]], /) -> _Model: ...
    @classmethod
    def assigned(cls: type[_Model], parts: dict[str, NDArray[np.float64]], /) -> _Model: ...
    def save(self, path: str | os.PathLike[str], annotations: dict[str, str], /) -> None: ...

class PCA(_SavedComponents):
    @property
    def settings(self) -> PCAOptions: ...
    @property
    def mean(self) -> NDArray[np.float64]: ...
    @property
    def noise_variance(self) -> float: ...
    @property
    def n_samples(self) -> int: ...
    def with_whiten(self, whiten: bool, /) -> PCA: ...
    def covariance(self, out: NDArray[np.float64], inverts: bool, n_jobs: int, /) -> None: ...
    def score_samples(self, rows: Features, n_jobs: int, /) -> NDArray[np.float64]: ...
    @staticmethod
    def read(file: ModelFile, /) -> PCA: ...

class TruncatedSVD(_SavedComponents):
    @property
    def settings(self) -> TruncatedSVDOptions: ...
    @staticmethod
    def read(file: ModelFile, /) -> TruncatedSVD: ...

def fit_pca(
    rows: Features, options: PCAOptions, n_jobs: int, on_progress: _OnProgress, group: Group | None, /
) -> PCA: ...
def fit_truncated_svd(
    rows: Features, options: TruncatedSVDOptions, n_jobs: int, on_progress: _OnProgress, /
) -> TruncatedSVD: ...
