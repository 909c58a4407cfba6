"""The sweep's problems: a shape drawn from a seed, and data of that shape."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

HELD_OUT_ROWS = 1000
_MAX_STORED = 20_000_000
_LATENT = 24  # the dimensions of dense data's signal


@dataclass(frozen=True)
class Shape:
    """``k`` counts the clusters, components, neighbours, classes or outputs."""

    kind: str
    rows: int
    cols: int
    per_row: int  # the words of a text, or the fields of a one-hot row
    k: int
    dtype: str
    layout: str
    scaled: bool

    @property
    def sparse(self) -> bool:
        """Is the matrix given in CSR form?"""
        return self.layout == "CSR"

    @property
    def stored(self) -> int:
        """Count the stored values."""
        return self.rows * (self.per_row if self.sparse else self.cols)

    @property
    def side(self) -> int:
        """Give the shorter side."""
        return min(self.rows, self.cols)

    def __str__(self) -> str:
        kind = self.kind if self.scaled else f"unscaled {self.kind}"
        return f"{self.rows:,} x {self.cols:,}, k = {self.k:,}, {kind}, {self.dtype}, {self.layout}"


@dataclass(frozen=True)
class Problem:
    """The training rows, and held-out ones from the same distribution."""

    shape: Shape
    X: Any
    y: Any
    X_test: Any
    y_test: Any

    @property
    def values(self) -> Any:
        """Give X as an array or a sparse matrix."""
        return self.X if self.shape.sparse else np.asarray(self.X)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> int:
    """Draw an integer whose logarithm is uniform."""
    return round(float(np.exp(rng.uniform(np.log(low), np.log(high)))))


def draw_kind(rng: np.random.Generator) -> str:
    """Draw dense data three times in five."""
    return str(rng.choice(["dense", "text", "one-hot"], p=[0.6, 0.2, 0.2]))


def draw_shape(rng: np.random.Generator, kind: str, k: int) -> Shape:
    """Draw a shape that fits in memory."""
    while True:
        rows = log_uniform(rng, 500, 2e6)
        layout = str(rng.choice(["C order", "Fortran order", "data frame"], p=[0.5, 0.2, 0.3]))
        if kind == "dense":
            cols = per_row = log_uniform(rng, 4, 4000)
        elif kind == "text":
            cols, per_row, layout = log_uniform(rng, 2000, 200_000), log_uniform(rng, 15, 200), "CSR"
        else:
            per_row = log_uniform(rng, 4, 40)
            cols = per_row * log_uniform(rng, 4, 2000)
            layout = "CSR" if cols > 500 or rng.random() < 0.5 else layout
        dtype = str(rng.choice(["float32", "float64"]))
        shape = Shape(kind, rows, cols, per_row, k, dtype, layout, kind == "one-hot" or rng.random() < 0.6)
        if shape.stored <= _MAX_STORED:
            return shape


def generate(shape: Shape, target: str, rng: np.random.Generator, *, nonnegative: bool) -> Problem:
    """Make rows that fall in overlapping groups, and a noisy linear ``target``: "classes", "values" or ""."""
    groups = rng.integers(max(shape.k, 8), size=shape.rows + HELD_OUT_ROWS)
    X = {"dense": _dense, "text": _text, "one-hot": _one_hot}[shape.kind](shape, groups, rng)
    y = _targets(X, shape.k, target, rng) if target else groups
    if shape.kind == "dense":
        if nonnegative:
            np.maximum(X, 0, out=X)
        if not shape.scaled:
            X += rng.uniform(0, 3, shape.cols).astype(np.float32)
            X *= (10 ** rng.uniform(-1, 2, shape.cols)).astype(np.float32)
    if target == "values":
        y = y.astype(shape.dtype)
    train, test = slice(shape.rows), slice(shape.rows, None)
    return Problem(shape, arrange(X[train], shape), y[train], arrange(X[test], shape), y[test])


def arrange(X: Any, shape: Shape) -> Any:
    """Give a matrix the shape's type and layout."""
    if shape.sparse:
        return X.astype(shape.dtype)
    dense = X if isinstance(X, np.ndarray) else X.toarray()
    dense = np.asarray(dense, shape.dtype, order="C" if shape.layout == "C order" else "F")
    if shape.layout != "data frame":
        return dense
    return pd.DataFrame(dense, columns=[f"x{col}" for col in range(shape.cols)], copy=False)


def _dense(shape: Shape, groups: NDArray[Any], rng: np.random.Generator) -> Any:
    def normal(*size: int) -> NDArray[np.float32]:
        return rng.standard_normal(size, np.float32)

    rank = min(_LATENT, shape.cols)
    latent = normal(groups.max() + 1, rank)[groups] + normal(len(groups), rank)
    X = latent @ (normal(rank, shape.cols) / np.sqrt(np.arange(1, rank + 1, dtype=np.float32))[:, None])
    X += normal(*X.shape)
    X /= X[:HELD_OUT_ROWS].std(axis=0)
    return X


def _zipf(sizes: Any, groups: NDArray[Any], per_row: int, rng: np.random.Generator) -> Any:
    """Draw levels with probability about 1 / rank. A third of them follow the group's own ranking."""
    ranks = ((sizes + 1.0) ** rng.random((len(groups), per_row))).astype(np.int64) - 1
    shifts = rng.integers(1 << 30, size=groups.max() + 1)[groups, None]
    return (ranks + shifts * (rng.random(ranks.shape) < 1 / 3)) % sizes


def _counts(columns: NDArray[Any], cols: int) -> Any:
    starts = np.arange(0, columns.size + 1, columns.shape[1], dtype=np.int32)
    entries = np.ones(columns.size, np.float32), columns.ravel().astype(np.int32), starts
    X = scipy.sparse.csr_matrix(entries, shape=(len(columns), cols))
    X.sum_duplicates()
    return X


def _text(shape: Shape, groups: NDArray[Any], rng: np.random.Generator) -> Any:
    X = _counts(_zipf(shape.cols, groups, shape.per_row, rng), shape.cols)
    if not shape.scaled:
        return X
    X.data *= 1 + np.log(len(groups) / np.bincount(X.indices)[X.indices])
    return normalize(X)


def _one_hot(shape: Shape, groups: NDArray[Any], rng: np.random.Generator) -> Any:
    shares = np.exp(rng.uniform(0, 5, shape.per_row))
    sizes = 2 + rng.multinomial(shape.cols - 2 * shape.per_row, shares / shares.sum())
    return _counts(_zipf(sizes, groups, shape.per_row, rng) + np.cumsum(sizes) - sizes, shape.cols)


def _targets(X: Any, k: int, target: str, rng: np.random.Generator) -> Any:
    rank = min(k, _LATENT)
    coef = rng.standard_normal((X.shape[1], rank), np.float32)
    coef[4:] *= rng.random((X.shape[1] - 4, 1)) < 0.3
    scores = (X @ coef) @ rng.standard_normal((rank, k), np.float32)
    scores -= scores.mean(axis=0)
    scores /= scores.std(axis=0)
    scores += rng.uniform(0.2, 1) * rng.standard_normal(scores.shape, np.float32)
    if target == "values":
        return scores[:, 0] if k == 1 else scores
    labels = scores.argmax(axis=1)
    labels[: 5 * k] = np.arange(5 * k) % k  # so that each of five folds has every class
    return labels
