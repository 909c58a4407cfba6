"""The peak memory of an LDA fit, on 20 newsgroups and on ten copies of it."""

import scipy.sparse as sp

from common.measure import THREADS, Row, Settings
from common.memory import in_fresh_process, peak_bytes, reset_peak
from parlearn.decomposition import LatentDirichletAllocation
from topics.corpora import newsgroups

MOST_GROWTH = 10


def run(settings: Settings) -> list[Row]:
    """Fit each size once. The fitted model counts too."""
    return in_fresh_process(_measure, settings)


def _measure(settings: Settings) -> list[Row]:
    rows = []
    for n_topics in (50, 300):
        rises = []
        for copies in (1, 10):
            X = sp.vstack([newsgroups(settings)] * copies, format="csr")
            before = reset_peak()
            LatentDirichletAllocation(n_topics, max_iter=50, random_state=0, n_jobs=THREADS).fit(X)
            rises.append(peak_bytes() - before)
        rows.append(
            Row(
                f"{n_topics} topics: peak memory beyond the data, at ten times the documents",
                f"{rises[1] / rises[0]:.1f}x",
                f"{rises[0] / 1e6:,.0f} MB, then {rises[1] / 1e6:,.0f} MB for {X.sum() / 1e6:.0f}M tokens",
                f"at most {MOST_GROWTH}x",
                rises[1] <= MOST_GROWTH * rises[0],
            )
        )
    return rows
