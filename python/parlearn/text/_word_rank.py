"""WordRank: word vectors by robust ranking."""

from __future__ import annotations

import os
from typing import Any

from .. import _core
from .._estimators.row_partition import fit_scope
from .._support.messages import Message, Option, warn
from .._support.parameters import (
    INT32_MAX,
    Auto,
    as_count,
    as_flag,
    as_integer,
    as_real,
    as_text,
    thread_request,
    unless_auto,
)
from .._support.progress import progress_bars
from ._corpus_partition import local_pieces
from ._vectors import WordVectors

_DEFAULTS = _core.WordRankOptions()


class WordRank(WordVectors):
    """Learn a vector for each word by ranking its contexts (Ji et al., 2016).

    ``model["king"]`` is a word's vector, and ``"king" in model`` tells whether it has one.

    Parameters
    ----------
    n_factors : int
        The length of a vector.
    window : int
        Words of context on each side. One at distance d counts 1 / d.
    min_count : int
        Rarer words are left out.
    max_words : int, optional
        Keep only so many of the commonest words.
    loss : {"logistic", "hinge"}
        The smooth count of contexts that outrank a true one, whose sum S stands for its rank.
    rank_transform : {"log", "dcg", "power"}
        The concave function of (S + beta) / alpha that is minimised.
    alpha, beta : float
        The scale and the offset of ranks. The larger they are, the more the low ranks matter.
    learning_rate : float, optional
        If omitted, it follows the other parameters.
    max_iter : int, optional
        The number of passes. If omitted, it follows the size of the corpus.
    memory_budget : float
        Bytes for counting, on each rank.
    tokenize : bool, default=True
        Read a file as lower-case words among punctuation. False splits it at white space only.
    encoding : str, default="utf-8"
        The text encoding of a file.
    errors : {"strict", "replace", "ignore"}, default="strict"
        Refuse a file with bytes that are not of that encoding, read each as U+FFFD, or drop them.
    random_state : int, Generator or RandomState, optional
        The same seed gives the same bits on any number of threads.
    n_jobs : int, optional
        The number of threads. ``None`` and -1 mean every usable core.
    verbose : bool or int, default=False
        Show progress on standard error.

    Attributes
    ----------
    vectors_ : ndarray of shape (n_words, n_factors)
        Read-only float32, with the commonest word first.
    vocabulary_ : dict of str to int
        Each word's row, in the order of the rows.
    counts_ : ndarray of shape (n_words,)
        How often each word occurred.
    n_tokens_ : int
        The length of the corpus, with the words that were left out.
    history_ : list of dict
        The ``loss`` and the ``seconds`` after each pass.
    n_iter_ : int
        The number of iterations that ran.
    """

    def __init__(
        self,
        n_factors: int = _DEFAULTS.n_factors,
        *,
        window: int = _DEFAULTS.window,
        min_count: int = _DEFAULTS.min_count,
        max_words: int | None = _DEFAULTS.max_words,
        loss: str = _DEFAULTS.loss,
        rank_transform: str = _DEFAULTS.rank_transform,
        alpha: float = _DEFAULTS.alpha,
        beta: float = _DEFAULTS.beta,
        learning_rate: float | Auto = _DEFAULTS.learning_rate,
        max_iter: int | Auto = _DEFAULTS.max_iter,
        memory_budget: float = _DEFAULTS.memory_budget,
        tokenize: bool = True,
        encoding: str = "utf-8",
        errors: str = "strict",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_factors = n_factors
        self.window = window
        self.min_count = min_count
        self.max_words = max_words
        self.loss = loss
        self.rank_transform = rank_transform
        self.alpha = alpha
        self.beta = beta
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.memory_budget = memory_budget
        self.tokenize = tokenize
        self.encoding = encoding
        self.errors = errors
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, corpus: Any, y: Any = None, *, comm: Any = None) -> WordRank:
        """Count the corpus, in one reading, and train.

        Parameters
        ----------
        corpus : path, or iterable of lists of str
            A text file, compressed or not, with a sentence or paragraph on each line; or sentences, whose
            tokens are kept exactly.
        y : None
            For scikit-learn's tools.
        comm : mpi4py communicator, optional
            Each rank passes its own sentences, its own file, or ``None``. Ranks that name the same file
            divide its lines. Every rank ends with the whole model.

        Returns
        -------
        self
        """
        if hasattr(y, "Get_rank"):
            raise TypeError("Pass the communicator by name: fit(corpus, comm=comm).")
        with fit_scope(self, comm) as partition:
            options = self._options()
            options.random_state = partition.seed(self.random_state)
            tokenize, encoding = as_flag(self.tokenize, "tokenize"), as_text(self.encoding, "encoding")
            tokenized = tokenize and all(partition.allgather(isinstance(corpus, str | os.PathLike | None)))
            pieces = local_pieces(
                corpus, partition, tokenize=tokenize, encoding=encoding, errors=as_text(self.errors, "errors")
            )
            with progress_bars(self.verbose if partition.is_root else False) as on_progress:
                train = partition.in_core(_core.fit_word_rank)
                model = train(pieces, options, thread_request(self.n_jobs), on_progress)
            if partition.is_root:
                _warn_of_dropped_data(model)
        self._set_state(model, tokenized=tokenized)
        self._group = partition.group
        return self

    def _options(self) -> _core.WordRankOptions:
        options = _core.WordRankOptions()
        options.n_factors = as_integer(self.n_factors, "n_factors")
        options.window = as_integer(self.window, "window", highest=INT32_MAX)
        options.min_count = as_integer(self.min_count, "min_count")
        options.max_words = None if self.max_words is None else as_integer(self.max_words, "max_words")
        options.loss = as_text(self.loss, "loss")
        options.rank_transform = as_text(self.rank_transform, "rank_transform")
        options.alpha = as_real(self.alpha, "alpha")
        options.beta = as_real(self.beta, "beta")
        options.learning_rate = unless_auto(as_real, self.learning_rate, "learning_rate")
        options.max_iter = unless_auto(as_count, self.max_iter, "max_iter")
        options.memory_budget = as_real(self.memory_budget, "memory_budget")
        return options


def _warn_of_dropped_data(model: _core.WordRank) -> None:
    """Say so if much of the corpus went unused, unless ``max_words`` asked for that."""
    settings, kept = model.settings, model.counts.sum() / model.n_tokens
    if kept < 0.5 and settings.max_words != len(model.counts):
        warn(
            Message(
                f"{1 - kept:.0%} of the {model.n_tokens:,} tokens are of words that occur fewer than ",
                Option("min_count", settings.min_count),
                " times, and were left out. If the text has no spaces between words, as in Chinese, "
                "Japanese or Thai, segment it first. Else add text, or lower ",
                Option.bare("min_count"),
                ".",
            )
        )
    if model.n_pairs_kept < model.n_pairs_found:
        warn(
            Message(
                f"Only {model.n_pairs_kept:,} of the {model.n_pairs_found:,} pairs of a word and a context "
                "fit in ",
                Option.bare("memory_budget"),
                f" ({settings.memory_budget:g} bytes), so the rarest were thinned. To keep all, raise it, "
                "or raise ",
                Option.bare("min_count"),
                ".",
            )
        )
