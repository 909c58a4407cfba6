"""A recommender's checkpoint parameters, as the fit takes them."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from numbers import Integral
from typing import TYPE_CHECKING, NamedTuple

from .._parameters import as_flag, as_real, unless_open
from .._tables.messages import show, warn_now

if TYPE_CHECKING:
    from ._factors import FactorRecommender

# They are of one job, not of the model. So no file holds them, and a loaded model never writes by itself.
JOB_PARAMETERS = ("checkpoint", "checkpoint_interval", "resume")


class Request(NamedTuple):
    """The fields of C++'s ``CheckpointOptions``, in order."""

    path: str | None
    interval: float | None
    resume: bool
    adopt_seed: bool
    on_resume: Callable[[bool, bytes], None]


def checkpoint_request(estimator: FactorRecommender, is_shown: bool = True) -> Request:
    """Convert the parameters. ``is_shown`` is for the one rank that speaks."""

    def on_resume(is_continued: bool, sentence: bytes) -> None:
        if is_shown and not is_continued:
            warn_now(os.fsdecode(sentence))
        elif is_shown and estimator.verbose:
            print(os.fsdecode(sentence), file=sys.stderr, flush=True)

    path = estimator.checkpoint
    if path is not None and not isinstance(path, str | os.PathLike):
        raise TypeError(f"checkpoint must be a path or None, not {show(path)}.")
    if path == "":
        raise ValueError("checkpoint must be a path or None, not ''.")
    return Request(
        None if path is None else os.path.expanduser(path),
        unless_open(as_real, estimator.checkpoint_interval, "checkpoint_interval"),
        as_flag(estimator.resume, "resume"),
        not isinstance(estimator.random_state, Integral),
        on_resume,
    )
