"""The checks that test_svm.py runs on three ranks. The argument is a folder that they share."""

import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from mpi4py import MPI
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs

import parlearn
from parlearn.svm import LinearSVC

COMM = MPI.COMM_WORLD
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
print("agreed")
