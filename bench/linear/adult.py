"""a9a, the binary form of the Adult census data."""

import lzma
from functools import cache
from typing import Any

from numpy.typing import NDArray
from sklearn.datasets import load_svmlight_file

from common.measure import Settings


@cache
def a9a(settings: Settings, name: str = "a9a") -> tuple[Any, NDArray[Any]]:
    """Give sparse rows of 123 features, and labels of -1 or 1. ``"a9a.t"`` names the test rows."""
    with lzma.open(settings.find(f"a9a/{name}.xz")) as file:
        X, y = load_svmlight_file(file, n_features=123)
    X.indices, X.indptr = X.indices.astype("int32"), X.indptr.astype("int32")  # as liblinear needs them
    return X, y
