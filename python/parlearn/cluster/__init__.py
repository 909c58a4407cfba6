"""Clustering, under scikit-learn's names."""

from ._kmeans import KMeans
from ._kmeans_functions import k_means, kmeans_plusplus
from ._mini_batch import MiniBatchKMeans

__all__ = ["KMeans", "MiniBatchKMeans", "k_means", "kmeans_plusplus"]
