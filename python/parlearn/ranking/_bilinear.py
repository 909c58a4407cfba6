"""A ranker of items for users, from the features of each."""

from __future__ import annotations

import copy
import os
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arrays.ids import Codes
from .._estimators.annotations import Shape
from .._estimators.features import Names
from .._events.conversion import as_held_out, as_interactions, as_pairs
from .._events.interactions import Interactions
from .._support.messages import show
from .._support.parameters import (
    Auto,
    Converters,
    Seed,
    as_flag,
    as_integer,
    as_text,
    thread_request,
    unless_auto,
)
from ..recommend._catalog_codec import encode_catalog
from ..recommend._fitted import Fitted, IdTable, id_tables_of, to_core
from ..recommend._lists import ListsMixin
from ..recommend._scorers import ranking_scorer
from ..recommend._serving import FactorAttributes
from ._base import BaseRanker, FittedRanker
from ._feature_tables import as_table


class _FittedBilinear(FittedRanker):
    def __init__(self, model: _core.BilinearRanker, names: dict[str, Names], matrix_shape: Shape) -> None:
        super().__init__(model, names, matrix_shape)
        self.lists = Fitted(model.lists, matrix_shape)
        self._sides: dict[str, tuple[IdTable, int]] = {
            "user": (self.lists.users, model.n_user_features),
            "item": (self.lists.items, model.n_item_features),
        }

    def rows(self, what: str, ids: Any) -> Codes:
        """Look up one id or several. An unknown one is refused if it needs features to be scored."""
        table, n_features = self._sides[what]
        ids = table.convert(ids)
        rows = table.look_up(ids)
        if n_features and (rows < 0).any():
            raise ValueError(
                f"The {what} {show(ids.item(rows.argmin()))} has no features; "
                f"give them with with_features({what}_features=...)."
            )
        return rows


