"""A recommender's checkpoint parameters, as the fit takes them."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from numbers import Integral
from typing import NamedTuple

from .._support.messages import show, warn_now
from .._support.parameters import Auto, Seed, as_flag, as_real, unless_auto

# They are of one job, not of the model. So no file holds them, and a loaded model never writes by itself.
JOB_PARAMETERS = ("checkpoint", "checkpoint_interval", "resume")


class CheckpointRequest(NamedTuple):
    """The fields of C++'s ``CheckpointOptions``, in order."""

    path: str | None
    interval: float | None
    resume: bool
    adopt_seed: bool
    on_resume: Callable[[bool, bytes], None]


def checkpoint_request(
    path: str | os.PathLike[str] | None,
    interval: float | Auto,
    resume: bool,
    random_state: Seed,
    verbose: bool | int,
    is_shown: bool,
) -> CheckpointRequest:
    """Convert the parameters. ``is_shown`` is true on the rank that prints."""

    def on_resume(is_continued: bool, sentence: bytes) -> None:
        if is_shown and not is_continued:
            warn_now(os.fsdecode(sentence))
        elif is_shown and verbose:
            print(os.fsdecode(sentence), file=sys.stderr, flush=True)

    if path is not None and not isinstance(path, str | os.PathLike):
        raise TypeError(f"checkpoint must be a path or None, not {show(path)}.")
    if path == "":
        raise ValueError("checkpoint must be a path or None, not ''.")
    return CheckpointRequest(
        None if path is None else os.path.expanduser(path),
        unless_auto(as_real, interval, "checkpoint_interval"),
        as_flag(resume, "resume"),
        not isinstance(random_state, Integral),
        on_resume,
    )
