"""Default fits of LinearSVC beside scikit-learn's, and the one evaluator of their results."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import sklearn.svm
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from common.measure import THREADS, Comparison, Row, alternate, ratio_row
from parlearn.svm import LinearSVC

_ROUNDING = 1e-9


def objective(model: Any, X: Any, y: NDArray[Any]) -> float:
    """Give C times the losses, plus the L2 penalty, which covers the intercept; summed over the classes."""
    scores = X @ model.coef_.T + model.intercept_
    margins = np.where(y[:, None] == model.classes_[-scores.shape[1] :], scores, -scores)
    losses = np.maximum(0, 1 - margins) ** (1 if model.loss == "hinge" else 2)
    return float(model.C * losses.sum() + (np.sum(model.coef_**2) + np.sum(model.intercept_**2)) / 2)


def compare(work: str, X: Any, y: NDArray[Any], *, least: float, rounds: int) -> list[Row]:
    """Alternate the two fits."""
    theirs, ours = sklearn.svm.LinearSVC(random_state=0), LinearSVC(random_state=0, n_jobs=THREADS)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        times = alternate({"theirs": partial(theirs.fit, X, y), "ours": partial(ours.fit, X, y)}, rounds)
    detail = Comparison(
        f"{times['ours'].median:.3g} s", f"{times['theirs'].median:.3g} s", f"our solver is `{ours.solver_}`"
    )
    found, expected = objective(ours, X, y), objective(theirs, X, y)
    figures = Comparison(f"{found:.10g}", f"{expected:.10g}", f"our duality gap is {ours.dual_gap_:.0e}")
    excess = found / expected - 1
    return [
        ratio_row(f"{work}: speed over scikit-learn's", times["theirs"], times["ours"], detail, least=least),
        Row(
            f"{work}: relative objective",
            f"{excess:+.1e}",
            figures,
            "no higher, to 1e-9",
            excess <= _ROUNDING,
        ),
    ]
