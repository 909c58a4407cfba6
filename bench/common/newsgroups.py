"""The 20 newsgroups, as the text benchmarks use them."""

import lzma
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer

from common.measure import Settings

_HEADER_LINES = 4


def documents(settings: Settings, part: str) -> tuple[list[str], NDArray[Any]]:
    """Give the texts and groups of ``"train"`` or ``"test"``. A scale below 1 takes every so many."""
    text = lzma.decompress(settings.find(f"20newsgroups/*-{part}.tab.xz").read_bytes()).decode()
    step = max(1, min(round(1 / settings.scale), 100))
    rows = [line.partition("\t") for line in text.splitlines()[_HEADER_LINES:][::step]]
    return [row[2] for row in rows], np.array([row[0] for row in rows])


@cache
def words(settings: Settings) -> Any:
    """Give the TF-IDF of all documents, over the words that two or more have."""
    return TfidfVectorizer(min_df=2).fit_transform(
        documents(settings, "train")[0] + documents(settings, "test")[0]
    )


@cache
def bigrams(settings: Settings) -> tuple[Any, NDArray[Any], Any, NDArray[Any]]:
    """Give the TF-IDF of words and pairs of words, and the groups: for training, then for testing."""
    (train, y), (test, y_test) = documents(settings, "train"), documents(settings, "test")
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), min_df=2)
    return vectorizer.fit_transform(train), y, vectorizer.transform(test), y_test
