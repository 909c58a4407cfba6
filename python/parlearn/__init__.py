"""Parallel recommenders, with a C++ core and scikit-learn's conventions.

The models are in `parlearn.recommend` and `parlearn.ranking`, and generated data in `parlearn.datasets`.
"""

import importlib as _importlib
import typing as _typing

from . import _core
from ._config import show_config
from ._core import DivergenceError, MemoryLimitError, ModelFileError
from ._loading import load

__all__ = ["DivergenceError", "MemoryLimitError", "ModelFileError", "__version__", "load", "show_config"]
__version__ = _core.version()

if _typing.TYPE_CHECKING:
    from . import datasets as datasets
    from . import ranking as ranking
    from . import recommend as recommend
else:

    def __getattr__(name: str) -> object:
        # These import pandas and scikit-learn, which takes a second, so they wait until they are used.
        if name in ("datasets", "ranking", "recommend"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
