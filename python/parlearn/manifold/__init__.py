"""Embeddings that follow the shape of the data, under scikit-learn's names."""

from ._spectral_embedding import SpectralEmbedding, spectral_embedding

__all__ = ["SpectralEmbedding", "spectral_embedding"]
