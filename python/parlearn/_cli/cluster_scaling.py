"""Whether and how ``parlearn cluster`` scales a table, so that no few columns or rows decide the clusters."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._estimators.scaling import Floats, Scaling
from .._support.messages import show_some
from ..cluster import KMeans
from .cluster_input import moments

_DOMINANT_SHARE = 0.95  # of the variance
_DOMINANT_RATIO = 10  # of standard deviations
_SAMPLE_ROWS = 20_000
_MIN_ROWS = 50  # from which a tail can be judged
# The share of a column's variance in its furthest 1% of rows is 0.08 if it is normal, 0.21 if exponential,
# and 0.45 if log-normal with sigma 1.
_TAIL_SHARE = 0.3
# The range of the middle 92% over that of the middle half is 2.6, 2.9 and 3.9 for those. A small, distant
# cluster does not widen it.
_TAIL_WIDTH = 3.1
_MIN_TAIL_VARIANCE = 0.1  # their share of the table's variance, which rarely inked pixels do not reach


class Diagnosis(NamedTuple):
    """What would distort the clusters of a table as it stands."""

    dominant: list[int]  # the columns whose spread hides the others'
    origin: Floats  # of each heavy-tailed column's transform
    unit: Floats  # 0 for the other columns
    tails_matter: bool

    @property
    def needs_scaling(self) -> bool:
        """Whether the table is scaled by default."""
        return bool(self.dominant) or self.tails_matter


def diagnose(values: Floats, spread: Floats, n_clusters: int | None) -> Diagnosis:
    """Find the heavy-tailed columns and those that swamp the rest, from a fixed sample of rows."""
    if len(values) > _SAMPLE_ROWS:
        values = values[np.random.default_rng(0).choice(len(values), _SAMPLE_ROWS, replace=False)]
    origin, unit, tail_share = np.zeros((3, len(spread)))
    if len(values) >= _MIN_ROWS:
        for at in np.flatnonzero(spread):
            origin[at], unit[at], tail_share[at] = _heavy_tail(values[:, at], spread[at])
    variance = np.square(spread / (spread.max() or 1))
    tails_matter = bool(tail_share @ variance > _MIN_TAIL_VARIANCE * variance.sum())
    dominant = _dominant_columns(spread)
    if (
        dominant
        and n_clusters
        and not tails_matter
        and _are_far_clusters(values, spread, dominant, n_clusters)
    ):
        dominant = []
    return Diagnosis(dominant, origin, unit, tails_matter)


def fit_scaling(values: Floats, found: Diagnosis) -> Scaling:
    """Compress the heavy tails, and then give each column mean 0 and variance 1."""
    tails = Scaling(found.origin, found.unit, np.zeros_like(found.unit), np.ones_like(found.unit))
    mean, spread = moments(tails.transform(values) if found.unit.any() else values)
    return tails._replace(mean=mean, spread=np.where(spread > 0, spread, 1))


def describe(names: list[str], found: Diagnosis, *, was_asked: bool) -> list[str]:
    """Say what is done to the columns, and why."""
    lines = []
    if heavy := [names[at] for at in np.flatnonzero(found.unit)]:
        lines.append(
            f"Taking {show_some(heavy)} on a log-like scale, since a few rows are far beyond the rest."
        )
    if not was_asked:
        why = f", since {describe_dominant(names, found)}" if found.dominant else ""
        lines.append(
            f"Scaling each column to variance 1{why}. "
            "To cluster the numbers as they are, pass --no-standardize."
        )
    return lines


def describe_dominant(names: list[str], found: Diagnosis) -> str:
    """Name the columns that would decide the clusters alone."""
    return f"the scale of {show_some([names[at] for at in found.dominant])} swamps the other columns"


def _heavy_tail(column: Floats, spread: float) -> tuple[float, float, float]:
    """Return a transform's origin and unit, and the tail's share of the variance; zeros for a light tail."""
    squares = np.square((column - column.mean()) / spread)
    n_far = -(-len(column) // 100)
    share = np.partition(squares, -n_far)[-n_far:].sum() / (squares.sum() or 1)
    if share < _TAIL_SHARE:
        return 0, 0, 0
    low, first, median, third, high = np.quantile(column, [0.04, 0.25, 0.5, 0.75, 0.96])
    if 0 < high - low <= _TAIL_WIDTH * (third - first):
        # Too few to be a cluster, they are outliers. The transform then leaves the other rows nearly linear.
        n_furthest = max(len(column) // 1000, min(3, n_far))
        are_outliers = np.partition(squares, -n_furthest)[-n_furthest:].sum() > _TAIL_SHARE * squares.sum()
        return (median, high - low, share) if are_outliers else (0, 0, 0)
    # The transform is steepest at its origin, which so belongs where the rows are densest.
    origin = (
        low if high - median > 2 * (median - low) else high if median - low > 2 * (high - median) else median
    )
    distances = np.abs(column[column != origin] - origin)
    unit = np.quantile(distances, 0.25)
    # A flag or a short scale has no tail to compress, however rare its other values are.
    return (origin, unit, share) if distances.max() > 10 * unit else (0, 0, 0)


def _dominant_columns(spread: Floats) -> list[int]:
    """Find a few columns with nearly all the variance, or more that are an order above all the others."""
    order = np.argsort(-spread, kind="stable")[: np.count_nonzero(spread)]
    if len(order) < 2:
        return []
    falling = spread[order] / spread[order[0]]
    totals = np.cumsum(np.square(falling))
    n_leading = int(np.searchsorted(totals, _DOMINANT_SHARE * totals[-1])) + 1
    are_few = n_leading <= min(max(3, len(order) // 4), len(order) - 1)
    if are_few and falling[n_leading - 1] >= _DOMINANT_RATIO * np.median(falling[n_leading:]):
        return [*order[:n_leading].tolist()]
    most = max(3, 2 * len(order) // 3)
    gaps = np.flatnonzero(falling[:-1] >= _DOMINANT_RATIO * falling[1:])
    return [*order[: gaps[0] + 1].tolist()] if len(gaps) and gaps[0] < most else []


def _are_far_clusters(values: Floats, spread: Floats, leading: list[int], n_clusters: int) -> bool:
    """Return whether the leading columns are wide only because tight clusters lie far apart along them."""
    rows: NDArray[np.float64] = values[:, leading] / spread.max()
    if len(np.unique(rows, axis=0)) < 10 * n_clusters:
        return False
    within = np.sqrt(KMeans(n_clusters, random_state=0, n_jobs=1).fit(rows).inertia_ / rows.size)
    # Cutting a uniform cloud into k parts leaves k^(-1/d) of its spread, and a normal one more.
    is_tight = within < 0.5 * np.sqrt(rows.var(axis=0).mean()) * n_clusters ** (-1 / len(leading))
    others = np.delete(spread, leading)
    return bool(is_tight and within * spread.max() < _DOMINANT_RATIO * np.median(others[others > 0]))
