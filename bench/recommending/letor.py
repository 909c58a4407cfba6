"""NDCG@10 on MQ2008's first fold: LinearRanker's defaults, and two peers tuned on the validation file."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from common.measure import THREADS, Row, Settings, alternate
from parlearn.ranking import LinearRanker, ndcg_score, read_letor

LEAST_NDCG = 0.715
_N_FEATURES = 46
_SEEDS = 5


class _Part(NamedTuple):
    X: NDArray[Any]
    y: NDArray[Any]
    qid: NDArray[Any]

    def ndcg(self, model: Any) -> float:
        return ndcg_score(self.y, self.X @ model.coef_.ravel(), qid=self.qid)


def run(settings: Settings) -> list[Row]:
    """Hold the target to the training file alone. Times include each model's search for its penalty."""
    train, validation, test = (_read(settings, name) for name in ("train", "vali", "test"))

    def ours(seed: int = 0) -> LinearRanker:
        return LinearRanker(n_jobs=THREADS, random_state=seed).fit(train.X, train.y, qid=train.qid)

    peers = {"Ridge": partial(_ridge, train, validation), "RankSVM": partial(_rank_svm, train, validation)}
    fits = alternate({"ours": ours, **peers}, settings.rounds)
    scores = [test.ndcg(ours(seed)) for seed in range(_SEEDS)]
    X, y, qid = map(np.concatenate, zip(train, validation, strict=True))
    on_both = LinearRanker(n_jobs=THREADS, random_state=0).fit(X, y, qid=qid)
    median = float(np.median(scores))
    detail = f"{fits['ours']}; the median of {_SEEDS} seeds, {min(scores):.4f} to {max(scores):.4f}"
    return [
        Row(
            "MQ2008: `LinearRanker`", f"{median:.4f}", detail, f"at least {LEAST_NDCG}", median >= LEAST_NDCG
        ),
        Row("MQ2008: `LinearRanker`, trained on the validation file too", f"{test.ndcg(on_both):.4f}", ""),
        *(Row(f"MQ2008: {name}", f"{test.ndcg(fits[name].result):.4f}", str(fits[name])) for name in peers),
    ]


def _read(settings: Settings, name: str) -> _Part:
    X, y, qid = read_letor(settings.find(f"mq2008-fold1/{name}.txt*"), n_features=_N_FEATURES)
    return _Part(X.toarray(), y, qid)


def _best(fit: Callable[[float], Any], values: Sequence[float], validation: _Part) -> Any:
    return max(map(fit, values), key=validation.ndcg)


def _ridge(train: _Part, validation: _Part) -> Any:
    return _best(lambda alpha: Ridge(alpha).fit(train.X, train.y), [0.01, 0.1, 1, 10, 100, 1000], validation)


def _rank_svm(train: _Part, validation: _Part) -> Any:
    """Classify the differences between a query's documents of unequal grade; every other one is negated."""
    differences = []
    for query in np.unique(train.qid):
        X, y = train.X[train.qid == query], train.y[train.qid == query]
        better, worse = np.nonzero(y[:, None] > y)
        differences.append(X[better] - X[worse])
    pairs = np.vstack(differences)
    signs = np.resize([1, -1], len(pairs))
    pairs *= signs[:, None]
    return _best(
        lambda C: LinearSVC(C=C, fit_intercept=False).fit(pairs, signs),
        [1e-4, 1e-3, 0.01, 0.1, 1],
        validation,
    )
