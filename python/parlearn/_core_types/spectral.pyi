from collections.abc import Callable
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._core import Features, IdMap, ModelFile, _Path

_SparseParts: TypeAlias = tuple[NDArray[np.float64], NDArray[np.int32], NDArray[np.int64]]
_Options = TypeVar("_Options")
_Model = TypeVar("_Model")

class GraphReport:
    symmetrized: bool
    n_connected: int
    n_small: int
    n_small_nodes: int
    n_grouped: int
    fragile: bool

class _SpectralOptions:
    affinity: str
    gamma: float | None
    n_neighbors: int | None
    laplacian: str
    regularization: float | None
    min_component_size: int | None
    eigen_tol: float | None
    max_iter: int | None
    random_state: int

class SpectralEmbeddingOptions(_SpectralOptions):
    n_components: int
    drop_first: bool

class SpectralClusteringOptions(_SpectralOptions):
    n_clusters: int | None
    max_clusters: int
    n_components: int | None
    assign_labels: str
    n_init: int
    normalize_rows: bool

class _SpectralModel(Generic[_Options, _Model]):
    settings: _Options
    n_samples: int
    n_features: int
    embedding: NDArray[np.float64]
    eigenvalues: NDArray[np.float64]
    residuals: NDArray[np.float64]
    converged: bool
    n_iter: int
    report: GraphReport
    node_ids: IdMap | None
    graph: _SparseParts
    points: NDArray[Any] | _SparseParts | None
    @staticmethod
    def fit(
        matrix: Features,
        options: _Options,
        node_ids: IdMap | None,
        kernel_points: Features | None,
        n_jobs: int,
        on_progress: Callable[[dict[str, Any], int], None] | None,
        /,
    ) -> _Model: ...
    @staticmethod
    def read(file: ModelFile, /) -> _Model: ...
    def save(self, path: _Path, annotations: dict[str, str], /) -> None: ...

class SpectralEmbedding(_SpectralModel[SpectralEmbeddingOptions, SpectralEmbedding]):
    def transform(self, rows: Features, n_jobs: int, /) -> NDArray[np.float64]: ...

class SpectralClustering(_SpectralModel[SpectralClusteringOptions, SpectralClustering]):
    labels: NDArray[np.int32]
    suggested_n_clusters: int
    weight_scale: float
    def predict(self, rows: Features, n_jobs: int, /) -> NDArray[np.int32]: ...
