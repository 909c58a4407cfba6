"""The checks that test_pca.py runs on three ranks. The argument is a folder that they share."""

import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from mpi4py import MPI
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import parlearn
from parlearn.decomposition import PCA

COMM = MPI.COMM_WORLD
RANDOM = np.random.default_rng(0)
GRADED = RANDOM.normal(size=(600, 8)) * np.logspace(0, -6, 8) @ np.linalg.qr(RANDOM.normal(size=(8, 8)))[0]
SPARSE = sp.csr_array(RANDOM.random((600, 900)) * (RANDOM.random((600, 900)) < 0.01))
OWN = slice(*[0, 0, 250, 600][COMM.rank : COMM.rank + 2])  # rank 0 has no rows

for X, wanted, solver, tolerance in [
    (GRADED, None, "covariance", 1e-7),
    ((GRADED + 1e4).astype(np.float32), 0.9, "covariance", 1e-5),
    (GRADED, "mle", "covariance", 1e-7),
    (SPARSE, 6, "lanczos", 1e-7),
]:
    model = PCA(wanted, random_state=0)
    alone = clone(model).fit(X)
    coordinates = model.fit_transform(X[OWN] if COMM.rank else None, comm=COMM)
    assert (model.solver_, model.n_samples_) == (solver, 600)
    assert_array_equal(model.components_, COMM.bcast(model.components_))
    assert model.history_ == COMM.bcast(model.history_)
    assert_allclose(model.explained_variance_, alone.explained_variance_, rtol=tolerance)
    assert_allclose(model.noise_variance_, alone.noise_variance_, rtol=tolerance)
    assert_allclose(coordinates, alone.transform(X)[OWN], atol=tolerance)

path = Path(sys.argv[1]) / "model"
model.save(path)
assert_array_equal(parlearn.load(path).components_, model.components_)

with pytest.raises(ValueError, match="on rank 2 has NaN"):
    model.fit(GRADED[OWN] * (np.nan if COMM.rank == 2 else 1), comm=COMM)
with pytest.raises(ValueError, match="n_components"):
    PCA(1 + COMM.rank).fit(GRADED[OWN], comm=COMM)
assert model.n_features_in_ == 900

if COMM.rank == 0:
    print(f"passed on {COMM.size} ranks")
