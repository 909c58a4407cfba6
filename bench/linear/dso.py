"""DSO on a9a, on one and four ranks, beside plain SGD and the solvers for one machine."""

import json
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import SGDClassifier

from common.measure import Comparison, Row, Settings, timed
from common.peers import require
from common.report import DOCS
from linear import dso_fits
from linear.adult import a9a
from linear.dso_fits import LAMBDA, LOSSES, curve_of, make_model
from many_machines.jobs import on_loopback, output_of

Curves = dict[str, list[tuple[float, float]]]

MOST_DIFFERENCE = 0.005
TITLES = {"hinge": "Hinge loss", "log_loss": "Logistic loss"}


def run(settings: Settings) -> list[Row]:
    """Compare each fit's test accuracy with the optimum's."""
    (X, y), test = a9a(settings), a9a(settings, "a9a.t")
    jobs = {
        name: json.loads(output_of([*on_loopback(ranks), sys.executable, dso_fits.__file__, settings.data]))
        for name, ranks in {"DSO, 1 rank": 1, "DSO, 4 ranks": 4}.items()
    }
    rows, excesses = [], {}
    for loss in LOSSES:
        exact = make_model(loss, len(y), tol=1e-7).fit(X, y)
        accuracy, least = exact.score(*test), curve_of(exact, len(y))[-1][1]
        curves = {name: found[loss]["curve"] for name, found in jobs.items()}
        for name, curve in curves.items():
            difference = jobs[name][loss]["accuracy"] - accuracy
            seconds, objective = curve[-1]
            note = f"{len(curve)} epochs in {seconds:.2f} s, "
            note += f"to an objective {objective / least - 1:.0e} above it"
            cells = (
                f"{TITLES[loss]}, {name}: test accuracy",
                f"{accuracy + difference:.4f}",
                Comparison(peer=f"{accuracy:.4f}", note=note),
            )
            rows.append(Row(*cells, f"within {MOST_DIFFERENCE}", abs(difference) <= MOST_DIFFERENCE))
        if settings.publishes:
            curves |= {"Plain SGD": _sgd_curve(loss, X, y), "Newton's method": curve_of(exact, len(y))}
            if loss == "hinge":
                descent = make_model(loss, len(y), solver="dcd", tol=1e-3).fit(X, y)
                curves["Dual coordinate descent"] = curve_of(descent, len(y))
            excesses[loss] = {name: [(t, f / least - 1) for t, f in curve] for name, curve in curves.items()}
    if settings.publishes:
        _plot(excesses, DOCS / "dso.png")
    return rows


def _sgd_curve(loss: str, X: Any, y: NDArray[Any]) -> list[tuple[float, float]]:
    """Fit afresh for each number of epochs, with the step 1 / (lambda t)."""
    rule = {"learning_rate": "invscaling", "eta0": 1 / LAMBDA, "power_t": 1}
    curve = []
    for epochs in (1, 2, 4, 8, 16, 32, 64, 128, 256):
        model = SGDClassifier(loss, alpha=LAMBDA, fit_intercept=False, max_iter=epochs, tol=None, **rule)
        seconds = timed(partial(model.set_params(random_state=0).fit, X, y)).median
        margins = y * model.decision_function(X)
        losses = np.maximum(0, 1 - margins) if loss == "hinge" else np.logaddexp(0, -margins)
        curve.append((seconds, float(losses.mean() + LAMBDA * np.sum(model.coef_**2) / 2)))
    return curve


def _plot(excesses: Mapping[str, Curves], path: Path) -> None:
    figure = require("matplotlib.figure").Figure(figsize=(9, 4), layout="constrained")
    panels = figure.subplots(1, len(excesses), sharex=True, sharey=True)
    for axes, (loss, curves) in zip(panels, excesses.items(), strict=True):
        for name, curve in curves.items():
            axes.loglog(*zip(*curve, strict=True), label=name, marker="" if "DSO" in name else ".")
        axes.set(title=TITLES[loss], xlabel="Seconds", ylim=(1e-6, 10))
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("Objective above the optimum, relative")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    figure.suptitle("a9a, lambda = 1e-4; one thread for each process, on two cores")
    figure.savefig(path, dpi=100)
