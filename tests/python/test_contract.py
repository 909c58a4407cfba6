"""What every recommender must do with awkward input, threads, signals and files."""

import pickle
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from awkward import (
    LAYOUTS,
    SPARSE_FORMATS,
    check_ctrl_c_stops,
    check_spoiled_files_are_refused,
    exit_code_in_fork,
    laid_out,
)
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from registered import RECOMMENDER_CLASSES, seeded
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

import parlearn
from parlearn.datasets import make_ratings
from parlearn.recommend import (
    EASE,
    AutoRecommender,
    BayesianMF,
    ImplicitALS,
    Interactions,
    MatrixFactorization,
    Popularity,
)

# Every recommender with its defaults, and then one plain run of each solver.
DEFAULT = [seeded(kind, n_factors=8) for kind in RECOMMENDER_CLASSES]
REPEATABLE = DEFAULT + [
    kind(8, solver=solver, regularization=0.1, max_iter=5, random_state=0)
    for kind, solvers in ((MatrixFactorization, ("sgd", "als", "ccd", "ccd++")), (ImplicitALS, ("cholesky",)))
    for solver in solvers
]
REPEATABLE.append(EASE(20.0, solver="sparse", popularity_weight=0.1, random_state=0))
RACING = [
    MatrixFactorization(8, solver=solver, regularization=0.1, max_iter=5, random_state=0)
    for solver in ("hogwild", "nomad")
]


def estimator_fixture(estimators, having="n_jobs"):
    """Give a fresh copy of each estimator that has this parameter."""

    @pytest.fixture(
        params=[model for model in estimators if having in model.get_params()],
        ids=lambda model: f"{type(model).__name__}-{getattr(model, 'solver', 'auto')}",
    )
    def fresh(request):
        return clone(request.param)

    return fresh


estimator = estimator_fixture(DEFAULT)
repeatable = estimator_fixture(REPEATABLE)
any_solver = estimator_fixture(REPEATABLE + RACING)
in_passes = estimator_fixture([model for model in DEFAULT if not isinstance(model, BayesianMF)], "max_iter")
any_solver_in_passes = estimator_fixture(REPEATABLE + RACING, "max_iter")
of_factors = estimator_fixture(DEFAULT, "n_factors")
any_solver_of_factors = estimator_fixture(REPEATABLE + RACING, "n_factors")
of_ratings = estimator_fixture([model for model in REPEATABLE if isinstance(model, MatrixFactorization)])


@pytest.fixture(scope="module")
def data():
    return make_ratings(120, 60, 2500)


@pytest.fixture(scope="module")
def large():
    return make_ratings(6000, 2000, 400_000)


@pytest.fixture
def dense(data):
    frame = data.to_frame()
    return np.ascontiguousarray(frame[["user", "item"]]), frame["value"].to_numpy(np.float64)


def set_any(model, **parameters):
    """Set those of the parameters that the model has."""
    return model.set_params(**{name: parameters[name] for name in parameters.keys() & model.get_params()})


def enough_for_threads(model, large):
    """A ranking model's search makes many runs and lists, so it gets few passes and few users."""
    if isinstance(model, MatrixFactorization):
        return large[:120_000]
    if isinstance(model, BayesianMF):
        model.set_params(max_iter=8)
        return large[:120_000]
    set_any(model, max_iter=2)
    return large[large.to_frame()["user"].to_numpy() < 400]


def learned(model):
    """Give the factors, or for a model with none the scores of its first users."""
    if "n_factors" not in model.get_params():
        return (model.recommend(model.user_ids_[:200], len(model.item_ids_), exclude_seen=False)["score"],)
    if isinstance(model, AutoRecommender):
        return model.user_factors_, model.item_factors_
    return model.user_factors_, model.item_factors_, model.user_biases_, model.item_biases_


def assert_same(model, other):
    for ours, theirs in zip(learned(model), learned(other), strict=True):
        assert_array_equal(ours, theirs)
    assert_array_equal(model.user_ids_, other.user_ids_)
    assert_array_equal(model.item_ids_, other.item_ids_)


def assert_finite(model):
    assert all(np.isfinite(part).all() for part in learned(model))
    assert np.isfinite(model.recommend(exclude_seen=False)["score"]).all()


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e300])
def test_the_first_bad_value_is_named(estimator, dense, bad):
    X, y = dense[0], dense[1].copy()
    y[[17, 40]] = bad
    with pytest.raises(ValueError, match=r"\b17\b"):
        estimator.fit(X, y)
    assert not hasattr(estimator, "user_ids_")


