import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from .._core import Features, ModelFile

class Neighbors:
    @property
    def indices(self) -> NDArray[np.int64]: ...
    @property
    def distances(self) -> NDArray[np.float64]: ...
    def weights(self, weights: str, n_jobs: int, /) -> NDArray[np.float64]: ...

class _SearchOptions:
    n_neighbors: int
    metric: str
    algorithm: str
    p: float
    w: list[float]

class NearestNeighborsOptions(_SearchOptions):
    radius: float

class KNeighborsTransformerOptions(_SearchOptions):
    mode: str

class KNeighborsClassifierOptions(_SearchOptions):
    weights: str

class KNeighborsRegressorOptions(_SearchOptions):
    weights: str

class _NeighborsModel:
    @property
    def settings(self) -> Any: ...
    @property
    def n_features(self) -> int: ...
    def save(self, path: str | os.PathLike[str], annotations: dict[str, str], /) -> None: ...
    @classmethod
    def read(cls, file: ModelFile, /) -> Self: ...

class NearestNeighbors(_NeighborsModel):
    @property
    def n_samples(self) -> int: ...
    @property
    def solver(self) -> str: ...
    def points(self) -> NDArray[Any] | tuple[NDArray[np.float64], NDArray[np.int32], NDArray[np.int64]]: ...
    def nearest(self, queries: Features | None, k: int, n_jobs: int, /) -> Neighbors: ...
    def within(
        self, queries: Features | None, radii: NDArray[np.float64], n_jobs: int, /
    ) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.int64]]: ...

class KNeighborsTransformer(_NeighborsModel):
    @property
    def search(self) -> NearestNeighbors: ...

class _NeighborsPredictor(_NeighborsModel):
    @property
    def search(self) -> NearestNeighbors: ...
    @property
    def n_outputs(self) -> int: ...
    def predict(self, found: Neighbors, weights: NDArray[np.float64], n_jobs: int, /) -> NDArray[Any]: ...

class KNeighborsClassifier(_NeighborsPredictor):
    def classes(self, output: int, /) -> NDArray[np.int64]: ...
    def predict_proba(
        self, found: Neighbors, weights: NDArray[np.float64], n_jobs: int, /
    ) -> list[NDArray[np.float64]]: ...

class KNeighborsRegressor(_NeighborsPredictor): ...

def fit_nearest_neighbors(
    points: Features, options: NearestNeighborsOptions, n_jobs: int, /
) -> NearestNeighbors: ...
def fit_kneighbors_transformer(
    points: Features, options: KNeighborsTransformerOptions, n_jobs: int, /
) -> KNeighborsTransformer: ...
def fit_kneighbors_classifier(
    points: Features, labels: NDArray[np.int64], options: KNeighborsClassifierOptions, n_jobs: int, /
) -> KNeighborsClassifier: ...
def fit_kneighbors_regressor(
    points: Features, targets: NDArray[np.float64], options: KNeighborsRegressorOptions, n_jobs: int, /
) -> KNeighborsRegressor: ...
