"""Clustering, under scikit-learn's names."""

from ._kmeans import KMeans
from ._kmeans_functions import k_means, kmeans_plusplus
from ._mini_batch import MiniBatchKMeans
from ._spectral import SpectralClustering, spectral_clustering

__all__ = [
    "KMeans",
    "MiniBatchKMeans",
    "SpectralClustering",
    "k_means",
    "kmeans_plusplus",
    "spectral_clustering",
]
