"""The checks that test_logistic.py runs on three ranks. The argument is a folder that they share."""

import sys
import warnings
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from mpi4py import MPI
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import parlearn
from parlearn.linear_model import LogisticRegression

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
if COMM.allreduce(1) == 3 and COMM.rank == 0:
    print("passed on 3 ranks")
