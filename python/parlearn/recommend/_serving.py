"""What an estimator with lists knows of its users and items, however it was trained."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._arrays.ids import Ids
from .._events.conversion import as_interactions
from .._events.interactions import Interactions
from .._support.messages import warn
from ._catalog import catalog_frame
from ._fitted import Fitted


class ServingMixin(ABC):
    """An estimator whose lists come from a C++ recommender."""

    _predicts_ratings: ClassVar[bool] = False
    n_jobs: int | None

    @property
    @abstractmethod
    def _served(self) -> Fitted:
        """That recommender, with its ids."""

    @property
    def user_ids_(self) -> Ids:
        """The users that the model knows, in the order of any factors' rows."""
        return self._served.users.ids

    @property
    def item_ids_(self) -> Ids:
        """The items that the model knows, in the order of any factors' rows."""
        return self._served.items.ids

    @property
    def catalog_(self) -> pd.DataFrame | None:
        """A copy of the model's catalogue, indexed by item id; ``None`` if it has none."""
        catalog = self._served.model.catalog
        return None if catalog is None else catalog_frame(catalog)

    def _scorable(self, what: str, ids: Any) -> Any:
        """Pass on ids of users or of items, or ``None``, unless the model must refuse one."""
        return ids

    def _check_values(self, data: Interactions, role: str) -> None:  # noqa: B027
        """Warn if the events are of a kind that this model does not suit."""

    def _as_test_fold(self, X: Any, y: Any) -> Interactions:
        """Convert the test events of a cross-validation, and point out a split that measures nothing."""
        fitted = self._served
        trained_on = fitted.matrix_shape
        data = as_interactions(X, y)
        if trained_on and data._matrix_shape and data._matrix_shape != trained_on:
            raise ValueError(
                f"The sparse matrix has shape {data._matrix_shape}, but the training one had {trained_on}. "
                "Slicing rows renumbers the users; split Interactions.from_sparse(X) instead."
            )
        self._check_values(data, "test")
        if fitted.share and not fitted.share.gathered:
            return data  # an unknown user may be another rank's, and will be refused
        for what, table, ids, codes in (
            ("user", fitted.users, data._user_ids, data._users),
            ("item", fitted.items, data._item_ids, data._items),
        ):
            n_unknown = np.count_nonzero((table.look_up(ids) < 0)[codes])
            if 2 * n_unknown > len(data):
                warn(
                    f"{n_unknown:,} of {len(data):,} test events have an unknown {what}, so the score says "
                    f"little about the factors. If the rows are sorted by {what}, shuffle the folds: "
                    "cv=KFold(shuffle=True)."
                )
        return data


class FactorAttributes(ServingMixin):
    """The attributes of a model that has factors."""

    @property
    def user_factors_(self) -> NDArray[np.float32]:
        """A read-only view of shape (n_users, n_factors), in the order of ``user_ids_``."""
        return self._served.model.user_factors

    @property
    def item_factors_(self) -> NDArray[np.float32]:
        """A read-only view of shape (n_items, n_factors), in the order of ``item_ids_``."""
        return self._served.model.item_factors


class BiasAttributes(FactorAttributes):
    """The attributes of a model whose score is its biases plus the product of its factors."""

    @property
    def user_biases_(self) -> NDArray[np.float32]:
        """A read-only view of shape (n_users,); all zero for a model without biases."""
        return self._served.model.user_biases

    @property
    def item_biases_(self) -> NDArray[np.float32]:
        """A read-only view of shape (n_items,); all zero for a model without biases."""
        return self._served.model.item_biases

    @property
    def global_bias_(self) -> float:
        """What every score starts from; 0 for a model without biases."""
        return self._served.model.global_bias
