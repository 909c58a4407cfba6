"""LDA with default arguments, beside scikit-learn."""

from functools import partial
from typing import Any

import numpy as np
import sklearn.decomposition

from common.measure import THREADS, Comparison, Row, Settings, Timing, alternate, ratio_row, timed
from parlearn.decomposition import LatentDirichletAllocation
from topics.corpora import describe, log_likelihood, newsgroups, wikipedia

LEAST_SPEED = 15
_TOPICS = 50


def run(settings: Settings) -> list[Row]:
    """Hold a tenth of the documents out. The peer is timed once."""
    return [
        *_compare("20 newsgroups", newsgroups(settings), settings),
        *_compare("Wikipedia", wikipedia(settings), settings),
    ]


def _compare(name: str, X: Any, settings: Settings) -> list[Row]:
    is_test = np.arange(X.shape[0]) % 10 == 0
    train, test = X[~is_test], X[is_test]
    seen = test.copy()
    seen.data = np.random.default_rng(0).binomial(test.data.astype(int), 0.5).astype(float)
    theirs = sklearn.decomposition.LatentDirichletAllocation(_TOPICS, random_state=0, n_jobs=THREADS)
    model = LatentDirichletAllocation(_TOPICS, random_state=0, n_jobs=THREADS)
    peer = timed(partial(theirs.fit, train))
    ours = alternate({"ours": partial(model.fit, train)}, settings.rounds)["ours"]
    found, expected = (
        float(np.exp(-log_likelihood(each.components_, 1 / _TOPICS, seen, test - seen)))
        for each in (model, theirs)
    )
    bounds = [each.perplexity(test, sub_sampling=True) for each in (model, theirs)]
    work = f"{name}, {_TOPICS} topics"
    return [
        ratio_row(
            f"{work}: speed over scikit-learn's",
            Timing(peer.seconds * settings.rounds),
            ours,
            Comparison(ours, peer, f"{describe(train)}; {model.n_iter_} sweeps"),
            least=LEAST_SPEED,
        ),
        Row(
            f"{work}: held-out perplexity",
            f"{found:,.0f}",
            Comparison(peer=f"{expected:,.0f}", note="of half of each document, given the other half"),
            "no higher than scikit-learn's",
            found <= expected,
        ),
        Row(
            f"{work}: held-out `perplexity`",
            f"{bounds[0]:,.0f}",
            Comparison(peer=f"{bounds[1]:,.0f}", note="the variational bound, with `sub_sampling=True`"),
            "no higher than scikit-learn's",
            bounds[0] <= bounds[1],
        ),
    ]
