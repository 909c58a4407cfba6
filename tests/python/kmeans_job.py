"""The checks that test_kmeans_ranks.py runs on three ranks. The argument is a folder that they share."""

import contextlib
import io
import pickle
import signal
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn
from mpi4py import MPI
from numpy.testing import assert_array_equal
from references import assert_alike
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline

import parlearn
from parlearn._ranks.group import group_of
from parlearn.cluster import KMeans

COMM = MPI.COMM_WORLD
RANK = COMM.rank
FOLDER = Path(sys.argv[1])
TRUTH = np.repeat(np.arange(6), 100)
X = np.random.default_rng(0).normal(size=(600, 6)) + 40 * np.eye(6)[TRUTH]
OWN = slice(*[0, 0, 250, 600][RANK : RANK + 2])  # rank 0 has no rows
PART = X[OWN]


def assert_same_on_all(value):
    assert_array_equal(value, COMM.bcast(value))


def check_every_kind_of_part_gives_the_result_of_one_process():
    weights = 1.0 + np.arange(600) % 3
    for kind in (np.asarray, np.float32, sp.csr_array, lambda rows: pd.DataFrame(rows, columns=[*"abcdef"])):
        expected = KMeans(5, init=X[::120]).fit(kind(X), sample_weight=weights)
        part = kind(PART) if RANK else []
        model = clone(expected)
        assert_array_equal(
            model.fit_predict(part, sample_weight=weights[OWN], comm=COMM), expected.labels_[OWN]
        )
        assert_alike(model.cluster_centers_, expected.cluster_centers_, atol=1e-6)
        assert model.inertia_ == pytest.approx(expected.inertia_)
        assert list(getattr(model, "feature_names_in_", [])) == list(
            getattr(expected, "feature_names_in_", [])
        )
        assert_array_equal(model.predict(part), model.labels_, strict=True)
        assert COMM.allreduce(model.score(part, sample_weight=weights[OWN])) == pytest.approx(-model.inertia_)


def check_a_default_fit_finds_the_clusters_from_one_seed():
    for seed in (None, np.random.default_rng(RANK)):
        model = KMeans(6, random_state=seed, n_jobs=1 + RANK, verbose=True)
        with contextlib.redirect_stderr(io.StringIO()) as progress:
            distances = model.fit_transform(PART if RANK else None, comm=COMM)
        assert bool(progress.getvalue()) == (RANK == 0)
        assert distances.shape == (len(PART), 6)
        assert_same_on_all(model.cluster_centers_)
        assert_array_equal(model.cluster_centers_.argmax(axis=1)[model.labels_], TRUTH[OWN])


def check_a_pipeline_routes_the_communicator():
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(KMeans(6).set_fit_request(comm=True)).fit(PART, comm=COMM)
    assert_same_on_all(pipeline[-1].inertia_)


def check_saving_and_pickling():
    model = KMeans(6, random_state=0).fit(PART, comm=COMM)
    model.save(FOLDER / "model")
    loaded = parlearn.load(FOLDER / "model")
    assert [path.name for path in FOLDER.iterdir()] == ["model"]
    assert not hasattr(loaded, "labels_")
    assert_array_equal(loaded.predict(X)[OWN], model.labels_)
    with pytest.raises(FileNotFoundError):
        model.save(FOLDER / "absent" / "model")
    with pytest.raises(ValueError, match="The path must be the same"):
        model.save(FOLDER / str(RANK))
    if RANK == 1:  # neither a pickle nor a model fitted again waits for the others
        for ordinary in (pickle.loads(pickle.dumps(model)), model.fit(PART)):
            ordinary.save(FOLDER / "own")
            assert_array_equal(parlearn.load(FOLDER / "own").labels_, ordinary.labels_)


def check_the_warning_counts_the_clusters_of_all_ranks():
    warns = pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)")
    with contextlib.nullcontext() if RANK else warns:
        KMeans(4).fit(np.full((5, 2), RANK), comm=COMM)


def check_refusals_reach_every_rank_and_keep_the_earlier_fit():
    fitted = KMeans(6, random_state=0).fit(PART, comm=COMM)
    frame = pd.DataFrame(PART, columns=[*"abcdef"])
    parts = {
        "X on rank 2 has NaN in row 0": PART * np.nan,
        "dtype of X .* 'float64' on rank 1 and 'float32' on rank 2": np.float32(PART),
        "number of features .* 5 on rank 2": PART[:, :5],
        "storage of X": sp.csr_array(PART),
        "name of column 0 .* 'a' on rank 2": frame,
        "Reshape your data": PART.ravel(),
    }
    for message, part in parts.items():
        with pytest.raises(ValueError, match=message):
            fitted.fit(part if RANK == 2 else PART, comm=COMM)
    assert len(fitted.labels_) == len(PART)
    models = {
        "n_clusters must be the same": KMeans(2 + RANK),
        "random_state must be the same": KMeans(random_state=RANK),
        "init must be the same": KMeans(2, init=X[RANK : RANK + 2]),
        "callable init": KMeans(init=lambda *_, **__: X[:8]),
        "'manhattan' cannot run": KMeans(metric="manhattan"),
    }
    for message, model in models.items():
        with pytest.raises(ValueError, match=message):
            model.fit(PART, comm=COMM)
    with pytest.raises(ValueError, match="no rows on any rank"):
        fitted.fit(None, comm=COMM)
    with pytest.raises(TypeError, match="intracommunicator"):
        fitted.fit(PART, comm="world")


def check_a_failure_on_the_way_into_the_core_reaches_every_rank():
    with pytest.raises(ValueError, match="n_jobs must be at most"):
        KMeans(2, n_jobs=5000 if RANK == 1 else 1).fit(PART, comm=COMM)
    group = group_of(COMM)
    with pytest.raises(TypeError, match="incompatible function arguments"), group.collective_scope("test"):
        group.enter_core().exchange(np.zeros(0, np.uint8), "no sizes" if RANK == 1 else [0, 0, 0])


def check_ctrl_c_on_one_rank():
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    rows = np.random.default_rng(RANK).normal(size=(2000, 8))
    signal.setitimer(signal.ITIMER_REAL, 0.1 if RANK == 1 else 0)
    with pytest.raises(KeyboardInterrupt):
        KMeans(50, n_init=10**6).fit(rows, comm=COMM)
    # While it waits at a call's last meeting, the others finish, and their next call must not hear of it.
    with pytest.raises(KeyboardInterrupt) if RANK == 1 else contextlib.nullcontext():
        with group_of(COMM).collective_scope("test"):
            COMM.Barrier()
            if RANK == 1:
                signal.setitimer(signal.ITIMER_REAL, 0.2)
            else:
                time.sleep(0.4)
        time.sleep(5 if RANK == 1 else 0)
    assert_same_on_all(KMeans(2).fit(PART, comm=COMM).inertia_)


warnings.simplefilter("error")
for name, check in list(globals().items()):
    if name.startswith("check_"):
        check()
if COMM.allreduce(1) == 3 and RANK == 0:
    print("passed on 3 ranks")
