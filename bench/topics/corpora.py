"""The corpora of the topic models' benchmarks, as counts, and the evaluator that scores every contender."""

import lzma
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer

from common.measure import Settings
from common.newsgroups import documents

_FOLD_IN_STEPS = 20


@cache
def newsgroups(settings: Settings) -> Any:
    """Count all 18,821 messages."""
    return _counts(documents(settings, "train")[0] + documents(settings, "test")[0])


@cache
def wikipedia(settings: Settings, step: int = 1) -> Any:
    """Count every so many articles."""
    text = lzma.decompress(settings.find("enwiki-2015/wiki_AA.txt.xz").read_bytes()).decode()
    articles = [article.partition("\n")[2] for article in text.split("</doc>\n")]
    return _counts(articles[:: step * max(1, min(round(1 / settings.scale), 20))])


def _counts(texts: list[str]) -> Any:
    X = CountVectorizer(stop_words="english", min_df=5).fit_transform(texts)
    return X[np.diff(X.indptr) > 0].astype(np.float64)


def describe(X: Any) -> str:
    """Give a corpus's size."""
    return f"{X.shape[0]:,} documents, {X.shape[1]:,} words, {X.sum() / 1e6:.1f}M tokens"


def log_likelihood(topics: NDArray[Any], alpha: float, X: Any, held_out: Any = None) -> float:
    """Fit the mixes of X's documents by EM, and give the mean log-probability of their tokens.

    ``topics`` has a row of weights for each topic. With ``held_out``, its rows' tokens are scored instead.
    """
    by_word = np.ascontiguousarray((topics / topics.sum(axis=1, keepdims=True)).T, np.float32)
    scored = X if held_out is None else held_out
    total = 0.0
    for row in range(X.shape[0]):
        own = slice(*X.indptr[row : row + 2])
        table, counts = by_word[X.indices[own]], X.data[own].astype(np.float32)
        mix = np.ones(len(topics), np.float32)
        for _ in range(_FOLD_IN_STEPS):
            mix = alpha + mix * ((counts / (table @ mix)) @ table)
        own = slice(*scored.indptr[row : row + 2])
        total += scored.data[own] @ np.log(by_word[scored.indices[own]] @ (mix / mix.sum()))
    return float(total / scored.sum())
