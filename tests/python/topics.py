"""A corpus whose sentences each draw on the words of one topic. A word's first letter names its topic."""

import numpy as np

TOPICS = "abcdéж"


def topic_sentences(n_sentences=600, topics=TOPICS):
    draws = np.random.default_rng(0).integers(10, size=(n_sentences, 12))
    return [[f"{topics[at % len(topics)]}{word}" for word in row] for at, row in enumerate(draws)]


def write_sentences(path, sentences, encoding="utf-8"):
    path.write_text("".join(" ".join(words) + "\n" for words in sentences), encoding=encoding)
    return path


def purity(model):
    """The share of the words' nearest others that are of their own topic."""
    lists = {word: model.most_similar(word, n=9) for word in model.vocabulary_}
    return np.mean([other[0] == word[0] for word, found in lists.items() for other, _ in found])
