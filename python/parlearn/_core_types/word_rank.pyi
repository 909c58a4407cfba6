import os
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._core import Group, IdMap, ModelFile

_SimilarWords: TypeAlias = list[tuple[int, float]]

class WordRankOptions:
    n_factors: int
    window: int
    min_count: int
    max_words: int | None
    loss: str
    rank_transform: str
    alpha: float
    beta: float
    learning_rate: float | None
    max_iter: int | None
    memory_budget: float
    random_state: int

class WordRank:
    @property
    def settings(self) -> WordRankOptions: ...
    @property
    def words(self) -> IdMap: ...
    @property
    def counts(self) -> NDArray[np.int64]: ...
    @property
    def n_tokens(self) -> int: ...
    @property
    def n_pairs_found(self) -> int: ...
    @property
    def n_pairs_kept(self) -> int: ...
    @property
    def vectors(self) -> NDArray[np.float32]: ...
    @property
    def history(self) -> list[dict[str, Any]]: ...
    def similarity(self, first: int, second: int, /) -> float: ...
    def most_similar(
        self, positive: list[int], negative: list[int], n: int, max_words: int | None, n_jobs: int, /
    ) -> _SimilarWords: ...
    def analogies(
        self, questions: Sequence[Sequence[int]], n: int, max_words: int | None, n_jobs: int, /
    ) -> list[_SimilarWords]: ...
    def check_word2vec_words(self) -> None: ...
    def write_word2vec(self, binary: bool, write: Callable[[bytes], object], n_jobs: int, /) -> None: ...
    def save(self, path: str | os.PathLike[str], annotations: dict[str, str], /) -> None: ...
    @staticmethod
    def read(file: ModelFile, /) -> WordRank: ...

def fit_word_rank(
    pieces: object,
    options: WordRankOptions,
    n_jobs: int,
    on_progress: Callable[[dict[str, Any], int], None] | None,
    group: Group | None,
    /,
) -> WordRank: ...
