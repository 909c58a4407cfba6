"""Run twice on two ranks by test_checkpoints.py: a rank is killed in the search, then the job resumes."""

import contextlib
import os
import shlex
import shutil
import signal

from mpi4py import MPI

from parlearn._cli.main import main
from parlearn.recommend._base import BaseRecommender

RANK = MPI.COMM_WORLD.rank
COMMAND = shlex.split("train data.csv -q --model mf --factors 4 --test-size 0.2 --mpi -o")


def kill_rank_1(record, _):
    if RANK == 1 and record["iteration"] == 14:
        os.kill(os.getpid(), signal.SIGKILL)


if not os.path.exists("work"):
    BaseRecommender._progress = lambda *_, **__: contextlib.nullcontext(kill_rank_1)
elif RANK == 0:
    shutil.copy("work", "copy")
assert main([*COMMAND, "same", "--resume", "work", "--checkpoint-interval", "0"]) == 0
assert main([*COMMAND, "whole"]) == 0
