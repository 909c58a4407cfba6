"""Measure parlearn against its targets and its peers, and write the figures into docs/.

Each family is a folder. Each benchmark is a module in it, with its targets and a ``run(settings)`` that
returns the rows of its table.
"""

import argparse
import importlib
import os
import time
from pathlib import Path

FAMILIES = {
    "library": ("machine-limits", "serial-share", "small-data", "sweep"),
    "recommending": (
        *("gowalla", "recall", "warp", "implicit-als", "item-tables", "million-song", "letor", "latency"),
        *("blend-accuracy", "blend-latency", "blend-scale", "new-items", "serving", "small-update"),
        *("fit", "auto", "top-n", "threads", "netflix", "csv", "accuracy", "bayesian-mf", "bayesian-memory"),
    ),
    "clustering": (
        *("lloyd", "kmeans", "true-clusters", "sparse-kmeans", "kmeans-memory", "neighbors"),
        *("kmeans-to-inertia", "kmeans-embeddings"),
        *("neighbor-metrics", "lanczos", "spectral", "networks", "spectral-memory"),
    ),
    "linear": (
        *("nmf", "truncated-svd", "pca", "linear-svc", "logistic", "lasso", "tall-ridge", "tall-logistic"),
        *("tall-svc", "ridge-cv", "logistic-cv", "dso", "linear-memory", "nmf-losses", "awkward-shapes"),
        *("kernel-svc", "kernel-memory"),
    ),
    "words": ("word-rank",),
    "topics": ("lda-newsgroups", "lda-wikipedia", "lda-defaults", "lda-ranks", "lda-memory"),
    "many-machines": (
        *("ranks-accuracy", "ranks-recall", "ranks-speed", "ranks-wide", "slow-rank", "two-hosts"),
        *("ranks-memory", "hugewiki"),
    ),
}
NAMES = {name: family for family, names in FAMILIES.items() for name in names}
BUILD = Path(__file__).resolve().parents[1] / "build" / "cpp"


def main() -> None:
    """Run the chosen benchmarks, publishing each as it ends."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=NAMES, default=NAMES, metavar="NAME", help=", ".join(NAMES))
    add("--data", type=Path, metavar="DIR", help="the real data sets; see docs/development.md")
    add("--build", type=Path, default=BUILD, metavar="DIR", help="a CMake build with the MPI executables")
    add("--rounds", type=int, default=3, help="timed calls of each contender; fewer than 3 writes no docs")
    add(
        "--scale", type=float, default=1, metavar="F", help="resize the generated problems, and write no docs"
    )
    add("--seed", type=int, default=0, help="the seed of the sweep's shapes")
    add("--draws", type=int, metavar="N", help="how many shapes the sweep draws, with no limit on its time")
    add("--match", default="", metavar="REGEX", help="run only these draws of the sweep, and write no docs")
    args = parser.parse_args()
    if args.rounds < 1 or not args.scale > 0 or (args.draws is not None and args.draws < 1):
        parser.error("--rounds, --scale and --draws must be above 0")

    # These can hold a peer's BLAS to slow kernels, and it reads them when NumPy is first imported.
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    from common.measure import Settings, SkipError
    from common.report import publish, table

    settings = Settings(args.rounds, args.scale, args.data, args.build, args.seed, args.draws, args.match)
    for name in args.only:
        print(f"\n## {name}\n", flush=True)
        start = time.perf_counter()
        try:
            rows = importlib.import_module(f"{NAMES[name]}.{name}".replace("-", "_")).run(settings)
        except SkipError as reason:
            print(f"Skipped: {reason}")
            continue
        print(
            f"{table(name, rows, with_targets=True)}\n\nTook {time.perf_counter() - start:.0f} s.", flush=True
        )
        if settings.publishes:
            publish(NAMES[name], name, rows, settings)


if __name__ == "__main__":
    main()
