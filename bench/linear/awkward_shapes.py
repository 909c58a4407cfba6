"""Fits with many outputs or classes, one-hot fields, or few columns, by the sweep's method."""

import numpy as np

from common.measure import Row, Settings
from library.sweep import TARGETS, Trial
from library.sweep_data import Shape, generate
from library.sweep_tasks import TASKS

# The estimator, the kind of data, rows, columns, fields, k, type and layout.
_CASES = (
    ("Ridge", "dense", 5000, 300, 0, 2000, "float64", "C order"),
    ("Ridge", "dense", 5000, 300, 0, 2000, "float32", "C order"),
    ("LogisticRegression", "dense", 10_000, 100, 0, 300, "float32", "C order"),
    ("LinearRegression", "one-hot", 50_000, 200, 12, 1, "float64", "C order"),
    ("LinearRegression", "one-hot", 100_000, 2000, 12, 1, "float64", "CSR"),
    ("LinearRegression", "one-hot", 100_000, 20_000, 12, 1, "float64", "CSR"),
    ("Ridge", "one-hot", 100_000, 20_000, 12, 1, "float64", "CSR"),
    ("LinearSVC", "one-hot", 100_000, 5000, 12, 2, "float64", "CSR"),
    ("LinearRegression", "dense", 1_000_000, 8, 0, 1, "float64", "C order"),
    ("Ridge", "dense", 1_000_000, 8, 0, 1, "float32", "C order"),
    ("LogisticRegression", "dense", 500_000, 8, 0, 2, "float32", "C order"),
    ("PCA", "dense", 1_000_000, 8, 0, 3, "float32", "C order"),
    ("NMF", "dense", 5000, 300, 0, 10, "float32", "C order"),
    ("NMF", "dense", 50_000, 20, 0, 4, "float64", "C order"),
)


def run(settings: Settings) -> list[Row]:
    """Time each fit beside the fastest peer of equal quality."""
    tasks, least = {task.name: task for task in TASKS}, TARGETS["Fits"][1]
    rows = []
    for name, kind, n_rows, cols, fields, k, dtype, layout in _CASES:
        rng = np.random.default_rng(0)
        shape = Shape(kind, max(round(n_rows * settings.scale), 2000), cols, fields, k, dtype, layout, True)
        problem = generate(shape, tasks[name].target, rng, nonnegative=name == "NMF")
        (fit,) = Trial(tasks[name], problem, rng, methods=()).results(settings.rounds)
        met = fit.speed >= least and not fit.excess
        rows.append(Row(fit.work, f"{fit.speed:.2f}x", fit.detail, f"at least {least:g}x", met))
    return rows
