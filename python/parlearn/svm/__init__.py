"""Support vector machines."""

from ._linear_svc import LinearSVC

__all__ = ["LinearSVC"]
