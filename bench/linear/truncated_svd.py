"""TruncatedSVD on the 20 newsgroups, beside scikit-learn's two algorithms."""

from functools import partial

import numpy as np
import sklearn.decomposition

from common.measure import THREADS, Comparison, Row, Settings, alternate, ratio_row
from common.newsgroups import words
from common.peers import require
from parlearn.decomposition import TruncatedSVD

N_COMPONENTS = 100
LEAST_SPEED = 2
MOST_ERROR = 1e-12


def run(settings: Settings) -> list[Row]:
    """Time ``fit_transform``, and judge the singular values by ARPACK's."""
    X = words(settings)
    peer = partial(sklearn.decomposition.TruncatedSVD, N_COMPONENTS, random_state=0)
    models = {
        "arpack": peer(algorithm="arpack"),
        "randomized": peer(),
        "ours": TruncatedSVD(N_COMPONENTS, random_state=0, n_jobs=THREADS),
    }
    with require("threadpoolctl").threadpool_limits(THREADS):
        calls = {name: partial(model.fit_transform, X) for name, model in models.items()}
        arpack, randomized, ours = alternate(calls, settings.rounds).values()
    rough, error = (
        float(np.abs(models[name].singular_values_ / models["arpack"].singular_values_ - 1).max())
        for name in ("randomized", "ours")
    )
    work = f"`TruncatedSVD`, 20 newsgroups, {X.shape[0]:,} x {X.shape[1]:,}, k = {N_COMPONENTS}"
    return [
        ratio_row(f"{work}: speed over ARPACK's", arpack, ours, Comparison(ours, arpack), least=LEAST_SPEED),
        ratio_row(
            f"{work}: speed over the randomised default", randomized, ours, Comparison(ours, randomized)
        ),
        Row(
            f"{work}: largest relative difference from ARPACK's singular values",
            f"{error:.1e}",
            Comparison(peer=f"{rough:.1e}", note="the peer is the randomised default"),
            f"at most {MOST_ERROR:.0e}",
            error <= MOST_ERROR,
        ),
    ]
