"""Writing tables and plots into docs/."""

import platform
import re
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path

from common.measure import Row, Settings
from common.peers import require
from parlearn import _core

DOCS = Path(__file__).resolve().parents[2] / "docs"
_NEED_DATA = (
    *("gowalla", "recall", "warp", "implicit-als", "item-tables", "letor", "accuracy"),
    *("serial-share", "small-data", "blend-accuracy", "bayesian-mf"),
    *("true-clusters", "sparse-kmeans", "lanczos", "networks"),
    *("nmf", "truncated-svd", "linear-svc", "logistic", "lasso", "tall-ridge", "tall-logistic", "tall-svc"),
    *("ridge-cv", "logistic-cv", "nmf-losses", "kernel-svc"),
    *("dso", "linear-memory", "word-rank", "ranks-accuracy", "ranks-recall", "new-items"),
    *("lda-newsgroups", "lda-wikipedia", "lda-defaults", "lda-ranks", "lda-memory"),
)
_PEERS = {
    "library": ("numpy", "scikit-learn", "libmf", "implicit", "lightfm-next"),
    "recommending": ("libmf", "implicit", "irspack", "lightfm-next", "myfm", "pyarrow"),
    "clustering": ("scikit-learn", "scikit-learn-intelex", "faiss-cpu", "superkmeans", "scipy", "pyamg"),
    "linear": ("scikit-learn", "scikit-learn-intelex", "scipy", "skglm"),
    "words": ("gensim",),
    "topics": ("tomotopy", "scikit-learn"),
    "many-machines": ("mpich", "mpi4py"),
}
_SWEEP_PEERS = ("scikit-learn", "scikit-learn-intelex", "skglm", "faiss-cpu", "superkmeans")
# The headings of the two sides, for the tables that have one peer or compare parlearn with itself.
_CONTENDERS = {
    **dict.fromkeys(
        (
            *("kmeans", "true-clusters", "sparse-kmeans", "neighbor-metrics", "spectral", "nmf"),
            *("nmf-losses", "truncated-svd", "pca", "linear-svc", "logistic", "tall-ridge"),
            *("tall-logistic", "tall-svc", "ridge-cv", "logistic-cv"),
        ),
        ("parlearn", "scikit-learn"),
    ),
    **dict.fromkeys(("gowalla", "recall", "latency", "blend-latency", "top-n"), ("parlearn", "implicit")),
    **dict.fromkeys(("fit", "accuracy"), ("parlearn", "LIBMF")),
    **dict.fromkeys(
        ("blend-accuracy", "implicit-als", "new-items", "networks"), ("parlearn", "Compared with")
    ),
    **dict.fromkeys(("blend-scale", "serving", "small-update"), ("This case", "Compared with")),
    **dict.fromkeys(("million-song", "netflix"), ("Full size", "Smaller problem")),
    **dict.fromkeys(("ranks-accuracy", "ranks-recall", "ranks-memory"), ("Four ranks", "One process")),
    **dict.fromkeys(("ranks-speed", "ranks-wide"), ("Two ranks", "One thread")),
    "auto": ("Default fit", "Given settings"),
    "bayesian-mf": ("parlearn", "myFM"),
    "csv": ("parlearn", "Arrow"),
    "dso": ("DSO", "Exact solution"),
    "item-tables": ("parlearn", "irspack"),
    "kmeans-embeddings": ("parlearn", "faiss"),
    "kmeans-to-inertia": ("parlearn", "SuperKMeans"),
    "lda-defaults": ("parlearn", "scikit-learn"),
    "lda-newsgroups": ("parlearn", "tomotopy"),
    "lda-ranks": ("Two ranks", "One thread"),
    "lda-wikipedia": ("parlearn", "tomotopy"),
    "threads": ("Two threads", "One thread"),
    "warp": ("parlearn", "LightFM"),
    "word-rank": ("parlearn", "gensim"),
}
_VERDICTS = {None: "", True: "yes", False: "**no**"}


def table(name: str, rows: Sequence[Row], *, with_targets: bool = False) -> str:
    """Lay a benchmark's rows out in Markdown, without the columns that are empty."""
    header = ["Work", "parlearn", "Peer", "Result", "Notes", "Target", "Met"]
    header[1:3] = _CONTENDERS.get(name, header[1:3])
    lines = [[*_cells(row), row.target, _VERDICTS[row.met]] for row in rows]
    shown = [column for column in range(7 if with_targets else 5) if any(line[column] for line in lines)]
    return "\n".join(
        f"| {' | '.join(line[column] for column in shown)} |" for line in (header, ["---"] * 7, *lines)
    )


def _cells(row: Row) -> list[str]:
    detail = row.detail
    if isinstance(detail, str):
        return [row.work, "", "", row.measured, detail]
    ours, result = (str(detail.ours), row.measured) if detail.ours else (row.measured, "")
    return [row.work, ours, str(detail.peer), result, detail.note]


def publish(family: str, name: str, rows: Sequence[Row], settings: Settings) -> None:
    """Replace one benchmark's table. Each names its own machine, since they may be run apart."""
    page = DOCS / ("benchmarks.md" if family == "library" else f"benchmarks-{family}.md")
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, rest = page.read_text(encoding="utf-8").split(opening)
    _, after = rest.split(closing)
    rounds = "" if settings.rounds == 3 else f" --rounds {settings.rounds}"
    data = " --data DIR" if name in _NEED_DATA else ""
    draws = f" --seed {settings.seed}" if name == "sweep" else ""
    draws += f" --draws {settings.draws}" if draws and settings.draws else ""
    machine = _machine(_SWEEP_PEERS if name in ("sweep", "awkward-shapes") else _PEERS[family])
    source = f"`python bench/run.py --only {name}{data}{rounds}{draws}` on {machine}."
    page.write_text(f"{before}{opening}\n{table(name, rows)}\n\n{source}\n{closing}{after}", encoding="utf-8")


def plot_errors(
    curves: Mapping[str, Sequence[tuple[float, float]]],
    path: Path,
    title: str,
    labels: tuple[str, str],
    goal: tuple[str, float] | None = None,
) -> None:
    """Draw each contender's (seconds, error) points, and any named error to reach."""
    figure = require("matplotlib.figure").Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, points in curves.items():
        axes.plot(*zip(*points, strict=True), marker="o", markersize=4, label=name)
    if goal:
        axes.axhline(goal[1], color="grey", linestyle=":", label=goal[0])
    axes.set(xscale="log", xlabel=labels[0], ylabel=labels[1], title=title)
    axes.xaxis.set_major_locator(require("matplotlib.ticker").LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.legend()
    figure.savefig(path, dpi=110)


def _machine(peers: Sequence[str]) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    installed = {
        package.name.lower().replace("_", "-"): package.version for package in metadata.distributions()
    }
    installed["parlearn"] = _core.version()
    versions = [f"{name} {installed[name]}" for name in ("parlearn", *peers) if name in installed]
    return f"{model[1] if model else platform.machine()} ({_core.instruction_set()}); {', '.join(versions)}"
