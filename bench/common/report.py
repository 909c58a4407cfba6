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
    *("gowalla", "recall", "warp", "item-tables", "letor", "accuracy"),
    *("serial-share", "small-data", "blend-accuracy"),
    *("true-clusters", "sparse-kmeans", "lanczos", "networks"),
    *("nmf", "truncated-svd", "linear-svc", "logistic", "lasso", "tall-ridge", "tall-logistic", "tall-svc"),
    *("ridge-cv", "logistic-cv", "nmf-losses"),
    *("dso", "linear-memory", "word-rank", "ranks-accuracy", "ranks-recall", "new-items"),
)
_PEERS = {
    "library": ("numpy", "scikit-learn", "libmf", "implicit", "lightfm-next"),
    "recommending": ("libmf", "implicit", "irspack", "lightfm-next", "pyarrow"),
    "clustering": ("scikit-learn", "scikit-learn-intelex", "faiss-cpu", "scipy", "pyamg"),
    "linear": ("scikit-learn", "scipy", "skglm"),
    "words": ("gensim",),
    "many-machines": ("mpich", "mpi4py"),
}
_VERDICTS = {None: "", True: "yes", False: "**no**"}


def table(rows: Sequence[Row]) -> str:
    """Lay rows out in Markdown."""
    lines = [("Work", "Measured", "Target", "Met", "Detail"), ("---",) * 5]
    lines += [(row.work, row.measured, row.target, _VERDICTS[row.met], row.detail) for row in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def publish(family: str, name: str, rows: Sequence[Row], settings: Settings) -> None:
    """Replace one benchmark's table. Each names its own machine, since they may be run apart."""
    page = DOCS / ("benchmarks.md" if family == "library" else f"benchmarks-{family}.md")
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, rest = page.read_text(encoding="utf-8").split(opening)
    _, after = rest.split(closing)
    rounds = "" if settings.rounds == 3 else f" --rounds {settings.rounds}"
    data = " --data DIR" if name in _NEED_DATA else ""
    source = f"`python bench/run.py --only {name}{data}{rounds}` on {_machine(_PEERS[family])}."
    page.write_text(f"{before}{opening}\n{table(rows)}\n\n{source}\n{closing}{after}", encoding="utf-8")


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