def test_a_bad_sparse_entry_is_named(estimator):
    with pytest.raises(ValueError, match="row 1, column 0"):
        estimator.fit(sp.csr_array([[1, 2], [np.nan, 3]]))


@pytest.mark.parametrize("empty", [(np.empty((0, 2), int), []), (sp.csr_array((3, 4)),)])
def test_no_rows_are_refused(estimator, empty):
    with pytest.raises(ValueError, match="no events"):
        estimator.fit(*empty)


@pytest.mark.parametrize(
    "matrix",
    [[[1, 2, 5]], [[1], [2], [5]], [[0, 0, 0], [1, 0, 4], [0, 0, 0], [2, 0, 3]]],
    ids=["one row", "one column", "empty rows and columns"],
)
def test_small_matrices_fit_with_a_rank_above_their_size(any_solver, matrix):
    assert_finite(any_solver.fit(sp.csr_array(matrix)))
    if "n_factors" in any_solver.get_params():
        assert any_solver.user_factors_.shape == (len(matrix), any_solver.n_factors)


@pytest.mark.parametrize("convert", SPARSE_FORMATS)
def test_sparse_formats_mean_what_scipy_means(estimator, data, convert):
    matrix = convert(data.to_csr())
    before = pickle.dumps(matrix)
    assert_same(estimator.fit(matrix), clone(estimator).fit(data.to_csr()))
    assert pickle.dumps(matrix) == before


@pytest.mark.parametrize(
    ("array", "value", "message"),
    [("indices", 60, "out of range"), ("indices", -1, "out of range"), ("indptr", 0, "fall")],
)
def test_broken_csr_is_refused(estimator, data, array, value, message):
    matrix = data.to_csr()
    getattr(matrix, array)[5] = value
    with pytest.raises(ValueError, match=message):
        estimator.fit(matrix)


