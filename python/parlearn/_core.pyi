import os
from collections.abc import Callable
from enum import Enum
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from ._core_types.catalog import *  # noqa: F403
from ._core_types.catalog import Catalog, Condition, MaxPer, PreparedFilter
from ._core_types.group import *  # noqa: F403
from ._core_types.group import Group
from ._core_types.kmeans import *  # noqa: F403
from ._core_types.lanczos import *  # noqa: F403
from ._core_types.lasso import *  # noqa: F403
from ._core_types.least_squares import *  # noqa: F403
from ._core_types.logistic import *  # noqa: F403
from ._core_types.neighbors import *  # noqa: F403
from ._core_types.nmf import *  # noqa: F403
from ._core_types.pca import *  # noqa: F403
from ._core_types.shards import *  # noqa: F403
from ._core_types.spectral import *  # noqa: F403
from ._core_types.svm import *  # noqa: F403
from ._core_types.word_rank import *  # noqa: F403

_Path: TypeAlias = str | os.PathLike[str]
_Indices: TypeAlias = NDArray[np.int32]
# For each entry of each list: the list's number, the item, its score, its rank, and whether the list is cold;
# then the reason, `because` and the place among rerank's items, each of which may be empty.
_Columns: TypeAlias = tuple[
    NDArray[np.int64],
    _Indices,
    NDArray[np.float64],
    NDArray[np.int64],
    NDArray[np.bool_],
    NDArray[np.uint8],
    _Indices,
    NDArray[np.int64],
]
# n, exclude_seen, among, exclude, the filter, max_per and explain.
_Request: TypeAlias = tuple[
    int, bool, _Indices | None, _Indices | None, PreparedFilter | None, list[MaxPer], bool
]

class MemoryLimitError(MemoryError): ...
class DivergenceError(ValueError): ...
class ModelFileError(ValueError): ...

def version() -> str: ...
def instruction_set() -> str: ...
def seconds_in_teams() -> float: ...
def available_instruction_sets() -> list[str]: ...
def default_thread_count() -> int: ...
def thread_count(n_jobs: int, group: Group | None, /) -> int: ...
def require_memory(n_bytes: float, what: str, /) -> None: ...

class IdMap:
    def __init__(self, ids: NDArray[Any], /) -> None: ...
    def __len__(self) -> int: ...
    @property
    def is_text(self) -> bool: ...
    def find(self, ids: NDArray[Any], /) -> _Indices: ...
    def to_array(self) -> NDArray[Any]: ...

class TimeKind(Enum):
    NONE = 0
    ORDER = 1
    NUMBERS = 2
    DATES = 3

# Without values or times, their arrays are empty.
class Occurrences:
    def __init__(
        self,
        users: _Indices,
        items: _Indices,
        values: NDArray[Any],
        times: NDArray[Any],
        kind: TimeKind,
        ticks_per_second: float,
        duplicates: str,
        /,
    ) -> None: ...

class Interactions:
    def __init__(
        self,
        users: _Indices,
        items: _Indices,
        values: NDArray[Any],
        user_ids: IdMap,
        item_ids: IdMap,
        occurrences: Occurrences | None = None,
        are_counts: bool = False,
    ) -> None: ...

# The pairs' users, items and values, and the first row that repeats one; None if no row does.
def merge_rows(rows: Occurrences, n_jobs: int, /) -> tuple[_Indices, _Indices, NDArray[Any], int] | None: ...
def number_pairs(users: _Indices, items: _Indices, n_jobs: int, /) -> NDArray[np.int64]: ...
def mark_latest(rows: Occurrences, wanted: int, group: Group | None, /) -> NDArray[np.uint8]: ...
def mark_last_of_users(rows: Occurrences, /) -> NDArray[np.uint8]: ...

class TextDictionary:
    def encode(self, offsets: _Indices, bytes: NDArray[np.uint8], /) -> _Indices: ...
    def take_sorted(self, codes: _Indices, n_jobs: int, /) -> tuple[NDArray[np.int64], NDArray[np.uint8]]: ...

