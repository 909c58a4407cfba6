"""Run on three ranks by test_many_ranks.py: fits on parts, what their models do, and failures."""

import contextlib
import io
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from common import gather
from mpi4py import MPI
from sklearn.base import clone

import parlearn
from parlearn._cli.demo_data import chosen_ratings
from parlearn.recommend import ImplicitALS, Interactions, MatrixFactorization, RoBiRank, evaluate

COMM = MPI.COMM_WORLD
RANK = COMM.rank
FOLDER = Path(sys.argv[1])
TRAIN, TEST = chosen_ratings(120, 50, 15).split(random_state=0)
PART, TEST_PART = (data[RANK::2] if RANK < 2 else data[:0] for data in (TRAIN, TEST))
warnings.simplefilter("error", UserWarning)


def als(**parameters):
    defaults = {"solver": "als", "regularization": 0.1, "max_iter": 3, "random_state": 0}
    return MatrixFactorization(4, **defaults | parameters)


@contextlib.contextmanager
def warns_once(pattern):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    assert [pattern in str(warning.message) for warning in caught] == [True] * (RANK == 0), caught


def check_every_form_gives_one_process_its_model():
    expected = als().fit(TRAIN).predict(TEST)
    frame = PART.to_frame()
    matrix = sp.coo_array((frame.value, (frame.user, frame.item)), shape=(121, 51))
    for X, y in (
        (PART, None),
        (frame if RANK < 2 else pd.DataFrame(), None),
        (frame[["user", "item"]].to_numpy(), frame.value) if RANK < 2 else (None, None),
        (matrix, None),
    ):
        model = als().fit(X, y, comm=COMM)
        if X is matrix:
            expected = als().fit(sum(gather(COMM, matrix))).predict(TEST)
        np.testing.assert_allclose(model.predict(TEST), expected, atol=1e-3)


def check_a_catalogue_is_kept_and_saved():
    catalog = pd.DataFrame({"brand": np.arange(60) % 4}).rename_axis("item")
    model = als().fit(PART, catalog=catalog, comm=COMM, gather=False)
    model.save(FOLDER / "with-catalog")
    options = {"where": {"brand": [0, 1]}, "max_per": {"brand": 3}, "show": "brand", "explain": True}
    pd.testing.assert_frame_equal(
        model.recommend(model.own_user_ids_, **options),
        parlearn.load(FOLDER / "with-catalog").recommend(model.own_user_ids_, **options),
    )


def check_models_are_saved_and_evaluated_whole():
    for model, gathered in (
        (MatrixFactorization(4, max_iter=2), True),
        (ImplicitALS(4, regularization=1.0, max_iter=2), False),
        (RoBiRank(4, regularization=0.1, max_iter=2, verbose=True), False),
    ):
        with contextlib.redirect_stderr(io.StringIO()) as progress:
            model.fit(PART, validation=TEST if RANK == 1 else None, comm=COMM, gather=gathered)
        assert bool(progress.getvalue()) == (model.verbose and RANK == 0)
        assert len(set(gather(COMM, model.item_factors_.tobytes()))) == 1
        assert np.concatenate(gather(COMM, model.own_user_ids_)).tolist() == TRAIN.user_ids.tolist()
        assert len(model.user_factors_) == (TRAIN.n_users if gathered else len(model.own_user_ids_))
        model.save(FOLDER / "model")
        whole = parlearn.load(FOLDER / "model")
        assert whole.best_params_ == model.best_params_
        pd.testing.assert_frame_equal(
            model.recommend(model.own_user_ids_), whole.recommend(model.own_user_ids_)
        )
        pd.testing.assert_frame_equal(model.recommend_for([1, 2]), whole.recommend_for([1, 2]))
        expected = evaluate(whole, TEST)
        assert str(evaluate(model, TEST_PART, comm=COMM)) == str(expected)
        assert str(evaluate(whole, TEST_PART, comm=COMM)) == str(expected)


def check_anybodys_lists_are_evaluated_whole():
    lists = als().fit(TRAIN).recommend(n=12, exclude_seen=False)
    own = None if RANK == 0 else lists[RANK - 1 :: COMM.size - 1]
    for exclude_seen in True, False:
        expected = evaluate(lists, TEST, train=TRAIN, exclude_seen=exclude_seen)
        assert str(evaluate(own, TEST_PART, train=PART, exclude_seen=exclude_seen, comm=COMM)) == str(
            expected
        )


def check_what_needs_other_ranks_is_refused():
    model = RoBiRank(4, regularization=0.1, max_iter=1, warm_start=True).fit(PART, comm=COMM, gather=False)
    foreign = gather(COMM, model.own_user_ids_[0])[RANK - 1]
    for call in (
        model.recommend,
        lambda: model.recommend(foreign),
        lambda: model.write_recommendations(FOLDER / "lists.csv"),
        lambda: model.predict([[foreign, 1]]),
        lambda: model.score(TEST),
        lambda: model.partial_fit(TEST),
        lambda: model.fit(TRAIN),
        lambda: pickle.dumps(model),
    ):
        with pytest.raises(ValueError, match=r"(?i)rank.*(save|load)"):
            call()
    assert not (FOLDER / "lists.csv").exists()
    assert not hasattr(clone(model), "user_ids_")


def check_a_warm_start_goes_on():
    model = als(max_iter=2, warm_start=True).fit(PART, comm=COMM, gather=False)
    cold = model.history_[0]["loss"]
    assert model.fit(PART, comm=COMM).history_[0]["loss"] < cold
    assert model.score(TEST) == pytest.approx(als(max_iter=4).fit(TRAIN).score(TEST), abs=0.02)
    assert len(model.recommend(n=1, exclude_seen=False)) == TRAIN.n_users


def check_ranks_agree_on_ids_and_repeats():
    part = Interactions(["007" if RANK == 2 else 7], [1], [RANK + 1.0])
    with warns_once("1 duplicate row"):
        model = als().fit(part, comm=COMM)
    assert model.user_ids_.tolist() == ["007", "7"]
    assert model.global_bias_ == 2.5
    with pytest.raises(ValueError, match="has no values"):
        als().fit([[RANK, 1]], comm=COMM)
    with warns_once("slicing renumbers"):
        als().fit(sp.csr_array(np.ones((6, 2)))[2 * RANK : 2 * RANK + 2], comm=COMM)


def check_a_failure_on_one_rank_reaches_all():
    model = als().fit(PART, comm=COMM)
    factors = model.item_factors_
    pair = [[RANK, 1]]
    for pattern, X, y, parameters in (
        ("NaN", pair, [np.nan if RANK == 1 else 1], {}),
        ("rank 2 have none", pair, None if RANK == 2 else [1], {}),
        ("full shape", sp.eye_array(3 + RANK), None, {}),
        ("no events", None, None, {}),
        ("same on every rank", PART, None, {"random_state": RANK}),
        ("regularization", PART, None, {"random_state": 0, "regularization": -1 if RANK == 2 else 0.1}),
    ):
        with pytest.raises(ValueError, match=pattern):
            model.set_params(**parameters).fit(X, y, comm=COMM)
    np.testing.assert_array_equal(model.item_factors_, factors)
    with pytest.raises(OSError, match="absent"):
        model.save(FOLDER / "absent" / "model")


for name, check in list(globals().items()):
    if name.startswith("check_"):
        check()
if RANK == 0:
    print("all fit alike")
