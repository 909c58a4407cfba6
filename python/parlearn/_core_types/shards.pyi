# Recommenders on many ranks. A function that takes a Group is collective; an error on one rank reaches all.
#
# A part is a rank's raw rows (maybe none), with its own IdMaps of global ids. Repeated pairs, in a part or
# across parts, are settled by `duplicates`: "last" (in the order of the ranks), "sum", "mean" or "error".
# A count of repeats is the rows of all ranks less their distinct pairs, and is the same on every rank.
import os
from collections.abc import Callable
from typing import Any

from .._core import (
    IdMap,
    ImplicitAlsOptions,
    Interactions,
    MatrixFactorizationOptions,
    Recommender,
    RoBiRankOptions,
)
from .group import Group

__all__ = ["Share", "evaluate_list_parts", "evaluate_parts", "fit_parts", "save_shares", "share_of"]

class Share:
    # The model's users from `first_user` up to `end_user` are this rank's own, and `own_ids` are their ids.
    @property
    def first_user(self) -> int: ...
    @property
    def end_user(self) -> int: ...
    @property
    def own_ids(self) -> IdMap: ...
    @property
    def total_users(self) -> int: ...
    @property
    def gathered(self) -> bool: ...

# None for an ordinary model, which a fit on one rank gives too. A model with a share raises ValueError on
# exclude_seen for another rank's user; without gather, on any unknown user; and on evaluate, partial_fit,
# recommender_to_bytes and save_recommender (which works if it is gathered and the events are left out).
def share_of(model: Recommender, /) -> Share | None: ...

# The model, the training data's repeats, and the validation data's.
# `validation` has ids of its own, and may be None on some ranks only. The options' type picks the model.
def fit_parts(
    group: Group,
    part: Interactions,
    options: MatrixFactorizationOptions | ImplicitAlsOptions | RoBiRankOptions,
    validation: Interactions | None,
    warm_start: Recommender | None,
    checkpoint: tuple[Any, ...],
    duplicates: str,
    gather: bool,
    n_jobs: int,
    on_progress: Callable[[dict[str, Any], int], None] | None,
    /,
) -> tuple[Recommender, int, int]: ...

# What `evaluate` gives, and the test data's repeats. The model may be the same ordinary one on all ranks.
def evaluate_parts(
    group: Group,
    model: Recommender,
    part: Interactions,
    options: tuple[Any, ...],
    duplicates: str,
    n_jobs: int,
    /,
) -> tuple[dict[str, Any], int]: ...
def evaluate_list_parts(
    group: Group,
    lists: Interactions,
    train: Interactions,
    test: Interactions,
    options: tuple[Any, ...],
    train_duplicates: str,
    test_duplicates: str,
    n_jobs: int,
    /,
) -> tuple[dict[str, Any], int]: ...

# Rank 0 writes the file, with its own annotations. All ranks must give the same path.
def save_shares(
    group: Group,
    model: Recommender,
    path: str | os.PathLike[str],
    events: bool,
    annotations: dict[str, str],
    /,
) -> None: ...