class DateOrder:
    ymd: DateOrder
    dmy: DateOrder
    mdy: DateOrder

def parse_dates(offsets: _Indices, bytes: NDArray[np.uint8], order: DateOrder, /) -> NDArray[np.int64]: ...
def make_ratings(
    n_users: int, n_items: int, n_ratings: int, seed: int, n_jobs: int, /
) -> tuple[_Indices, _Indices, NDArray[np.float32]]: ...

class Recommender:
    @property
    def user_ids(self) -> IdMap: ...
    @property
    def item_ids(self) -> IdMap: ...
    @property
    def user_factors(self) -> NDArray[np.float32]: ...
    @property
    def item_factors(self) -> NDArray[np.float32]: ...
    @property
    def user_biases(self) -> NDArray[np.float32]: ...
    @property
    def item_biases(self) -> NDArray[np.float32]: ...
    @property
    def global_bias(self) -> float: ...
    @property
    def n_events(self) -> int: ...
    @property
    def has_events(self) -> bool: ...
    @property
    def are_counts(self) -> bool: ...
    @property
    def time_kind(self) -> TimeKind: ...
    # A copy of the offsets by user, the items, the times and the values. The last two may be empty.
    def timeline(
        self,
    ) -> tuple[NDArray[np.int64], _Indices, NDArray[np.float64], NDArray[np.float32]] | None: ...
    @property
    def history(self) -> list[dict[str, Any]]: ...
    def predict(self, users: _Indices, items: _Indices, n_jobs: int, /) -> NDArray[np.float64]: ...
    def recommend(self, users: _Indices, request: _Request, n_jobs: int, /) -> _Columns: ...
    def recommend_for(
        self, items: _Indices, values: NDArray[Any] | None, request: _Request, n_jobs: int, /
    ) -> _Columns: ...
    def recommend_for_each(
        self, offsets: NDArray[np.int64], items: _Indices, request: _Request, n_jobs: int, /
    ) -> _Columns: ...
    def recommend_for_events(
        self, histories: Interactions, request: _Request, n_jobs: int, /
    ) -> _Columns: ...
    def similar_items(self, items: _Indices, request: _Request, n_jobs: int, /) -> _Columns: ...
    def similar_users(self, users: _Indices, n: int, n_jobs: int, /) -> _Columns: ...
    def rerank(
        self, users: _Indices, offsets: NDArray[np.int64], items: _Indices, n: int | None, n_jobs: int, /
    ) -> _Columns: ...
    def item_filter(
        self,
        among: _Indices | None,
        exclude: _Indices | None,
        where: list[Condition],
        within: PreparedFilter | None,
        n_jobs: int,
        /,
    ) -> PreparedFilter: ...
    def with_catalog(self, catalog: Catalog, features: Features | None, n_jobs: int, /) -> Recommender: ...
    @property
    def catalog(self) -> Catalog | None: ...
    # Those of item_ids that the scorer knows, which come first.
    @property
    def n_scored_items(self) -> int: ...

class MatrixFactorizationOptions:
    n_factors: int
    solver: str
    regularization: float | None
    regularization_exponent: float | None
    bias_regularization: float | None
    bias_regularization_exponent: float | None
    max_iter: int | None
    early_stopping: bool | None
    learning_rate: float | None
    biases: bool
    nonnegative: bool
    random_state: int

def fit_matrix_factorization(
    training: Interactions,
    options: MatrixFactorizationOptions,
    validation: Interactions | None,
    warm_start: Recommender | None,
    checkpoint: tuple[Any, ...] | None,
    n_jobs: int,
    on_progress: Callable[[dict[str, Any], int], None] | None,
    /,
) -> Recommender: ...
def matrix_factorization_settings(model: Recommender, /) -> MatrixFactorizationOptions: ...

