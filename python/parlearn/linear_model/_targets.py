"""Targets, labels and class weights, in the form that C++ takes. It checks the values."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from .._estimators.row_partition import RowPartition
from .._support.messages import show
from .._support.parameters import as_real
from ..neighbors._labels import encode_labels


@dataclass
class Targets:
    """``y``, and notes from which its form can be restored."""

    values: NDArray[Any]  # a table of float64 targets, or int64 labels
    notes: dict[str, Any]
    balanced: bool = False
    class_weight: dict[int, float] = field(default_factory=dict)


def read_targets(y: Any) -> Targets:
    """Read one or several targets for each row."""
    if sp.issparse(y):
        raise TypeError("y must be dense; call its toarray method.")
    if isinstance(y, pd.Series | pd.DataFrame):
        y = y.to_numpy(na_value=np.nan) if y.isna().to_numpy().any() else y.to_numpy()
    values = np.ma.filled(y.astype(float), np.nan) if np.ma.isMaskedArray(y) else np.asarray(y)
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must hold real numbers.")
    if values.ndim not in (1, 2):
        raise ValueError(
            f"y must have a target, or a row of them, for each sample, not shape {values.shape}."
        )
    try:
        table = np.ascontiguousarray(values[:, None] if values.ndim == 1 else values, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"y must hold numbers: {error}") from None
    return Targets(table, {"y_ndim": values.ndim})


def read_labels(y: Any, class_weight: Any, partition: RowPartition) -> Targets:
    """Read a label of any type for each row. Ranks agree on the integers that stand for them."""
    column = column_or_1d(y, warn=True)
    labels = np.empty(0, np.int64)
    notes: dict[str, Any] = {}
    if len(column):
        table, notes = encode_labels(column[:, None])
        labels = table[:, 0]
    if partition.group is not None:
        labels, notes = _encode_on_all_ranks(labels, notes, partition)
    if class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        return Targets(labels, notes, balanced=class_weight is not None)
    if not isinstance(class_weight, dict):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {show(class_weight)}.")
    present = np.unique(np.concatenate(partition.allgather(pd.unique(labels))))
    return Targets(labels, notes, class_weight=_by_label(class_weight, present, classes_of(present, notes)))


def classes_of(labels: NDArray[np.int64], notes: dict[str, Any]) -> NDArray[Any]:
    """Return the distinct labels as the caller wrote them."""
    names = notes["class_names"][0] if "class_names" in notes else labels
    return np.array(names, dtype=notes.get("label_type", np.int64))


def renamed_classes(classes: Any, labels: NDArray[np.int64], notes: dict[str, Any]) -> dict[str, Any]:
    """Return the notes that keep an edit of ``classes_``, if there is one."""
    names = np.asarray(classes)
    if names.shape != labels.shape:
        raise ValueError(f"classes_ has shape {names.shape}, but the model has {len(labels)} classes.")
    if np.array_equal(names, classes_of(labels, notes)):
        return {}
    return {"class_names": [names.tolist()], "label_type": names.dtype.str}


def _encode_on_all_ranks(
    labels: NDArray[np.int64], notes: dict[str, Any], partition: RowPartition
) -> tuple[NDArray[np.int64], dict[str, Any]]:
    present, places = np.unique(labels, return_inverse=True)
    own = classes_of(present, notes)
    lists = [classes for classes in partition.allgather(own) if len(classes)]
    if not lists:
        return labels, notes
    if len({isinstance(classes[0], str) for classes in lists}) > 1:
        raise ValueError("y holds text on some ranks and numbers on others.")
    classes = np.unique(np.concatenate(lists))
    if classes.dtype.kind in "bifmM" or (classes.dtype.kind == "u" and classes.max() < 2**63):
        return labels, {"label_type": classes.dtype.str}
    codes = np.searchsorted(classes, own.astype(classes.dtype)).astype(np.int64)
    return codes[places], {"label_type": classes.dtype.str, "class_names": [classes.tolist()]}


def _by_label(given: dict[Any, Any], labels: NDArray[np.int64], classes: NDArray[Any]) -> dict[int, float]:
    weights = {
        int(label): as_real(given[name], "class_weight")
        for label, name in zip(labels, classes, strict=True)
        if name in given
    }
    # One table may serve folds that lack a class; but a stray key beside a class without one is a mistake.
    if len(weights) < min(len(given), len(classes)):
        known = set(classes)
        stray = next(name for name in given if name not in known)
        missing = [name for name in classes.tolist() if name not in given]
        raise ValueError(f"The classes, {missing}, are not in class_weight, which has {show(stray)} instead.")
    return weights
