"""Run on three ranks by test_many_ranks.py: splits and timelines of a log, against one process's."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from common import gather
from mpi4py import MPI
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from safetensors.numpy import load_file

import parlearn
from parlearn._ranks.group import group_of
from parlearn._tables.events import EventOptions, frame_events
from parlearn._tables.roles import ColumnSpec
from parlearn._tables.scan import ReadContext
from parlearn.recommend import ImplicitALS, Interactions, RoBiRank, evaluate

WORLD = MPI.COMM_WORLD
FOLDER = Path(sys.argv[1])
BOUNDS = {"user": (0, 25), "item": (0, 12), "value": (-3, 6), "time": (0, 60)}
LOG = pd.DataFrame(
    np.random.default_rng(0).integers(*np.transpose(list(BOUNDS.values())), (600, 4)), columns=BOUNDS
)
LOG = LOG.astype({"value": float, "time": "M8[s]"})
warnings.simplefilter("error", UserWarning)


def own_rows(comm, log=LOG):
    """The last rank of several has none."""
    size = -(-len(log) // max(comm.size - 1, 1))
    return log[comm.rank * size : (comm.rank + 1) * size]


def interactions(rows, rule, group=None, ordered=False):
    events = frame_events(rows, ColumnSpec(), EventOptions())
    events.are_counts = rule == "counts"
    return Interactions._from_events(
        events, None if events.are_counts else rule, ordered, ReadContext(group=group)
    )


def dealt(comm, rule):
    with group_of(comm).collective_scope("a test"):
        return interactions(own_rows(comm), rule, group_of(comm))


def by_user(frames):
    frame = pd.concat([frame for frame in frames if len(frame)])
    return frame.sort_values("user", kind="stable").reset_index(drop=True)


def check_splits_by_time_are_one_process_s():
    for rule in ("counts", "last"):
        part, whole = dealt(WORLD, rule), interactions(LOG, rule)
        for options in ({"by": "time"}, {"by": "time", "at": "1970-01-01 00:00:59"}, {"by": "last"}):
            for side, expected in zip(part.split(**options), whole.split(**options), strict=True):
                assert side._cut == expected._cut
                for merged in (True, False):
                    assert_frame_equal(
                        by_user(gather(WORLD, side.to_frame(merged))), by_user([expected.to_frame(merged)])
                    )
    with pytest.raises(ValueError, match="one side empty"):
        part.split(by="time", at="2024-01-01")


def check_random_splits_ignore_the_number_of_ranks():
    for by in ("random", "user"):
        tests = [
            by_user(gather(comm, dealt(comm, "last").split(by=by, random_state=1)[1].to_frame()))
            for comm in (WORLD, WORLD.Split(WORLD.rank < 2))
        ]
        assert_frame_equal(*tests)


def assert_same_training_data(X, whole, gathered=True):
    model = ImplicitALS(3, regularization=1.0, max_iter=1, random_state=0)
    model.set_params(checkpoint=FOLDER / "checkpoint").fit(X, comm=WORLD, gather=gathered).save(
        FOLDER / "ranks"
    )
    if WORLD.rank == 0:
        model.set_params(checkpoint=None).fit(whole).save(FOLDER / "alone")
        expected, *files = (
            {
                name: tensor
                for name, tensor in load_file(FOLDER / file).items()
                if name.startswith(("events", "timeline", "are_counts"))
            }
            for file in ("alone", "ranks", "checkpoint")
        )
        for file in files:
            assert file.keys() == expected.keys()
            for name in expected:
                assert_array_equal(file[name], expected[name], name)
        (FOLDER / "checkpoint").unlink()


def check_models_keep_one_process_s_events_and_timeline():
    untimed = LOG.drop(columns="time")
    assert_same_training_data(dealt(WORLD, "last"), interactions(LOG, "last"), gathered=False)
    for log, rule, ordered in (
        (LOG, "counts", False),
        (LOG, "mean", False),
        (untimed, "counts", False),
        (untimed, "sum", True),
    ):
        assert_same_training_data(
            interactions(own_rows(WORLD, log), rule, ordered=ordered),
            interactions(log, rule, ordered=ordered),
        )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Found .* duplicate rows")
        assert_same_training_data(own_rows(WORLD), LOG)
        assert_same_training_data(interactions(own_rows(WORLD), "last"), LOG)
        warnings.filterwarnings("ignore", "Left the times out")
        assert_same_training_data(own_rows(WORLD, untimed if WORLD.rank else LOG), untimed)


def check_recent_popularity_is_one_process_s():
    log = LOG.assign(user=np.arange(len(LOG)) % 200, item=LOG.item // 4 + LOG.time.dt.second // 3)
    cut = {"by": "time", "at": "1970-01-01 00:00:55"}
    with group_of(WORLD).collective_scope("a test"):
        part = interactions(own_rows(WORLD, log), "counts", group_of(WORLD))
    (own_train, own_test), (train, test) = part.split(**cut), interactions(log, "counts").split(**cut)
    model = ImplicitALS(3, regularization=1.0, max_iter=1, random_state=0).fit(own_train, comm=WORLD)
    model.save(FOLDER / "timed")
    whole = parlearn.load(FOLDER / "timed")
    expected = evaluate(whole, test, 3)
    assert expected["recent_window"]["start"] > log.time.median()
    lists = whole.recommend(test.user_ids)
    for scored in model, whole:
        assert str(evaluate(scored, own_test, 3, comm=WORLD)) == str(expected)
    given = evaluate(lists[WORLD.rank :: WORLD.size], own_test, 3, train=own_train, comm=WORLD)
    assert str(given) == str(evaluate(lists, test, 3, train=train))


def check_half_lives_and_the_inner_future_are_one_process_s():
    log = pd.DataFrame({"user": np.arange(9000) // 20, "day": np.random.default_rng(0).uniform(0, 100, 9000)})
    items = np.random.default_rng(1).geometric(0.1, 9000) + log.user % 3 * 20 + log.day.astype(int) // 4
    log = pd.DataFrame({"user": log.user, "item": items, "time": 1.7e9 + 86_400 * log.day})
    pairs = log[["user", "item"]][::40]
    together = ImplicitALS(4, half_life="10d", random_state=0).fit(own_rows(WORLD, log), comm=WORLD)
    alone = ImplicitALS(4, half_life="10d", random_state=0).fit(log)
    assert together.history_[6]["validation"] == pytest.approx(alone.history_[6]["validation"], rel=0.03)
    for kind in ImplicitALS, RoBiRank:
        settings = {"regularization": 0.1, "max_iter": 15, "popularity_weight": 0.2, "random_state": 0}
        scores = kind(4, half_life="10d", **settings).fit(own_rows(WORLD, log), comm=WORLD).predict(pairs)
        aged, ageless = (kind(4, half_life=h, **settings).fit(log).predict(pairs) for h in ("10d", None))
        assert np.abs(scores - aged).mean() < 0.5 * np.abs(scores - ageless).mean()


for name, check in list(globals().items()):
    if name.startswith("check_"):
        check()
if WORLD.rank == 0:
    print("all keep alike")
