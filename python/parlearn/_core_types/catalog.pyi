from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._core import IdMap

# The name, the type's number, the texts' bytes, where each text starts and ends, the numbers and the offsets.
_Column: TypeAlias = tuple[str, int, NDArray[np.uint8], NDArray[Any], NDArray[np.float64], NDArray[np.int64]]

class Catalog:
    def __init__(self, ids: IdMap, columns: Sequence[_Column], /) -> None: ...
    @property
    def ids(self) -> IdMap: ...
    @property
    def types(self) -> dict[str, int]: ...
    def column(self, name: str, /) -> _Column: ...

class Condition:
    def __init__(
        self,
        column: str,
        texts: Sequence[str],
        numbers: Sequence[float],
        range: tuple[float, float] | None,
        missing: bool,
        /,
    ) -> None: ...

class MaxPer:
    def __init__(self, column: str, most: int, /) -> None: ...

class PreparedFilter:
    def __len__(self) -> int: ...
