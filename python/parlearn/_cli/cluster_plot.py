"""The picture of ``parlearn cluster``. matplotlib is optional, so it is imported only when it is used."""

import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._tables.point_columns import Points
from .cluster_scaling import Diagnosis
from .cluster_summary import MAX_LISTED, EdgeList, Labels, by_size
from .messages import count, printable
from .pictures import new_figure

Colors = NDArray[np.float64]  # a row of red, green and blue for each cluster
Draw = Callable[[Any, Labels, Colors], None]  # on matplotlib's figure

_MAX_DOTS = 30_000
_MAX_CELLS = 400  # along each side of a graph's matrix
_MAX_NUMBERED = 100
_MAX_PROFILED = 15
_MAX_PROFILE_COLUMNS = 6


def save(path: str, title: str, labels: Labels, draw: Draw) -> None:
    """Draw the clusters. A label of -1 marks a row or a node that was set aside."""
    order, sizes = by_size(labels[labels >= 0])
    with new_figure(path, f"{printable(title)}: {count(len(order), 'cluster')}") as figure:
        draw(figure, labels, _colors(order, len(sizes)))


def draw_table(
    points: Points,
    clustered: NDArray[np.float64],
    found: Diagnosis,
    by_direction: bool,
    figure: Any,
    labels: Labels,
    colors: Colors,
) -> None:
    """Plot the rows and the sizes, above each cluster's profile."""
    n_profiled = min(labels.max() + 1, _MAX_PROFILED)
    height = 1.3 + 0.25 * max(n_profiled, 4)
    figure.set_figheight(6 + height)
    top, bottom = figure.subfigures(2, 1, height_ratios=(6, height))
    main, side = top.subplots(1, 2, width_ratios=(3, 1))
    _draw_points(points, clustered, found, by_direction, main, labels, colors)
    _draw_sizes(side, *by_size(labels[labels >= 0]), colors)
    _draw_profiles(points, found, bottom, labels, colors)


def _draw_points(
    points: Points,
    clustered: NDArray[np.float64],
    found: Diagnosis,
    by_direction: bool,
    axes: Any,
    labels: Labels,
    colors: Colors,
) -> None:
    """Plot one or two columns in their own units, and more on the principal plane of ``clustered``."""
    random = np.random.default_rng(0)
    rows = random.permutation(np.flatnonzero(labels >= 0))[:_MAX_DOTS]
    labels, names = labels[rows], [printable(name) for name in points.names]
    notes = [f"a sample of {len(rows):,} rows"] if len(rows) < len(clustered) else []
    if len(names) > 2:
        sample = clustered[rows]
        if by_direction:
            sample /= np.maximum(np.linalg.norm(sample, axis=1, keepdims=True), np.finfo(float).tiny)
        places, shares = _principal_plane(np.clip(sample, *_fences(sample)), sample, random)
        names = [
            f"principal direction {at + 1} ({share:.0%} of the variance)" for at, share in enumerate(shares)
        ]
        notes.append(f"{len(points.names):,} columns projected onto two, so clusters may seem to overlap")
    elif len(names) == 2:
        places = points.values[rows]
    else:
        places = np.column_stack([points.values[rows, 0], labels + random.uniform(-0.3, 0.3, len(rows))])
        names.append("cluster")
        axes.yaxis.get_major_locator().set_params(integer=True)
    low, high = _fences(places)
    for at, axis in enumerate("xy"[: len(points.names)] if len(points.names) <= 2 else ""):
        if found.unit[at]:
            _compress_axis(axes, axis, found.origin[at], found.unit[at], places[:, at])
            low[at], high[at] = -np.inf, np.inf
    if len(points.names) == 1:
        low[1], high[1] = -np.inf, np.inf
    is_far = ((places < low) | (places > high)).any(axis=1)
    places = np.clip(places, low, high)
    area = np.clip(20_000 / len(rows), 2, 36)
    near = ~is_far
    axes.scatter(*places[near].T, s=area, c=colors[labels[near]], linewidths=0, alpha=0.8, rasterized=True)
    if is_far.any():
        axes.scatter(*places[is_far].T, s=30, c=colors[labels[is_far]], marker="x", linewidths=1.2)
        notes.append(f"crosses: {count(int(is_far.sum()), 'far row')}, moved to the edge")
    for cluster in by_size(labels)[0][:_MAX_NUMBERED]:
        members = places[labels == cluster]
        # On a member, since the middle of a ring or a spiral belongs to another cluster.
        middle = members[np.abs(members - np.median(members, axis=0)).sum(axis=1).argmin()]
        _number(
            axes, middle, cluster, colors, 10 if len(members) < 50 else 0
        )  # beside few, so as to hide none
    axes.set(xlabel=names[0], ylabel=names[1], title="\n".join(notes))


