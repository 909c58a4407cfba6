"""Parallel recommenders, clustering and linear models, with a C++ core and scikit-learn's conventions.

`parlearn.recommend` and `parlearn.ranking` order items. `parlearn.cluster`, `parlearn.decomposition`,
`parlearn.linear_model`, `parlearn.manifold`, `parlearn.neighbors` and `parlearn.svm` stand in for
scikit-learn's modules, and `parlearn.linalg` for SciPy's ``eigsh``.
`parlearn.text` learns word vectors, `parlearn.graph` reads edge lists, and `parlearn.datasets`
generates data.
"""

import importlib as _importlib
import typing as _typing

from ._support import affinity as _affinity  # noqa: F401 (it must act before an OpenMP runtime loads)

# isort: split
from . import _core
from ._config import show_config
from ._core import DivergenceError, MemoryLimitError, ModelFileError
from ._loading import load

__all__ = ["DivergenceError", "MemoryLimitError", "ModelFileError", "__version__", "load", "show_config"]
__version__ = _core.version()

if _typing.TYPE_CHECKING:
    from . import cluster as cluster
    from . import datasets as datasets
    from . import decomposition as decomposition
    from . import graph as graph
    from . import linalg as linalg
    from . import linear_model as linear_model
    from . import manifold as manifold
    from . import neighbors as neighbors
    from . import ranking as ranking
    from . import recommend as recommend
    from . import svm as svm
    from . import text as text
else:
    _MODULES = (
        *("cluster", "datasets", "decomposition", "graph", "linalg", "linear_model", "manifold"),
        *("neighbors", "ranking", "recommend", "svm", "text"),
    )

    def __getattr__(name: str) -> object:
        # These import pandas and scikit-learn, which takes a second, so they wait until they are used.
        if name in _MODULES:
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
