"""Draw the pictures in docs/figures/. The bars are read from the benchmark pages' tables."""

import re
from pathlib import Path

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

DOCS = Path(__file__).resolve().parents[2] / "docs"
BLUE, ORANGE, GREEN, GREY = "#3b75af", "#d9822b", "#4c9a62", "#e4e7ea"

# A bar's label, its table, and words that pick its row. Each is against the fastest peer in that table.
BARS = (
    ("Word vectors, beside gensim", "word-rank", "Whole run"),
    ("Kernel SVM on images, beside Intel's extension", "kernel-svc", "images: fit, speed over Intel"),
    ("50 topics of Wikipedia, beside tomotopy", "lda-wikipedia", "50 topics: time"),
    ("Implicit ALS on Gowalla, beside irspack", "implicit-als", "gowalla: speed over irspack with 2"),
    ("Spectral clustering of images, beside scikit-learn", "spectral", "the same graph: speed"),
    ("NMF of text, beside scikit-learn", "nmf", "speed"),
    ("Logistic regression on images, beside scikit-learn", "tall-logistic", "float32: speed"),
    ("Neighbours of images, beside faiss", "neighbors", "Fashion-MNIST: speed over faiss"),
    ("Neighbours in 256 dimensions, beside faiss", "neighbors", "256 normal features: speed over faiss"),
    ("Matrix factorisation, beside LIBMF", "fit", "`sgd`"),
    ("k-means of images, beside Intel's extension", "lloyd", "k = 100: speed"),
    ("A lasso path on text, beside skglm", "lasso", "skglm"),
    ("Exact EASE on Gowalla, beside irspack", "item-tables", '"dense")` on gowalla'),
    ("PCA, 50 components, beside scikit-learn", "pca", "float32, 50 components"),
    ("PCA, all components, beside scikit-learn", "pca", "all components"),
    ("One AutoRecommender list, beside implicit", "blend-latency", "`recommend`"),
    ("Training RoBiRank, beside implicit's ALS", "gowalla", "One run"),
)


def speed_ratio(table: str, words: str) -> float:
    """Read our speed over the peer's from a row of a benchmark's table."""
    pages = "".join(page.read_text(encoding="utf-8") for page in DOCS.glob("benchmarks*.md"))
    lines = pages.split(f"<!-- {table} -->")[1].split("<!--")[0].splitlines()
    work, ours, peer, ratio = next(line for line in lines if words in line).split("|")[1:5]
    number = r"\d[\d.]*"
    if "speed" in work:
        return float(re.search(number, ratio)[0])
    return float(re.search(number, peer)[0]) / float(re.search(number, ours)[0])


def speed(axes: Axes) -> None:
    """Draw a bar from 1x for each benchmark."""
    ratios, labels = zip(*sorted((speed_ratio(*row), label) for label, *row in BARS), strict=True)
    colors = [BLUE if ratio >= 1 else ORANGE for ratio in ratios]
    bars = axes.barh(labels, [ratio - 1 for ratio in ratios], left=1, color=colors)
    axes.bar_label(bars, [f"{ratio:.3g}x" for ratio in ratios], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlim=(0.05, 40), xlabel="Speed over the fastest measured peer's, on two threads")
    axes.set_xticks([0.1, 1, 10], ["0.1x", "1x", "10x"])
    axes.minorticks_off()
    axes.tick_params(left=False)
    axes.spines[["left", "top", "right"]].set_visible(False)
    axes.set_axis_on()


def block_schedule(axes: Axes) -> None:
    """Draw the three steps in which three workers cover a 3 x 3 grid of blocks."""
    for step in range(3):
        left = 4 * step
        axes.text(left + 1.5, -0.2, f"Step {step + 1}", ha="center")
        axes.text(left + 1.5, 3.4, "Items", ha="center")
        for row in range(3):
            for column in range(3):
                active = column == (row + step) % 3
                color = (BLUE, ORANGE, GREEN)[row] if active else GREY
                _box(axes, left + column, row, 1, 1, f"Worker\n{row + 1}" if active else "", color)
    axes.text(-0.3, 1.5, "Users", rotation=90, ha="center", va="center")
    axes.set(xlim=(-0.6, 11.1), ylim=(3.6, -0.6))


def time_split(axes: Axes) -> None:
    """Draw the same made-up events, split at random and by time."""
    times = ((0, 2, 5, 9, 16), (1, 4, 7, 12, 14), (3, 8, 10, 17, 19), (6, 11, 13, 15, 18))
    for left, title in (
        (0, "At random: training sees the future"),
        (24, "By time: the latest fifth is the test"),
    ):
        axes.text(left + 9.5, -0.9, title, ha="center")
        axes.text(left + 9.5, 4.2, "Time \N{RIGHTWARDS ARROW}", ha="center")
        for user, events in enumerate(times):
            axes.plot([left, left + 19], [user, user], color=GREY, zorder=0)
            for time in events:
                is_test = time >= 16 if left else time in (2, 7, 10, 15)
                axes.plot(left + time, user, "s" if is_test else "o", color=ORANGE if is_test else BLUE)
    for user in range(len(times)):
        axes.text(-1, user, f"User {user + 1}", ha="right", va="center")
    axes.plot([39.5, 39.5], [-0.4, 3.4], "k:")
    axes.plot([], "o", color=BLUE, label="Training")
    axes.plot([], "s", color=ORANGE, label="Test")
    axes.legend(loc="lower center", ncols=2, frameon=False, borderaxespad=0)
    axes.set(xlim=(-5, 44), ylim=(5.3, -1.5))


def layers(axes: Axes) -> None:
    """Draw the main layers, each above those that it may use."""
    rows = (
        (GREEN, "Command line"),
        (GREEN, "Python estimators and tables"),
        (BLUE, "Bindings", "MPI"),
        (BLUE, "Recommenders", "Word vectors", "Model files"),
        (BLUE, "Linear models", "Decompositions", "Clustering", "Neighbours"),
        (BLUE, "Schedules", "Linear algebra", "Events"),
        (BLUE, "Threads and memory", "Kernels", "Ranks"),
    )
    for row, (color, *names) in enumerate(rows):
        for column, name in enumerate(names):
            _box(axes, column / len(names), row, 1 / len(names), 1, name, color)
    for middle, language in (1, "Python"), (4.5, "C++"):
        axes.text(-0.02, middle, language, ha="right", va="center")
    axes.set(xlim=(-0.12, 1), ylim=(len(rows), 0))


def _box(axes: Axes, x: float, y: float, width: float, height: float, text: str, color: str) -> None:
    axes.add_patch(Rectangle((x, y), width, height, facecolor=color, edgecolor="white", linewidth=2))
    axes.text(x + width / 2, y + height / 2, text, color="white", ha="center", va="center")


def main() -> None:
    """Write each picture as SVG, with the same bytes for the same content."""
    mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "parlearn", "font.size": 9})
    for draw, height in (speed, 4), (block_schedule, 2.5), (time_split, 2), (layers, 2.6):
        figure = Figure(figsize=(7.5, height), layout="constrained")
        axes = figure.subplots()
        axes.set_axis_off()
        draw(axes)
        figure.savefig(DOCS / "figures" / f"{draw.__name__.replace('_', '-')}.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
