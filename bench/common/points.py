"""The point sets that the clustering and neighbour benchmarks share."""

import gzip
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common.measure import SkipError

_FASHION = Path("/usr/share/datasets/fashion-mnist")


@cache
def fashion_mnist(part: str = "train") -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """Give 60,000 images (10,000 for ``"t10k"``) as rows of 784 values in [0, 1], and their classes."""
    pixels = _read_idx(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 784)
    return pixels / np.float32(255), _read_idx(f"{part}-labels-idx1-ubyte.gz", 8)


def blobs(n_rows: int, n_features: int = 16, n_blobs: int = 256, seed: int = 0) -> NDArray[np.float32]:
    """Give rows of unit noise round standard normal centres, so that the blobs overlap."""
    rng = np.random.default_rng(seed)
    centers = rng.standard_normal((n_blobs, n_features), dtype=np.float32)
    points = rng.standard_normal((n_rows, n_features), dtype=np.float32)
    for block in np.array_split(points, 1 + n_rows // 100_000):
        block += centers[rng.integers(n_blobs, size=len(block))]
    return points


def embeddings(n_rows: int, n_features: int, n_topics: int = 300, seed: int = 0) -> NDArray[np.float32]:
    """Give unit rows round overlapping topics. The variance along the j-th of some random axes is 1 / j."""
    rng = np.random.default_rng(seed)
    normal = partial(rng.standard_normal, dtype=np.float32)
    topics: NDArray[Any] = np.multiply(0.7, normal((n_topics, n_features)))
    points = topics[rng.integers(n_topics, size=n_rows)] + normal((n_rows, n_features))
    points /= np.sqrt(np.arange(1, n_features + 1, dtype=np.float32))
    points = points @ np.linalg.qr(normal((n_features, n_features)))[0]
    return np.asarray(points / np.linalg.norm(points, axis=1, keepdims=True), np.float32)


def _read_idx(name: str, header_bytes: int) -> NDArray[Any]:
    if not (_FASHION / name).exists():
        raise SkipError(f"it needs {_FASHION / name}, from Debian's package dataset-fashion-mnist.")
    return np.frombuffer(gzip.decompress((_FASHION / name).read_bytes()), np.uint8, offset=header_bytes)
