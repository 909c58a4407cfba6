"""SVC with the RBF kernel, beside Intel's extension and scikit-learn."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import sklearn.svm
from numpy.typing import NDArray
from sklearn.datasets import load_digits

from common.measure import THREADS, Comparison, Row, Settings, Timing, alternate, ratio_row, timed
from common.peers import require
from common.points import fashion_mnist
from linear.adult import a9a
from parlearn.svm import SVC

LEAST_SPEEDUP = 1.5
LEAST_AGREEMENT = 0.998
PEER_CACHE = 2000  # megabytes; both peers are slower with their default, which ours keeps
LIBSVM_ROWS = 3000  # of the test rows, since its predictions take longer than its fit


def run(settings: Settings) -> list[Row]:
    """Time whole fits, and predictions for the test rows. Scikit-learn is timed once."""
    rows = []
    for name, X, y, queries, least in _problems(settings):
        ours = SVC(n_jobs=THREADS)
        rows += _beside_intel(name, ours, X, y, queries, least, settings.rounds)
        rows += _beside_libsvm(name, ours, X, y, queries[:LIBSVM_ROWS])
    return rows


def _problems(settings: Settings) -> Iterator[tuple[str, Any, NDArray[Any], Any, float]]:
    # All are dense float32, on which Intel's extension is fastest.
    X, y = load_digits(return_X_y=True)
    yield "The digits", X[:1200].astype(np.float32), y[:1200], X[1200:].astype(np.float32), 1
    X, y = a9a(settings)
    count = round(len(y) * min(settings.scale, 1))
    X, queries = (rows.toarray().astype(np.float32) for rows in (X, a9a(settings, "a9a.t")[0]))
    yield "a9a", X[:count], y[:count], queries, LEAST_SPEEDUP
    X, y = fashion_mnist()
    count = min(round(20_000 * settings.scale), len(y))
    yield f"Fashion-MNIST, {count:,} images", X[:count], y[:count], fashion_mnist("t10k")[0], LEAST_SPEEDUP


def _beside_intel(
    name: str, ours: SVC, X: Any, y: NDArray[Any], queries: Any, least: float, rounds: int
) -> list[Row]:
    if not find_spec("sklearnex"):  # it exists only for x86
        return []
    models = {"theirs": require("sklearnex.svm").SVC(cache_size=PEER_CACHE, n_jobs=THREADS), "ours": ours}
    fits = alternate({side: partial(model.fit, X, y) for side, model in models.items()}, rounds)
    answers = alternate({side: partial(model.predict, queries) for side, model in models.items()}, rounds)
    return [
        _speed_row(f"{name}: {work}, speed over Intel's extension", times["theirs"], times["ours"], least)
        for work, times in {"fit": fits, "predict": answers}.items()
    ]


def _beside_libsvm(name: str, ours: SVC, X: Any, y: NDArray[Any], queries: Any) -> list[Row]:
    models = (sklearn.svm.SVC(cache_size=PEER_CACHE), ours)
    fits = [timed(partial(model.fit, X, y)) for model in models]
    answers = [timed(partial(model.predict, queries)) for model in models]
    singles = alternate({str(at): partial(model.predict, queries[:1]) for at, model in enumerate(models)}, 9)
    agreement = float(np.mean(answers[0].result == answers[1].result))
    return [
        _speed_row(f"{name}: fit, speed over scikit-learn's", fits[0], fits[1]),
        _speed_row(
            f"{name}: predict {len(queries):,} rows, speed over scikit-learn's", answers[0], answers[1]
        ),
        _speed_row(f"{name}: predict one row, speed over scikit-learn's", singles["0"], singles["1"]),
        Row(
            f"{name}: share of scikit-learn's labels",
            f"{agreement:.2%}",
            f"{len(ours.support_):,} support vectors beside {len(models[0].support_):,}",
            f"at least {LEAST_AGREEMENT:.1%}",
            agreement >= LEAST_AGREEMENT,
        ),
    ]


def _speed_row(work: str, theirs: Timing, ours: Timing, least: float | None = None) -> Row:
    return ratio_row(work, theirs, ours, Comparison(str(ours), str(theirs)), least=least)
