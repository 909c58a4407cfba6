"""Linear models for regression and classification."""

from ._lasso import ElasticNet, Lasso
from ._lasso_cv import ElasticNetCV, LassoCV
from ._paths import enet_path, lasso_path

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "Lasso",
    "LassoCV",
    "enet_path",
    "lasso_path",
]
