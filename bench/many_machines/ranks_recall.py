"""Recall@20 on Gowalla, on four ranks and in one process, with default settings."""

import scipy.sparse as sp

from common.clicks import factors_of, load, recall
from common.measure import THREADS, Comparison, Row, Settings
from many_machines.rank_fits import fit_on_ranks, require_mpi
from parlearn.recommend import RoBiRank

RANKS = 4
MOST_APART = 0.02


def run(settings: Settings) -> list[Row]:
    """Let each side make its own search. Each rank starts with every fourth click."""
    require_mpi()
    data = load(settings, "gowalla")
    clicks = data.train.tocoo()
    shares = [slice(rank, None, RANKS) for rank in range(RANKS)]
    parts = [sp.csr_matrix((clicks.data[s], (clicks.row[s], clicks.col[s])), clicks.shape) for s in shares]
    estimator = RoBiRank(n_jobs=THREADS, random_state=0)
    (model,) = fit_on_ranks([estimator], parts)
    spread, alone = (recall(factors_of(fitted), data) for fitted in (model, estimator.fit(data.train)))
    return [
        Row(
            f"`RoBiRank`: Recall@20 on {RANKS} ranks, against one process's",
            f"{spread / alone - 1:+.1%}",
            Comparison(f"{spread:.4f}", f"{alone:.4f}"),
            f"within {MOST_APART:.0%}",
            abs(spread / alone - 1) <= MOST_APART,
        )
    ]
