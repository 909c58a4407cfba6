"""Merging a log's rows and splitting them, against pandas."""

import datetime
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from parlearn._cli.option_flags import in_flags
from parlearn._support.messages import message_of
from parlearn.recommend import Interactions

PAIR = ["user", "item"]
NOON = 1_709_294_400  # 2024-03-01 12:00 UTC


def random_log(seed, size=300, n_users=12, n_items=9, n_times=40):
    rng = np.random.default_rng(seed)
    bounds = {"user": (0, n_users), "item": (0, n_items), "value": (-4, 6), "time": (-5, n_times)}
    log = pd.DataFrame({name: rng.integers(*bound, size) for name, bound in bounds.items()})
    return log.astype({"value": float})


def interactions(log, rule, n_jobs=None):
    """``rule`` is a policy for duplicates, or "counts"."""
    if rule == "counts":
        return Interactions.from_frame(log.rename(columns={"value": "quantity"}), n_jobs=n_jobs)
    return Interactions.from_frame(log, duplicates=rule, n_jobs=n_jobs)


def merged(log, rule):
    """A row for each pair, where its last row stood."""
    groups = (log.sort_values("time", kind="stable") if "time" in log else log).groupby(PAIR)
    pairs = groups.value.agg("sum" if rule == "counts" else rule).to_frame()
    if rule == "counts":
        pairs = pairs.clip(lower=0)
    if "time" in log:
        pairs["time"] = groups.time.max()
    return log[PAIR].drop_duplicates(keep="last").merge(pairs.reset_index(), on=PAIR)


def assert_holds(data, log, rule):
    assert_frame_equal(data.to_frame(), merged(log, rule))
    assert_frame_equal(data.to_frame(merged=False), log.reset_index(drop=True))
    assert_array_equal(data.user_ids, np.unique(log.user))
    assert_array_equal(data.item_ids, np.unique(log.item))


@pytest.mark.parametrize("rule", ["last", "sum", "mean", "counts"])
@pytest.mark.parametrize("dtype", ["int64", "float64", "M8[ms]"])
def test_pairs_are_merged_and_occurrences_kept(rule, dtype):
    log = random_log(0).astype({"time": dtype})
    data = interactions(log, rule)
    assert_holds(data, log, rule)
    assert_holds(pickle.loads(pickle.dumps(data)), log, rule)
    assert (len(data), data._n_occurrences) == (data.to_csr().nnz, len(log))
    untimed = log.drop(columns="time")
    assert_frame_equal(interactions(untimed, rule).to_frame(), merged(untimed, rule))


def test_many_buckets_and_one_dominant_pair_merge_alike_on_any_threads():
    log = random_log(1, 300_000, 3000, 200)
    log.loc[::2, PAIR] = 7
    log["value"] /= 7
    frames = [interactions(log, "sum", n_jobs).to_frame() for n_jobs in (1, 3)]
    assert_frame_equal(*frames, check_exact=True)
    assert_frame_equal(frames[0], merged(log, "sum"))


def test_quantities_add_up_and_a_returned_item_is_seen_but_not_disliked():
    log = pd.DataFrame({"user": 1, "item": [7, 7, 7, 8, 8, 9], "value": [10.0, 5, -1, 2, -3, -1]})
    assert interactions(log, "counts").to_frame().value.tolist() == [14, 0, 0]


def test_the_latest_rating_is_kept_whatever_the_order_of_rows():
    with pytest.warns(UserWarning, match="1 duplicate row") as caught:
        data = Interactions([1, 1], [7, 7], [1, 5], ["2024-01-01", "2020-01-01"])
    assert data[0] == (1, 7, 1)
    assert "Set --duplicates to" in in_flags(message_of(caught[0].message), "train")


@pytest.mark.parametrize("key", [slice(5, 40), slice(None, None, -2), [30, 2, 11]])
def test_selected_events_bring_their_occurrences(key):
    log = random_log(2)
    chosen = interactions(log, "counts")[key]
    pairs = merged(log, "counts").iloc[key].reset_index(drop=True)
    assert_frame_equal(chosen.to_frame(), pairs)
    assert_frame_equal(chosen.to_frame(merged=False), log.merge(pairs[PAIR]))


def test_rows_with_no_time_or_order_are_not_kept():
    users, items = np.random.default_rng(0).integers(30, size=(2, 200_000))
    tracemalloc.start()
    data = Interactions(users, items)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 100_000
    with pytest.raises(ValueError, match="ordered=True"):
        data.to_frame(merged=False)


def test_a_pickle_of_the_first_release_loads():
    data = pickle.loads((Path(__file__).parents[1] / "golden" / "v1" / "interactions.pickle").read_bytes())
    assert data.to_frame().to_numpy().tolist() == [["ann", 7, 2, 3], ["bob", 7, 1, 2], ["ann", 8, 1, 4]]
    assert data.columns == {}
    assert [len(side) for side in data.split(by="last")] == [2, 1]


