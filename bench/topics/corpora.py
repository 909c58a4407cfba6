"""The corpora of the topic models' benchmarks, as counts, and the evaluator that scores every contender."""

import lzma
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer

from common.measure import Settings
from common.newsgroups import documents

_SCORED_DOCUMENTS = 400
_FOLD_IN_STEPS = 50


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
    """Fit the mixes of a sample of X's documents by EM, and give the mean log-probability of their tokens.

    ``topics`` has a row of weights for each topic. With ``held_out``, its rows' tokens are scored instead.
    """
    by_word = np.ascontiguousarray((topics / topics.sum(axis=1, keepdims=True)).T, np.float64)
    total = tokens = 0.0
    for row in range(0, X.shape[0], max(1, X.shape[0] // _SCORED_DOCUMENTS)):
        seen, scored = X[[row]], (X if held_out is None else held_out)[[row]]
        table, mix = by_word[seen.indices], np.full(len(topics), 1 / len(topics))
        for _ in range(_FOLD_IN_STEPS):
            mix = alpha + mix * ((seen.data / (table @ mix)) @ table)
            mix /= mix.sum()
        total += scored.data @ np.log(by_word[scored.indices] @ mix)
        tokens += scored.data.sum()
    return total / tokens
