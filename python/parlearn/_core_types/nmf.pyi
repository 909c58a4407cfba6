import os
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._core import Features, ModelFile

_Factor: TypeAlias = NDArray[np.float64]

class NMFOptions:
    n_components: int | None
    init: str | None
    beta_loss: float
    tol: float
    max_iter: int
    alpha_W: float | None
    alpha_H: float | None
    l1_ratio: float
    refine: bool | None
    random_state: int

class NMF:
    @property
    def settings(self) -> NMFOptions: ...
    @property
    def components(self) -> _Factor: ...
    @property
    def n_features(self) -> int: ...
    @property
    def reconstruction_err(self) -> float: ...
    @property
    def n_iter(self) -> int: ...
    @property
    def has_prior(self) -> bool: ...
    @property
    def converged(self) -> bool: ...
    @property
    def solver(self) -> str: ...
    @property
    def history(self) -> list[dict[str, Any]]: ...
    def with_components(self, components: _Factor, /) -> NMF: ...
    def transform(self, rows: Features, out: NDArray[Any], n_jobs: int, /) -> None: ...
    def inverse_transform(self, rows: Features, out: NDArray[Any], n_jobs: int, /) -> None: ...
    def save(self, path: str | os.PathLike[str], annotations: dict[str, str], /) -> None: ...
    @staticmethod
    def read(file: ModelFile, /) -> NMF: ...

def fit_nmf(
    rows: Features,
    options: NMFOptions,
    w: _Factor | None,
    h: _Factor | None,
    n_jobs: int,
    on_progress: Callable[[dict[str, Any], int], None] | None,
    /,
) -> tuple[NMF, _Factor]: ...  # the second is W, flat
def nmf_from_components(components: _Factor, options: NMFOptions, /) -> NMF: ...