class ImplicitAlsOptions:
    n_factors: int
    solver: str
    regularization: float | None
    regularization_exponent: float | None
    alpha: float | None
    confidence: str | None
    max_iter: int | None
    early_stopping: bool | None
    half_life: float | str | None
    popularity_weight: float | None
    random_state: int

def fit_implicit_als(
    training: Interactions,
    options: ImplicitAlsOptions,
    validation: Interactions | None,
    warm_start: Recommender | None,
    checkpoint: tuple[Any, ...] | None,
    n_jobs: int,
    on_progress: Callable[[dict[str, Any], int], None] | None,
    /,
) -> Recommender: ...
def implicit_als_settings(model: Recommender, /) -> ImplicitAlsOptions: ...

class PopularityOptions:
    half_life: float | str | None

class ItemKnnOptions:
    n_neighbors: int
    half_life: str | float | None
    source_exponent: float | None
    user_exponent: float | None
    target_exponent: float | None
    popularity_weight: float | None
    random_state: int

class EaseOptions:
    regularization: float | None
    half_life: str | float | None
    solver: str
    popularity_weight: float | None
    random_state: int

class AutoRecommenderOptions:
    n_factors: int
    validation_split: str | None
    signals: str | None
    random_state: int

def fit_auto_recommender(
    training: Interactions,
    options: AutoRecommenderOptions,
    validation: Interactions | None,
    warm_start: Recommender | None,
    checkpoint: tuple[Any, ...] | None,
    n_jobs: int,
    on_progress: Callable[[dict[str, Any], int], None] | None,
    /,
) -> Recommender: ...
def update_auto_recommender(
    model: Recommender,
    added: Interactions,
    duplicates: str,
    afresh: AutoRecommenderOptions | None,
    n_jobs: int,
    on_progress: Callable[[dict[str, Any], int], None] | None,
    /,
) -> Recommender: ...
def auto_recommender_settings(model: Recommender, /) -> AutoRecommenderOptions: ...
def blend_report(
    model: Recommender, /
) -> tuple[list[tuple[str, bool, float, float, float]], tuple[float, float, float]]: ...

class RoBiRankOptions:
    n_factors: int
    regularization: float | None
    regularization_exponent: float | None
    confidence: str | None
    learning_rate: float | None
    max_iter: int | None
    early_stopping: bool | None
    half_life: float | str | None
    popularity_weight: float | None
    random_state: int

def fit_robirank(
    training: Interactions,
    options: RoBiRankOptions,
    validation: Interactions | None,
    warm_start: Recommender | None,
    checkpoint: tuple[Any, ...] | None,
    n_jobs: int,
    on_progress: Callable[[dict[str, Any], int], None] | None,
    /,
) -> Recommender: ...
def robirank_settings(model: Recommender, /) -> RoBiRankOptions: ...
def parse_half_life(half_life: float | str | None, /) -> float | str | None: ...
def update_robirank(
    model: Recommender,
    added: Interactions,
    duplicates: str,
    afresh: RoBiRankOptions | None,
    n_jobs: int,
    on_progress: Callable[[dict[str, Any], int], None] | None,
    /,
) -> Recommender: ...

# The options are EvaluateOptions' fields, in order. The key "by_user", if asked for, has the means' terms.
def evaluate(
    model: Recommender, test: Interactions, options: tuple[Any, ...], by_user: bool, n_jobs: int, /
) -> dict[str, Any]: ...
def evaluate_lists(
    lists: Interactions, train: Interactions, test: Interactions, options: tuple[Any, ...], n_jobs: int, /
) -> dict[str, Any]: ...

# The mean of users' observations, or its square root, and the standard error clustered by user.
def mean_over_users(
    sums: NDArray[np.float64], counts: NDArray[np.float64], takes_root: bool, /
) -> tuple[float, float]: ...

