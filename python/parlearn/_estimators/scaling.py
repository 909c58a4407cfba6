"""The scaling of a table's columns that a model of ``parlearn cluster`` holds, and applies to new rows."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Scaling(NamedTuple):
    """``(f(x) - mean) / spread`` for each column, where ``f(x)`` is ``asinh((x - origin) / unit)``.

    That grows as a logarithm does, but takes any sign. Where ``unit`` is 0, ``f(x)`` is ``x``.
    """

    origin: Floats
    unit: Floats
    mean: Floats
    spread: Floats

    @classmethod
    def from_json(cls, note: Any, n_features: int) -> Scaling:
        """Read what `to_json` gave. Raise ValueError or TypeError if it is malformed."""
        parts = np.array([dict(note).get(name) for name in cls._fields], np.float64)
        if parts.shape != (len(cls._fields), n_features) or not np.isfinite(parts).all():
            raise ValueError("The scaling needs a finite number for each column.")
        scaling = cls(*parts)
        if scaling.unit.min() < 0 or scaling.spread.min() <= 0:
            raise ValueError("The scaling's units are out of range.")
        return scaling

    def to_json(self) -> dict[str, list[float]]:
        """Return the fields as lists."""
        return {name: part.tolist() for name, part in self._asdict().items()}

    def transform(self, rows: Any) -> Floats:
        """Scale a copy of an array or a sparse matrix."""
        scaled: Floats = np.array(
            rows if isinstance(rows, np.ndarray) else rows.toarray(), np.float64, order="C"
        )
        for at in np.flatnonzero(self.unit):
            scaled[:, at] = np.arcsinh((scaled[:, at] - self.origin[at]) / self.unit[at])
        scaled -= self.mean
        scaled /= self.spread
        return scaled

    def inverse_transform(self, scaled: Floats) -> Floats:
        """Return rows in the table's own units."""
        rows = scaled * self.spread + self.mean
        for at in np.flatnonzero(self.unit):
            rows[:, at] = np.sinh(rows[:, at]) * self.unit[at] + self.origin[at]
        return rows
