"""What every estimator under a scikit-learn name must do with awkward input, threads, signals and files."""

import importlib
import inspect
import pickle
import time
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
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
from registered import MATRIX_CLASSES, seeded
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_estimator

import parlearn
from parlearn.cluster import KMeans, MiniBatchKMeans, SpectralClustering
from parlearn.decomposition import NMF, PCA, LatentDirichletAllocation, TruncatedSVD
from parlearn.linear_model import (
    ElasticNet,
    ElasticNetCV,
    Lasso,
    LassoCV,
    LogisticRegression,
    RidgeClassifier,
    RidgeClassifierCV,
    RidgeCV,
)
from parlearn.manifold import SpectralEmbedding
from parlearn.neighbors import (
    KNeighborsTransformer,
)
from parlearn.svm import SVC, SVR, LinearSVC

# What an estimator needs, beyond its defaults, to fit the small data here quickly and precisely.
PARAMETERS = {
    "lasso": {"alpha": 0.01},
    "elastic_net": {"alpha": 0.01},
    "lasso_cv": {"alphas": 5, "cv": 3},
    "elastic_net_cv": {"alphas": 5, "cv": 3},
    "logistic_regression": {"tol": 1e-10},
    "logistic_regression_cv": {"Cs": [0.1, 1], "cv": 3, "tol": 1e-10},
    "linear_svc": {"tol": 1e-10},
    "svc": {"tol": 1e-5},
    "svr": {"tol": 1e-5},
    "latent_dirichlet_allocation": {"max_iter": 50},
    "spectral_clustering": {"n_components": None},
}
ESTIMATORS = [
    seeded(cls, n_clusters=4, n_components=3).set_params(**PARAMETERS.get(kind, {}))
    for kind, cls in MATRIX_CLASSES.items()
]
ESTIMATORS.append(NMF(3, beta_loss="kullback-leibler", random_state=0))
# These do not centre the rows, or penalise their intercept.
DEPEND_ON_THE_ORIGIN = (TruncatedSVD, NMF, LatentDirichletAllocation, LinearSVC)
SIZES = ("n_clusters", "n_components", "n_neighbors")


def only(holds):
    """Run a test on the estimators that it can reach."""
    chosen = [model for model in ESTIMATORS if holds(model)]
    return pytest.mark.parametrize("estimator", chosen, indirect=True, ids=lambda model: type(model).__name__)


def first_of(model, names):
    return next((name for name in names if name in model.get_params()), None)


# scikit-learn's own classes fail these too: a random start or order tells weighted rows from repeated ones.
_RANDOM_STARTS = {
    f"check_sample_weight_equivalence_on_{storage}_data": "the start is random"
    for storage in ("dense", "sparse")
}
EXPECTED_FAILURES = dict.fromkeys((KMeans, MiniBatchKMeans, LinearSVC), _RANDOM_STARTS)
# scikit-learn's fail them as well.
EXPECTED_FAILURES |= dict.fromkeys((SVC, SVR), dict.fromkeys(_RANDOM_STARTS, "gamma='scale' ignores weights"))


@pytest.fixture(params=ESTIMATORS, ids=lambda model: type(model).__name__)
def estimator(request):
    return clone(request.param)


