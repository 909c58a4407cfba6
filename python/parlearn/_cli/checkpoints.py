"""The checkpoints of ``parlearn train``, which runs two fits if it holds events out.

PATH is always that of the fit in hand. The finished trial's moves to PATH.trial, from where a resumed command
has the trial's model again without training.
"""

import os
from argparse import Namespace
from pathlib import Path
from typing import Any

from .. import _core
from .._ranks.group import group_of
from .files import check_output


class Checkpoints:
    """Gives each fit its checkpoint parameters. Only the first rank looks at the files."""

    def __init__(self, args: Namespace, comm: Any, has_trial: bool) -> None:
        named = args.resume if isinstance(args.resume, str) else None
        if None not in (named, args.checkpoint) and _place(named) != _place(args.checkpoint):
            raise ValueError(f"--resume {named} and --checkpoint {args.checkpoint} must name the same file.")
        path = args.checkpoint if named is None else named
        self._resume, self._interval = args.resume is not False, args.checkpoint_interval
        if path is None and (self._resume or self._interval is not None):
            raise ValueError(
                f"--{'resume' if self._resume else 'checkpoint-interval'} needs --checkpoint PATH."
            )
        self._path = None if path is None else os.path.expanduser(path)
        self._trial = None if path is None or not has_trial else f"{self._path}.trial"
        self._comm, self._is_root = comm, comm is None or comm.rank == 0
        self._own_files = [path for path in (self._path, self._trial) if path and self._is_root]
        for path in self._own_files:
            if _place(path) == _place(args.output):
                raise ValueError(f"The model and the checkpoint cannot both be {path}; choose another name.")
            check_output(path, args.data, may_stream=False)
            if not self._resume:
                _core.check_fresh_checkpoint(path)
        self._has_trial = self._exists(self._trial) and self._resume

    def clear_finished(self) -> None:
        """Remove an earlier command's files, which would pass for this one's after a kill."""
        for path in () if self._resume else self._own_files:
            _core.check_fresh_checkpoint(path)
            _place(path).unlink(missing_ok=True)

    def of_trial(self) -> dict[str, Any]:
        """Return the parameters for the fit that holds events out."""
        return self._parameters(self._trial if self._has_trial else self._path, self._resume)

    def of_final_fit(self) -> dict[str, Any]:
        """Return the parameters for the fit on every row. Any trial must be over."""
        if self._is_root and self._path and self._trial and not self._has_trial:
            os.replace(os.path.realpath(self._path), self._trial)
        exists = self._exists(self._path)
        return self._parameters(self._path, self._resume and (exists or self._trial is None))

    def _parameters(self, path: str | None, resume: bool) -> dict[str, Any]:
        return {"checkpoint": path, "checkpoint_interval": self._interval, "resume": resume}

    def _exists(self, path: str | None) -> bool:
        found = self._is_root and path is not None and os.path.exists(path)
        return found if self._comm is None else group_of(self._comm).allgather(found)[0]


def _place(path: Any) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))
