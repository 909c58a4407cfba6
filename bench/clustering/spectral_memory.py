"""Peak memory of spectral clustering, at two sizes ten times apart."""

from dataclasses import replace

from common.measure import THREADS, Row, Settings, timed
from common.memory import in_fresh_process, peak_bytes, reset_peak
from common.points import blobs
from parlearn.cluster import SpectralClustering

MOST_GROWTH = 1.25
_CLUSTERS = 10


def run(settings: Settings) -> list[Row]:
    """If memory is linear, the bytes for each stored edge or eigenvector entry do not grow."""
    (small,) = in_fresh_process(_measure, settings)
    (large,) = in_fresh_process(_measure, replace(settings, scale=10 * settings.scale))
    most = MOST_GROWTH * float(small.measured)
    return [small, replace(large, target=f"at most {most:.1f}", met=float(large.measured) <= most)]


def _measure(settings: Settings) -> list[Row]:
    points = blobs(max(2000, round(20_000 * settings.scale)), n_features=8, n_blobs=_CLUSTERS)
    model = SpectralClustering(_CLUSTERS, n_jobs=THREADS, random_state=0)
    before = reset_peak()
    fit = timed(lambda: model.fit(points))
    extra = peak_bytes() - before
    units = model.affinity_matrix_.nnz + model.embedding_.size
    work = f"{len(points):,} points, {_CLUSTERS} clusters: bytes for each stored edge or vector entry"
    return [Row(work, f"{extra / units:.1f}", f"{extra / 1e6:,.0f} MB beyond the data; {fit}")]