@pytest.mark.parametrize("index", [-1, 10**6])
def test_the_core_checks_indices_itself(estimator, data, index):
    broken = data[np.arange(len(data))]
    broken._items[3] = index
    with pytest.raises(ValueError, match=rf"\b3\b.*{index}"):
        estimator.fit(broken)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_memory_layout_is_accepted(estimator, dense, layout, tmp_path):
    X, y = (laid_out(array, layout, tmp_path) for array in dense)
    reference = clone(estimator).fit(*dense)
    assert_same(estimator.fit(X, y), reference)
    assert_array_equal(estimator.predict(X), reference.predict(dense[0]))
    assert_array_equal(X, dense[0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fit_makes_no_copy_of_the_events(estimator, large, dtype):
    frame = large.to_frame()
    events = Interactions(frame["user"], frame["item"], frame["value"].astype(dtype))
    set_any(estimator, regularization=0.1, max_iter=1)
    tracemalloc.start()
    try:
        estimator.fit(events)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < len(events)


@pytest.mark.parametrize(("offset", "dtype"), [(1e4, np.float32), (1e6, np.float32), (1.7e9, np.float64)])
def test_an_offset_costs_no_accuracy(of_ratings, dense, offset, dtype):
    X, y = dense
    expected = clone(of_ratings).fit(X, y).predict(X)
    assert_allclose(of_ratings.fit(X, (y + offset).astype(dtype)).predict(X) - offset, expected, atol=1e-3)


def test_the_same_seed_gives_the_same_bits_on_any_threads(repeatable, large):
    events = enough_for_threads(repeatable, large)
    serial = clone(repeatable).set_params(n_jobs=1).fit(events)
    lists = serial.recommend()
    for n_jobs in (2, 16):
        assert_same(repeatable.set_params(n_jobs=n_jobs).fit(events), serial)
        assert_frame_equal(repeatable.recommend(), lists, check_exact=True)


def test_seeds(of_factors, data):
    def factors(random_state):
        return of_factors.set_params(random_state=random_state).fit(data).user_factors_.tobytes()

    assert len({factors(1), factors(2), factors(None), factors(None)}) == 4
    for generator in (np.random.default_rng, np.random.RandomState):
        assert factors(generator(1)) == factors(generator(1)) != factors(generator(2))


def test_ctrl_c_stops_a_fit_and_keeps_the_earlier_model(any_solver_in_passes, data, large):
    before = any_solver_in_passes.fit(data).recommend()
    set_any(any_solver_in_passes, n_factors=128, max_iter=10**6, early_stopping=False)
    check_ctrl_c_stops(lambda: any_solver_in_passes.fit(large))
    assert_frame_equal(any_solver_in_passes.recommend(), before)


def test_a_forked_child_can_fit(any_solver, large):
    events = enough_for_threads(any_solver, large)
    any_solver.set_params(n_jobs=2).fit(events)
    assert exit_code_in_fork(lambda: any_solver.fit(events)) == 0


def test_four_threads_get_the_serial_answers(estimator, data):
    def answers(model):
        by_item = model.recommend_for([3]) if isinstance(model, Popularity) else model.similar_items(3)
        return model.predict(data), model.recommend([-1, *model.user_ids_]), by_item

    serial = answers(clone(estimator).fit(data))
    with ThreadPoolExecutor(4) as pool:
        for predictions, lists, similar in pool.map(answers, [estimator.fit(data)] * 16):
            assert_array_equal(predictions, serial[0])
            assert_frame_equal(lists, serial[1], check_exact=True)
            assert_frame_equal(similar, serial[2], check_exact=True)


@pytest.mark.parametrize("sizes", [(100, 2500), (2500, 100)])
def test_a_second_fit_starts_afresh(repeatable, data, sizes):
    first, second = (data[:size] for size in sizes)
    repeatable.fit(first).recommend()
    fresh = clone(repeatable).fit(second)
    assert_same(repeatable.fit(second), fresh)
    assert_frame_equal(repeatable.recommend(), fresh.recommend())


def test_a_failed_fit_keeps_the_earlier_model(estimator, data):
    before = estimator.fit(data).predict(data)
    name = next(filter(estimator.get_params().__contains__, ("regularization", "half_life", "n_factors")))
    with pytest.raises(ValueError, match=name):
        estimator.set_params(**{name: -1}).fit(data[:100])
    assert_array_equal(estimator.predict(data), before)


def test_saving_and_pickling_round_trip(any_solver, data, tmp_path):
    any_solver.fit(data).save(tmp_path / "model")
    for copy in (parlearn.load(tmp_path / "model"), pickle.loads(pickle.dumps(any_solver))):
        assert type(copy) is type(any_solver)
        assert_same(copy, any_solver)
        assert copy.get_params() == any_solver.get_params()
        assert copy.best_params_ == any_solver.best_params_
        assert copy.history_ == any_solver.history_
        assert_array_equal(copy.predict(data), any_solver.predict(data))
        assert_frame_equal(copy.recommend(), any_solver.recommend(), check_exact=True)
        assert_frame_equal(copy.recommend_for([1, 2]), any_solver.recommend_for([1, 2]), check_exact=True)


def test_an_unfitted_estimator_round_trips(any_solver, tmp_path):
    any_solver.save(tmp_path / "model")
    for copy in (parlearn.load(tmp_path / "model"), pickle.loads(pickle.dumps(any_solver))):
        assert type(copy) is type(any_solver)
        assert copy.get_params() == any_solver.get_params()
        with pytest.raises(NotFittedError):
            copy.recommend()


def test_spoiled_files_are_refused_with_the_cause(estimator, data, tmp_path, model_parts):
    check_spoiled_files_are_refused(estimator.fit(data), tmp_path / "model", model_parts)


@pytest.mark.parametrize("rank", [10**8, 2**63 - 1])
def test_a_huge_rank_is_refused_at_once(any_solver_of_factors, large, rank):
    cpu_start = time.thread_time()
    with pytest.raises(parlearn.MemoryLimitError, match=r"needs [\d.e+]+ GB"):
        any_solver_of_factors.set_params(n_factors=rank).fit(large)
    assert time.thread_time() - cpu_start < 2


def test_pipeline(estimator, data, dense):
    X, y = dense
    pipeline = Pipeline([("copy", FunctionTransformer(np.copy)), ("model", estimator)]).fit(X[200:], y[200:])
    reference = clone(estimator).fit(X[200:], y[200:])
    assert_array_equal(pipeline.predict(X), reference.predict(X))
    assert pipeline.score(X[:200], y[:200]) == reference.score(X[:200], y[:200])


def test_grid_search(in_passes, data, dense):
    grid, folds = {"regularization": [1e-6, 0.3]}, KFold(2, shuffle=True, random_state=0)
    in_passes.set_params(max_iter=30)
    searches = [GridSearchCV(in_passes, grid, cv=folds).fit(*arguments) for arguments in (dense, (data,))]
    X, y = dense
    for at, penalty in enumerate(grid["regularization"]):
        model = clone(in_passes).set_params(regularization=penalty)
        scores = [model.fit(X[train], y[train]).score(X[test], y[test]) for train, test in folds.split(X)]
        assert searches[0].cv_results_["mean_test_score"][at] == pytest.approx(np.mean(scores))
    assert searches[0].best_params_ == searches[1].best_params_
    # ImplicitALS's two scores differ by less here than they do from one seed to the next.
    if type(in_passes).__name__ != "ImplicitALS":
        assert searches[0].best_params_ == {"regularization": 0.3}
    assert searches[0].best_score_ == pytest.approx(searches[1].best_score_)


def test_fitted_attributes_are_read_only_views_that_outlive_the_model(of_factors, data):
    views = learned(of_factors.fit(data))
    assert all(map(np.shares_memory, views, learned(of_factors)))
    copies = [view.copy() for view in views]
    of_factors.fit(data[:100])
    for view, copy in zip(views, copies, strict=True):
        assert_array_equal(view, copy)
        with pytest.raises(ValueError, match="WRITEABLE"):
            view.flags.writeable = True
    assert not of_factors.user_ids_.flags.writeable


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("n_factors", 0, ValueError),
        ("n_factors", 8.5, TypeError),
        ("n_factors", True, TypeError),
        ("n_factors", 10**30, ValueError),
        ("regularization", -1, ValueError),
        ("regularization", np.nan, ValueError),
        ("regularization", "0.1", ValueError),
        ("regularization", [0.1], TypeError),
        ("regularization_exponent", 2, ValueError),
        ("max_iter", 0, ValueError),
        ("max_iter", 2**40, ValueError),
        ("early_stopping", 1.0, TypeError),
        ("warm_start", "False", TypeError),
        ("n_jobs", 0, ValueError),
        ("n_jobs", 10**6, ValueError),
        ("n_jobs", "2", TypeError),
        ("random_state", -1, ValueError),
        ("random_state", 0.5, TypeError),
        ("verbose", "yes", TypeError),
    ],
)
def test_a_bad_parameter_is_named_at_fit(data, name, value, error):
    estimators = [model for model in DEFAULT if name in model.get_params()]
    assert estimators
    for estimator in estimators:
        if name == "random_state" and isinstance(estimator, Popularity):  # which never reads it
            continue
        with pytest.raises(error, match=name):
            clone(estimator).set_params(**{name: value}).fit(data)


