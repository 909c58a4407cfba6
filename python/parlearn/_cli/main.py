"""The entry point: runs a subcommand, and turns its failures into one line and an exit status."""

import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence
from functools import partial

from .job import Job
from .messages import describe, show_warning

_USAGE_ERROR = 2
# As a shell reports SIGINT and SIGPIPE.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    job, command = Job(), None
    try:
        with job.start(sys.argv[1:] if argv is None else argv) as args, warnings.catch_warnings():
            command = args.command
            warnings.showwarning = partial(show_warning, command=command)
            # Imported only now, so that --help does not wait for pandas and scikit-learn.
            importlib.import_module(f"{__package__}.{args.command.replace('-', '_')}").run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        job.report_failure("parlearn: interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        _drop_unwritable_output()
        return _PIPE_CLOSED
    except (ValueError, OSError, ImportError, MemoryError) as error:
        job.report_failure(f"parlearn: error: {describe(error, command)}")
        _drop_unwritable_output()
        return _USAGE_ERROR
    return 0


def _drop_unwritable_output() -> None:
    """Keep Python from complaining again when it flushes at exit."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
