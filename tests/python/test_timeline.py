"""What a model keeps of its log: every occurrence, that values are counts, and ids beyond int64."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from safetensors.numpy import load_file
from test_occurrences import PAIR, interactions, merged, random_log

import parlearn
from parlearn.cluster import MiniBatchKMeans
from parlearn.recommend import ImplicitALS, Interactions, MatrixFactorization, RoBiRank

GOLDEN = Path(__file__).parents[1] / "golden" / "v2"
KINDS = [MatrixFactorization, ImplicitALS, RoBiRank]


def quick(kind=ImplicitALS, **parameters):
    return kind(3, regularization=0.1, max_iter=2, random_state=0, **parameters)


def timeline_of(model):
    offsets, items, times, values = model._fitted.model.timeline()
    users = np.repeat(model.user_ids_, np.diff(offsets))
    frame = pd.DataFrame(
        {"user": users, "item": model.item_ids_[items], "value": values if len(values) else 1}
    )
    return by_user(frame.assign(time=times) if len(times) else frame, ["user"])


def by_user(log, keys=("user", "time")):
    numbers = {name: float for name in ("value", "time") if name in log}
    return log.sort_values(list(keys), kind="stable").reset_index(drop=True).astype(numbers)


@pytest.fixture
def values_of(tmp_path):
    """A model's value for each pair, as its file has it."""

    def read(model):
        model.save(tmp_path / "values")
        file = load_file(tmp_path / "values")
        users = np.repeat(model.user_ids_, np.diff(file["events.offsets"]))
        index = pd.MultiIndex.from_arrays([users, model.item_ids_[file["events.items"]]])
        return pd.Series(file["events.values"] + model.global_bias_, index).sort_index()

    return read


@pytest.mark.parametrize("kind", KINDS)
def test_the_timeline_survives_files_pickles_and_checkpoints(kind, tmp_path):
    log = random_log(0)
    data = interactions(log, "counts")
    model = quick(kind, checkpoint=tmp_path / "checkpoint").fit(data)
    model.save(tmp_path / "model")
    resumed = quick(kind, checkpoint=tmp_path / "checkpoint", resume=True).fit(data)
    copies = [parlearn.load(tmp_path / name) for name in ("model", "checkpoint")]
    for each in (model, resumed, pickle.loads(pickle.dumps(model)), *copies):
        assert_frame_equal(timeline_of(each), by_user(log))
        assert each._fitted.model.are_counts
    model.save(tmp_path / "model", events=False)
    assert not [name for name in load_file(tmp_path / "model") if name.startswith("timeline")]


def test_a_large_timeline_is_sorted_with_dates_in_seconds():
    log = random_log(1, 200_000, 70_000, 50, 5000)
    model = quick().fit(interactions(log.astype({"time": "M8[ms]"}), "last"))
    assert_frame_equal(timeline_of(model), by_user(log.assign(time=log.time / 1000)))


def test_a_frame_gives_the_model_its_times_unless_they_are_flawed():
    log = random_log(2).drop_duplicates(PAIR)
    assert_frame_equal(timeline_of(quick().fit(log)), by_user(log))
    with pytest.warns(UserWarning, match="Left the frame's times out"):
        model = quick().fit(log.assign(time=["2024-01-01"] * (len(log) - 1) + ["soon"]))
    assert model._fitted.model.timeline() is None
    with pytest.warns(UserWarning, match="Left the frame's times out.*Cannot tell"):
        model = quick().fit(log.rename(columns={"time": "timestamp"}).assign(ts=1))
    assert model._fitted.model.timeline() is None


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rule", ["counts", "last"])
def test_updates_in_any_order_of_time_end_with_the_events_of_one_fit(kind, rule, values_of):
    log = random_log(3, 400, 20)
    log.loc[300:, PAIR] += 2
    model = quick(kind).fit(interactions(log[:200], rule))
    for rows in (log[200:300], log[300:]):
        model = pickle.loads(pickle.dumps(model))
        model.partial_fit(interactions(rows, rule), duplicates=None if rule == "counts" else rule)
    assert_frame_equal(timeline_of(model), by_user(log))
    assert_allclose(values_of(model), merged(log, rule).set_index(PAIR).value.sort_index(), atol=1e-5)


