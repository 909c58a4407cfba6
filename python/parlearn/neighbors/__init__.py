"""Exact nearest neighbours, under scikit-learn's names."""

from ._graph import kneighbors_graph, radius_neighbors_graph
from ._nearest import NearestNeighbors
from ._predictors import KNeighborsClassifier, KNeighborsRegressor
from ._transformer import KNeighborsTransformer

__all__ = [
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "NearestNeighbors",
    "kneighbors_graph",
    "radius_neighbors_graph",
]
