"""Support vector machines."""

from ._linear_svc import LinearSVC
from ._svc import SVC
from ._svr import SVR

__all__ = ["SVC", "SVR", "LinearSVC"]