def blobs(model, n_rows, n_features=6):
    """Four groups that touch, so that a neighbour graph is connected."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(n_rows, n_features)) + 3 * np.eye(4, n_features)[np.arange(n_rows) % 4]
    return np.abs(rows) if get_tags(model).input_tags.positive_only else rows


@pytest.fixture
def X(estimator):
    return blobs(estimator, 200)


def fit(model, X):
    return model.fit(X, np.arange(X.shape[0]) % 4)


def answers(model, X):
    """Everything that a fitted model says of these rows, and of its training ones."""
    methods = ("predict", "predict_proba", "decision_function", "transform")
    found = [getattr(model, name)(X) for name in methods if hasattr(model, name)]
    if isinstance(model, KNeighborsTransformer):
        found = [found[0].data, found[0].indices]
    found += model.kneighbors(X) if hasattr(model, "kneighbors") else ()
    return found + [getattr(model, name) for name in ("labels_", "embedding_") if hasattr(model, name)]


def assert_same(ours, theirs, atol=0):
    assert ours
    for one, other in zip(ours, theirs, strict=True):
        assert_allclose(one, other, rtol=0, atol=atol, equal_nan=False)


def test_scikit_learns_checks_pass(estimator):
    default = type(estimator)()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        check_estimator(default, expected_failed_checks=EXPECTED_FAILURES.get(type(default)))


def test_scikit_learns_arguments_keep_their_names_and_places(estimator):
    kind = type(estimator)
    original = getattr(importlib.import_module(f"sklearn.{kind.__module__.split('.')[1]}"), kind.__name__)
    ours, theirs = (inspect.signature(each).parameters for each in (kind, original))
    assert set(theirs) <= set(ours)
    positional = [name for name, argument in theirs.items() if argument.kind != argument.KEYWORD_ONLY]
    assert list(ours)[: len(positional)] == positional
    assert all(ours[name].kind != ours[name].KEYWORD_ONLY for name in positional)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e300])
def test_the_first_bad_value_is_named(estimator, X, bad, storage):
    if np.isnan(bad) and get_tags(estimator).input_tags.allow_nan:
        bad = -1  # NMF takes NaN for a missing value, and refuses this instead
    broken = X.copy()
    broken[[17, 40], [2, 1]] = bad
    with pytest.raises(ValueError, match="row 17, column 2"):
        fit(estimator, storage(broken))
    assert not hasattr(estimator, "n_features_in_")
    with pytest.raises(ValueError, match="row 17, column 2"):
        answers(fit(estimator, X), storage(broken))


def test_no_rows_are_refused(estimator, X):
    with pytest.raises(ValueError, match="0 sample"):
        fit(estimator, X[:0])


def test_one_row_fits_or_the_minimum_is_stated(estimator, X):
    if size := first_of(estimator, SIZES):
        estimator.set_params(**{size: 1})
    minimums = {
        (SpectralClustering, SpectralEmbedding): "needs at least 2",
        (RidgeCV,): "needs at least 2 samples",
        (RidgeClassifier, RidgeClassifierCV): "at least 2 classes",
        (LassoCV, ElasticNetCV): "cv=3 needs as many samples",
        (LogisticRegression, LinearSVC, SVC): "at least 2 classes",
    }
    if minimum := next((text for kinds, text in minimums.items() if isinstance(estimator, kinds)), None):
        with pytest.raises(ValueError, match=minimum):
            fit(estimator, X[:1])
    elif isinstance(estimator, KNeighborsTransformer):
        with pytest.raises(ValueError, match="needs at least 2"):
            fit(estimator, X[:1]).transform(X)
    else:
        assert all(np.isfinite(part).all() for part in answers(fit(estimator, X[:1]), X))


@only(lambda model: "fit_intercept" in model.get_params() or isinstance(model, PCA | TruncatedSVD | NMF))
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_values_too_small_to_square_are_refused(estimator, X, storage):
    with pytest.raises(ValueError, match=r"1e-1\d0, .* to square; scale it up"):
        fit(estimator, storage(X * 1e-160))


@only(lambda model: isinstance(model, Lasso | ElasticNet | LassoCV | ElasticNetCV))
def test_a_lasso_is_right_on_tiny_data_or_refuses_it(estimator, X):
    def coefficients(x_unit, y_unit):
        settings = {"l1_ratio": 1, "alpha": 0.01 * x_unit * y_unit, "tol": 1e-10}
        estimator.set_params(**{name: settings[name] for name in settings.keys() & estimator.get_params()})
        return estimator.fit(X * x_unit, X @ np.arange(6) * y_unit).coef_ * x_unit / y_unit

    for units in [(1e-149, 1), (1, 1e-150), (1e-75, 1e-75)]:
        assert_allclose(coefficients(*units), coefficients(1, 1), atol=1e-4)
    for units, message in {
        (1, 1e-160): "^y has no value",
        (1e-100, 1e-100): "X times y has no value",
    }.items():
        with pytest.raises(ValueError, match=f"{message} above 1e-150"):
            coefficients(*units)


@only(lambda model: isinstance(model, KMeans | MiniBatchKMeans))
def test_no_cluster_stays_empty_and_the_inertia_counts_every_row(estimator):
    points = np.array([[0.0], [1], [10], [10]])
    exact = clone(estimator).set_params(n_clusters=3, init=[[0], [5], [0]]).fit(points)
    assert len(set(exact.labels_)) == 3
    if isinstance(estimator, KMeans):  # A mini-batch centre is the mean of every row that it ever had.
        assert exact.inertia_ == 0
    assert_array_equal(exact.labels_, exact.predict(points))
    uniform = np.random.default_rng(0).random((10_000, 2))
    residuals = uniform - estimator.fit(uniform).cluster_centers_[estimator.labels_]
    assert estimator.inertia_ == pytest.approx(np.square(residuals).sum())


@only(lambda model: first_of(model, ["n_clusters"]))
def test_more_clusters_than_distinct_points(estimator, X):
    with pytest.warns(UserWarning, match=r"\b3\b"):
        labels = estimator.fit(np.tile(X[:3], (20, 1))).labels_
    assert_array_equal(labels, np.tile(labels[:3], 20))
    assert len(set(labels)) == 3


def test_a_text_column_is_named(estimator, X):
    with pytest.raises(ValueError, match="colour"):
        fit(estimator, pd.DataFrame(X).rename(columns=str).assign(colour="red"))


def test_categories_and_objects_that_are_numbers_are_read(estimator, X):
    X[:, 0] = X[:, 0].round()
    frame = pd.DataFrame(X).astype({0: "category", 1: object})
    assert_same(answers(fit(clone(estimator), frame), frame), answers(fit(estimator, X), X))
    assert frame[0].dtype == "category"


@pytest.mark.parametrize("fill", [0.0, np.nan])
def test_what_a_sparse_frame_leaves_out_is_zero(estimator, X, fill):
    X[::3, 1] = 0
    frame = pd.DataFrame(np.where(X == 0, fill, X)).astype(pd.SparseDtype(float, fill))
    rows = sp.csr_array(X)
    assert_same(answers(fit(clone(estimator), frame), frame), answers(fit(estimator, rows), rows))


def test_a_fit_keeps_attributes_that_it_did_not_set(estimator, X):
    estimator.offset_ = 3
    assert hasattr(fit(estimator, pd.DataFrame(X).rename(columns=str)), "feature_names_in_")
    assert not hasattr(fit(estimator, X), "feature_names_in_")
    assert estimator.offset_ == 3


@only(lambda model: "fit_intercept" in model.get_params())
def test_coefficients_assigned_to_an_unfitted_model_predict(estimator, X, tmp_path):
    fitted = fit(clone(estimator), X)
    for name in {"coef_", "intercept_", "classes_"} & vars(fitted).keys():
        setattr(estimator, name, getattr(fitted, name))
    assert_same(answers(pickle.loads(pickle.dumps(estimator)), X), answers(fitted, X))
    with pytest.raises(ValueError, match="expecting 6 features"):
        estimator.predict(X[:, :5])
    with pytest.raises(ValueError, match="only assigned"):
        estimator.save(tmp_path / "model")
    assert_same(answers(fit(estimator, X), X), answers(fitted, X))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("zeros", [np.s_[:20], np.s_[:, 2], np.s_[:]], ids=["rows", "a column", "everything"])
def test_zeros_give_a_finite_fit(estimator, X, zeros):
    X[zeros] = 0
    assert all(np.isfinite(part).all() for part in answers(fit(estimator, X), X))


@pytest.mark.parametrize("convert", SPARSE_FORMATS)
def test_sparse_formats_mean_what_scipy_means(estimator, X, convert):
    X[np.abs(X) < 0.3] = 0
    matrix = convert(sp.csr_array(X))
    before = pickle.dumps(matrix)
    assert_same(answers(fit(estimator, matrix), matrix), answers(fit(clone(estimator), X), X), atol=1e-6)
    assert pickle.dumps(matrix) == before


@pytest.mark.parametrize(
    ("array", "value", "message"),
    [("indices", 6, "out of range"), ("indices", -1, "out of range"), ("indptr", 0, "fall")],
)
def test_broken_csr_is_refused(estimator, X, array, value, message):
    matrix = sp.csr_array(X)
    getattr(matrix, array)[5] = value
    with pytest.raises(ValueError, match=message):
        fit(estimator, matrix)
    with pytest.raises(ValueError, match=message):
        answers(fit(estimator, X), matrix)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_memory_layout_is_accepted(estimator, X, layout, tmp_path):
    given = laid_out(X.copy(), layout, tmp_path)
    assert_same(answers(fit(estimator, given), given), answers(fit(clone(estimator), X), X))
    assert_array_equal(given, X)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_python_makes_no_copy_of_the_rows(estimator, dtype):
    wide = blobs(estimator, 300, 1000).astype(dtype)
    tracemalloc.start()
    try:
        fit(estimator, wide)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < wide.nbytes / 4


def test_a_model_does_not_depend_on_the_callers_array(estimator, X):
    given = X.copy()
    before = answers(fit(estimator, given), X)
    given[:] = 0
    assert_same(answers(estimator, X), before)


@only(lambda model: not isinstance(model, DEPEND_ON_THE_ORIGIN))
@pytest.mark.parametrize(("offset", "dtype"), [(1e4, np.float32), (1e6, np.float32), (1.7e9, np.float64)])
def test_an_offset_costs_no_accuracy(estimator, X, offset, dtype):
    far = (X + offset).astype(dtype)
    near = far - dtype(offset)
    assert_same(answers(fit(estimator, far), far), answers(fit(clone(estimator), near), near), atol=1e-3)


@pytest.mark.parametrize("shape", [(6000, 4), (2500, 80)])
def test_the_same_seed_gives_the_same_bits_on_any_threads(estimator, shape):
    large = blobs(estimator, *shape)
    serial = answers(fit(estimator.set_params(n_jobs=1), large), large)
    for n_jobs in (2, 3, 16):
        assert_same(answers(fit(estimator.set_params(n_jobs=n_jobs), large), large), serial)


@pytest.fixture(scope="module")
def square_noise():
    return np.random.default_rng(0).random((3500, 3500))


@only(lambda model: first_of(model, ("n_clusters", "n_neighbors")) is None)
def test_ctrl_c_stops_a_solver_and_keeps_the_earlier_model(estimator, X, square_noise):
    before = answers(fit(estimator, X), X)
    settings = {"n_jobs": 1, "n_components": 1000, "alpha": 1e-6, "eps": 1e-6, "C": 1e4}
    estimator.set_params(**{name: settings[name] for name in settings.keys() & estimator.get_params()})
    check_ctrl_c_stops(lambda: fit(estimator, square_noise), after=0.1)
    assert_same(answers(estimator, X), before)


@only(lambda model: first_of(model, ("n_clusters", "n_neighbors")))
def test_ctrl_c_stops_a_call_and_keeps_the_earlier_model(estimator):
    noise = np.random.default_rng(0).random((100_000, 64), np.float32)
    before = answers(fit(estimator, noise[:200]), noise[:50])
    if hasattr(estimator, "kneighbors"):  # Its fit is quick, and its search is long.
        check_ctrl_c_stops(lambda: fit(clone(estimator), noise).kneighbors(noise))
    else:
        settings = {"n_clusters": 500, "n_init": 1000}
        estimator.set_params(**{name: settings[name] for name in settings.keys() & estimator.get_params()})
        check_ctrl_c_stops(lambda: fit(estimator, noise))
    assert_same(answers(estimator, noise[:50]), before)


def test_a_forked_child_can_fit(estimator):
    large = blobs(estimator, 3000, 20)
    answers(fit(estimator.set_params(n_jobs=2), large), large)
    assert exit_code_in_fork(lambda: answers(fit(estimator, large), large)) == 0


def test_four_threads_get_the_serial_answers_from_a_loaded_model(estimator, X):
    serial = answers(fit(estimator, X), X)
    shared = pickle.loads(pickle.dumps(estimator))
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(answers, [shared] * 16, [X] * 16):
            assert_same(found, serial)


@pytest.mark.parametrize("shapes", [((60, 4), (300, 7)), ((300, 7), (60, 4))])
def test_a_second_fit_starts_afresh(estimator, shapes):
    first, second = (blobs(estimator, *shape) for shape in shapes)
    fit(estimator, pd.DataFrame(first).rename(columns=str))
    assert_same(answers(fit(estimator, second), second), answers(fit(clone(estimator), second), second))
    assert not hasattr(estimator, "feature_names_in_")


def test_a_failed_fit_keeps_the_earlier_model(estimator, X):
    before = answers(fit(estimator, X), X)
    with pytest.raises(ValueError, match="row 0, column 0"):
        fit(estimator, np.full((50, 3), np.inf))
    assert_same(answers(estimator, X), before)


@pytest.mark.parametrize("storage", [np.float32, np.float64, sp.csr_array, pd.DataFrame])
def test_saving_and_pickling_round_trip(estimator, X, storage, tmp_path):
    X = pd.DataFrame(X, columns=list("abcdé=")) if storage is pd.DataFrame else storage(X)
    fit(estimator, X).save(tmp_path / "model")
    for copy in (parlearn.load(tmp_path / "model"), pickle.loads(pickle.dumps(estimator))):
        assert type(copy) is type(estimator)
        assert copy.get_params() == estimator.get_params()
        assert_same(answers(copy, X), answers(estimator, X))
        assert sorted(dir(copy)) == sorted(dir(estimator))
        for name in (name for name in dir(estimator) if name.endswith("_") and name[0] != "_"):
            ours, theirs = getattr(copy, name, None), getattr(estimator, name, None)
            assert getattr(ours, "dtype", None) == getattr(theirs, "dtype", None), name
            np.testing.assert_equal(*(x.toarray() if sp.issparse(x) else x for x in (ours, theirs)), name)


def test_an_unfitted_estimator_round_trips(estimator, X, tmp_path):
    estimator.save(tmp_path / "model")
    for copy in (parlearn.load(tmp_path / "model"), pickle.loads(pickle.dumps(estimator))):
        assert type(copy) is type(estimator)
        assert copy.get_params() == estimator.get_params()
        with pytest.raises(NotFittedError):
            answers(copy, X)


def test_spoiled_files_are_refused_with_the_cause(estimator, X, tmp_path, model_parts):
    check_spoiled_files_are_refused(fit(estimator, X), tmp_path / "model", model_parts)


def test_a_sealed_file_with_a_wrong_tensor_is_refused_or_harmless(estimator, X, tmp_path, model_parts):
    path = tmp_path / "model"
    fit(estimator, X).save(path)
    refused = 0
    for name, tensor in model_parts(path).tensors.items():
        if name == "trailer":
            continue
        for wrong in (tensor.ravel()[:-1], np.full_like(tensor, 127), np.full_like(tensor, 0)):
            parts = model_parts(path)
            parts.tensors[name] = wrong
            try:
                model = parlearn.load(parts.write(tmp_path / "edited"))
            except parlearn.ModelFileError:
                refused += 1
                continue
            if model.n_features_in_ == X.shape[1]:
                assert all(np.isfinite(part).all() for part in answers(model, X)), name
    assert refused


@only(lambda model: first_of(model, SIZES))
@pytest.mark.parametrize("size", [10**8, 2**63 - 1])
def test_a_huge_k_is_refused_at_once(estimator, X, size):
    name = first_of(estimator, SIZES)
    cpu_start = time.thread_time()
    with pytest.raises((ValueError, parlearn.MemoryLimitError), match=name):
        answers(fit(estimator.set_params(**{name: size}), X), X)
    assert time.thread_time() - cpu_start < 2


def test_every_bad_parameter_is_named_at_fit(estimator, X):
    for name in estimator.get_params():
        with pytest.raises((TypeError, ValueError), match=name):
            fit(clone(estimator).set_params(**{name: object()}), X)


def test_a_plain_fit_prints_nothing(estimator, X, capfd):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        answers(fit(estimator, X), X)
    assert capfd.readouterr() == ("", "")


def test_pipeline_and_grid_search(estimator, X):
    scaler = StandardScaler(with_mean=not get_tags(estimator).input_tags.positive_only)
    pipeline = make_pipeline(scaler, estimator)
    name = first_of(estimator, (*SIZES, "fit_intercept", "shrinking"))
    values = [2, 3] if name in SIZES else [False, True]
    grid = {f"{pipeline.steps[1][0]}__{name}": values}
    search = GridSearchCV(pipeline, grid, cv=2, scoring=lambda model, X, y: getattr(model[-1], name))
    scaled = scaler.fit_transform(X)
    reference = fit(clone(estimator).set_params(**{name: values[1]}), scaled)
    assert_same(answers(fit(search, X).best_estimator_[-1], scaled), answers(reference, scaled))
