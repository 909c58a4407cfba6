"""The peak memory of the decompositions and linear models, on dense rows and on sparse ones."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning

from common.measure import THREADS, Row, Settings, timed
from common.memory import in_fresh_process, peak_bytes, reset_peak
from common.points import fashion_mnist
from parlearn.decomposition import NMF, PCA, TruncatedSVD
from parlearn.linear_model import ElasticNet, Lasso, LassoCV, LinearRegression, LogisticRegression, Ridge
from parlearn.svm import LinearSVC

N_COMPONENTS = 10
# The allowance for the model and the solver: float64 vectors along each side of the data, and for what
# does not shrink with a small scale, such as a Gram matrix.
VECTORS = 64
FIXED_BYTES = 32e6


def run(settings: Settings) -> list[Row]:
    """Fit each model once. A few passes reach the peak, so iterations are cut short."""
    return in_fresh_process(_measure, settings)


def _measure(settings: Settings) -> list[Row]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    rows = []
    for name, X, y in _problems(settings):
        size = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes if isinstance(X, sp.csr_array) else X.nbytes
        limit = size + 8 * VECTORS * sum(X.shape) + FIXED_BYTES
        for model in _models():
            before = reset_peak()
            timing = timed(partial(model.set_params(n_jobs=THREADS).fit, X, y))
            rise = peak_bytes() - before
            solver = ", DSO" if getattr(model, "solver", "") == "dso" else ""
            rows.append(
                Row(
                    f"`{type(model).__name__}`{solver}, {name}: peak memory beyond the data",
                    f"{rise / size:.0%} of the data",
                    f"{rise / 1e6:,.0f} MB beside {size / 1e6:,.0f} MB; {timing}",
                    f"at most {limit / 1e6:,.0f} MB: a copy, and the solver's vectors",
                    rise <= limit,
                )
            )
    return rows


def _problems(settings: Settings) -> Iterator[tuple[str, Any, Any]]:
    images, labels = fashion_mnist()
    count = max(2000, round(len(images) * settings.scale))
    X, y = images[:count], (labels[:count] < 5).astype(np.float64)
    yield "Fashion-MNIST", X, y
    yield "Fashion-MNIST as CSR", sp.csr_array(X), y


def _models() -> Iterator[Any]:
    yield PCA(N_COMPONENTS)
    yield TruncatedSVD(N_COMPONENTS)
    yield NMF(N_COMPONENTS, max_iter=3)
    yield LinearRegression()
    yield Ridge()
    yield Lasso(1e-3, max_iter=10)
    yield ElasticNet(1e-3, max_iter=10)
    yield LassoCV(alphas=5, cv=3, max_iter=10)
    yield LogisticRegression(max_iter=3)
    yield LinearSVC(max_iter=3)
    yield LinearSVC(solver="dso", max_iter=2)