class ModelFile:
    def __init__(self, path: _Path, /) -> None: ...
    @property
    def kind(self) -> str: ...
    @property
    def annotations(self) -> dict[str, str]: ...
    @property
    def has_model(self) -> bool: ...
    @property
    def checkpoint_stage(self) -> str | None: ...
    def read_recommender(self) -> Recommender: ...

def check_fresh_checkpoint(path: _Path, /) -> None: ...
def save_recommender(
    model: Recommender, path: _Path, events: bool, annotations: dict[str, str], /
) -> None: ...
def save_unfitted(kind: str, path: _Path, annotations: dict[str, str], /) -> None: ...
def recommender_to_bytes(model: Recommender, /) -> bytes: ...
def recommender_from_bytes(data: bytes, /) -> Recommender: ...

class FileReplacement:
    def __init__(self, path: _Path, /) -> None: ...
    @property
    def descriptor(self) -> int: ...
    def commit(self) -> None: ...
    def discard(self) -> None: ...

class Features:
    @overload
    def __init__(self, values: NDArray[Any], /) -> None: ...
    @overload
    def __init__(
        self, rows: int, cols: int, offsets: NDArray[Any], indices: NDArray[Any], values: NDArray[Any], /
    ) -> None: ...

_Documents: TypeAlias = tuple[Features, NDArray[np.float64], NDArray[np.int64]]
_Table: TypeAlias = tuple[Features, IdMap] | None

class LinearRankerOptions:
    regularization: float | None
    max_iter: int
    tol: float
    random_state: int

class LinearRanker:
    @property
    def settings(self) -> LinearRankerOptions: ...
    @property
    def converged(self) -> bool: ...
    @property
    def history(self) -> list[dict[str, Any]]: ...
    @property
    def coefficients(self) -> NDArray[np.float64]: ...
    def predict(self, features: Features, n_jobs: int, /) -> NDArray[np.float64]: ...

def fit_linear_ranker(
    training: _Documents,
    options: LinearRankerOptions,
    validation: _Documents | None,
    n_jobs: int,
    on_progress: Callable[[dict[str, Any], int], None] | None,
    /,
) -> LinearRanker: ...
def ndcg_score(
    grades: NDArray[np.float64],
    scores: NDArray[np.float64],
    queries: NDArray[np.int64],
    k: int,
    n_jobs: int,
    /,
) -> float: ...

class BilinearRankerOptions:
    regularization: float | None
    confidence: str
    n_rivals: int | None
    max_iter: int
    tol: float
    random_state: int

class BilinearRanker:
    @property
    def settings(self) -> BilinearRankerOptions: ...
    @property
    def converged(self) -> bool: ...
    @property
    def history(self) -> list[dict[str, Any]]: ...
    @property
    def lists(self) -> Recommender: ...
    @property
    def n_user_features(self) -> int: ...
    @property
    def n_item_features(self) -> int: ...
    def coefficients(self, n_jobs: int, /) -> NDArray[np.float64]: ...
    def predict(self, users: _Indices, items: _Indices, n_jobs: int, /) -> NDArray[np.float64]: ...
    def with_catalog(self, catalog: Catalog, n_jobs: int, /) -> BilinearRanker: ...
    def with_features(self, users: _Table, items: _Table, n_jobs: int, /) -> BilinearRanker: ...

def fit_bilinear_ranker(
    training: Interactions,
    users: _Table,
    items: _Table,
    options: BilinearRankerOptions,
    validation: Interactions | None,
    n_jobs: int,
    on_progress: Callable[[dict[str, Any], int], None] | None,
    /,
) -> BilinearRanker: ...
def save_ranker(
    model: LinearRanker | BilinearRanker, path: _Path, events: bool, annotations: dict[str, str], /
) -> None: ...
def read_ranker(file: ModelFile, /) -> LinearRanker | BilinearRanker: ...
def ranker_to_bytes(model: LinearRanker | BilinearRanker, /) -> bytes: ...
def ranker_from_bytes(data: bytes, /) -> LinearRanker | BilinearRanker: ...
