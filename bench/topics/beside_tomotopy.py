"""The time to reach the log-likelihood of tomotopy's topics."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common.measure import THREADS, Comparison, Row, Settings, Timing, alternate, ratio_row, timed
from common.peers import require
from parlearn.decomposition import LatentDirichletAllocation
from topics.corpora import describe, log_likelihood

# By the number of topics.
LEAST_SPEED = {50: 2, 1000: 8}
_ALPHA = {50: 0.1, 1000: 0.05}
_PEERS_SWEEPS = {50: 200, 1000: 100}
_BETA = 0.01
_OUR_SWEEPS = (50, 70, 100, 140, 200)


def compare(name: str, X: Any, n_topics: int, settings: Settings) -> list[Row]:
    """Train the peer once, and time our whole fit with the fewest sweeps that match its topics."""
    alpha = _ALPHA[n_topics]
    peer, topics = _train_peer(X, n_topics)
    goal = log_likelihood(topics, alpha, X)
    del topics
    model = LatentDirichletAllocation(
        n_topics, doc_topic_prior=alpha, topic_word_prior=_BETA, random_state=0, n_jobs=THREADS
    )
    for sweeps in _OUR_SWEEPS:
        ours = timed(partial(model.set_params(max_iter=sweeps).fit, X))
        if (found := log_likelihood(model.components_, alpha, X)) >= goal:
            break
    ours.seconds += alternate({"ours": partial(model.fit, X)}, settings.rounds - 1)["ours"].seconds
    work = f"{name}, {n_topics:,} topics"
    rates = [X.sum() * n / side.median / 1e6 for n, side in ((sweeps, ours), (_PEERS_SWEEPS[n_topics], peer))]
    return [
        ratio_row(
            f"{work}: time to tomotopy's log-likelihood",
            Timing(peer.seconds * settings.rounds),
            ours,
            Comparison(ours, peer, describe(X)),
            least=LEAST_SPEED[n_topics],
        ),
        Row(
            f"{work}: log-likelihood of a token",
            f"{found:.4f}",
            Comparison(peer=f"{goal:.4f}", note=f"after {sweeps} and {_PEERS_SWEEPS[n_topics]} sweeps"),
            "no lower than tomotopy's",
            found >= goal,
        ),
        Row(f"{work}: tokens a second", f"{rates[0]:.1f}M", Comparison(peer=f"{rates[1]:.1f}M")),
    ]


def _train_peer(X: Any, n_topics: int) -> tuple[Timing, NDArray[np.float32]]:
    """Time its sweeps alone, with its priors fixed as ours are."""
    peer = require("tomotopy").LDAModel(k=n_topics, alpha=_ALPHA[n_topics], eta=_BETA, seed=1)
    peer.optim_interval = 0
    random = np.random.default_rng(0)
    for row in X:
        peer.add_doc(random.permutation(np.repeat(row.indices, row.data.astype(int))).astype(str).tolist())
    peer.train(0, workers=1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # that its threads are not repeatable
        timing = timed(partial(peer.train, _PEERS_SWEEPS[n_topics], workers=THREADS))
    topics = np.zeros((n_topics, X.shape[1]), np.float32)
    columns = np.array(list(peer.used_vocabs), int)
    for topic in range(n_topics):
        topics[topic, columns] = peer.get_topic_word_dist(topic)
    return timing, topics
