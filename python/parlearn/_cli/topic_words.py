"""Counting the words of each line of a text file, and choosing those that topics are made of."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from .._ranks.group import Allgather
from ..text._corpus import document_batches
from ..text._tokenize import lower_case
from . import messages

BUILT_IN_LISTS = ("english", "none")

# scikit-learn's list has some words that can be a subject, and lacks some forms of the commonest verbs.
_SUBJECTS = "bill cry detail empty fill fire front interest mill system thick thin"
_OTHER_STOP_WORDS = (
    "did does doing having just shall theirs ll ve don didn doesn isn aren wasn weren haven hasn wouldn "
    "couldn shouldn can't won't ain't let's"
)
_ENGLISH = (ENGLISH_STOP_WORDS - set(_SUBJECTS.split())) | set(_OTHER_STOP_WORDS.split())
_ENDINGS = ("n't", "'s", "'m", "'d", "'re", "'ve", "'ll")
# In a smaller corpus, a word that half of the documents have may well be the subject of that half.
_LARGE_VOCABULARY = 1000
_MANY_DOCUMENTS = 100


class Documents(NamedTuple):
    """A CSR matrix with a row for each line, and the word of each column."""

    counts: Any
    words: list[str]


def count_words(batches: Iterable[list[str]]) -> Documents:
    """Count what ``document_batches`` gives."""
    columns: dict[str, int] = defaultdict(count().__next__)
    parts: list[Any] = [sp.csr_array((0, 0), dtype=np.float32)]
    for batch in batches:
        lines = [line.split() for line in batch]
        offsets = np.cumsum([0, *map(len, lines)])
        indices = np.fromiter(map(columns.__getitem__, chain.from_iterable(lines)), np.int32, offsets[-1])
        part = sp.csr_array((np.ones(len(indices), np.float32), indices, offsets), (len(lines), len(columns)))
        part.sum_duplicates()
        parts.append(part.copy())  # without the room that repeated words took
    for part in parts:
        part.resize(part.shape[0], len(columns))
    return Documents(sp.vstack(parts, format="csr"), list(columns))


def with_columns(documents: Documents, words: Sequence[str]) -> Any:
    """Return the counts of these words, in their order."""
    places = {word: place for place, word in enumerate(words)}
    place_of = np.array([places.get(word, -1) for word in documents.words], np.int64)
    kept = np.flatnonzero(place_of >= 0)
    selection = sp.csr_array(
        (np.ones(len(kept), np.float32), (kept, place_of[kept])), (len(documents.words), len(words))
    )
    counts = documents.counts @ selection
    counts.sort_indices()
    return counts


def choose_words(documents: Documents, args: Namespace, allgather: Allgather) -> tuple[list[str], list[str]]:
    """Return the words to keep, in alphabetical order, and a sentence on each kind that was left out."""
    own = np.bincount(documents.counts.indices, minlength=len(documents.words)).tolist()
    spread: dict[str, int] = defaultdict(int)  # the number of documents with each word
    for words, numbers in allgather((documents.words, own)):
        for word, number in zip(words, numbers, strict=True):
            spread[word] += number
    n_documents = sum(allgather(int(np.count_nonzero(np.diff(documents.counts.indptr)))))
    if n_documents < 2:
        raise ValueError(
            f"{args.corpus} has {messages.count(n_documents, 'line')} with words, but topics need several "
            "documents; put each on a line of its own."
        )
    is_large = n_documents >= _MANY_DOCUMENTS and len(spread) >= _LARGE_VOCABULARY
    least = args.min_documents or (5 if n_documents >= 5000 else 2 if n_documents >= _MANY_DOCUMENTS else 1)
    share = args.max_share or (0.5 if is_large else 1)
    if share > 1:
        raise ValueError(f"--max-share is a share of the documents, so at most 1, not {share:g}.")

    lists = args.stop_words or ["english"]
    listed = _listed_words(lists, args.tokenize)
    stop, rare, common, kept = [], [], [], []
    for word in sorted(spread, key=lambda word: (-spread[word], word)):
        if lower_case(word) in listed or (
            "english" in lists and _is_english_stop_word(lower_case(word), args.tokenize)
        ):
            stop.append(word)
        elif spread[word] < least:
            rare.append(word)
        elif spread[word] > share * n_documents:
            common.append(word)
        else:
            kept.append(word)
    reasons = (
        (stop, "stop word", "", "--stop-words"),
        (common, "word", f" that over {share:.0%} of the documents have", "--max-share"),
        (rare, "word", f" that fewer than {least:,} documents have", "--min-documents"),
    )
    notes = [
        f"Left out {messages.count(len(words), noun)}{which}, such as "
        f"{', '.join(map(messages.printable, words[:4]))} (see {flag})."
        for words, noun, which, flag in reasons
        if words
    ]
    if not kept:
        raise ValueError(" ".join([f"No word of {args.corpus} is left to make topics of.", *notes]))
    return sorted(kept), notes


def _listed_words(lists: Sequence[str], tokenize: bool) -> set[str]:
    paths = [name for name in lists if name not in BUILT_IN_LISTS]
    batches = chain.from_iterable(
        document_batches(path, tokenize=tokenize, encoding="utf-8") for path in paths
    )
    return {word for batch in batches for line in batch for word in lower_case(line).split()}


def _is_english_stop_word(word: str, tokenize: bool) -> bool:
    """Numbers and single letters count too, unless the tokens are the user's own."""
    if tokenize and word.isascii() and (len(word) == 1 or not any(map(str.isalpha, word))):
        return True
    return word in _ENGLISH or ("'" in word and any(word.removesuffix(end) in _ENGLISH for end in _ENDINGS))
