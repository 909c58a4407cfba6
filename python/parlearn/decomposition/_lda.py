"""Latent Dirichlet allocation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from .. import _core
from .._estimators.base import Estimator, float_dtype
from .._estimators.features import view
from .._estimators.row_partition import fit_scope
from .._support.memory import new_result
from .._support.messages import show
from .._support.parameters import (
    INT32_MAX,
    Auto,
    as_count,
    as_flag,
    as_integer,
    as_real,
    thread_request,
    unless_auto,
)
from .._support.progress import progress_bars

# A smaller max_iter was meant for variational inference, whose passes do far more than a sweep.
FEWEST_SWEEPS = 50


class LatentDirichletAllocation(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """Find the topics of documents, by collapsed Gibbs sampling (F+Nomad LDA; Yu et al., 2015).

    Parameters
    ----------
    n_components : int, default=10
        The number of topics, at most 65,535.
    doc_topic_prior : float, optional
        Alpha. A smaller one gives each document fewer topics. ``None`` is ``1 / n_components``.
    topic_word_prior : float, optional
        Beta. A smaller one gives each topic fewer words. ``None`` is ``1 / n_components``.
    learn_priors : bool, default=False
        Start from those two values, and learn beta and each topic's own alpha.
    learning_method : {"batch", "online"}, default="batch"
        Has no effect: it belongs to variational inference.
    learning_decay : float, default=0.7
        Has no effect.
    learning_offset : float, default=10.0
        Has no effect.
    max_iter : int, default=10
        From 50, the number of sweeps over the data. Below 50, or as ``None``, the fit ends once the
        likelihood levels off.
    batch_size : int, default=128
        Has no effect.
    evaluate_every : int, default=-1
        Has no effect: the likelihood is found after every tenth sweep.
    total_samples : float, default=1e6
        The size of the corpus, for ``perplexity(X, sub_sampling=True)`` alone.
    perp_tol : float, default=0.1
        Has no effect.
    mean_change_tol : float, default=1e-3
        In ``transform``, a document is done when its topics' counts move by less than this on average.
    max_doc_update_iter : int, default=100
        The most steps that ``transform`` takes for a document.
    n_jobs : int, optional
        The number of threads. ``None`` and -1 mean every usable core.
    verbose : bool or int, default=0
        Show progress on standard error.
    random_state : int, Generator or RandomState, optional
        In one process, the same seed gives the same bits on any number of threads.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Beta, plus each word's count in each topic as a mean over the last sweeps. It is a copy, so changing
        it changes no method.
    exp_dirichlet_component_ : ndarray of shape (n_components, n_features)
        ``exp(E[log p(word | topic)])``, computed on each use.
    doc_topic_prior_ : float or ndarray of shape (n_components,)
        Alpha, which is an array if it was learned.
    topic_word_prior_ : float
        Beta.
    n_iter_ : int
        The number of sweeps in the last ``fit`` or ``partial_fit``.
    n_batch_iter_ : int
        1, and 1 more for each later ``partial_fit``.
    history_ : list of dict
        After every tenth sweep, ``-log p(words, their topics)`` for each word, as ``loss``.
    bound_ : float
        ``exp`` of the last ``loss``, which is an upper bound on the training perplexity.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        It is set only if ``X`` was a data frame with text for column names.
    """

    _kind = "latent_dirichlet_allocation"
    _model_type = _core.LatentDirichletAllocation

    def __init__(
        self,
        n_components: int = 10,
        *,
        doc_topic_prior: float | None = None,
        topic_word_prior: float | None = None,
        learn_priors: bool = False,
        learning_method: str = "batch",
        learning_decay: float = 0.7,
        learning_offset: float = 10.0,
        max_iter: int | Auto = 10,
        batch_size: int = 128,
        evaluate_every: int = -1,
        total_samples: float = 1e6,
        perp_tol: float = 0.1,
        mean_change_tol: float = 1e-3,
        max_doc_update_iter: int = 100,
        n_jobs: int | None = None,
        verbose: bool | int = 0,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.learn_priors = learn_priors
        self.learning_method = learning_method
        self.learning_decay = learning_decay
        self.learning_offset = learning_offset
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.evaluate_every = evaluate_every
        self.total_samples = total_samples
        self.perp_tol = perp_tol
        self.mean_change_tol = mean_change_tol
        self.max_doc_update_iter = max_doc_update_iter
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, comm: Any = None) -> LatentDirichletAllocation:
        """Find the topics.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Each word's count in each document. Values that are not whole, such as TF-IDF, act as weights.
        y : ignored
        comm : mpi4py communicator, optional
            Fit the documents of all its ranks. Each passes any part of them, which may be empty or ``None``,
            and gets the same whole model.

        Returns
        -------
        self
        """
        with fit_scope(self, comm) as partition:
            options = self._options()
            options.random_state = partition.seed(self.random_state)
            matrix, names = partition.rows(X, self._training_matrix)
            with progress_bars(self.verbose if partition.is_root else False) as on_progress:
                model = partition.in_core(_core.fit_lda)(
                    view(matrix), options, thread_request(self.n_jobs), on_progress
                )
        self._set_state(model, names, float32=bool(matrix.dtype == np.float32))
        if partition.group is not None:
            self._group = partition.group
        return self

    def partial_fit(self, X: Any, y: Any = None) -> LatentDirichletAllocation:
        """Add documents, which are sampled given the counts so far. With no model yet, this is ``fit``.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        self
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        matrix = self._query_matrix(X)
        with progress_bars(self.verbose) as on_progress:
            model = self._model.partial_fit(view(matrix), thread_request(self.n_jobs), on_progress)
        self._set_state(model, **self._notes)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, *, normalize: bool = True, comm: Any = None
    ) -> NDArray[Any]:
        """Fit, and return ``transform(X)``. The arguments are those of the two methods."""
        return self.fit(X, comm=comm).transform(X, normalize=normalize)

    def transform(self, X: Any, *, normalize: bool = True) -> NDArray[Any]:
        """Return each document's mix of topics.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        normalize : bool, default=True
            Make each row sum to 1. Otherwise it holds alpha plus the document's count in each topic.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
        """
        matrix = self._query_matrix(X)
        dtype = np.promote_types(matrix.dtype, float_dtype(self._notes))
        mixes = new_result((matrix.shape[0], self._n_features_out), dtype)
        if len(mixes):
            self._model.transform(
                view(matrix), mixes, as_flag(normalize, "normalize"), thread_request(self.n_jobs)
            )
        return mixes

    def score(self, X: Any, y: Any = None) -> float:
        """Return scikit-learn's variational bound on the log-likelihood of ``X``; ``y`` is ignored."""
        matrix = self._query_matrix(X)
        documents, topics, _ = self._model.bound(view(matrix), thread_request(self.n_jobs))
        return float(documents + topics)

    def perplexity(self, X: Any, sub_sampling: bool = False) -> float:
        """Return ``exp(-score(X) / X.sum())``, for which lower is better.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        sub_sampling : bool, default=False
            Let ``X`` stand for ``total_samples`` documents. The score includes a cost of the topics
            themselves, which is then spread over that many.

        Returns
        -------
        float
        """
        matrix = self._query_matrix(X)
        documents, topics, words = self._model.bound(view(matrix), thread_request(self.n_jobs))
        if words == 0:
            raise ValueError("X has no words, so it has no perplexity.")
        share = matrix.shape[0] / self._total_samples() if as_flag(sub_sampling, "sub_sampling") else 1
        with np.errstate(over="ignore"):
            return float(np.exp(-(documents + share * topics) / words))

    def top_words(self, names: Sequence[Any] | NDArray[Any] | None = None, n: int = 10) -> list[list[Any]]:
        """Return each topic's most likely words, the most likely first.

        Parameters
        ----------
        names : sequence of length n_features, optional
            The word of each column, such as a vectorizer's ``get_feature_names_out()``. The default is
            ``feature_names_in_``, or else the columns' numbers.
        n : int, default=10
            The number of words for each topic.

        Returns
        -------
        list of list
        """
        model = self._fitted
        if names is None:
            names = self._notes["feature_names"] or range(model.n_features)
        if isinstance(names, str | dict | set):
            raise TypeError(
                f"names must list the words in the order of the columns, not be a {type(names).__name__}; "
                "pass the vectorizer's get_feature_names_out()."
            )
        words = names.tolist() if isinstance(names, np.ndarray) else list(names)
        if len(words) != model.n_features:
            raise ValueError(f"names has {len(words)} words, but the model has {model.n_features}.")
        count = as_integer(n, "n")
        return [[words[at] for at in model.top_words(topic, count)] for topic in range(self._n_features_out)]

    @property
    def exp_dirichlet_component_(self) -> NDArray[Any]:
        """Return ``exp(E[log p(word | topic)])``."""
        counts = self._fitted.components
        logs = digamma(counts) - digamma(counts.sum(axis=1, keepdims=True))
        values: NDArray[Any] = np.exp(logs).astype(float_dtype(self._notes), copy=False)
        return values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return int(self._fitted.settings.n_components)

    def _total_samples(self) -> float:
        total = as_real(self.total_samples, "total_samples")
        if total <= 0:
            raise ValueError(f"total_samples must be above 0, not {total}.")
        return total

    def _options(self) -> _core.LatentDirichletAllocationOptions:
        if not isinstance(self.learning_method, str) or self.learning_method not in ("batch", "online"):
            raise ValueError(
                f"learning_method must be 'batch' or 'online', not {show(self.learning_method)}."
            )
        for name in ("learning_decay", "learning_offset", "perp_tol"):
            as_real(getattr(self, name), name)
        as_integer(self.batch_size, "batch_size")
        as_integer(self.evaluate_every, "evaluate_every", -INT32_MAX)
        self._total_samples()
        options = _core.LatentDirichletAllocationOptions()
        options.n_components = as_integer(self.n_components, "n_components")
        for name in ("doc_topic_prior", "topic_word_prior"):
            prior = getattr(self, name)
            if isinstance(prior, str):
                raise ValueError(f"{name} must be a number or None. To learn it, pass learn_priors=True.")
            setattr(options, name, None if prior is None else as_real(prior, name))
        options.learn_priors = as_flag(self.learn_priors, "learn_priors")
        sweeps = unless_auto(
            lambda value, name: as_integer(value, name, 0, INT32_MAX), self.max_iter, "max_iter"
        )
        options.max_iter = sweeps if sweeps is not None and sweeps >= FEWEST_SWEEPS else None
        options.mean_change_tol = as_real(self.mean_change_tol, "mean_change_tol")
        options.max_doc_update_iter = as_count(self.max_doc_update_iter, "max_doc_update_iter")
        return options

    def _attributes_of(self, model: Any, notes: dict[str, Any]) -> dict[str, Any]:
        alpha, history = model.doc_topic_prior, model.history
        with np.errstate(over="ignore"):
            bound = float(np.exp(history[-1]["loss"] if history else 0))
        components = new_result(model.components.shape, np.dtype(float_dtype(notes)))
        components[:] = model.components
        return {
            "components_": components,
            "doc_topic_prior_": alpha if model.settings.learn_priors else float(alpha[0]),
            "topic_word_prior_": model.topic_word_prior,
            "n_iter_": model.n_iter,
            "n_batch_iter_": model.n_batches,
            "history_": history,
            "bound_": bound,
        }
