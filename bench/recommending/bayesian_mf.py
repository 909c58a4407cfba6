"""BayesianMF beside myFM, which is given the same who-rated-what terms: errors, and the time to myFM's."""

import contextlib
import io
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from common.measure import THREADS, Comparison, Row, Settings, alternate, timed
from common.peers import require
from parlearn.recommend import BayesianMF, Interactions, MatrixFactorization, read_interactions

MOST_ON_U1 = 0.892
MOST_ON_ML_1M = 0.826
LEAST_SPEEDUP = 10
FACTORS = 32
PEER_SWEEPS = 100
_SWEEPS = (20, 30, 40, 50, 60, 80, 100, 140, 200, 400)


class MyFm:
    """myFM on relation blocks: a row's own id, and its partners over the root of their number."""

    def __init__(self, train: Interactions) -> None:
        self._module = require("myfm")
        self._frame = train.to_frame()
        self._ids = [pd.Index(self._frame[name].unique()) for name in ("user", "item")]
        # The last row and column stand for unknown ids.
        n_users, n_items = (len(ids) + 1 for ids in self._ids)
        users, items = self._rows(self._frame)
        rated = sp.csr_array((np.ones(len(train)), (users, items)), shape=(n_users, n_items))
        self._tables = [
            sp.csr_matrix(sp.hstack([sp.eye_array(side.shape[0]), _over_root_of_count(side)]))
            for side in (rated, rated.T)
        ]
        self._groups = [n_users, n_items, n_items, n_users]
        self._model = self._module.MyFMRegressor(rank=FACTORS, random_seed=0)

    def _rows(self, pairs: pd.DataFrame) -> tuple[NDArray[Any], ...]:
        sides = zip(self._ids, ("user", "item"), strict=True)
        return tuple(ids.get_indexer(pairs[name]) % (len(ids) + 1) for ids, name in sides)

    def _blocks(self, pairs: pd.DataFrame) -> list[Any]:
        return list(map(self._module.RelationBlock, self._rows(pairs), self._tables))

    def fit(self) -> "MyFm":
        """Sample, keeping all but the first five samples as myFM does by default."""
        with contextlib.redirect_stderr(io.StringIO()):
            self._model.fit(
                None,
                self._frame["value"].to_numpy(np.float64),
                X_rel=self._blocks(self._frame),
                group_shapes=self._groups,
                n_iter=PEER_SWEEPS,
                n_kept_samples=PEER_SWEEPS - 5,
            )
        return self

    def predict(self, pairs: pd.DataFrame, /) -> NDArray[Any]:
        """Average the samples' predictions."""
        return np.asarray(self._model.predict(None, self._blocks(pairs), n_workers=THREADS))


def _over_root_of_count(rated: Any) -> Any:
    return sp.diags_array(np.maximum(rated.sum(axis=1), 1) ** -0.5) @ rated


def run(settings: Settings) -> list[Row]:
    """Fit myFM once on each split, since it takes minutes."""
    patterns = ("ml-100k/u1.base*", "ml-100k/u1.test*", "ml-latest-small/ratings.csv*", "ml-1m/ratings*.dat*")
    base, test, small, large = (read_interactions(settings.find(pattern)) for pattern in patterns)
    return [
        *_compare("ml-100k u1", base, test, settings, most=MOST_ON_U1),
        *_compare("ml-latest-small", *small.split(0.2, random_state=0), settings),
        *_compare(
            "ml-1m", *large.split(0.2, random_state=0), settings, most=MOST_ON_ML_1M, least=LEAST_SPEEDUP
        ),
    ]


def _fit(train: Interactions, sweeps: int | None = None) -> BayesianMF:
    return BayesianMF(FACTORS, max_iter=sweeps, n_jobs=THREADS, random_state=0).fit(train)


def _error(model: Any, train: Interactions, test: Interactions) -> float:
    """Give the RMSE with predictions clipped to the training range."""
    ratings, held = train.to_frame()["value"], test.to_frame()
    predictions = np.clip(model.predict(held[["user", "item"]]), ratings.min(), ratings.max())
    return float(np.sqrt(np.mean(np.square(predictions - held["value"].to_numpy()))))


def _compare(
    name: str,
    train: Interactions,
    test: Interactions,
    settings: Settings,
    *,
    most: float | None = None,
    least: float | None = None,
) -> list[Row]:
    peer, ours = timed(MyFm(train).fit), timed(partial(_fit, train))
    plain = timed(partial(MatrixFactorization(n_jobs=THREADS, random_state=0).fit, train))
    goal, error, plain_error = (_error(fit.result, train, test) for fit in (peer, ours, plain))
    accuracy = Row(
        f"{name}: RMSE at default settings",
        f"{error:.4f}",
        Comparison(peer=f"{goal:.4f}", note=f"{ours}; `MatrixFactorization` {plain_error:.4f} in {plain}"),
        "" if most is None else f"at most {most}",
        None if most is None else error <= most,
    )
    work, target = f"{name}: time to myFM's RMSE", "" if least is None else f"at least {least}x"
    sweeps = next((count for count in _SWEEPS if _error(_fit(train, count), train, test) <= goal), None)
    if sweeps is None:
        return [accuracy, Row(work, "not reached", Comparison(peer=peer), target, False if least else None)]
    timing = alternate({"ours": partial(_fit, train, sweeps)}, settings.rounds)["ours"]
    speedup = peer.median / timing.median
    detail = Comparison(timing, peer, f"{sweeps} sweeps")
    return [
        accuracy,
        Row(work, f"{speedup:.0f}x", detail, target, None if least is None else speedup >= least),
    ]
