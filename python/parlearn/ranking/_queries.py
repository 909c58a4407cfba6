"""Documents grouped by query, and how well scores order them."""

from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import _core
from .._arrays.ids import encode_ids
from .._support.parameters import as_integer, thread_request
from .._tables.frames import is_frame
from .._tables.values import as_values

_QID = "qid"


def ndcg_score(y: Any, scores: Any, *, qid: Any, k: int = 10, n_jobs: int | None = None) -> float:
    """Measure how well scores order each query's documents.

    Parameters
    ----------
    y : array-like of shape (n_documents,)
        Grades. The gain is ``2**grade - 1``, and 0 for a dislike.
    scores : array-like of shape (n_documents,)
        Higher comes first, and the lower grade wins a tie.
    qid : array-like of shape (n_documents,)
        Each document's query, as integers or text, in any order.
    k : int, default=10
        The length of the lists.
    n_jobs : int, optional
        The number of threads. ``None`` and -1 mean every usable core.

    Returns
    -------
    float
        The mean NDCG over the queries that have a grade above 0.
    """
    return _core.ndcg_score(
        as_numbers(y, "y"),
        as_numbers(scores, "scores"),
        as_queries(qid),
        as_integer(k, "k"),
        thread_request(n_jobs),
    )


def as_numbers(values: Any, name: str) -> NDArray[np.float64]:
    """Convert a finite number for each document."""
    if values is None:
        raise ValueError(f"{name} is needed: a number for each document.")
    try:
        return as_values(values).astype(np.float64, copy=False)
    except ValueError as error:
        raise ValueError(f"In {name}: {error}") from None


def as_queries(qid: Any) -> NDArray[np.int64]:
    """Number the queries in the order of their ids."""
    if qid is None:
        raise ValueError(
            "qid is needed: the query of each document, as an argument or as a column 'qid' of X. In a "
            "search or a pipeline, use the column, or sklearn.set_config(enable_metadata_routing=True)."
        )
    return encode_ids(qid, "query")[0].astype(np.int64)


def split_qid(X: Any, qid: Any = None) -> tuple[Any, Any]:
    """Return the features and the query ids. A data frame's column ``qid`` is never a feature."""
    if not is_frame(X):
        return X, qid
    if isinstance(X, pd.DataFrame):
        if _QID not in X.columns:
            return X, qid
        return X.drop(columns=_QID), X[_QID] if qid is None else qid
    table = nw.from_native(X).lazy().collect()
    if _QID in table.columns:
        qid = table.get_column(_QID).to_numpy() if qid is None else qid
        table = table.drop(_QID)
    return table.to_native(), qid
