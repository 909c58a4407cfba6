"""Scoring word vectors on rated pairs and on analogies, by the rules of gensim's scorers."""

from __future__ import annotations

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from scipy import stats

from .. import _core
from .._support.messages import show_some, warn
from ._evaluation_files import Question, WordPair
from ._tokenize import lower_case

_N_CANDIDATES = 5  # so that one is left once other spellings of a question's own words are passed over


@dataclass(frozen=True)
class WordPairScores:
    """How well cosines follow people's ratings, over the pairs whose words have vectors.

    Attributes
    ----------
    spearman, pearson : float
        Correlations, from -1 to 1.
    n_pairs, n_skipped : int
        The pairs that were scored, and those that were not.
    unknown_words : tuple of str
        The reason for the skips.
    """

    spearman: float
    pearson: float
    n_pairs: int
    n_skipped: int
    unknown_words: tuple[str, ...]

    @property
    def coverage(self) -> float:
        """The share of the pairs that were scored."""
        return self.n_pairs / (self.n_pairs + self.n_skipped)

    def __repr__(self) -> str:
        return (
            f"Spearman {self.spearman:.3f}, Pearson {self.pearson:.3f}, on {self.n_pairs:,} of "
            f"{self.n_pairs + self.n_skipped:,} pairs"
        )


@dataclass(frozen=True)
class AnalogyScores:
    """The answers to the questions whose four words have vectors. It prints as a table.

    Attributes
    ----------
    n_correct, n_questions, n_skipped : int
        The right answers, the questions that were asked, and those that were not.
    unknown_words : tuple of str
        The reason for the skips.
    sections : dict of str to AnalogyScores
        The same under each heading. Questions before any heading are under ``""``.
    """

    n_correct: int
    n_questions: int
    n_skipped: int
    unknown_words: tuple[str, ...]
    sections: dict[str, AnalogyScores] = field(default_factory=dict)

    @property
    def accuracy(self) -> float:
        """The share of the questions asked that were answered rightly; NaN if none was asked."""
        return self.n_correct / self.n_questions if self.n_questions else math.nan

    @property
    def coverage(self) -> float:
        """The share of the questions that were asked."""
        return self.n_questions / (self.n_questions + self.n_skipped)

    def __repr__(self) -> str:
        rows = [*(self.sections.items() if any(self.sections) else ()), ("total", self)]
        width = max(len(name) for name, _ in rows)
        lines = [f"{'':{width}}  accuracy    asked  skipped"]
        for name, row in rows:
            accuracy = f"{row.accuracy:.1%}" if row.n_questions else "-"
            lines.append(f"{name:{width}}  {accuracy:>8} {row.n_questions:8,} {row.n_skipped:8,}")
        return "\n".join(lines)


class Scorer:
    """Matches a file's words with a model's commonest.

    A word with the same letters comes before one that is only the same in capitals, as "masse" and "maße"
    are. Of words that match alike, the commonest is taken.
    """

    def __init__(self, model: _core.WordRank, words: Sequence[str], ignore_case: bool) -> None:
        self._model = model
        self._words = words
        self._key = _lowered if ignore_case else str
        keys = (_lowered, _folded) if ignore_case else (str,)
        self._lookups = [(key, {key(words[row]): row for row in reversed(range(len(words)))}) for key in keys]

    def word_pairs(self, pairs: list[WordPair]) -> WordPairScores:
        """Correlate cosines with ratings."""
        ratings, cosines = [], []
        for pair in pairs:
            if rows := self._find(pair[:2]):
                ratings.append(pair.rating)
                cosines.append(self._model.similarity(*rows))
        unknown = self._unknown(word for pair in pairs for word in pair[:2])
        _check_coverage(len(ratings), len(pairs), "pairs", unknown, needed=2)
        spearman, pearson = stats.spearmanr(ratings, cosines), stats.pearsonr(ratings, cosines)
        skipped = len(pairs) - len(ratings)
        return WordPairScores(
            float(spearman.statistic), float(pearson.statistic), len(ratings), skipped, unknown
        )

    def analogies(self, questions: list[Question], n_jobs: int) -> AnalogyScores:
        """Count the questions whose best answer is their fourth word."""
        known = [(section, rows) for section, words in questions if (rows := self._find(words))]
        unknown = self._unknown(word for question in questions for word in question.words)
        _check_coverage(len(known), len(questions), "questions", unknown, needed=1)
        n_guesses = 1 if len(self._lookups[-1][1]) == len(self._words) else _N_CANDIDATES
        guesses = self._model.analogies([rows[:3] for _, rows in known], n_guesses, len(self._words), n_jobs)
        asked, correct = Counter[str](), Counter[str]()
        for (section, rows), own in zip(known, guesses, strict=True):
            *given, expected = (self._key(self._words[row]) for row in rows)
            answers = (self._key(self._words[row]) for row, _ in own)
            asked[section] += 1
            correct[section] += next((word for word in answers if word not in given), None) == expected
        words_under: dict[str, list[str]] = {}
        for section, words in questions:
            words_under.setdefault(section, []).extend(words)
        sections = {
            name: AnalogyScores(
                correct[name], asked[name], len(words) // 4 - asked[name], self._unknown(words)
            )
            for name, words in words_under.items()
        }
        return AnalogyScores(correct.total(), len(known), len(questions) - len(known), unknown, sections)

    def _row(self, word: str) -> int:
        """Return -1 for an unknown word."""
        return next((rows[key(word)] for key, rows in self._lookups if key(word) in rows), -1)

    def _find(self, words: Iterable[str]) -> list[int] | None:
        rows = [self._row(word) for word in words]
        return None if -1 in rows else rows

    def _unknown(self, words: Iterable[str]) -> tuple[str, ...]:
        return tuple(word for word in dict.fromkeys(words) if self._row(word) < 0)


def _lowered(word: str) -> str:
    return unicodedata.normalize("NFC", lower_case(word))


def _folded(word: str) -> str:
    return unicodedata.normalize("NFC", lower_case(word).upper())


def _check_coverage(scored: int, total: int, noun: str, unknown: Sequence[str], needed: int) -> None:
    fact = f"The model has every word of {scored:,} of the {total:,} {noun}"
    lacking = f" It lacks {show_some(unknown)}." if unknown else ""
    if scored < needed:
        raise ValueError(f"{fact}, which is too few to score.{lacking}")
    if 2 * scored < total:
        warn(f"{fact}, and the score is of those alone.{lacking}")