def test_a_model_of_counts_adds_up_unnamed_values_and_returns(values_of):
    log = pd.DataFrame({"user": [1, 1, 2], "item": [7, 8, 7], "value": [10.0, 2, 1]})
    model = quick().fit(interactions(log, "counts"))
    model.partial_fit([(1, 7), (1, 7), (1, 8), (2, 8)], [5, -1, -3, -1])
    assert values_of(model).tolist() == [14, 0, 1, 0]
    model.partial_fit(interactions(log.assign(value=-1.0), "counts"))
    assert values_of(model).tolist() == [13, 0, 0, 0]


def test_updates_with_another_kind_of_time():
    timed = quick().fit(Interactions([1, 2], [7, 8], times=[5, 9]))
    timed.partial_fit([(1, 8)])
    assert timeline_of(timed).time.tolist() == [5, 9, 9]
    with pytest.raises(ValueError, match="new times are dates, but the model's are plain numbers"):
        timed.partial_fit(Interactions([1], [9], times=["2024-01-01"]))

    ordered = quick().fit(Interactions([1, 1], [8, 7], ordered=True))
    ordered.partial_fit(Interactions([1, 1], [8, 9], times=[2, 1]))
    assert timeline_of(ordered).item.tolist() == [8, 7, 9, 8]


@pytest.mark.parametrize("name", ["", "implicit_als", "robirank"])
def test_version_2_files_hold_their_occurrences(name):
    model = parlearn.load(GOLDEN / name / "python.model")
    assert_frame_equal(
        timeline_of(model), by_user(pd.read_csv(GOLDEN / name / "timeline.tsv", sep="\t"), ["user"])
    )
    assert model._fitted.model.are_counts == (name == "implicit_als")


@pytest.mark.parametrize(
    ("name", "value"),
    [("items", -1), ("items", 20), ("offsets", 1), ("times", 1e18), ("times", np.nan), ("values", np.inf)],
)
def test_a_damaged_timeline_is_refused(model_parts, tmp_path, name, value):
    parts = model_parts(GOLDEN / "python.model")
    parts.tensors[f"timeline.{name}"][0] = value
    with pytest.raises(parlearn.ModelFileError, match=f"is damaged: .*timeline.{name}"):
        parlearn.load(parts.write(tmp_path / "model"))


def in_two_threads(update):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda thread: [update(10 * thread + step) for step in range(10)], range(2)))


def test_updates_from_two_threads_all_count():
    model = quick().fit(interactions(random_log(4, 20_000, 2000, 100), "counts"))
    in_two_threads(lambda step: model.partial_fit([(-1 - step, 0)]))
    assert np.count_nonzero(model.user_ids_ < 0) == 20

    points = np.random.default_rng(0).normal(size=(20_000, 8))
    clusters = MiniBatchKMeans(8, random_state=0)
    in_two_threads(lambda _: clusters.partial_fit(points))
    assert clusters.n_steps_ == 20


def test_a_model_answers_for_ids_on_both_sides_of_int64():
    ids = np.array([5, 6, 2**63, 2**64 - 1], np.uint64)
    pairs = np.array([(user, item) for user in ids for item in ids if user != item])
    model = quick(warm_start=True).fit(pairs)
    assert_array_equal([model.predict(pair[None])[0] for pair in pairs], model.predict(pairs))
    for each in (*ids, *ids.tolist()):
        assert model.recommend(each).item.tolist() == [str(each)]
        assert len(model.similar_items(each)) == 3
    assert model.score([(5, 5), (6, 6)]) == 1
    assert model.partial_fit([(5, 5)]).user_ids_.tolist() == sorted(map(str, ids))
    assert model.fit([(5, 6), (6, 5)]).user_ids_.tolist() == ["5", "6"]

    narrow = quick().fit([(5, 6), (6, 5)])
    assert narrow.recommend(ids, 1).cold.tolist() == [False, False, True, True]
    with pytest.raises(TypeError, match="beyond that"):
        narrow.partial_fit(pairs)