def test_only_verbose_fits_print(estimator, data, capfd):
    estimator.fit(data)
    assert capfd.readouterr() == ("", "")
    estimator.set_params(verbose=True).fit(data)
    out, err = capfd.readouterr()
    assert out == ""
    loss = estimator.history_[-1]["loss"]
    assert all(part in err for part in ("fit", "100%", f"loss {loss:.4g}" if loss else ""))
    assert "search" in err or isinstance(estimator, Popularity)


def test_frames_are_left_unchanged(estimator, data):
    frame = data.to_frame()
    assert_same(estimator.fit(frame), clone(estimator).fit(data))
    assert_frame_equal(frame, data.to_frame())


def test_the_import_is_light_and_shows_only_public_names():
    script = """
import sys, parlearn
assert not {"numpy", "pandas", "scipy", "sklearn"} & set(sys.modules)
for module in (parlearn, parlearn.recommend, parlearn.datasets):
    print(*(name for name in dir(module) if not name.startswith("_")))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout.splitlines() == [
        "DivergenceError MemoryLimitError ModelFileError datasets load recommend show_config",
        "AutoRecommender BayesianMF EASE ImplicitALS Interactions ItemFilter ItemKNN MatrixFactorization "
        "Popularity RoBiRank compare evaluate ranking_scorer read_catalog read_interactions",
        "make_ratings",
    ]


def test_errors_have_standard_bases_and_cross_processes():
    for error, base in [
        (parlearn.MemoryLimitError, MemoryError),
        (parlearn.DivergenceError, ValueError),
        (parlearn.ModelFileError, ValueError),
    ]:
        assert issubclass(error, base)
        assert type(pickle.loads(pickle.dumps(error("cause")))) is error


def test_show_config(capsys):
    parlearn.show_config()
    printed = capsys.readouterr().out
    assert all(part in printed for part in (parlearn.__version__, "instruction set", "threads", "MPI"))
