"""LogisticRegression and LinearSVC on three ranks, for test_logistic.py. The argument is a shared folder."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from mpi4py import MPI
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs

import parlearn
from parlearn.linear_model import LogisticRegression
from parlearn.svm import LinearSVC

COMM = MPI.COMM_WORLD
PLACES = np.repeat(np.arange(3), [30, 90, 180])
Y = np.array(["ash", "birch", "cedar"])[PLACES]
X = np.random.default_rng(0).normal(size=(300, 5)) + np.eye(3, 5)[PLACES]
WEIGHTS = np.random.default_rng(1).random(300)
OWN = slice(*[0, 0, 100, 300][COMM.rank : COMM.rank + 2])  # rank 0 has no rows, and the others lack a class

warnings.simplefilter("error")
for storage, settings, atol in [
    (np.asarray, {"class_weight": "balanced"}, 1e-6),
    (sp.csr_array, {"C": 0.1, "l1_ratio": 0.5, "class_weight": {"ash": 3}}, 1e-4),
    (np.asarray, {"C": 0.05, "solver": "dso", "multi_class": "ovr", "tol": 1e-2, "random_state": 0}, 0.1),
]:
    model = LogisticRegression(**settings).fit(storage(X[OWN]), Y[OWN], WEIGHTS[OWN], comm=COMM)
    alone = clone(model).fit(X, Y, WEIGHTS)
    assert_array_equal(model.classes_, alone.classes_)
    assert_array_equal(model.coef_, COMM.bcast(model.coef_))
    assert_allclose(model.predict_proba(X[OWN]), alone.predict_proba(X)[OWN], rtol=0, atol=atol)

path = Path(sys.argv[1]) / "model"
model.save(path)
assert_array_equal(parlearn.load(path).predict(X), model.predict(X))

X, codes = make_blobs([40, 80, 120], n_features=2, center_box=(-2, 2), shuffle=False, random_state=1)
y = np.array(["low", "middle", "high"])[codes]
weights = np.random.default_rng(0).random(len(y))
rows = [slice(0, 70), slice(0, 0), slice(70, None)][COMM.rank]  # each lacks a class, and one has no rows

for store, loss in [(np.float32, "squared_hinge"), (sp.csr_array, "hinge")]:
    model = LinearSVC(loss=loss, C=0.05, tol=0.01, class_weight="balanced", random_state=0)
    exact = LinearSVC(**model.get_params()).set_params(tol=1e-6).fit(store(X), y, weights)
    model.fit(store(X[rows]), y[rows], weights[rows], comm=COMM)
    assert model.solver_ == "dso"
    assert_array_equal(model.classes_, exact.classes_)
    assert_array_equal(model.coef_, COMM.bcast(model.coef_))
    assert np.sum((model.coef_ - exact.coef_) ** 2) / 2 <= model.dual_gap_ < 0.3  # by strong convexity

with pytest.raises(ValueError, match="across ranks"):
    LinearSVC(penalty="l1").fit(X[rows], y[rows], comm=COMM)
model.save(Path(sys.argv[1]) / "svc")
assert_array_equal(parlearn.load(Path(sys.argv[1]) / "svc").coef_, model.coef_)

if COMM.allreduce(1) == 3 and COMM.rank == 0:
    print("passed on 3 ranks")
