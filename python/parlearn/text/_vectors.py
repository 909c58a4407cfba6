"""Queries on trained word vectors: similarities, analogies, evaluation and export."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._estimators.base import Estimator
from .._estimators.features import Names
from .._estimators.row_partition import save_once
from .._support.messages import show, show_some
from .._support.parameters import as_flag, as_integer, as_text, thread_request
from ._evaluation_files import read_questions, read_word_pairs
from ._scores import AnalogyScores, Scorer, WordPairScores
from ._tokenize import lower_case, only_words
from ._word2vec import write_word2vec

Words = str | Iterable[str]


class WordVectors(Estimator):
    """The fitted half of `WordRank`. Its attributes are read-only, since the answers come from C++."""

    _kind = "word_rank"
    _model_type = _core.WordRank
    _words: list[str]
    _rows: dict[str, int]
    n_jobs: int | None

    @property
    def vectors_(self) -> NDArray[np.float32]:
        """A row for each word."""
        return self._vectors.vectors

    @property
    def vocabulary_(self) -> dict[str, int]:
        """Each word's row, in the order of the rows."""
        check_is_fitted(self)
        return self._rows

    @property
    def counts_(self) -> NDArray[np.int64]:
        """How often each word occurred."""
        return self._vectors.counts

    @property
    def n_tokens_(self) -> int:
        """The length of the corpus, with the words that were left out."""
        return self._vectors.n_tokens

    @property
    def history_(self) -> list[dict[str, Any]]:
        """A record of each pass."""
        return self._vectors.history

    @property
    def n_iter_(self) -> int:
        """The number of passes."""
        return len(self.history_)

    def __contains__(self, word: object) -> bool:
        return word in self.vocabulary_

    def __getitem__(self, words: Words) -> NDArray[np.float32]:
        """Return a copy of a word's vector, or a row for each of several words."""
        vectors = self.vectors_[self._rows_of(words)]
        return vectors[0] if isinstance(words, str) else vectors

    def similarity(self, first: str, second: str) -> float:
        """Return the cosine of two words' vectors."""
        return self._vectors.similarity(self._row(first), self._row(second))

    def most_similar(
        self, positive: Words = (), negative: Words = (), *, n: int = 10, max_words: int | None = None
    ) -> list[tuple[str, float]]:
        """List the words nearest to a word, or to a sum and difference of words.

        Parameters
        ----------
        positive, negative : str or list of str
            Their unit vectors are added, and taken away. None of them is listed.
        n : int, default=10
            The length of the list, unless too few words are left.
        max_words : int, optional
            List only among so many of the commonest words.

        Returns
        -------
        list of (str, float)
            Words and their cosines, best first. The commoner word wins a tie.

        Raises
        ------
        KeyError
            If a word has no vector.
        """
        found = self._vectors.most_similar(
            self._rows_of(positive),
            self._rows_of(negative),
            as_integer(n, "n"),
            _as_limit(max_words),
            thread_request(self.n_jobs),
        )
        return [(self._words[row], cosine) for row, cosine in found]

    def analogy(self, a: str, b: str, c: str) -> str:
        """Answer "``a`` is to ``b`` as ``c`` is to what?" with the first of ``most_similar([b, c], [a])``."""
        for word, _ in self.most_similar([b, c], [a], n=1):
            return word
        raise ValueError("The vocabulary has no word but those of the question.")

    def evaluate_word_pairs(
        self,
        path: str | os.PathLike[str],
        *,
        ignore_case: bool = True,
        max_words: int | None = 300_000,
        encoding: str = "utf-8",
    ) -> WordPairScores:
        """Correlate cosines with people's ratings of word pairs, such as WordSim-353's.

        Parameters
        ----------
        path : str or path-like
            Text, compressed or not, with two words and a rating on each line.
        ignore_case : bool, default=True
            Match a word with its commonest spelling in any case.
        max_words : int or None, default=300_000
            Only so many of the commonest words count as known.
        encoding : str, default="utf-8"
            The text encoding of the file.

        Returns
        -------
        WordPairScores
            With ``spearman``, ``pearson`` and ``coverage``: pairs with an unknown word are skipped.
        """
        return self._scorer(ignore_case, max_words).word_pairs(read_word_pairs(path, encoding))

    def evaluate_analogies(
        self,
        path: str | os.PathLike[str],
        *,
        ignore_case: bool = True,
        max_words: int | None = 300_000,
        encoding: str = "utf-8",
    ) -> AnalogyScores:
        """Answer a file of analogy questions, such as word2vec's ``questions-words.txt``.

        Parameters
        ----------
        path : str or path-like
            Text, compressed or not, with four words on each line. A line ``: name`` starts a section.
        ignore_case, max_words, encoding
            As in `evaluate_word_pairs`.

        Returns
        -------
        AnalogyScores
            With ``accuracy``, ``sections`` and ``coverage``: questions with an unknown word are skipped.
        """
        scorer = self._scorer(ignore_case, max_words)
        return scorer.analogies(read_questions(path, encoding), thread_request(self.n_jobs))

    def save_word2vec(self, path: str | os.PathLike[str], binary: bool = False) -> None:
        """Write the words and vectors in word2vec's format, which gensim and many others read.

        After a fit with ``comm``, every rank calls it with the same path, and rank 0 writes.

        Parameters
        ----------
        path : str or path-like
            Compressed if it ends in ``.gz``, ``.bz2``, ``.xz`` or ``.zip``. An older file is replaced only
            once the new one is whole.
        binary : bool, default=False
            Write float32, in place of decimals. Both read back exactly.

        Raises
        ------
        ValueError
            If a word holds white space, which neither format allows.
        """
        model, binary = self._vectors, as_flag(binary, "binary")
        save_once(self._group, path, lambda name: write_word2vec(model, name, binary, self.n_jobs))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags

    @property
    def _vectors(self) -> _core.WordRank:
        model: _core.WordRank = self._fitted
        return model

    def _set_state(self, model: Any, feature_names: Names = None, **notes: Any) -> None:
        words = model.words.to_array().tolist()
        rows = {word: row for row, word in enumerate(words)}
        self.__dict__.update(_model=model, _notes=notes, _words=words, _rows=rows, _group=None)

    def _scorer(self, ignore_case: bool, max_words: int | None) -> Scorer:
        return Scorer(self._vectors, self._words[: _as_limit(max_words)], as_flag(ignore_case, "ignore_case"))

    def _rows_of(self, words: Words) -> list[int]:
        several = isinstance(words, Iterable) and not isinstance(words, str | bytes)
        return [self._row(word) for word in (words if several else [words])]

    def _row(self, word: object) -> int:
        text = as_text(word, "A word")
        if text not in self._rows:
            raise KeyError(f"{show(text)} has no vector: {self._why_unknown(text)}.")
        return self._rows[text]

    def _why_unknown(self, word: str) -> str:
        if self._notes.get("tokenized") and (read := only_words(word).split()) != [word]:
            spelling = f"it is read as {show_some(read)}" if read else "it is no word"
            return f"the text was lower-cased and split at punctuation, so {spelling}"
        settings = self._vectors.settings
        cause = "it is not in the corpus"
        if settings.min_count > 1:
            cause = f"the corpus has it fewer than min_count={settings.min_count} times, if at all"
        if settings.max_words == len(self._words):
            cause = f"it is not among the max_words={settings.max_words} commonest words"
        others = [
            other for other in (lower_case(word), word.capitalize(), word.upper()) if other in self._rows
        ]
        return f"{cause}. Case matters, and {show(others[0])} has one" if others else cause


def _as_limit(max_words: Any) -> int | None:
    return None if max_words is None else as_integer(max_words, "max_words")
