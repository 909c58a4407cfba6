"""Graphs that keep their own node ids. The spectral estimators take a `Graph` directly."""

from ._graph import Graph, read_edges

__all__ = ["Graph", "read_edges"]
