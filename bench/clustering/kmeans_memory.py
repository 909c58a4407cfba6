"""The peak memory of a default k-means fit, on the dense problems at ten times their size."""

from functools import partial

from clustering.kmeans_problems import dense_problems
from common.measure import THREADS, Row, Settings, timed
from common.memory import in_fresh_process, peak_bytes, reset_peak
from parlearn.cluster import KMeans

MOST_SHARE = 0.5


def run(settings: Settings) -> list[Row]:
    """Fit each problem once. The fitted model counts too."""
    return in_fresh_process(_measure, settings)


def _measure(settings: Settings) -> list[Row]:
    rows = []
    for name, X, n_clusters in dense_problems(10 * settings.scale):
        before = reset_peak()
        timing = timed(partial(KMeans(n_clusters, random_state=0, n_jobs=THREADS).fit, X))
        rise = peak_bytes() - before
        rows.append(
            Row(
                f"Ten times {name}: peak memory beyond the data",
                f"{rise / X.nbytes:.0%} of the data",
                f"{rise / 1e6:,.0f} MB beside {X.nbytes / 1e6:,.0f} MB; {timing}",
                f"at most {MOST_SHARE:.0%}",
                rise <= MOST_SHARE * X.nbytes,
            )
        )
    return rows
