"""Matrix decompositions."""

from ._lda import LatentDirichletAllocation
from ._nmf import NMF, non_negative_factorization
from ._pca import PCA
from ._truncated_svd import TruncatedSVD

__all__ = ["NMF", "PCA", "LatentDirichletAllocation", "TruncatedSVD", "non_negative_factorization"]
