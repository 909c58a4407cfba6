"""A linear ranker of documents, from features that describe a query and a document together."""

from __future__ import annotations

import os
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._estimators.features import Names, as_features, check_names, column_names
from .._support.parameters import Auto, Seed, thread_request
from ._base import BaseRanker
from ._queries import as_numbers, as_queries, ndcg_score, split_qid


class LinearRanker(BaseRanker):
    """Order each query's documents by ``X @ coef_``, trained for the top of the list.

    L-BFGS minimises RoBiRank's loss (Yun, Raman and Vishwanathan, 2014) of the scores ``f``::

        sum over relevant documents d of r_d log2(1 + S_d)  +  regularization / 2 * |spread * coef_|^2
        S_d = sum over the query's other documents e of log2(1 + 2^(f_e - f_d))
        r_d = (2^grade - 1) / the query's ideal DCG

    A grade below 0 is a dislike, which has the same term with the scores negated. ``spread`` is how much each
    feature varies within queries, so units and offsets do not matter. Queries whose grades are all equal say
    nothing about order, and are left out.

    Parameters
    ----------
    regularization : float or "auto", default="auto"
        ``"auto"`` takes the one with the least loss on held-out queries. The final model has used them all.
    max_iter : int, default=500
        The most iterations. A fit that needs more gives a ``ConvergenceWarning``.
    tol : float, default=1e-4
        On the gradient's norm, scaled to be roughly the change in scores that remains.
    n_jobs : int, optional
        The number of threads. ``None`` and -1 mean every usable core. The result does not depend on it.
    random_state : int, Generator or RandomState, optional
        Fixes the internal folds.
    verbose : bool, default=False
        Show a progress bar with the running loss on standard error.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        In the features' own units.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        If ``X`` was a data frame with text for column names.
    history_ : list of dict
        Each regularization tried (stage "search"), then each iteration ("fit"). Losses are per unit of ``r``.
    n_iter_ : int
        The number of iterations that ran.
    best_params_ : dict
        The ``regularization`` that the model ended with.

    Examples
    --------
    >>> X, y = [[3, 1], [1, 1], [0, 2], [5, 2]], [2, 0, 0, 1]
    >>> LinearRanker().fit(X, y, qid=["a", "a", "b", "b"]).predict([[1, 0], [4, 0]]).argmax().item()
    1
    """

    _kind = "linear_ranker"
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"qid": True}
    __metadata_request__score: ClassVar[dict[str, bool]] = {"qid": True}

    def __init__(
        self,
        *,
        regularization: float | Auto = "auto",
        max_iter: int = 500,
        tol: float = 1e-4,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | int = False,
    ) -> None:
        self.regularization = regularization
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, *, qid: Any = None, validation: Any = None) -> LinearRanker:
        """Train on graded documents. If it fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_documents, n_features)
        y : array-like of shape (n_documents,)
            Grades: above 0 is relevant, and higher is better.
        qid : array-like of shape (n_documents,)
            Each document's query, as integers or text, in any order. If omitted, the column ``qid`` of ``X``.
        validation : tuple ``(X, y, qid)``, optional
            Queries on which to choose the regularization, in place of internal folds; not trained on.

        Returns
        -------
        self
        """
        X, qid = split_qid(X, qid)
        names = column_names(X)
        training = as_features(X, "X"), as_numbers(y, "y"), as_queries(qid)
        held_out = None if validation is None else _as_held_out(validation, names)
        options = self._fill_options(_core.LinearRankerOptions())
        with self._progress() as on_progress:
            model = _core.fit_linear_ranker(
                training, options, held_out, thread_request(self.n_jobs), on_progress
            )
        self._set_state(model, {"X": names})
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Score documents.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_documents, n_features)

        Returns
        -------
        ndarray of shape (n_documents,)
            Higher comes first. Only differences within a query have a meaning.
        """
        fitted = self._fitted
        model: _core.LinearRanker = fitted.model
        X, _ = split_qid(X)
        check_names(X, fitted.names.get("X"), "X")
        return model.predict(as_features(X, "X"), thread_request(self.n_jobs))

    def score(self, X: Any, y: Any, sample_weight: None = None, *, qid: Any = None) -> float:
        """Measure the model on held-out queries, for scikit-learn's model selection.

        Parameters
        ----------
        X, y, qid
            As for `fit`.
        sample_weight : None
            Pipelines pass it. Documents cannot be weighted.

        Returns
        -------
        float
            NDCG@10, as `ndcg_score` gives it.
        """
        if sample_weight is not None:
            raise ValueError("sample_weight is not supported; pass the query ids as qid=.")
        X, qid = split_qid(X, qid)
        return ndcg_score(y, self.predict(X), qid=qid, n_jobs=self.n_jobs)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the estimator to a file that `parlearn.load` and the C++ library read.

        Parameters
        ----------
        path : str or path-like
            An older file is replaced only once the new one is whole and on disk.
        """
        self._save(path, events=False)

    @property
    def coef_(self) -> NDArray[np.float64]:
        """A copy of the weights, in the features' own units."""
        model: _core.LinearRanker = self._fitted.model
        return model.coefficients

    @property
    def n_features_in_(self) -> int:
        """The number of features."""
        return len(self.coef_)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The training frame's column names, less ``qid``."""
        if (names := self._fitted.names.get("X")) is None:
            raise AttributeError("The training data had no column names.")
        return np.array(names, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _as_held_out(
    validation: Any, names: Names
) -> tuple[_core.Features, NDArray[np.float64], NDArray[np.int64]]:
    if not isinstance(validation, tuple) or len(validation) not in (2, 3):
        raise TypeError("validation must be a tuple (X, y, qid), or (X, y) if X has a column 'qid'.")
    X, qid = split_qid(validation[0], *validation[2:])
    name = "the validation data's"
    check_names(X, names, f"{name} X")
    return as_features(X, f"{name} X"), as_numbers(validation[1], f"{name} y"), as_queries(qid)
