"""Labels of any type as the integers that C++ votes on. Whole numbers keep their values there."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets

from .. import _core


def encode_labels(labels: NDArray[Any]) -> tuple[NDArray[np.int64], dict[str, Any]]:
    """Return integers for a table with a column for each output, and notes that undo it."""
    missing = ~np.isfinite(labels) if labels.dtype.kind == "f" else pd.isna(labels)
    if missing.any():
        row, column = np.argwhere(missing)[0]
        value = "NaN" if pd.isna(labels[row, column]) else "infinity"
        raise ValueError(f"y has {value} in row {row} (counting from 0); every point needs a label.")
    if labels.dtype.kind not in "biu":
        check_classification_targets(labels)
    notes: dict[str, Any] = {"label_type": labels.dtype.str}
    if labels.dtype.kind in "bifmM" or (labels.dtype.kind == "u" and labels.max() < 2**63):
        return np.ascontiguousarray(labels, dtype=np.int64), notes
    codes, names = zip(*(pd.factorize(column, sort=True) for column in labels.T), strict=True)
    notes["class_names"] = [column.tolist() for column in names]
    return np.stack(codes, axis=1, dtype=np.int64), notes


def decode_classes(model: _core.KNeighborsClassifier, notes: dict[str, Any]) -> list[NDArray[Any]]:
    """Return each output's classes as the caller wrote them."""
    classes = notes.get("class_names") or [model.classes(output) for output in range(model.n_outputs)]
    return [np.array(names, dtype=notes.get("label_type", np.int64)) for names in classes]
