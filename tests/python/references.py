"""Comparisons and reference solvers that behave alike in every supported release of the dependencies."""

import numpy as np
import sklearn
from numpy.testing import assert_allclose
from scipy.optimize import lsq_linear

SKLEARN = tuple(int(number) for number in sklearn.__version__.split(".")[:2])


def assert_alike(found, expected, **tolerances):
    """Close values of the same shape and type, which NumPy 2 asks for with ``strict=True``."""
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert_allclose(found, expected, **tolerances)


def least_non_negative_residual(A, b):
    """The least |A x - b| over x >= 0. SciPy 1.12's ``nnls`` does not converge on some singular problems."""
    A, b = np.asarray(A, float), np.asarray(b, float)
    return np.linalg.norm(lsq_linear(A, b, (0, np.inf), method="bvls", tol=1e-14, max_iter=10_000).fun)