def test_a_later_purchase_does_not_take_earlier_ones_out_of_training():
    data = Interactions([1, 1, 1, 2, 2, 1, 2], [10, 10, 11, 10, 11, 10, 12], times=range(7))
    for train, test in (data.split(2, by="time"), data.split(by="time", at=5)):
        assert list(train) == [(1, 10, 2), (1, 11, 1), (2, 10, 1), (2, 11, 1)]
        assert list(test) == [(1, 10, 1), (2, 12, 1)]
        assert test._cut == 5


@pytest.mark.parametrize("rule", ["last", "mean", "counts"])
@pytest.mark.parametrize("seed", range(8))
def test_training_holds_the_past_and_nothing_of_the_test_rows(rule, seed):
    rng = np.random.default_rng(seed)
    log = random_log(seed, 120, 30).astype({"time": float if seed % 2 else int})
    size = int(rng.integers(1, 119))
    train, test = interactions(log, rule).split(size, by="time")
    is_later = log.time >= test._cut
    assert_holds(train, log[~is_later], rule)
    assert_holds(test, log[is_later], rule)
    sizes = [(log.time >= time).sum() for time in np.unique(log.time)[1:]]
    assert abs(is_later.sum() - size) == min(abs(each - size) for each in sizes)

    other = random_log(seed + 100, 120, 60, 20)
    other["time"] = other.time.abs() + test._cut
    changed = log.copy()
    changed[is_later] = other[is_later]
    again = interactions(changed, rule).split(by="time", at=test._cut)[0]
    assert_holds(again, log[~is_later], rule)


@pytest.mark.parametrize(
    "at",
    [
        "2024-03-01 12:00",
        "2024-03-01T14:00+02:00",
        datetime.datetime(2024, 3, 1, 12),
        pd.Timestamp("2024-03-01 07:00", tz=datetime.timezone(datetime.timedelta(hours=-5))),
        np.datetime64("2024-03-01T11:59:59.5"),
    ],
)
def test_a_date_cuts_dates_and_epoch_times_alike(at):
    seconds = NOON + np.arange(-3, 2)
    zoned = pd.to_datetime(seconds, unit="s", utc=True).tz_convert(
        datetime.timezone(datetime.timedelta(hours=9))
    )
    for times in (seconds, seconds * 1.0, seconds * 1000, seconds * 10**9, seconds.astype("M8[s]"), zoned):
        assert Interactions(range(5), range(5), times=times).split(by="time", at=at)[1].user_ids.tolist() == [
            3,
            4,
        ]


def test_times_that_a_double_cannot_tell_apart_are_cut_exactly():
    data = Interactions(range(4), range(4), times=2**60 + np.arange(4))
    for options in ({"at": 2**60 + 3}, {"at": str(2**60 + 3)}, {"test_size": 1}):
        assert data.split(by="time", **options)[1].user_ids.tolist() == [3]


@pytest.mark.parametrize("seed", range(4))
def test_each_users_last_instant_is_held_out(seed):
    log = random_log(seed, 60, 25, n_times=0)
    times = log.groupby("user").time
    is_last = (log.time == times.transform("max")) & (log.time > times.transform("min"))
    for side, rows in zip(interactions(log, "counts").split(by="last"), (~is_last, is_last), strict=True):
        assert_holds(side, log[rows], "counts")

    is_last = ~log.user.duplicated(keep="last") & log.user.duplicated()
    train, test = Interactions(log.user, log.item, ordered=True).split(by="last")
    assert_array_equal(train.to_frame(merged=False)[PAIR], log[~is_last][PAIR])
    assert_array_equal(test.to_frame()[PAIR], log[is_last][PAIR])


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        (None, {"by": "time"}, "needs times"),
        (None, {"by": "last"}, "ordered=True"),
        ([1, 2, 3], {"at": 2}, "by='time'"),
        ([1, 2, 3], {"by": "time", "at": "2024-03-01"}, "numbers from 1 to 3"),
        ([1, 2, 3], {"by": "time", "at": 9}, "at=9 leaves one side empty. The times run from 1 to 3"),
        ([1, 2, 3], {"by": "time", "at": np.nan}, "a number or a date"),
        ([1, 1, 1], {"by": "time"}, "one side empty"),
        ([1, 1, 2], {"by": "last"}, "No user has two events at different times"),
        (["2024-01-01"] * 3, {"by": "time", "at": 5}, "a date such as"),
        (["2024-01-01"] * 3, {"by": "time", "at": "01/02/2024"}, "a date such as"),
    ],
)
def test_a_split_that_cannot_be_made_says_why(times, options, message):
    with pytest.raises(ValueError, match=message):
        Interactions([1, 1, 2], [7, 8, 7], times=times).split(**options)


def test_a_slice_with_a_step_keeps_fractions_of_time():
    data = Interactions(range(8), range(8), times=np.arange(8) / 10)[::2]
    assert data.split(1, by="time")[1].user_ids.tolist() == [6]