class BilinearRanker(FactorAttributes, ListsMixin, BaseRanker):
    """Recommend from the features of users and items, so that brand-new ones get scores.

    A pair's score is ``(a @ coef_ + item_coef_) @ b``, plus a constant for each user, where ``a`` is the
    user's features and ``b`` the item's. A side given no features has one for each of its ids. The loss is
    `LinearRanker`'s, with users for queries, on features whose units and offsets are taken out.

    There is a weight for every pair of features, and time grows with the narrower side's number of them: it
    suits up to several hundred on one side. With no features at all, use `parlearn.recommend.RoBiRank`.

    It lists items as any recommender does. If users have features, `recommend` refuses an unknown one; if
    items have features, it refuses an unknown one in ``among``. A history has no features, so `recommend_for`
    infers factors from those of its items and of the known users.

    Parameters
    ----------
    regularization : float or "auto", default="auto"
        ``"auto"`` takes the one with the least loss on held-out events. The final model has used them all.
    confidence : {"log", "linear", "binary", "graded"}, default="log"
        An event's gain, from the size ``v`` of its value: ``ln(1 + v)``, ``v``, 1 or ``2**v - 1``. A value
        below 0 is a dislike, and 0 only marks the item as seen.
    n_rivals : int or "auto", default="auto"
        Each user's items are ranked against a fixed sample of this many, so that training never costs users
        times items. ``"auto"`` is at least 256, and more on small data.
    max_iter : int, default=500
        The most iterations. A fit that needs more gives a ``ConvergenceWarning``.
    tol : float, default=1e-3
        On the gradient's norm, scaled to be roughly the change in scores that remains.
    n_jobs : int, optional
        The number of threads. ``None`` and -1 mean every usable core. The result does not depend on it.
    random_state : int, Generator or RandomState, optional
        Fixes the sampled negatives and the internal folds.
    verbose : bool, default=False
        Show a progress bar with the running loss on standard error.

    Attributes
    ----------
    coef_ : ndarray of shape (n_user_features, n_item_features)
        In the features' own units.
    item_coef_ : ndarray of shape (n_item_features,)
        The weight of each item feature, for any user.
    user_ids_, item_ids_ : ndarray of shape (n_users,), (n_items,)
        Every id that can be scored, with events or not.
    user_factors_, item_factors_ : ndarray of shape (n_users, k), (n_items, k)
        A score is the product of two rows. ``k`` is 1 more than the narrower side's features.
    history_ : list of dict
        Each regularization tried (stage "search"), then each iteration ("fit").
    n_iter_ : int
        The number of iterations that ran.
    best_params_ : dict
        The ``regularization`` and ``n_rivals`` that the model ended with.

    Examples
    --------
    >>> films = pd.DataFrame({"funny": [1, 0, 1, 0]}, index=["a", "b", "new", "newer"])
    >>> model = BilinearRanker().fit([["ann", "a"], ["bob", "b"]], item_features=films)
    >>> model.recommend("ann", n=1)["item"].item()
    'new'
    """

    _kind = "bilinear_ranker"
    _fitted_type = _FittedBilinear
    _converters: ClassVar[Converters] = {
        **BaseRanker._converters,
        "confidence": as_text,
        "n_rivals": partial(unless_auto, partial(as_integer, lowest=2)),
    }
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"user_features": True, "item_features": True}

    def __init__(
        self,
        *,
        regularization: float | Auto = "auto",
        confidence: str = "log",
        n_rivals: int | Auto = "auto",
        max_iter: int = 500,
        tol: float = 1e-3,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | int = False,
    ) -> None:
        self.regularization = regularization
        self.confidence = confidence
        self.n_rivals = n_rivals
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        user_features: Any = None,
        item_features: Any = None,
        validation: Any = None,
        catalog: Any = None,
    ) -> BilinearRanker:
        """Train on events. If it fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X, y
            Events, as for any recommender's ``fit``.
        user_features, item_features : data frame, matrix or a tuple ``(ids, matrix)``, optional
            A frame is indexed by id. A bare matrix, dense or sparse, has its row numbers for ids. Every
            event's id needs a row. Other rows take no part in training, but are scored and recommended.
        validation : like ``X``, or a tuple ``(X, y)``, optional
            Events on which to choose the regularization, in place of internal folds. They are not trained on.
        catalog : data frame, optional
            Item attributes, indexed by id, for ``where``, ``max_per`` and ``show``. The model keeps them.

        Returns
        -------
        self
        """
        data = as_interactions(X, y)
        held_out = None if validation is None else _view(as_held_out(validation))
        users, user_names = as_table(user_features, "user")
        items, item_names = as_table(item_features, "item")
        options, n_jobs = self._fill_options(_core.BilinearRankerOptions()), thread_request(self.n_jobs)
        tables = id_tables_of(data)
        table = None if catalog is None else encode_catalog(catalog, tables[1].id_map)
        with self._progress() as on_progress:
            model = _core.fit_bilinear_ranker(
                to_core(data, *tables), users, items, options, held_out, n_jobs, on_progress
            )
        model = model if table is None else model.with_catalog(table, n_jobs)
        self._set_state(model, {"user_features": user_names, "item_features": item_names}, data._matrix_shape)
        return self

    def with_features(self, *, user_features: Any = None, item_features: Any = None) -> BilinearRanker:
        """Make a copy that also scores these users and items, without retraining.

        Parameters
        ----------
        user_features, item_features : optional
            As for `fit`, with the same columns. A known id takes its new features. A bare matrix needs a row
            for every known id too.

        Returns
        -------
        BilinearRanker
        """
        fitted = self._fitted
        users, _ = as_table(user_features, "user", fitted.names.get("user_features"))
        items, _ = as_table(item_features, "item", fitted.names.get("item_features"))
        extended = copy.copy(self)
        model = fitted.model.with_features(users, items, thread_request(self.n_jobs))
        extended._state = _FittedBilinear(model, fitted.names, None)
        return extended

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Score pairs of a user and an item.

        Parameters
        ----------
        X : Interactions, data frame, sparse matrix or array-like of shape (n_pairs, 2)
            An unknown id is refused on a side that has features. Otherwise an unknown user is an average one,
            and an unknown item scores below every known one.

        Returns
        -------
        ndarray of shape (n_pairs,)
            Only differences within a user have a meaning.
        """
        fitted = self._fitted
        model: _core.BilinearRanker = fitted.model
        users, items = as_pairs(X)
        return model.predict(
            fitted.rows("user", users), fitted.rows("item", items), thread_request(self.n_jobs)
        )

    def score(self, X: Any, y: Any = None) -> float:
        """Measure the model on held-out events, for scikit-learn's model selection.

        Parameters
        ----------
        X, y
            As for `fit`. A sparse matrix must have the shape of the training one.

        Returns
        -------
        float
            NDCG@10 with binary gains, each user's training items being masked.
        """
        data = as_interactions(X, y)
        self._scorable("user", data._user_ids)
        self._scorable("item", data._item_ids)
        return ranking_scorer("ndcg", k=10).measure(self, self._as_test_fold(data, None))

    def save(self, path: str | os.PathLike[str], events: bool = True) -> None:
        """Write the estimator to a file that `parlearn.load` and the C++ library read.

        Parameters
        ----------
        path : str or path-like
            An older file is replaced only once the new one is whole and on disk.
        events : bool, default=True
            False leaves out the training events, and with them the means to mask seen items.
        """
        self._save(path, as_flag(events, "events"))

    @property
    def coef_(self) -> NDArray[np.float64]:
        """The weight of each pair of a user's and an item's feature."""
        return self._coefficients()[1:]

    @property
    def item_coef_(self) -> NDArray[np.float64]:
        """The weight of each item feature, whoever the user."""
        return np.array(self._coefficients()[0])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _coefficients(self) -> NDArray[np.float64]:
        model: _core.BilinearRanker = self._fitted.model
        n_columns = model.n_item_features or model.lists.n_scored_items
        return model.coefficients(thread_request(self.n_jobs)).reshape(-1, n_columns)

    def _set_catalog(self, catalog: _core.Catalog) -> None:
        fitted = self._fitted
        model = fitted.model.with_catalog(catalog, thread_request(self.n_jobs))
        self._state = _FittedBilinear(model, fitted.names, fitted.matrix_shape)

    def _scorable(self, what: str, ids: Any) -> Any:
        """Pass ids on, once none lacks the features that it needs."""
        if ids is not None:
            ids = getattr(self._fitted.lists, f"{what}s").convert(ids)
            self._fitted.rows(what, ids)
        return ids

    @property
    def _served(self) -> Fitted:
        lists: Fitted = self._fitted.lists
        return lists


def _view(data: Interactions) -> _core.Interactions:
    return to_core(data, *id_tables_of(data))
