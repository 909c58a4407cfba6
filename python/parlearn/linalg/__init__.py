"""Eigenvalues and eigenvectors of large symmetric matrices, in SciPy's calling convention."""

from ._eigsh import NoConvergenceError, eigsh

__all__ = ["NoConvergenceError", "eigsh"]
