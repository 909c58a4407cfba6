"""Ids, duplicates, conversions and splits."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split

from parlearn._arrays.ids import as_ids, encode_ids
from parlearn._events.conversion import as_interactions, as_pairs
from parlearn._events.interactions import Interactions


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    users, items = np.divmod(rng.permutation(600)[:200], 30)
    return Interactions(users, items.astype(str), rng.random(200), rng.permutation(200))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([10**12, -5], [10**12, -5]),
        (np.array([2.0, 0.0]), [2, 0]),
        (np.array([2, 0, 2], np.uint8), [2, 0, 2]),
        ([2**63, 1], [str(2**63), "1"]),
        (["7", "007", "NA"], ["7", "007", "NA"]),
        (pd.Series(["b", "a"], dtype="string"), ["b", "a"]),
        (pd.Categorical(["b", "a"], ["z", "b", "a"]), ["b", "a"]),
        ([], []),
    ],
)
def test_ids(given, expected):
    codes, ids = encode_ids(given, "user")
    assert as_ids(given, "user").tolist() == ids[codes].tolist() == expected
    assert ids.tolist() == sorted(set(expected))
    assert codes.dtype == np.int32


@pytest.mark.parametrize(
    "given",
    [[1, None], ["a", ""], [1, 1.5], [1, True], [1, "1"], np.array([1, np.nan]), np.array([1, 2.0**60]),
     pd.Categorical(["a", None]), pd.Series(["a", None], dtype="string"), pd.array([1, None], "Int64")],
)  # fmt: skip
def test_bad_ids_name_their_position(given):
    with pytest.raises(ValueError, match=r"position 1: the user id"):
        encode_ids(given, "user")


@pytest.mark.parametrize("policy", ["last", "sum", "mean"])
def test_duplicates_agree_with_pandas(policy):
    frame = pd.DataFrame(np.random.default_rng(1).integers(0, 6, (90, 3)), columns=["user", "item", "value"])
    expected = frame.groupby(["user", "item"]).agg(policy)
    assert sorted(Interactions.from_frame(frame, duplicates=policy)) == list(
        Interactions.from_frame(expected)
    )


def test_default_for_duplicates():
    with pytest.warns(UserWarning, match="2 duplicate rows"):
        assert list(Interactions([1, 1, 1], [2, 2, 2], [5, 4, 3])) == [(1, 2, 3)]
    assert list(Interactions([1, 1, 1], [2, 2, 2])) == [(1, 2, 3)]


def test_input_is_neither_changed_nor_shared():
    values = np.array([1, 2], np.float32)
    data = Interactions([1, 1], [2, 2], values, duplicates="sum")
    assert (values.tolist(), data._values.dtype) == ([1, 2], np.float32)
    assert not pickle.loads(pickle.dumps(data)).user_ids.flags.writeable


def test_polars_frames(data):
    frame = pytest.importorskip("polars").DataFrame(data.to_frame().to_dict("list"))
    assert list(Interactions.from_frame(frame[:, ::-1])) == list(as_interactions(frame.lazy())) == list(data)


@pytest.mark.parametrize("kind", ["coo", "csr", "csc", "bsr", "lil", "dok", "dia"])
def test_sparse_formats(kind):
    matrix = sp.coo_array(([1, 2, 4], ([0, 0, 2], [1, 1, 0])), shape=(4, 3))
    data = Interactions.from_sparse(matrix.copy().asformat(kind))
    assert data._matrix_shape == (4, 3)
    np.testing.assert_array_equal(data.to_csr().toarray(), matrix.toarray())


def test_sparse_zeros_are_kept_and_damage_is_refused():
    matrix = sp.csr_array(([0.0, 1, 2], [1, 0, 0], [0, 1, 3]), shape=(2, 2))
    assert list(Interactions.from_sparse(matrix)) == [(0, 1, 0), (1, 0, 3)]
    assert matrix.data.tolist() == [0, 1, 2]
    matrix.indices[0] = 9
    with pytest.raises(ValueError, match="out of range"):
        Interactions.from_sparse(matrix)
    matrix.indptr[1] = 4
    with pytest.raises(ValueError, match="fall"):
        Interactions.from_sparse(matrix)


@pytest.mark.parametrize("by", ["random", "user", "time"])
def test_splits_partition_the_events(data, by):
    train, test = data.split(0.2, by=by, random_state=0)
    assert sorted([*train, *test]) == sorted(data)
    assert list(test) == list(data.split(0.2, by=by, random_state=0)[1])
    assert test.item_ids.tolist() == sorted({item for _, item, _ in test})
    if by == "user":
        assert np.abs(np.bincount(test._users) - 0.2 * np.bincount(data._users)).max() <= 0.5
    else:
        assert len(test) == 40
    assert (train.to_frame()["time"].max() < test.to_frame()["time"].min()) == (by == "time")


class Counter(BaseEstimator):
    def __init__(self, weight=1):
        self.weight = weight

    def fit(self, X, y=None):
        self.n_events_ = len(as_interactions(X, y))
        return self

    def score(self, X, y=None):
        return self.weight * self.n_events_


def test_scikit_learn_splits_by_event(data):
    assert [part.shape for part in train_test_split(data, random_state=0)] == [(150,), (50,)]
    assert cross_val_score(Counter(), data).tolist() == [160] * 5
    assert GridSearchCV(Counter(), {"weight": [1, 2]}).fit(data).best_score_ == 320


def test_estimator_input():
    pairs = [[1, "x"], [2, "y"]]
    for X in (pairs, pd.DataFrame(pairs).assign(rating=9)):
        assert list(as_interactions(X, [4, 5])) == [(1, "x", 4), (2, "y", 5)]
    assert [ids.tolist() for ids in as_pairs(pairs * 2)] == [[1, 2, 1, 2], ["x", "y", "x", "y"]]
    assert len(as_pairs([])[0]) == 0


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (sp.eye(2), [1, 2], "y must be left out"),
        (np.ones((2, 3)), None, r"shape \(n, 2\)"),
        ([], None, "no events"),
        ([[1, 2]], [1, 2], "differ in length"),
        ([[1, 2], [1, 3]], [1, np.nan], "position 1: the value is missing"),
    ],
)
def test_bad_estimator_input(X, y, message):
    with pytest.raises(ValueError, match=message):
        as_interactions(X, y)


@pytest.mark.parametrize("seed", [-1, "a", 0.5])
def test_a_bad_seed_for_a_split_is_named(data, seed):
    with pytest.raises((TypeError, ValueError), match="random_state must be"):
        data.split(random_state=seed)
