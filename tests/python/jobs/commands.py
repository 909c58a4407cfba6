"""Run on two ranks by test_many_ranks.py, beside ratings.csv: ``parlearn train --mpi``, and how it ends."""

import contextlib
import io
import os
import signal
import threading
from pathlib import Path

import pandas as pd
from common import gather
from mpi4py import MPI

import parlearn
from parlearn._cli.main import main

COMM = MPI.COMM_WORLD
RATINGS = pd.read_csv("ratings.csv")
ENDLESS = "ratings.csv --solver sgd --regularization 0.1 --max-iter 100000000 -q"


def train(flags):
    """Every rank's status, and what all wrote to standard output and to standard error."""
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        status = main(["train", "--mpi", "-o", "model", *flags.split()])
    statuses, outs, errs = zip(*gather(COMM, (status, out.getvalue(), err.getvalue())), strict=True)
    return set(statuses), "".join(outs), "".join(errs)


def strike_rank_1_soon(blow):
    if COMM.rank == 1:
        threading.Timer(0.5, os.kill, (os.getpid(), blow)).start()


if COMM.rank == 0:
    for folder in ("parts", "faulty"):
        Path(folder).mkdir()
        RATINGS[:2500].to_csv(f"{folder}/a.csv", index=False)
    RATINGS[2499:].to_csv("parts/b.csv", index=False)
    Path("faulty/b.csv").write_text("user,item,value\n1,2,3\n4,5,six\n")
gather(COMM, None)

statuses, out, err = train(
    "parts --solver nomad --factors 4 --regularization 0.05 --max-iter 20 --test-size 0.2"
)
assert statuses == {0}, err
for words in (f"Read {len(RATINGS):,} ratings of 80 items by 200 users", "1 duplicate row", "Saved"):
    assert err.count(words) == 1, err
assert out.count(f"test events: {round(len(RATINGS) / 5):,};") == 1, out
model = parlearn.load("model")
assert model._fitted.model.n_events == len(RATINGS)
assert -model.score(RATINGS) < 0.9 * RATINGS.value.std()

if COMM.rank == 0:
    RATINGS.sample(frac=1, random_state=0).assign(time=range(len(RATINGS))).to_csv("timed.csv", index=False)
gather(COMM, None)
statuses, out, err = train(
    "timed.csv -o timed --factors 4 --regularization 0.05 --max-iter 2 --test-size 0.2"
)
assert statuses == {0}, err
assert err.count(f"held out: the rows from {len(RATINGS) - round(len(RATINGS) / 5)} on") == 1, err
assert out.count("recent_popularity counts from") == 1, out

for flags, cause in (
    ("faulty", "rank 1: faulty/b.csv, line 3: the value 'six' is not a finite number"),
    ("absent.csv", "absent.csv: No such file"),
    ("parts -o absent/model", "Cannot write absent/model"),
    ("parts --factors " + ("many" if COMM.rank else "4"), "rank 1: argument --factors"),
    (f"ratings.csv -q --factors {COMM.rank + 1}", "--factors must be the same on every rank"),
):
    statuses, out, err = train(flags)
    assert (statuses, out, err.count("\n")) == ({2}, "", 1), err
    assert err.startswith(f"parlearn: error: {cause}"), err

signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs start with none
strike_rank_1_soon(signal.SIGINT)
assert train(ENDLESS) == ({130}, "", "parlearn: interrupted\n")

if COMM.rank == 0:
    print("only the kill is left", flush=True)
strike_rank_1_soon(signal.SIGKILL)
train(ENDLESS)
print("a rank outlived the kill")
