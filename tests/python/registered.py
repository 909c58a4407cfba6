"""The registered estimators, for the tests that every one of them must pass."""

from sklearn.base import BaseEstimator

from parlearn._loading import estimator_classes

_CLASSES = estimator_classes()
# These take events, queries or text. All others take a matrix, as scikit-learn's estimators do.
_OTHER_INPUTS = ("parlearn.recommend", "parlearn.ranking", "parlearn.text")

RECOMMENDER_CLASSES = [cls for cls in _CLASSES.values() if cls.__module__.startswith("parlearn.recommend")]
MATRIX_CLASSES = {kind: cls for kind, cls in _CLASSES.items() if not cls.__module__.startswith(_OTHER_INPUTS)}


def seeded(cls: type[BaseEstimator], **parameters: object) -> BaseEstimator:
    """Make an estimator with a fixed seed, and with those of the parameters that it has."""
    names = cls().get_params()
    return cls(**{name: value for name, value in {"random_state": 0, **parameters}.items() if name in names})