def _draw_profiles(points: Points, found: Diagnosis, figure: Any, labels: Labels, colors: Colors) -> None:
    """Plot each cluster's quantiles in the columns that tell the clusters apart best."""
    order = by_size(labels[labels >= 0])[0]
    listed = order[:_MAX_PROFILED]
    random = np.random.default_rng(0)
    members = [random.permutation(np.flatnonzero(labels == cluster))[:_MAX_DOTS] for cluster in listed]
    # By cluster, quantile and column.
    quantiles = np.array(
        [np.quantile(points.values[rows], [0.1, 0.25, 0.5, 0.75, 0.9], 0) for rows in members]
    )
    between = quantiles[:, 2].std(axis=0)
    whole = between + (quantiles[:, 4] - quantiles[:, 0]).mean(axis=0)
    shown = np.sort(
        np.argsort(-between / np.where(whole > 0, whole, 1), kind="stable")[:_MAX_PROFILE_COLUMNS]
    )
    places = np.arange(len(listed))
    for axes, at in zip(figure.subplots(1, len(shown), sharey=True, squeeze=False)[0], shown, strict=True):
        low, first, median, third, high = quantiles[:, :, at].T
        if found.unit[at]:
            _compress_axis(axes, "x", found.origin[at], found.unit[at], quantiles[:, :, at])
        else:
            axes.locator_params(axis="x", nbins=4)
        axes.hlines(places, low, high, colors[listed], linewidth=1)
        axes.hlines(places, first, third, colors[listed], linewidth=7)
        axes.scatter(median, places, s=22, c="white", edgecolors=colors[listed], zorder=3)
        axes.set_yticks(places, listed)
        axes.set(ylim=(len(listed) - 0.4, -0.6), ylabel="cluster" if at == shown[0] else "")
        axes.set_title(textwrap.fill(printable(points.names[at]), 130 // len(shown)), fontsize=9)
        axes.tick_params(labelsize=7)
        axes.grid(axis="x", alpha=0.3)
    title = "profiles: the median, the middle half and the middle 80% of each cluster"
    if len(listed) < len(order):
        title += f", for the {len(listed)} largest"
    if len(shown) < len(points.names):
        title += f", in the {len(shown)} columns that differ most"
    figure.suptitle(title, fontsize=10)


def _fences(places: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Bound each column at half the range of its middle 96% beyond that range."""
    low, high = np.quantile(places, [0.02, 0.98], axis=0, method="nearest")
    margin = np.where(high > low, (high - low) / 2, np.inf)
    return low - margin, high + margin


def _compress_axis(axes: Any, axis: str, origin: float, unit: float, shown: NDArray[np.float64]) -> None:
    """Put an axis on a heavy-tailed column's log-like scale, with round ticks in the column's units."""

    def forward(values: Any) -> Any:
        return np.arcsinh((values - origin) / unit)

    def inverse(places: Any) -> Any:
        return np.sinh(places) * unit + origin

    getattr(axes, f"set_{axis}scale")("function", functions=(forward, inverse))
    even = inverse(np.linspace(forward(shown.min()), forward(shown.max()), 4))
    # Each is rounded to the leading digit of its distance from the origin.
    digits = -np.floor(np.log10(np.maximum(np.abs(even - origin), unit)))
    ticks = sorted({round(tick, int(digit)) + 0.0 for tick, digit in zip(even.tolist(), digits, strict=True)})
    getattr(axes, f"set_{axis}ticks")(ticks, [f"{tick:,.10g}" for tick in ticks])


def draw_graph(edge_list: EdgeList, figure: Any, labels: Labels, colors: Colors) -> None:
    """Plot the adjacency matrix with each cluster's nodes together: a good cluster is a dense square."""
    from matplotlib.patches import Rectangle

    labels = labels[labels >= 0]
    order, sizes = by_size(labels)
    axes, beside = figure.subplots(1, 2, width_ratios=(3, 1))
    _draw_sizes(beside, order, sizes, colors)
    n_nodes, n_cells = len(labels), min(len(labels), _MAX_CELLS)
    starts = np.zeros(len(sizes), np.int64)
    starts[order] = np.cumsum(sizes[order]) - sizes[order]
    degrees = np.bincount(edge_list.first, minlength=n_nodes) + np.bincount(
        edge_list.second, minlength=n_nodes
    )
    cell = np.empty(n_nodes, np.int64)
    cell[np.lexsort((-degrees, starts[labels]))] = np.arange(n_nodes) * n_cells // n_nodes
    net = np.bincount(
        cell[edge_list.first] * n_cells + cell[edge_list.second], np.sign(edge_list.weights), n_cells**2
    )
    net = net.reshape(n_cells, n_cells) + net.reshape(n_cells, n_cells).T
    depth = np.log1p(np.abs(net))
    shade = np.sign(net) * (0.2 + 0.7 * depth / (depth.max() or 1))  # a lone edge stays visible
    image = np.ma.masked_equal(shade, 0)
    axes.imshow(image, cmap="RdBu", vmin=-1, vmax=1, extent=(0, n_nodes, n_nodes, 0), interpolation="nearest")
    for cluster in order[:_MAX_NUMBERED]:
        start, size = starts[cluster], sizes[cluster]
        axes.add_patch(
            Rectangle(
                (start, start),
                size,
                size,
                fill=False,
                edgecolor=colors[cluster],
                linewidth=1.5,
                clip_on=False,
                zorder=3,
            )
        )
        if size >= n_nodes / 50:
            _number(axes, (start + size, start), cluster, colors)
    key = (
        "blue where edges are mostly positive, red where negative"
        if (edge_list.weights < 0).any()
        else "darker where there are more edges"
    )
    side = "nodes, by cluster and then by degree"
    axes.set(xlabel=side, ylabel=side, xticks=[], yticks=[])
    axes.set_title(f"the adjacency matrix: {key}", pad=12)


def _draw_sizes(axes: Any, order: NDArray[np.intp], sizes: NDArray[np.intp], colors: Colors) -> None:
    listed = order[:MAX_LISTED]
    bars = axes.barh(range(len(listed)), sizes[listed], color=colors[listed], tick_label=listed)
    axes.bar_label(bars, [f"{size:,}" for size in sizes[listed]], padding=2, fontsize=7)
    title = "sizes" if len(listed) == len(order) else f"sizes of the {len(listed)} largest"
    axes.set(title=title, ylabel="cluster", xticks=[], ylim=(max(len(listed), 10) - 0.4, -0.6), xmargin=0.25)
    axes.tick_params(labelsize=7)
    axes.spines["bottom"].set_visible(False)


def _number(axes: Any, place: Any, cluster: int, colors: Colors, offset: int = 0) -> None:
    box = {"boxstyle": "round,pad=0.2", "facecolor": "white", "edgecolor": colors[cluster], "alpha": 0.9}
    font = {"ha": "center", "va": "center", "fontsize": 8, "fontweight": "bold"}
    axes.annotate(
        str(cluster),
        place,
        (offset, offset),
        textcoords="offset points",
        annotation_clip=False,
        bbox=box,
        zorder=4,
        **font,
    )


def _colors(order: NDArray[np.intp], n_labels: int) -> Colors:
    """Give the most distinct colours to the largest clusters."""
    from matplotlib import colormaps

    palette = np.concatenate(
        [
            colormaps["tab10"](range(10)),
            colormaps["tab20b"](range(0, 20, 2)),
            colormaps["tab20"](range(1, 20, 2)),
        ]
    )
    colors = np.zeros((n_labels, 3))
    colors[order] = palette[np.arange(len(order)) % len(palette), :3]
    return colors


def _principal_plane(
    sample: NDArray[np.float64], rows: NDArray[np.float64], random: np.random.Generator
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Project ``rows`` on the plane of ``sample``, by subspace iteration; give its shares of the variance."""
    center = sample.mean(axis=0)
    sample = sample - center
    unit = float(np.abs(sample).max()) or 1.0
    sample /= unit
    basis = random.normal(size=(sample.shape[1], 10))
    for _ in range(6):
        basis = np.linalg.qr(sample.T @ (sample @ basis)).Q
    reduced = sample @ basis
    variances, directions = np.linalg.eigh(reduced.T @ reduced)
    return (rows - center) @ (basis @ directions[:, :-3:-1]), variances[:-3:-1] / (
        np.vdot(sample, sample) or 1
    )
